/* A comparison as text, Markdown and JSON: see comparison.h. */
#include <math.h>
#include <string.h>

#include "base/markdown.h"
#include "base/table.h"
#include "base/units.h"
#include "compare/comparison.h"

enum {
    DOCUMENT_VERSION = 1,
    FEW_ROWS = 40,       /* up to this many are all shown */
    ROWS_OF_A_KIND = 10, /* and otherwise this many of each verdict */
    MOST_CHANGES = 20,
    SHOWN_BYTES = 72, /* of a changed value */
};

enum column {
    VERDICT,
    FIGURE,
    CENTRE_A,
    CENTRE_B,
    UNIT,
    RATIO,
    INTERVAL,
    NOTE,
    COLUMNS
};
static const char *const headings[COLUMNS] = {"Verdict", "Figure", ">A",           ">B",
                                              "Unit",    ">B/A",   "95% interval", "Note"};

/* What both formats for people show. */
struct digest {
    const char *sides[2];
    struct line {
        const struct sb_comparison_row *row;
        const char *cells[COLUMNS];
    } * lines;
    size_t line_count;
    struct sb_strings changes, advice;
    struct sb_arena arena;
};

bool sb_comparison_is_undecided(const struct sb_comparison *comparison)
{
    return comparison->passed && (comparison->undecided || !comparison->family);
}

void sb_comparison_add_summary(const struct sb_comparison *comparison, struct sb_text *text)
{
    const char *separator = "";
    bool has_others = comparison->counts[SB_COMPARISON_MISSING] ||
                      comparison->counts[SB_COMPARISON_INCOMPARABLE] ||
                      comparison->counts[SB_COMPARISON_INCONCLUSIVE];
    sb_text_puts(text, !comparison->passed     ? "Failed: "
                       : !comparison->family   ? "Allowed, with nothing judged: "
                       : comparison->undecided ? "Undecided: "
                       : has_others            ? "No regression shown: "
                                               : "Passed: ");
    if (!comparison->matched) {
        sb_text_puts(text, "nothing was compared, since A and B have no figure in common");
        separator = "; ";
    }
    for (size_t i = 0; i < SB_COMPARISON_VERDICT_COUNT; i++) {
        if (!comparison->counts[i])
            continue;
        sb_text_printf(text, "%s%zu %s", separator, comparison->counts[i],
                       sb_comparison_verdict_names[i]);
        separator = ", ";
    }
    sb_text_puts(text, ".");
}

static const char *show_figure(double value, struct sb_arena *arena)
{
    return isfinite(value) ? sb_arena_strdup(arena, sb_format_figure(value).text) : "";
}

static const char *show_ratio(double ratio, struct sb_arena *arena)
{
    if (!isfinite(ratio))
        return "";
    return sb_arena_printf(
        arena, ratio == 0 || (fabs(ratio) >= 0.01 && fabs(ratio) < 1000) ? "%.3f" : "%.3g", ratio);
}

/* Where no user chose the unit, it is one that suits the amount. */
static const char *unit_to_show(const struct sb_comparison_row *row, bool is_ab, double *size)
{
    static const struct {
        const char *stored, *shown;
        double size, below;
    } units[] = {{"s", "ns", 1e-9, 1e-6},
                 {"s", "us", 1e-6, 1e-4},
                 {"s", "ms", 1e-3, 1},
                 {"B", "MiB", 0x1p20, INFINITY},
                 {"instructions", "million", 1e6, INFINITY},
                 {"cycles", "million", 1e6, INFINITY}};
    *size = 1;
    for (size_t i = 0;
         row->a && (row->a->measure || (is_ab && *row->unit == 's')) && i < SB_COUNT(units); i++) {
        if (strcmp(row->unit, units[i].stored) == 0 && row->estimate.centre_a < units[i].below) {
            *size = units[i].size;
            return units[i].shown;
        }
    }
    return row->unit;
}

