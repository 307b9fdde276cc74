/* Puts a history in order, and finds its changes and its verdict: see history.h. */
#include <math.h>
#include <stdlib.h>

#include "compare/history.h"

/* An improvement on other hardware repairs a regression if it has this share of its size. */
#define REPAIRING_SHARE 0.75

static int compare_sizes(size_t a, size_t b)
{
    return (a > b) - (a < b);
}

/* By their starts, since a resume finishes an old run late. */
static int oldest_run_first(const void *a, const void *b)
{
    const struct sb_history_run *left = *(struct sb_history_run *const *)a,
                                *right = *(struct sb_history_run *const *)b;
    int order = strcmp(left->started_at, right->started_at);
    order = order ? order : strcmp(left->id, right->id);
    return order ? order : strcmp(left->name, right->name);
}

static int oldest_point_first(const void *a, const void *b)
{
    return compare_sizes(((const struct sb_history_point *)a)->of->run->number,
                         ((const struct sb_history_point *)b)->of->run->number);
}

static int by_names(const void *a, const void *b)
{
    const struct sb_history_figure *left = a, *right = b;
    int order = strverscmp(left->platform, right->platform);
    order = order ? order : strverscmp(left->case_id, right->case_id);
    order = order ? order : strverscmp(left->metric, right->metric);
    return order ? order : strverscmp(left->coordinate, right->coordinate);
}

static size_t rank_of(const struct sb_change *change)
{
    return change->stands ? 0 : change->is_confirmed ? 1 : 2;
}

static int gravest_first(const void *a, const void *b)
{
    const struct sb_history_change *left = a, *right = b;
    int order = compare_sizes(rank_of(&left->found), rank_of(&right->found));
    order = order ? order : oldest_point_first(left->first, right->first);
    return order ? order : by_names(left->figure, right->figure);
}

static int oldest_break_first(const void *a, const void *b)
{
    const struct sb_history_break *left = a, *right = b;
    int order = compare_sizes(left->first->run->number, right->first->run->number);
    order = order ? order : strverscmp(left->platform, right->platform);
    return order ? order : strcmp(left->what, right->what);
}

static void sort(void *items, size_t count, size_t size, int (*order)(const void *, const void *))
{
    if (count)
        qsort(items, count, size, order);
}

static void add_break(struct sb_history *history, struct sb_dictionary *numbers,
                      const struct sb_history_figure *figure, const struct sb_history_point *first)
{
    const struct sb_history_point *before = first - 1;
    struct sb_text what = {0}, key = {0};
    sb_history_terms_compare(&figure->terms[before->terms], &figure->terms[first->terms], &what);
    sb_text_printf(&key, "%zu %s %s", first->of->run->number, figure->platform,
                   sb_text_string(&what));
    size_t number = sb_dictionary_add(numbers, key.data, key.length);
    if (number == history->break_count)
        *SB_ARENA_PUSH(&history->arena, history->breaks, history->break_count) =
            (struct sb_history_break){figure->platform, sb_text_finish(&what, &history->arena),
                                      before->of, first->of, .jump = 1};
    struct sb_history_break *each = &history->breaks[number];
    const struct sb_figure *old = &figure->terms[before->terms].figure,
                           *new = &figure->terms[first->terms].figure;
    double jump = pow(first->judged.value / before->judged.value, new->higher_is_better ? -1 : 1);
    each->figure_count++;
    if (strcmp(old->unit, new->unit) == 0 && old->higher_is_better == new->higher_is_better &&
        jump > fmax(each->jump, 1 + first->judged.threshold) && isfinite(jump)) {
        each->jump = jump;
        each->worst = figure;
    }
    sb_text_release(&what);
    sb_text_release(&key);
}

/* Notes where the figure first comes under each of its terms. True if some have enough runs. */
static bool survey_terms(struct sb_history *history, struct sb_dictionary *numbers,
                         const struct sb_history_figure *figure)
{
    size_t *counts = sb_arena_alloc(&history->arena, figure->terms_count, sizeof *counts);
    bool enough = false;
    for (size_t i = 0; i < figure->point_count; i++) {
        size_t count = ++counts[figure->points[i].terms];
        if (i && count == 1)
            add_break(history, numbers, figure, &figure->points[i]);
        enough |= count == SB_MOVES_FEWEST_VALUES;
    }
    return enough;
}

/* The figure's values under those terms. */
static struct sb_run_series series_of(const struct sb_history_figure *figure, size_t terms,
                                      struct sb_arena *arena)
{
    struct sb_run_value *values = NULL;
    size_t count = 0;
    for (size_t i = 0; i < figure->point_count; i++)
        if (figure->points[i].terms == terms)
            *SB_ARENA_PUSH(arena, values, count) = figure->points[i].judged;
    return (struct sb_run_series){values, count,
                                  .higher_is_better = figure->terms[terms].figure.higher_is_better};
}

