/* A history for people, as text and Markdown: see history.h. */
#include <math.h>

#include "base/markdown.h"
#include "base/table.h"
#include "base/units.h"
#include "compare/history.h"

enum {
    MOST_ROWS = 40,
    MOST_NOTES = 10, /* of each kind */
    COMMIT_DIGITS = 10,
    COLUMNS = 9,
};
static const char *const headings[COLUMNS] = {"State",  "Figure", "Kind",  ">Change", ">Before",
                                              ">After", "Unit",   "Began", "Commits"};

/* What both formats show. */
struct digest {
    const struct sb_history *history;
    bool all, many_hosts;
    const char *span, *summary;
    const char *(*rows)[COLUMNS];
    size_t row_count;
    struct sb_strings notes;
    struct sb_arena arena;
};

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

const char *sb_history_change_state(const struct sb_history_change *change)
{
    return change->follows_host          ? "host"
           : !change->found.is_confirmed ? "unconfirmed"
           : change->found.stands        ? "regressed"
           : change->found.is_worse      ? "repaired"
                                         : "improved";
}

struct sb_excerpt sb_history_change_size(const struct sb_history_change *change)
{
    struct sb_excerpt size;
    if (change->ratio >= 10)
        snprintf(size.text, sizeof size.text, "x%s", sb_format_figure(change->ratio).text);
    else if (change->found.before > 0 && change->ratio >= 0)
        snprintf(size.text, sizeof size.text, "%+.1f%%", 100 * (change->ratio - 1));
    else
        snprintf(size.text, sizeof size.text, "%s to %s",
                 sb_format_figure(change->found.before).text,
                 sb_format_figure(change->found.after).text);
    return size;
}

static void add_count(struct sb_text *text, size_t count, const char *what)
{
    if (count)
        sb_text_printf(text, "; %zu %s", count, what);
}

void sb_history_add_summary(const struct sb_history *history, struct sb_text *text)
{
    size_t total = history->figure_count, worse = 0, unconfirmed = 0, missing = 0, young = 0;
    struct sb_arena scratch = {0};
    bool *is_worse = sb_arena_alloc(&scratch, total, sizeof *is_worse);
    for (size_t i = 0; i < history->change_count; i++) {
        const struct sb_history_change *change = &history->changes[i];
        is_worse[change->figure - history->figures] |= change->found.stands;
        unconfirmed += !change->found.is_confirmed && change->found.is_worse;
    }
    for (size_t i = 0; i < total; i++) {
        bool is_missing = sb_history_runs_missed(history, &history->figures[i]) > 0;
        worse += is_worse[i];
        missing += is_missing;
        young += !is_missing && isnan(history->figures[i].least_step);
    }
    sb_arena_release(&scratch);
    if (!total)
        sb_text_puts(text, "Undecided: these archives have no figure");
    else if (history->verdict == SB_HISTORY_UNDECIDED)
        sb_text_printf(text, "Undecided: too few runs; a figure needs %d that are comparable",
                       SB_MOVES_FEWEST_VALUES);
    else if (worse)
        sb_text_printf(text, "Failed: %zu of %zu figure%s stand%s worse than before", worse, total,
                       plural(total), worse == 1 ? "s" : "");
    else
        sb_text_printf(text, "%s: %zu figure%s judged, and none stands worse than before",
                       unconfirmed + missing + young + history->break_count +
                               history->unfinished.count
                           ? "No regression shown"
                           : "Passed",
                       history->judged_count, plural(history->judged_count));
    add_count(text, unconfirmed, "worse but unconfirmed");
    add_count(text, history->break_count,
              history->break_count == 1 ? "change of hardware or setup"
                                        : "changes of hardware or setup");
    add_count(text, history->unfinished.count, "unfinished and left out");
    add_count(text, missing, "missing from the last run");
    add_count(text, history->judged_count ? young : 0, "with too few comparable runs");
    sb_text_puts(text, ".");
}

static const char *name_of(struct digest *digest, const struct sb_history_figure *figure)
{
    struct sb_text name = {0};
    const char *parts[] = {digest->many_hosts ? figure->platform : "", figure->case_id,
                           figure->metric, figure->coordinate};
    for (size_t i = 0; i < SB_COUNT(parts); i++) {
        sb_text_separate(&name, *parts[i] ? " " : "");
        sb_text_puts(&name, parts[i]);
    }
    return sb_text_finish(&name, &digest->arena);
}

static const char *commits_of(const struct sb_history_case *a, const struct sb_history_case *b,
                              struct sb_arena *arena)
{
    if (!*a->commit || !*b->commit)
        return "unknown";
    const char *dirty = a->clean && b->clean ? "" : " (not clean)";
    return strcmp(a->commit, b->commit) == 0
               ? sb_arena_printf(arena, "both %.*s%s", COMMIT_DIGITS, a->commit, dirty)
               : sb_arena_printf(arena, "%.*s..%.*s%s", COMMIT_DIGITS, a->commit, COMMIT_DIGITS,
                                 b->commit, dirty);
}

