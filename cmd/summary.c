#include "cmd/summary.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/table.h"
#include "base/units.h"
#include "cmd/soak_summary.h"
#include "evidence/evidence.h"
#include "report/group_findings.h"

enum {
    COLUMNS = 5,
    MOST_SOAKS = 8,   /* in a larger campaign, only those that failed get charts */
    MOST_FIGURES = 8, /* of more, only the lowest and the highest are shown */
    MOST_REASONS = 3, /* of one status in one case */
};

/* The last column of a case, which may take several rows. */
struct remarks {
    struct sb_table *table;
    const struct sb_case_evidence *result;
    size_t count;
    struct sb_dictionary said;
    struct sb_arena arena;
};

static void add_remark(struct remarks *remarks, const char *prefix, const char *text)
{
    for (int i = 0; remarks->count && i < COLUMNS - 1; i++)
        sb_table_add(remarks->table, SB_STYLE_PLAIN, "%s", "");
    sb_table_add(remarks->table, SB_STYLE_PLAIN, "%s%s", prefix, text);
    remarks->count++;
}

static bool is_new(struct remarks *remarks, const char *text)
{
    size_t known = remarks->said.count;
    return sb_dictionary_number(&remarks->said, text) == known;
}

/* What simbench measured itself is given in the unit that suits it. */
static struct sb_formatted format_value(const struct sb_figure *figure, double value)
{
    if (figure->measure == &sb_measures[SB_MAX_RSS])
        return sb_format_size((uint64_t)value);
    return figure->measure && strcmp(figure->unit, "s") == 0 ? sb_format_duration(value)
                                                             : sb_format_figure(value);
}

static void describe_figure(const struct sb_case_evidence *result, const struct sb_figure *figure,
                            struct sb_text *text)
{
    bool is_memory = figure->measure == &sb_measures[SB_MAX_RSS];
    bool has_unit = is_memory || (figure->measure && strcmp(figure->unit, "s") == 0);
    double lowest = figure->median, highest = figure->median;
    for (size_t i = 0; i < figure->count; i++) {
        lowest = fmin(lowest, figure->values[i]);
        highest = fmax(highest, figure->values[i]);
    }
    if (is_memory && highest <= result->rss_floor_bytes) {
        sb_text_printf(text, "%s at most %s", figure->metric, format_value(figure, highest).text);
        return;
    }
    sb_text_printf(text, "%s %s", figure->metric, format_value(figure, figure->median).text);
    if (!has_unit)
        sb_text_printf(text, " %s", figure->unit);
    if (*figure->coordinate)
        sb_text_printf(text, " (%s)", figure->coordinate);
    if (figure->count > 1)
        sb_text_printf(text, ", median of %zu, from %s to %s", figure->count,
                       format_value(figure, lowest).text, format_value(figure, highest).text);
}

static void add_figure(struct remarks *remarks, const char *prefix, const struct sb_figure *figure)
{
    struct sb_text text = {0};
    describe_figure(remarks->result, figure, &text);
    add_remark(remarks, prefix, text.data);
    sb_text_release(&text);
}

/* The headline is the case's first metric. */
static void add_headline(struct remarks *remarks, const struct sb_figure *figures, size_t count)
{
    const struct sb_figure *lowest = figures, *highest = figures;
    size_t found = 0;
    for (const struct sb_figure *figure = figures; figure != figures + count; figure++) {
        if (strcmp(figure->metric, figures->metric) != 0)
            continue;
        lowest = figure->median < lowest->median ? figure : lowest;
        highest = figure->median > highest->median ? figure : highest;
        found++;
    }
    if (found > MOST_FIGURES) {
        add_figure(remarks, "lowest ", lowest);
        add_figure(remarks, "highest ", highest);
        return;
    }
    for (size_t i = 0; i < count; i++)
        if (strcmp(figures[i].metric, figures->metric) == 0)
            add_figure(remarks, "", &figures[i]);
}