static void add_line(struct digest *digest, const struct sb_comparison_row *row, bool many_hosts,
                     bool is_ab)
{
    double size;
    const char *unit = unit_to_show(row, is_ab, &size);
    struct sb_arena *arena = &digest->arena;
    const struct sb_ratio *estimate = &row->estimate;
    struct sb_text name = {0};
    const char *parts[] = {many_hosts ? row->platform : "",
                           is_ab && *row->metric ? "" : row->case_id, row->metric, row->coordinate};
    for (size_t i = 0; i < SB_COUNT(parts); i++) {
        sb_text_separate(&name, *parts[i] ? " " : "");
        sb_text_puts(&name, parts[i]);
    }
    bool excused = !row->fails && row->verdict <= SB_COMPARISON_INCOMPARABLE;
    *SB_ARENA_PUSH(arena, digest->lines, digest->line_count) = (struct line){
        row,
        {sb_arena_printf(arena, "%s%s", sb_comparison_verdict_names[row->verdict],
                         row->only_explains ? " (not counted)"
                         : excused          ? " (allowed)"
                                            : ""),
         sb_text_finish(&name, arena), show_figure(estimate->centre_a / size, arena),
         show_figure(estimate->centre_b / size, arena), unit, show_ratio(estimate->ratio, arena),
         isfinite(estimate->low) && isfinite(estimate->high)
             ? sb_arena_printf(arena, "%s to %s", show_ratio(estimate->low, arena),
                               show_ratio(estimate->high, arena))
             : "",
         row->reason}};
}

/* A long value is shown from a little before the place where it differs. */
static void add_value(struct sb_text *text, const char *value, const char *other)
{
    size_t length = strlen(value), start = 0;
    while (value[start] && value[start] == other[start])
        start++;
    bool is_long = length > SHOWN_BYTES || strlen(other) > SHOWN_BYTES;
    start = is_long && start > SHOWN_BYTES / 3 ? start - SHOWN_BYTES / 3 : 0;
    size_t end = length - start > SHOWN_BYTES ? start + SHOWN_BYTES : length;
    while (start && (value[start] & 0xc0) == 0x80)
        start--;
    while ((value[end] & 0xc0) == 0x80)
        end++;
    sb_text_printf(text, "%s%.*s%s", start ? "..." : "", (int)(end - start), value + start,
                   end < length ? "..." : "");
}

static void add_change(struct digest *digest, const struct sb_comparison_change *change,
                       bool many_hosts)
{
    struct sb_text text = {0};
    if (change->case_id)
        sb_text_printf(&text, "case %s, ", change->case_id);
    sb_text_printf(&text, "%s: ", change->what);
    add_value(&text, change->before, change->after);
    sb_text_puts(&text, " -> ");
    add_value(&text, change->after, change->before);
    if (many_hosts && change->platform_count > 1)
        sb_text_printf(&text, " (on %s and %zu more)", change->platform,
                       change->platform_count - 1);
    else if (many_hosts && change->platform)
        sb_text_printf(&text, " (on %s)", change->platform);
    sb_strings_add(&digest->changes, sb_text_finish(&text, &digest->arena), &digest->arena);
}

static const char *tell_of_pairs(const struct sb_comparison *comparison, struct sb_arena *arena)
{
    static const char *const ends[] = {[SB_AB_UNFINISHED] = "a command failed",
                                       [SB_AB_SETTLED] = "the answer was settled",
                                       [SB_AB_OUT_OF_TIME] = "--max-time was up",
                                       [SB_AB_OUT_OF_PAIRS] = "no more are allowed",
                                       [SB_AB_INTERRUPTED] = "it was interrupted"};
    const struct sb_ab_notes *ab = comparison->ab;
    size_t count = strlen(ab->order);
    return sb_arena_printf(arena, "Stopped after %zu pair%s of runs and %s, since %s.", count,
                           count == 1 ? "" : "s", sb_format_duration(fmax(ab->elapsed_s, 0)).text,
                           ends[ab->end]);
}

