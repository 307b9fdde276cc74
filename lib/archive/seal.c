#include "archive/seal.h"

#include "archive/audit.h"
#include "archive/checksums.h"
#include "core/clock.h"

bool sb_archive_is_sealed(const struct sb_archive *archive)
{
    struct sb_arena arena = {0};
    bool sealed = sb_path_exists(sb_path_join(archive->path, SB_SEAL_FILE, &arena));
    sb_arena_release(&arena);
    return sealed;
}

/* A seal over a file that a later case has changed would vouch for a verdict on other contents. */
static bool check_untouched(const struct sb_archive *archive, struct sb_error *error)
{
    SB_PLAN_EACH (entry, &archive->plan) {
        struct sb_record record;
        bool ok = sb_record_read(&record, archive, entry, error) && sb_audit_files(&record, error);
        if (!ok)
            sb_error_prefix(
                error,
                "cannot seal the archive unless you remove '%s', so that its case runs again",
                record.folder);
        sb_record_release(&record);
        if (!ok)
            return false;
    }
    return true;
}

static bool write_tables(struct sb_archive *archive, struct sb_tally *tally, struct sb_error *error)
{
    struct sb_output cases = {0}, metrics = {0};
    struct sb_arena *arena = &archive->arena;
    bool ok =
        sb_output_open(&cases, sb_path_join(archive->path, SB_CASES_FILE, arena), error) &&
        sb_output_open(&metrics, sb_path_join(archive->path, SB_METRICS_FILE, arena), error) &&
        sb_tally_take(tally, archive, cases.stream, metrics.stream, error) &&
        sb_output_commit(&cases, SB_DURABLE, error) &&
        sb_output_commit(&metrics, SB_DURABLE, error);
    sb_output_release(&cases);
    sb_output_release(&metrics);
    return ok;
}

bool sb_archive_seal(struct sb_archive *archive, struct sb_tally *tally, struct sb_error *error)
{
    if (!check_untouched(archive, error) || !write_tables(archive, tally, error))
        return false;
    struct sb_text reason = {0};
    sb_tally_explain(tally, &reason);
    sb_archive_set(archive, "status", cJSON_CreateString(sb_campaign_status_name(tally->status)));
    sb_archive_set(archive, "finished_at", cJSON_CreateString(sb_clock_timestamp().text));
    sb_archive_set(archive, "reason", cJSON_CreateString(sb_text_string(&reason)));
    sb_archive_set(archive, "counts", sb_tally_counts(tally));
    cJSON_DeleteItemFromObjectCaseSensitive(archive->campaign, "attempts");
    sb_json_add_integer(archive->campaign, "attempts", (int64_t)tally->attempts);
    sb_text_release(&reason);
    return sb_archive_save(archive, error) && sb_checksums_write(archive->path, error);
}

bool sb_archive_unseal(struct sb_archive *archive, struct sb_error *error)
{
    static const char *const derived[] = {SB_SEAL_FILE, SB_SIGNATURE_FILE, SB_CASES_FILE,
                                          SB_METRICS_FILE};
    for (size_t i = 0; i < SB_COUNT(derived); i++)
        if (!sb_folder_remove(sb_path_join(archive->path, derived[i], &archive->arena), error))
            return false;
    cJSON *times = sb_json_copy(sb_json_get(archive->campaign, "resumed_at"));
    sb_json_add_string(times, NULL, sb_clock_timestamp().text);
    sb_archive_set(archive, "resumed_at", times);
    sb_archive_set(archive, "status",
                   cJSON_CreateString(sb_campaign_status_name(SB_CAMPAIGN_RUNNING)));
    sb_archive_set(archive, "finished_at", cJSON_CreateNull());
    cJSON_DeleteItemFromObjectCaseSensitive(archive->campaign, "reason");
    cJSON_DeleteItemFromObjectCaseSensitive(archive->campaign, "counts");
    cJSON_DeleteItemFromObjectCaseSensitive(archive->campaign, "attempts");
    return sb_archive_save(archive, error);
}
