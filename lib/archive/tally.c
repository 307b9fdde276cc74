#include "archive/tally.h"

#include "archive/attempts.h"
#include "archive/preflight.h"
#include "base/csv_write.h"

static void put_case(struct sb_csv_writer *csv, const struct sb_entry *entry,
                     struct sb_record *record)
{
    sb_csv_put_text(csv, entry->host->name);
    sb_csv_put_integer(csv, (int64_t)entry->ordinal);
    sb_csv_put_text(csv, entry->variant->id);
    sb_csv_put_integer(csv, entry->repetition);
    sb_csv_put_text(csv, entry->variant->definition->suite);
    sb_csv_put_text(csv, sb_statuses[record->status].name);
    sb_csv_put_text(csv, record->reason);
    sb_csv_put_number(csv, sb_json_get_number(record->root, "exit_code"));
    sb_csv_put_number(csv, sb_json_get_number(record->root, "duration_s"));
    sb_csv_put_text(csv, sb_case_folder(".", entry, &record->arena));
    sb_csv_end_row(csv);
}

static void put_metrics(struct sb_csv_writer *csv, const struct sb_entry *entry,
                        const struct sb_record *record)
{
    SB_JSON_EACH (measurement, sb_json_get(record->root, "measurements")) {
        sb_csv_put_text(csv, entry->host->name);
        sb_csv_put_text(csv, entry->variant->id);
        sb_csv_put_integer(csv, entry->repetition);
        sb_csv_put_text(csv, sb_json_get_string(measurement, "metric"));
        sb_csv_put_text(csv, sb_json_get_string(measurement, "coordinate"));
        sb_csv_put_number(csv, sb_json_get_number(measurement, "value"));
        sb_csv_put_text(csv, sb_json_get_string(measurement, "unit"));
        sb_csv_put_text(csv, sb_json_get_string(measurement, "better"));
        sb_csv_end_row(csv);
    }
}

static bool count_case(struct sb_tally *tally, const struct sb_archive *archive,
                       const struct sb_entry *entry, FILE *cases, FILE *metrics,
                       struct sb_error *error)
{
    struct sb_record record;
    struct sb_attempts attempts;
    bool ok = sb_record_read(&record, archive, entry, error) &&
              sb_attempts_read(&attempts, record.folder, &record.arena, error);
    if (ok) {
        const struct sb_status_info *status = &sb_statuses[record.status];
        tally->counts[record.status]++;
        tally->attempts += attempts.count;
        tally->host_findings += sb_attempts_finding(&attempts) != NULL;
        tally->required_skips +=
            status->class == SB_CLASS_SKIPPED && entry->variant->definition->required;
        put_case(&(struct sb_csv_writer){.stream = cases}, entry, &record);
        if (status->has_metrics)
            put_metrics(&(struct sb_csv_writer){.stream = metrics}, entry, &record);
    }
    sb_record_release(&record);
    return ok;
}

static bool count_host(struct sb_tally *tally, const struct sb_archive *archive,
                       const struct sb_host *host, struct sb_error *error)
{
    struct sb_preflight preflight;
    bool ok = sb_preflight_read(&preflight, archive, host, error);
    tally->failed_preflights +=
        preflight.state == SB_PREFLIGHT_FAILED || preflight.setback == SB_FAIL_PREFLIGHT;
    tally->failed_transports += preflight.setback == SB_FAIL_TRANSPORT;
    tally->pending_preflights +=
        preflight.state == SB_PREFLIGHT_PENDING && preflight.setback == SB_RECORDED;
    sb_preflight_release(&preflight);
    return ok;
}

size_t sb_tally_count(const struct sb_tally *tally, enum sb_status_class class)
{
    size_t count = 0;
    for (int i = 0; i < SB_STATUS_COUNT; i++)
        count += sb_statuses[i].class == class ? tally->counts[i] : 0;
    return count;
}

enum sb_campaign_status sb_tally_decide(const struct sb_tally *tally, bool hosts_only)
{
    if (sb_tally_count(tally, SB_CLASS_STOPPED) || tally->pending_preflights)
        return SB_CAMPAIGN_INTERRUPTED;
    bool flawless = !sb_tally_count(tally, SB_CLASS_FAILED) && !tally->required_skips &&
                    !tally->failed_preflights && !tally->failed_transports && !tally->host_findings;
    return flawless && (hosts_only || tally->counts[SB_RECORDED]) ? SB_CAMPAIGN_PASSED
                                                                  : SB_CAMPAIGN_FAILED;
}

bool sb_tally_take(struct sb_tally *tally, const struct sb_archive *archive, FILE *cases,
                   FILE *metrics, struct sb_error *error)
{
    *tally = (struct sb_tally){0};
    fputs("platform,ordinal,case,repetition,suite,status,reason,exit_code,duration_s,directory\n",
          cases);
    fputs("platform,case,repetition,metric,coordinate,value,unit,better\n", metrics);
    for (size_t i = 0; i < archive->plan.slice_count; i++)
        if (!count_host(tally, archive, archive->plan.slices[i].host, error))
            return false;
    SB_PLAN_EACH (entry, &archive->plan)
        if (!count_case(tally, archive, entry, cases, metrics, error))
            return false;
    tally->status = sb_tally_decide(tally, archive->request.selection.hosts_only);
    return true;
}

cJSON *sb_tally_counts(const struct sb_tally *tally)
{
    cJSON *counts = sb_json_object();
    for (int i = 0; i < SB_STATUS_COUNT; i++)
        sb_json_add_integer(counts, sb_statuses[i].name, (int64_t)tally->counts[i]);
    return counts;
}

static void add_cause(struct sb_text *text, size_t count, const char *thing, const char *fate)
{
    if (!count)
        return;
    sb_text_separate(text, ", ");
    sb_text_printf(text, "%zu %s%s %s", count, thing, count == 1 ? "" : "s", fate);
}

void sb_tally_explain(const struct sb_tally *tally, struct sb_text *text)
{
    if (tally->status == SB_CAMPAIGN_PASSED)
        return;
    add_cause(text, tally->failed_preflights, "platform", "failed preflight");
    add_cause(text, tally->failed_transports, "platform", "failed in transport");
    add_cause(text, tally->pending_preflights, "platform", "not reached");
    add_cause(text, sb_tally_count(tally, SB_CLASS_FAILED), "case", "failed");
    add_cause(text, tally->host_findings, "case", "lost a try when the host restarted or vanished");
    add_cause(text, tally->required_skips, "required case", "skipped");
    add_cause(text, sb_tally_count(tally, SB_CLASS_STOPPED), "case", "left to run");
    if (!text->length)
        sb_text_puts(text, "nothing was recorded: every case was skipped");
}