static void add_advice(struct digest *digest, const struct sb_comparison *comparison)
{
    struct sb_arena *arena = &digest->arena;
    bool failing[SB_COMPARISON_VERDICT_COUNT] = {0};
    for (size_t i = 0; i < comparison->failing; i++)
        failing[comparison->rows[i].verdict] = true;
    if (comparison->ab) {
        double pairs = (double)strlen(comparison->ab->order);
        sb_strings_add(&digest->advice, tell_of_pairs(comparison, arena), arena);
        if (comparison->ab->end == SB_AB_OUT_OF_TIME && pairs < 10 &&
            comparison->counts[SB_COMPARISON_INCONCLUSIVE])
            sb_strings_add(&digest->advice,
                           sb_arena_printf(arena, "Twenty pairs would need about --max-time %.0fm.",
                                           ceil(comparison->ab->elapsed_s / (pairs + 1) * 22 / 60)),
                           arena);
        sb_strings_add(&digest->advice, sb_arena_printf(arena, "Archive: %s", comparison->a->name),
                       arena);
    }
    if (digest->line_count < comparison->row_count)
        sb_strings_add(&digest->advice,
                       sb_arena_printf(arena, "%zu of %zu rows are shown; --all shows the rest.",
                                       digest->line_count, comparison->row_count),
                       arena);
    if (failing[SB_COMPARISON_INCONCLUSIVE] && comparison->options.require_settled)
        sb_strings_add(&digest->advice, "With --require-settled, an inconclusive row fails.",
                       arena);
    else if (failing[SB_COMPARISON_INCOMPARABLE] || failing[SB_COMPARISON_INCONCLUSIVE])
        sb_strings_add(&digest->advice,
                       "A row that is incomparable or has too few repetitions fails, unless "
                       "--allow-unjudged is given.",
                       arena);
    if (comparison->counts[SB_COMPARISON_INCOMPARABLE] && comparison->options.across_hardware)
        sb_strings_add(&digest->advice,
                       "The ratio of an incomparable row is a characterisation, with no verdict.",
                       arena);
    if (comparison->a != comparison->b && (comparison->undecided || comparison->drifted))
        sb_strings_add(&digest->advice,
                       "A shared host drifts between campaigns. 'simbench ab' runs both versions "
                       "in turns, which rules that out.",
                       arena);
}

static struct digest digest_of(const struct sb_comparison *comparison, bool all)
{
    struct digest digest = {0};
    const struct sb_comparison_options *options = &comparison->options;
    const struct sb_evidence *sides[] = {comparison->a, comparison->b};
    bool many_hosts = sides[0]->host_count > 1 || sides[1]->host_count > 1;
    for (size_t i = 0; i < 2; i++) {
        struct sb_text side = {0};
        sb_text_printf(&side, "%s: %s", i ? "B" : "A", sides[i]->name);
        if (options->platforms[i])
            sb_text_printf(&side, ", platform %s", options->platforms[i]);
        if (options->cases[i])
            sb_text_printf(&side, ", case %s", options->cases[i]);
        digest.sides[i] = sb_text_finish(&side, &digest.arena);
        if (comparison->ab)
            digest.sides[i] =
                sb_arena_printf(&digest.arena, "%s: %s", i ? "B" : "A", comparison->ab->labels[i]);
    }
    size_t shown[SB_COMPARISON_VERDICT_COUNT] = {0};
    for (size_t i = 0; i < comparison->row_count; i++)
        if (all || comparison->row_count <= FEW_ROWS ||
            shown[comparison->rows[i].verdict]++ < ROWS_OF_A_KIND)
            add_line(&digest, &comparison->rows[i], many_hosts, comparison->ab);
    size_t change_count = comparison->ab ? 0 : comparison->change_count;
    for (size_t i = 0; i < change_count && (all || i < MOST_CHANGES); i++)
        add_change(&digest, &comparison->changes[i], many_hosts);
    if (digest.changes.count < change_count)
        sb_strings_add(&digest.changes,
                       sb_arena_printf(&digest.arena, "and %zu more, which --all shows",
                                       change_count - digest.changes.count),
                       &digest.arena);
    add_advice(&digest, comparison);
    return digest;
}

