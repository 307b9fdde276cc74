#include "cmd/summary.h"

#include <math.h>
#include <string.h>

#include "base/table.h"
#include "base/units.h"
#include "cmd/soak_summary.h"
#include "evidence/evidence.h"

enum {
    COLUMNS = 6,
    MOST_SOAKS = 8,   /* in a larger campaign, only those that failed get charts */
    MOST_FIGURES = 8, /* of more, only the lowest and the highest are shown */
};

/* The last column of a case, which may take several rows. */
struct remarks {
    struct sb_table *table;
    size_t count;
};

static void add_remark(struct remarks *remarks, const char *prefix, const char *text)
{
    for (int i = 0; remarks->count && i < COLUMNS - 1; i++)
        sb_table_add(remarks->table, SB_STYLE_PLAIN, "%s", "");
    sb_table_add(remarks->table, SB_STYLE_PLAIN, "%s%s", prefix, text);
    remarks->count++;
}

static void add_figure(struct remarks *remarks, const char *prefix, const cJSON *measurement)
{
    struct sb_text text = {0};
    const char *coordinate = sb_json_get_text(measurement, "coordinate");
    sb_text_printf(&text, "%s %s %s", sb_json_get_text(measurement, "metric"),
                   sb_format_figure(sb_json_get_number(measurement, "value")).text,
                   sb_json_get_text(measurement, "unit"));
    if (*coordinate)
        sb_text_printf(&text, " (%s)", coordinate);
    add_remark(remarks, prefix, text.data);
    sb_text_release(&text);
}

/* The headline is the case's first metric. */
static void add_headline(struct remarks *remarks, const cJSON *measurements)
{
    const cJSON *first = sb_json_first(measurements), *lowest = first, *highest = first,
                *end = first;
    size_t count = 0;
    for (; end && strcmp(sb_json_get_text(end, "metric"), sb_json_get_text(first, "metric")) == 0;
         end = end->next) {
        double value = sb_json_get_number(end, "value");
        lowest = value < sb_json_get_number(lowest, "value") ? end : lowest;
        highest = value > sb_json_get_number(highest, "value") ? end : highest;
        count++;
    }
    if (count > MOST_FIGURES) {
        add_figure(remarks, "lowest ", lowest);
        add_figure(remarks, "highest ", highest);
        return;
    }
    for (const cJSON *measurement = first; measurement != end; measurement = measurement->next)
        add_figure(remarks, "", measurement);
}

static void add_case(struct sb_table *table, const struct sb_entry *entry,
                     const struct sb_record *record, const struct sb_attempts *attempts)
{
    const struct sb_status_info *status = &sb_statuses[record->status];
    bool required = entry->variant->definition->required;
    double duration_s = sb_json_get_number(record->root, "duration_s");
    enum sb_style style = status->class == SB_CLASS_RECORDED             ? SB_STYLE_GOOD
                          : status->class == SB_CLASS_FAILED || required ? SB_STYLE_BAD
                                                                         : SB_STYLE_WARNING;
    sb_table_add(table, SB_STYLE_PLAIN, "%s", entry->host->name);
    sb_table_add(table, SB_STYLE_RIGHT, "%zu", entry->ordinal);
    sb_table_add(table, SB_STYLE_PLAIN, "%s", entry->variant->id);
    sb_table_add(table, style, "%s", status->name);
    sb_table_add(table, SB_STYLE_RIGHT, "%s",
                 isfinite(duration_s) ? sb_format_duration(duration_s).text : "");

    struct remarks remarks = {.table = table};
    if (*record->reason)
        add_remark(&remarks, required && status->class == SB_CLASS_SKIPPED ? "required, but: " : "",
                   record->reason);
    add_headline(&remarks, sb_json_get(record->root, "measurements"));
    SB_JSON_EACH (warning, sb_json_get(record->root, "warnings"))
        if (cJSON_IsString(warning))
            add_remark(&remarks, "warning: ", warning->valuestring);
    for (size_t i = 0; i < attempts->count; i++)
        add_remark(&remarks, "", sb_attempt_describe(attempts, &attempts->items[i], &table->arena));
    if (!remarks.count)
        add_remark(&remarks, "", "");
}

static bool print_cases(const struct sb_archive *archive, struct sb_error *error)
{
    static const char *const headings[COLUMNS] = {"PLATFORM", "#",    "CASE",
                                                  "STATUS",   "TIME", "RESULT"};
    struct sb_table table = {.columns = COLUMNS};
    bool ok = true;
    for (int i = 0; i < COLUMNS; i++)
        sb_table_add(&table, i == 1 || i == 4 ? SB_STYLE_RIGHT : SB_STYLE_PLAIN, "%s", headings[i]);
    SB_PLAN_EACH (entry, &archive->plan) {
        struct sb_record record = {0};
        struct sb_attempts attempts;
        ok = ok && sb_evidence_record(&record, archive, entry, error) &&
             sb_attempts_read(&attempts, record.folder, &record.arena, error);
        if (ok)
            add_case(&table, entry, &record, &attempts);
        sb_record_release(&record);
    }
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
        if (archive->plan.case_count && !print_cases(archive, error))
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