static void add_row(struct digest *digest, const struct sb_history_change *change)
{
    struct sb_arena *arena = &digest->arena;
    const struct sb_change *found = &change->found;
    const char *cells[COLUMNS] = {
        sb_history_change_state(change),
        name_of(digest, change->figure),
        change->first < change->last
            ? sb_arena_printf(arena, "creep, %zu runs", found->move.last - found->move.first + 1)
        : change->first + 1 == change->figure->points + change->figure->point_count ? "last run"
                                                                                    : "step",
        sb_arena_strdup(arena, sb_history_change_size(change).text),
        sb_arena_strdup(arena, sb_format_figure(found->before).text),
        sb_arena_strdup(arena, sb_format_figure(found->after).text),
        change->figure->terms[change->first->terms].figure.unit,
        change->first->of->run->id,
        commits_of(change->before->of, change->first->of, arena),
    };
    memcpy((void *)digest->rows[digest->row_count++], (const void *)cells, sizeof cells);
}

SB_PRINTF(2, 3) static void add_note(struct digest *digest, const char *format, ...)
{
    struct sb_text note = {0};
    va_list arguments;
    va_start(arguments, format);
    sb_text_vprintf(&note, format, arguments);
    va_end(arguments);
    sb_strings_add(&digest->notes, sb_text_finish(&note, &digest->arena), &digest->arena);
}

static size_t limit(const struct digest *digest, size_t count, size_t most)
{
    return digest->all || count < most ? count : most;
}

static void note_rest(struct digest *digest, size_t shown, size_t count, const char *what)
{
    if (shown < count)
        add_note(digest, "%zu of %zu %s are shown; --all shows the rest.", shown, count, what);
}

static void note_breaks(struct digest *digest)
{
    const struct sb_history *history = digest->history;
    size_t shown = limit(digest, history->break_count, MOST_NOTES);
    for (size_t i = history->break_count - shown; i < history->break_count; i++) {
        const struct sb_history_break *each = &history->breaks[i];
        add_note(digest, "Hardware or setup changed at %s%s%s, for %zu figure%s (%s).",
                 each->first->run->id, digest->many_hosts ? " on " : "",
                 digest->many_hosts ? each->platform : "", each->figure_count,
                 plural(each->figure_count), each->what);
        if (each->worst)
            add_note(digest, "Across that change, which is not judged, %s got %sx worse.",
                     name_of(digest, each->worst), sb_format_figure(each->jump).text);
    }
    note_rest(digest, shown, history->break_count, "changes of hardware or setup");
}

/* Figures that went at the same run share a line, and the latest loss comes first. */
static void note_missing(struct digest *digest)
{
    const struct sb_history *history = digest->history;
    struct sb_strings *lost = sb_arena_alloc(&digest->arena, history->run_count, sizeof *lost);
    size_t lines = 0, shown = 0;
    for (size_t i = 0; i < history->figure_count; i++) {
        size_t missed = sb_history_runs_missed(history, &history->figures[i]);
        if (missed)
            sb_strings_add(&lost[missed], name_of(digest, &history->figures[i]), &digest->arena);
    }
    for (size_t missed = 1; missed < history->run_count; missed++) {
        lines += lost[missed].count > 0;
        if (shown == limit(digest, lines, MOST_NOTES))
            continue;
        struct sb_text names = {0};
        size_t named = limit(digest, lost[missed].count, MOST_NOTES);
        for (size_t i = 0; i < named; i++)
            sb_text_printf(&names, "%s%s", i ? ", " : "", lost[missed].items[i]);
        if (named < lost[missed].count)
            sb_text_printf(&names, " and %zu more", lost[missed].count - named);
        add_note(digest, "Missing since %s (%zu run%s): %s.",
                 history->runs[history->run_count - missed]->id, missed, plural(missed),
                 sb_text_string(&names));
        sb_text_release(&names);
        shown++;
    }
    note_rest(digest, shown, lines, "runs at which figures went missing");
}

static void note_noise(struct digest *digest)
{
    const struct sb_history *history = digest->history;
    const struct sb_history_figure *noisiest = NULL;
    size_t count = 0;
    for (size_t i = 0; i < history->figure_count; i++) {
        const struct sb_history_figure *figure = &history->figures[i];
        if (!(figure->least_step > figure->points[figure->point_count - 1].judged.threshold))
            continue;
        count++;
        noisiest = !noisiest || figure->least_step > noisiest->least_step ? figure : noisiest;
    }
    if (noisiest)
        add_note(digest,
                 "Noise could hide a step above the threshold in %zu figure%s: up to %.0f%% in %s.",
                 count, plural(count), ceil(100 * noisiest->least_step), name_of(digest, noisiest));
}