static const struct sb_history_point *point_at(const struct sb_history_figure *figure, size_t terms,
                                               size_t index)
{
    const struct sb_history_point *point = figure->points;
    while (point->terms != terms || index--)
        point++;
    return point;
}

static void add_changes(struct sb_history *history, struct sb_history_figure *figure, size_t terms,
                        const struct sb_run_series *series)
{
    bool is_newest = figure->points[figure->point_count - 1].terms == terms;
    size_t start = history->change_count;
    if (is_newest)
        figure->least_step = series->least_step;
    for (size_t i = 0; i < series->change_count; i++) {
        const struct sb_change *change = &series->changes[i];
        double ratio = change->after / change->before;
        if (change->is_confirmed || is_newest)
            *SB_ARENA_PUSH(&history->arena, history->changes, history->change_count) =
                (struct sb_history_change){.figure = figure,
                                           .found = *change,
                                           .before =
                                               point_at(figure, terms, change->move.first - 1),
                                           .first = point_at(figure, terms, change->move.first),
                                           .last = point_at(figure, terms, change->move.last),
                                           .ratio = ratio >= 0 && isfinite(ratio) ? ratio : NAN};
    }
    if (history->change_count > start)
        sb_history_allow_for_drift(history->changes + start, history->change_count - start);
}

static double size_of(const struct sb_history_change *change)
{
    return isnan(change->ratio) ? INFINITY : fabs(log(change->ratio));
}

/* New terms excuse no regression, so it stands until the figure improves under them. The changes
 * from `start` on are one figure's. */
static void repair_across_terms(struct sb_history *history, size_t start)
{
    for (size_t i = start; i < history->change_count; i++)
        for (size_t j = start; j < history->change_count; j++) {
            struct sb_history_change *change = &history->changes[i], *later = &history->changes[j];
            if (later->first > change->first && later->first->terms != change->first->terms &&
                !later->found.is_worse && later->found.is_confirmed &&
                size_of(later) >= REPAIRING_SHARE * size_of(change))
                change->found.stands = false;
        }
}

/* Runs that share an id, as in one folder a night, go by their paths. */
static void name_runs(struct sb_history *history, struct sb_arena *scratch)
{
    struct sb_dictionary ids = {.arena = scratch};
    size_t *uses = sb_arena_alloc(scratch, history->run_count, sizeof *uses);
    for (size_t i = 0; i < history->run_count; i++)
        uses[sb_dictionary_number(&ids, history->runs[i]->id)]++;
    for (size_t i = 0; i < history->run_count; i++) {
        struct sb_history_run *run = history->runs[i];
        run->number = i;
        run->id = uses[sb_dictionary_number(&ids, run->id)] > 1 ? run->name : run->id;
    }
}

void sb_history_judge(struct sb_history *history)
{
    struct sb_arena scratch = {0};
    struct sb_dictionary breaks = {.arena = &scratch};
    sort((void *)history->runs, history->run_count, sizeof(void *), oldest_run_first);
    name_runs(history, &scratch);
    sort(history->figures, history->figure_count, sizeof *history->figures, by_names);
    size_t series_count = 0, at = 0;
    for (size_t i = 0; i < history->figure_count; i++)
        series_count += history->figures[i].terms_count;
    struct sb_run_series *series = sb_arena_alloc(&scratch, series_count, sizeof *series);
    for (size_t i = 0; i < history->figure_count; i++) {
        struct sb_history_figure *figure = &history->figures[i];
        sort(figure->points, figure->point_count, sizeof *figure->points, oldest_point_first);
        history->judged_count += survey_terms(history, &breaks, figure);
        for (size_t terms = 0; terms < figure->terms_count; terms++)
            series[at++] = series_of(figure, terms, &scratch);
    }
    sb_changes_find(series, series_count, &scratch);
    for (size_t i = 0; i < history->figure_count; i++) {
        size_t start = history->change_count;
        for (size_t terms = 0; terms < history->figures[i].terms_count; terms++)
            add_changes(history, &history->figures[i], terms, series++);
        repair_across_terms(history, start);
    }
    sort(history->changes, history->change_count, sizeof *history->changes, gravest_first);
    sort(history->breaks, history->break_count, sizeof *history->breaks, oldest_break_first);
    history->verdict = !history->judged_count ? SB_HISTORY_UNDECIDED
                       : history->change_count && history->changes[0].found.stands
                           ? SB_HISTORY_REGRESSED
                           : SB_HISTORY_PASSED;
    sb_arena_release(&scratch);
}

size_t sb_history_runs_missed(const struct sb_history *history,
                              const struct sb_history_figure *figure)
{
    return history->run_count - 1 - figure->points[figure->point_count - 1].of->run->number;
}