/* Those of a single run have no spread, and share a row. */
static void add_measures(struct remarks *remarks, const struct sb_figure *figures, size_t count)
{
    struct sb_text row = {0};
    for (size_t i = 0; i < count; i++) {
        if (figures[i].measure && figures[i].count > 1) {
            add_figure(remarks, "", &figures[i]);
        } else if (figures[i].measure) {
            sb_text_separate(&row, ", ");
            describe_figure(remarks->result, &figures[i], &row);
        }
    }
    if (row.length)
        add_remark(remarks, "", row.data);
    sb_text_release(&row);
}

static void add_reasons(struct remarks *remarks)
{
    const struct sb_case_evidence *result = remarks->result;
    size_t counts[SB_STATUS_COUNT] = {0}, unsaid = 0;
    bool is_uniform = true;
    for (size_t i = 1; i < result->trial_count; i++)
        is_uniform &= strcmp(result->trials[i].reason, result->trials->reason) == 0;
    for (size_t i = 0; i < result->trial_count; i++) {
        const struct sb_repetition *trial = &result->trials[i];
        if (!*trial->reason || !is_new(remarks, trial->reason))
            continue;
        if (++counts[trial->status] > MOST_REASONS) {
            unsaid++;
            continue;
        }
        bool is_owed =
            result->definition->required && sb_statuses[trial->status].class == SB_CLASS_SKIPPED;
        const char *which = is_uniform
                                ? ""
                                : sb_arena_printf(&remarks->arena, "repetition %" PRId64 ": ",
                                                  trial->entry->repetition);
        add_remark(
            remarks,
            sb_arena_printf(&remarks->arena, "%s%s", which, is_owed ? "required, but: " : ""),
            trial->reason);
    }
    if (unsaid)
        add_remark(remarks, "",
                   sb_arena_printf(&remarks->arena, "and %zu more in " SB_CASES_FILE, unsaid));
}

static void add_incidents(struct remarks *remarks, const struct sb_repetition *trial)
{
    const struct sb_attempts *attempts = &trial->attempts;
    for (size_t i = 0; i < trial->warnings.count; i++)
        if (is_new(remarks, trial->warnings.items[i]))
            add_remark(remarks, "warning: ", trial->warnings.items[i]);
    for (size_t i = 0; i < attempts->count; i++)
        add_remark(remarks,
                   remarks->result->trial_count > 1
                       ? sb_arena_printf(&remarks->arena, "repetition %" PRId64 ": ",
                                         trial->entry->repetition)
                       : "",
                   sb_attempt_describe(attempts, &attempts->items[i], &remarks->arena));
}

static void add_statuses(struct sb_table *table, const struct sb_case_evidence *result)
{
    enum sb_status_class class = sb_statuses[result->worst->status].class;
    struct sb_text text = {0};
    for (int i = 0; i < SB_STATUS_COUNT; i++) {
        size_t count = sb_case_count_status(result, (enum sb_status)i);
        if (!count)
            continue;
        sb_text_separate(&text, ", ");
        if (result->trial_count > 1)
            sb_text_printf(&text, "%zu ", count);
        sb_text_puts(&text, sb_statuses[i].name);
    }
    sb_table_add(table,
                 class == SB_CLASS_RECORDED                                 ? SB_STYLE_GOOD
                 : class == SB_CLASS_FAILED || result->definition->required ? SB_STYLE_BAD
                                                                            : SB_STYLE_WARNING,
                 "%s", sb_text_string(&text));
    sb_text_release(&text);
}