static void note_runs(struct digest *digest)
{
    const struct sb_history *history = digest->history;
    size_t failed = 0, imported = 0;
    for (size_t i = 0; i < history->run_count; i++) {
        failed += history->runs[i]->status != SB_CAMPAIGN_PASSED;
        imported += history->runs[i]->is_imported;
    }
    if (failed)
        add_note(digest, "%zu run%s did not pass; the figures that were recorded count.", failed,
                 plural(failed));
    if (imported)
        add_note(digest, "Results were imported, so nothing shows that the hosts were alike. They "
                         "stand in the order of their import.");
    for (size_t i = 0; i < limit(digest, history->unfinished.count, MOST_NOTES); i++)
        add_note(digest, "Left out: %s, which is unfinished.", history->unfinished.items[i]);
    if (history->copy_count)
        add_note(digest, "Left out: %zu archive%s given already.", history->copy_count,
                 plural(history->copy_count));
}

static struct digest digest_of(const struct sb_history *history, bool all)
{
    struct digest digest = {.history = history, .all = all};
    struct sb_arena *arena = &digest.arena;
    const struct sb_history_run *first = history->runs[0],
                                *last = history->runs[history->run_count - 1];
    struct sb_text summary = {0};
    sb_history_add_summary(history, &summary);
    digest.summary = sb_text_finish(&summary, arena);
    digest.span = sb_arena_printf(arena, "%zu run%s, from %s (%.10s) to %s (%.10s)",
                                  history->run_count, plural(history->run_count), first->id,
                                  first->started_at, last->id, last->started_at);
    for (size_t i = 1; i < history->figure_count; i++)
        digest.many_hosts |= strcmp(history->figures[i].platform, history->figures->platform) != 0;
    size_t shown = limit(&digest, history->change_count, MOST_ROWS);
    digest.rows = sb_arena_alloc(arena, shown, sizeof *digest.rows);
    for (size_t i = 0; i < shown; i++)
        add_row(&digest, &history->changes[i]);
    note_rest(&digest, shown, history->change_count, "changes");
    note_breaks(&digest);
    note_missing(&digest);
    note_noise(&digest);
    note_runs(&digest);
    return digest;
}

static void print_table(const struct digest *digest, FILE *stream)
{
    struct sb_table table = {.columns = COLUMNS};
    for (size_t i = 0; i < COLUMNS; i++)
        sb_table_add(&table, *headings[i] == '>' ? SB_STYLE_RIGHT : SB_STYLE_PLAIN, "%s",
                     headings[i] + (*headings[i] == '>'));
    for (size_t i = 0; i < digest->row_count; i++) {
        const struct sb_change *change = &digest->history->changes[i].found;
        sb_table_add(&table,
                     change->stands     ? SB_STYLE_BAD
                     : change->is_worse ? SB_STYLE_WARNING
                                        : SB_STYLE_GOOD,
                     "%s", digest->rows[i][0]);
        for (size_t j = 1; j < COLUMNS; j++)
            sb_table_add(&table, *headings[j] == '>' ? SB_STYLE_RIGHT : SB_STYLE_PLAIN, "%s",
                         digest->rows[i][j]);
    }
    fputc('\n', stream);
    sb_table_print(&table, stream);
    sb_table_release(&table);
}

static void print_line(const char *line, FILE *stream)
{
    struct sb_text text = {0};
    sb_text_add_line(&text, line, strlen(line));
    fprintf(stream, "%s\n", sb_text_string(&text));
    sb_text_release(&text);
}

void sb_history_write_text(const struct sb_history *history, bool all, FILE *stream)
{
    struct digest digest = digest_of(history, all);
    print_line(digest.span, stream);
    if (digest.row_count)
        print_table(&digest, stream);
    fputs(digest.notes.count ? "\n" : "", stream);
    for (size_t i = 0; i < digest.notes.count; i++)
        print_line(digest.notes.items[i], stream);
    fprintf(stream, "\n%s\n", digest.summary);
    sb_arena_release(&digest.arena);
}

void sb_history_write_markdown(const struct sb_history *history, bool all, FILE *stream)
{
    struct digest digest = digest_of(history, all);
    struct sb_text text = {0};
    sb_text_printf(&text, "### simbench history\n\n**%s**\n\n", digest.summary);
    sb_markdown_add(&text, digest.span);
    sb_text_puts(&text, digest.row_count ? "\n\n" : "\n");
    if (digest.row_count)
        sb_markdown_add_header(&text, headings, COLUMNS);
    for (size_t i = 0; i < digest.row_count; i++)
        sb_markdown_add_row(&text, digest.rows[i], COLUMNS);
    for (size_t i = 0; i < digest.notes.count; i++) {
        sb_text_puts(&text, i ? "- " : "\n- ");
        sb_markdown_add(&text, digest.notes.items[i]);
        sb_text_puts(&text, "\n");
    }
    fputs(text.data, stream);
    sb_text_release(&text);
    sb_arena_release(&digest.arena);
}