static void add_printable(struct sb_text *text, const char *line)
{
    sb_text_add_line(text, line, strlen(line));
}

/* Adds an empty line and the title, then each line between `before` and a newline. */
static void add_block(struct sb_text *text, const char *title, const char *before,
                      const struct sb_strings *lines, void (*add)(struct sb_text *, const char *))
{
    if (lines->count)
        sb_text_printf(text, "\n%s", title);
    for (size_t i = 0; i < lines->count; i++) {
        sb_text_puts(text, before);
        add(text, lines->items[i]);
        sb_text_puts(text, "\n");
    }
}

static void print_table(const struct digest *digest, FILE *stream)
{
    struct sb_table table = {.columns = COLUMNS};
    for (size_t i = 0; i < COLUMNS; i++)
        sb_table_add(&table, *headings[i] == '>' ? SB_STYLE_RIGHT : SB_STYLE_PLAIN, "%s",
                     headings[i] + (*headings[i] == '>'));
    for (size_t i = 0; i < digest->line_count; i++) {
        const struct line *line = &digest->lines[i];
        sb_table_add(&table,
                     line->row->fails                               ? SB_STYLE_BAD
                     : line->row->verdict >= SB_COMPARISON_IMPROVED ? SB_STYLE_GOOD
                                                                    : SB_STYLE_WARNING,
                     "%s", line->cells[VERDICT]);
        for (size_t j = FIGURE; j < COLUMNS; j++)
            sb_table_add(&table, *headings[j] == '>' ? SB_STYLE_RIGHT : SB_STYLE_PLAIN, "%s",
                         line->cells[j]);
    }
    fputc('\n', stream);
    sb_table_print(&table, stream);
    sb_table_release(&table);
}

void sb_comparison_write_text(const struct sb_comparison *comparison, bool all, FILE *stream)
{
    struct digest digest = digest_of(comparison, all);
    struct sb_text text = {0};
    add_block(&text, "", "", &(struct sb_strings){digest.sides, 2}, add_printable);
    add_block(&text, "Changes from A to B:\n", "  ", &digest.changes, add_printable);
    fputs(sb_text_string(&text) + 1, stream);
    if (digest.line_count)
        print_table(&digest, stream);
    sb_text_truncate(&text, 0);
    add_block(&text, "", "", &digest.advice, add_printable);
    add_block(&text, "", "Warning: ", &comparison->warnings, add_printable);
    sb_text_puts(&text, "\n");
    sb_comparison_add_summary(comparison, &text);
    fprintf(stream, "%s\n", text.data);
    sb_text_release(&text);
    sb_arena_release(&digest.arena);
}

void sb_comparison_write_markdown(const struct sb_comparison *comparison, bool all, FILE *stream)
{
    struct digest digest = digest_of(comparison, all);
    struct sb_text text = {0};
    sb_text_puts(&text, "### simbench compare\n\n**");
    sb_comparison_add_summary(comparison, &text);
    sb_text_puts(&text, "**\n");
    add_block(&text, "", "> **Warning:** ", &comparison->warnings, sb_markdown_add);
    add_block(&text, "", "- ", &(struct sb_strings){digest.sides, 2}, sb_markdown_add);
    if (digest.line_count) {
        sb_text_puts(&text, "\n");
        sb_markdown_add_header(&text, headings, COLUMNS);
    }
    for (size_t i = 0; i < digest.line_count; i++)
        sb_markdown_add_row(&text, digest.lines[i].cells, COLUMNS);
    add_block(&text, "", "", &digest.advice, sb_markdown_add);
    add_block(&text, "Changes from A to B:\n\n", "- ", &digest.changes, sb_markdown_add);
    fputs(text.data, stream);
    sb_text_release(&text);
    sb_arena_release(&digest.arena);
}

static void describe_sample(cJSON *row, const char *key, const struct sb_figure *figure,
                            double centre)
{
    cJSON *sample = sb_json_add_object(row, key);
    sb_json_add_number(sample, "centre", centre);
    sb_json_add_integer(sample, "repetitions", figure ? (int64_t)figure->count : 0);
}

