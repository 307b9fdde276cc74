#include "report/html/marks.h"

#include <math.h>

/* The share of the axis that a label needs. It lies left of its mark, or right of an early one. */
#define LABEL_WIDTH 0.17

#define KEY_FORMAT "%zu\n%s\n%s\n%s\n%s"

void sb_marks_find(struct sb_marks *marks, struct sb_page *page)
{
    const struct sb_report *report = page->report;
    struct sb_history *history = &marks->history;
    *marks = (struct sb_marks){.history.threshold_percent = SB_HISTORY_THRESHOLD_PERCENT,
                               .starts.keys.arena = &page->arena};
    if (report->archive_count < SB_MOVES_FEWEST_VALUES)
        return;
    for (size_t i = 0; i < report->archive_count && !marks->failure; i++) {
        struct sb_history_input input;
        struct sb_error error;
        if (sb_history_input_read(&input, report->archives[i], &error))
            sb_history_add(history, &input);
        else
            marks->failure = sb_arena_strdup(&page->arena, error.message);
        sb_arena_release(&input.arena);
    }
    if (!marks->failure)
        sb_history_judge(history);
    for (size_t i = 0; i < history->change_count; i++) {
        const struct sb_history_change *change = &history->changes[i];
        const struct sb_history_figure *figure = change->figure;
        sb_bins_add(&marks->starts, change, KEY_FORMAT, change->first->of->run->given,
                    figure->platform, figure->case_id, figure->metric, figure->coordinate);
    }
}

const struct sb_history_change *sb_marks_at(const struct sb_marks *marks, size_t archive,
                                            const struct sb_case_evidence *result,
                                            const struct sb_figure *figure)
{
    struct sb_text key = {0};
    sb_text_printf(&key, KEY_FORMAT, archive, result->host->name, result->id, figure->metric,
                   figure->coordinate);
    size_t number = sb_dictionary_find(&marks->starts.keys, key.data, key.length + 1);
    sb_text_release(&key);
    return number < marks->starts.count ? marks->starts.bins[number].items[0] : NULL;
}

size_t sb_marks_rank(const struct sb_history_change *change)
{
    return !change ? 0 : change->found.stands ? 3 : change->found.is_confirmed ? 2 : 1;
}

static size_t run_of(const struct sb_history_point *point)
{
    return point->of->run->given + 1;
}

static const char *tell(struct sb_page *page, const struct sb_history_change *change,
                        bool many_hosts)
{
    struct sb_text text = {0};
    const char *where = sb_page_join(page, many_hosts ? change->figure->platform : "",
                                     sb_page_coordinate(page, change->figure->coordinate));
    sb_text_printf(&text, "%s%s%s by %s ", where, *where ? " " : "",
                   change->first < change->last ? "crept" : "stepped",
                   sb_history_change_size(change).text);
    if (change->first < change->last)
        sb_text_printf(&text, "over runs %zu to %zu", run_of(change->first), run_of(change->last));
    else
        sb_text_printf(&text, "at run %zu", run_of(change->first));
    sb_text_printf(&text, " (%s", sb_history_change_state(change));
    if (*change->before->of->commit && *change->first->of->commit)
        sb_text_printf(&text, "; commits %.10s..%.10s", change->before->of->commit,
                       change->first->of->commit);
    sb_text_puts(&text, ")");
    return sb_text_finish(&text, &page->arena);
}

static const char *tone_of(const struct sb_change *change)
{
    return change->stands          ? "bad"
           : !change->is_confirmed ? "mute"
           : change->is_worse      ? "warn"
                                   : "good";
}

void sb_marks_put(struct sb_page *page, const struct sb_history_change *const *changes,
                  size_t count, struct sb_plot *plot, struct sb_text *caption)
{
    struct sb_strings told = {0};
    double width = LABEL_WIDTH * (plot->x.end - plot->x.start), free_from = -INFINITY;
    for (size_t i = 0, next; i < count; i = next) {
        const struct sb_history_change *gravest = changes[i];
        for (next = i; next < count && run_of(changes[next]->first) == run_of(gravest->first);
             next++)
            gravest =
                sb_marks_rank(changes[next]) > sb_marks_rank(gravest) ? changes[next] : gravest;
        double at = (double)run_of(gravest->first);
        bool has_room = at - width >= free_from;
        const char *label =
            sb_arena_printf(&page->arena, "%s%s", sb_history_change_size(gravest).text,
                            gravest->found.is_confirmed ? "" : "?");
        *SB_ARENA_PUSH(&page->arena, plot->events, plot->event_count) =
            (struct sb_plot_event){at, has_room ? label : "", tone_of(&gravest->found)};
        if (has_room)
            free_from = at < plot->x.start + width ? at + width : at;
    }
    for (size_t rank = 3; rank; rank--)
        for (size_t i = 0; i < count; i++)
            if (sb_marks_rank(changes[i]) == rank)
                sb_strings_add(
                    &told,
                    tell(page, changes[i],
                         page->report->archives[run_of(changes[i]->first) - 1]->host_count > 1),
                    &page->arena);
    if (count)
        sb_text_printf(caption, " A dotted line marks where a change began: %s.",
                       sb_page_names(page, &told));
}