static void add_case(struct sb_table *table, const struct sb_case_evidence *result)
{
    double total_s = NAN;
    for (size_t i = 0; i < result->trial_count; i++)
        if (isfinite(result->trials[i].duration_s))
            total_s = fmax(total_s, 0) + result->trials[i].duration_s;
    sb_table_add(table, SB_STYLE_PLAIN, "%s", result->host->name);
    sb_table_add(table, SB_STYLE_PLAIN, "%s", result->id);
    add_statuses(table, result);
    sb_table_add(table, SB_STYLE_RIGHT, "%s",
                 isfinite(total_s) ? sb_format_duration(total_s).text : "");

    struct remarks remarks = {.table = table, .result = result};
    remarks.said.arena = &remarks.arena;
    size_t count;
    const struct sb_figure *figures = sb_case_compared_figures(result, &count);
    add_reasons(&remarks);
    if (sb_case_has_partners(result) && !sb_statuses[result->worst->status].resumed &&
        sb_statuses[result->worst->status].class != SB_CLASS_SKIPPED)
        add_remark(&remarks, "with ", sb_group_partners(&result->group, &remarks.arena));
    if (count && !figures->measure)
        add_headline(&remarks, figures, count);
    add_measures(&remarks, figures, count);
    for (size_t i = 0; i < result->trial_count; i++)
        add_incidents(&remarks, &result->trials[i]);
    if (!remarks.count)
        add_remark(&remarks, "", "");
    sb_arena_release(&remarks.arena);
}

static bool print_cases(const struct sb_archive *archive, const struct sb_tally *tally,
                        struct sb_error *error)
{
    static const char *const headings[COLUMNS] = {"PLATFORM", "CASE", "STATUS", "TOTAL", "RESULT"};
    struct sb_table table = {.columns = COLUMNS};
    struct sb_evidence evidence;
    bool ok = sb_evidence_read(&evidence, archive->path, archive, tally, error);
    for (int i = 0; i < COLUMNS; i++)
        sb_table_add(&table, i == 3 ? SB_STYLE_RIGHT : SB_STYLE_PLAIN, "%s", headings[i]);
    for (size_t i = 0; ok && i < evidence.host_count; i++)
        for (size_t j = 0; j < evidence.hosts[i].case_count; j++)
            add_case(&table, &evidence.hosts[i].cases[j]);
    sb_evidence_release(&evidence);
    if (ok) {
        sb_table_print(&table, stdout);
        putchar('\n');
    }
    sb_table_release(&table);
    return ok;
}

/* Returns whether there was one. */
static bool print_soaks(const struct sb_archive *archive)
{
    bool any = false;
    SB_PLAN_EACH (entry, &archive->plan) {
        struct sb_record record = {0};
        if (entry->variant->definition->soak &&
            sb_evidence_record(&record, archive, entry, &(struct sb_error){0}) &&
            (archive->plan.case_count <= MOST_SOAKS || record.status == SB_FAIL_SOAK))
            any |= sb_soak_summary_print(&record);
        sb_record_release(&record);
    }
    if (any)
        putchar('\n');
    return any;
}

void sb_summary_add_verdict(const struct sb_archive *archive, const struct sb_tally *tally,
                            struct sb_text *text)
{
    struct sb_text causes = {0};
    size_t recorded = tally->counts[SB_RECORDED], skipped = sb_tally_count(tally, SB_CLASS_SKIPPED);
    sb_tally_explain(tally, &causes);
    sb_text_puts(text, archive->request.is_imported            ? "Import "
                       : archive->request.selection.hosts_only ? "Inventory "
                                                               : "Campaign ");
    sb_text_puts(text, sb_campaign_status_name(tally->status));
    if (causes.length)
        sb_text_printf(text, ": %s", causes.data);
    if (recorded || skipped)
        sb_text_printf(text, " (%zu recorded, %zu skipped)", recorded, skipped);
    sb_text_release(&causes);
}

bool sb_summary_print(const struct sb_archive *archive, const struct sb_tally *tally,
                      enum sb_display display, struct sb_error *error)
{
    struct sb_text text = {0};
    if (!print_soaks(archive) || display == SB_DISPLAY_CAMPAIGN) {
        if (archive->plan.case_count && !print_cases(archive, tally, error))
            return false;
        sb_summary_add_verdict(archive, tally, &text);
    }
    sb_text_separate(&text, "\n");
    sb_text_puts(&text, "Archive: ");
    sb_text_add_printable(&text, archive->path, strlen(archive->path));
    puts(text.data);
    sb_text_release(&text);
    return true;
}