static void describe_row(cJSON *rows, const struct sb_comparison_row *row)
{
    const struct sb_ratio *estimate = &row->estimate;
    cJSON *item = sb_json_add_object(rows, NULL);
    sb_json_add_string(item, "platform", row->platform);
    sb_json_add_string(item, "case", row->case_id);
    sb_json_add_string(item, "metric", row->metric);
    sb_json_add_string(item, "coordinate", row->coordinate);
    sb_json_add_number(item, "ratio", estimate->ratio);
    sb_json_add_number(item, "low", estimate->low);
    sb_json_add_number(item, "high", estimate->high);
    sb_json_add_string(item, "verdict", sb_comparison_verdict_names[row->verdict]);
    sb_json_add_string(item, "reason", row->reason);
    sb_json_add_bool(item, "fails", row->fails);
    sb_json_add_string(item, "baseline_platform", row->baseline_platform);
    sb_json_add_string(item, "baseline_case", row->baseline_case_id);
    sb_json_add_string(item, "unit", row->unit);
    sb_json_add_string(item, "better",
                       !*row->metric           ? NULL
                       : row->higher_is_better ? "higher"
                                               : "lower");
    describe_sample(item, "a", row->a, estimate->centre_a);
    describe_sample(item, "b", row->b, estimate->centre_b);
    sb_json_add_number(item, "threshold_percent", row->threshold_percent);
    sb_json_add_number(item, "corrected_low", estimate->corrected_low);
    sb_json_add_number(item, "corrected_high", estimate->corrected_high);
    sb_json_add_bool(item, "paired", estimate->paired);
    sb_json_add_number(item, "repetitions_needed",
                       estimate->needed ? (double)estimate->needed : NAN);
}

static void describe_side(cJSON *root, const char *key, const struct sb_evidence *evidence)
{
    cJSON *side = sb_json_add_object(root, key);
    sb_json_add_string(side, "archive", evidence->name);
    sb_json_add_string(side, "run_id", evidence->archive->request.run_id);
    sb_json_add_string(side, "status", sb_campaign_status_name(evidence->tally->status));
}

cJSON *sb_comparison_describe(const struct sb_comparison *comparison)
{
    cJSON *root = sb_json_object();
    struct sb_text summary = {0};
    sb_comparison_add_summary(comparison, &summary);
    sb_json_add_integer(root, "schema_version", DOCUMENT_VERSION);
    sb_json_add_bool(root, "passed", comparison->passed);
    sb_json_add_string(root, "outcome",
                       sb_comparison_is_undecided(comparison) ? "undecided"
                       : comparison->passed                   ? "passed"
                                                              : "failed");
    sb_json_add_string(root, "summary", summary.data);
    sb_text_release(&summary);
    describe_side(root, "a", comparison->a);
    describe_side(root, "b", comparison->b);
    sb_json_add_strings(root, "warnings", &comparison->warnings);
    cJSON *counts = sb_json_add_object(root, "counts");
    for (size_t i = 0; i < SB_COMPARISON_VERDICT_COUNT; i++)
        sb_json_add_integer(counts, sb_comparison_verdict_names[i], (int64_t)comparison->counts[i]);
    sb_json_add_integer(root, "corrected_for", (int64_t)comparison->family);
    cJSON *changes = sb_json_add_array(root, "changes");
    for (size_t i = 0; i < comparison->change_count; i++) {
        const struct sb_comparison_change *change = &comparison->changes[i];
        cJSON *item = sb_json_add_object(changes, NULL);
        sb_json_add_string(item, "what", change->what);
        sb_json_add_string(item, "a", change->before);
        sb_json_add_string(item, "b", change->after);
        sb_json_add_string(item, "case", change->case_id);
        sb_json_add_string(item, "platform", change->platform);
        sb_json_add_integer(item, "platform_count", (int64_t)change->platform_count);
    }
    cJSON *rows = sb_json_add_array(root, "rows");
    for (size_t i = 0; i < comparison->row_count; i++)
        describe_row(rows, &comparison->rows[i]);
    return root;
}
