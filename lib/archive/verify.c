#include "archive/verify.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>

#include "archive/audit.h"
#include "archive/checksums.h"
#include "archive/order.h"
#include "archive/seal.h"

const char *const sb_integrity_names[] = {"verified", "unfinished", "altered", "untrusted"};

/* Before all else, since another version may be sealed in another way. A version that is missing
 * may be damage, which the checksums name better. */
static bool check_version(struct sb_archive *archive, struct sb_error *error)
{
    const char *path = sb_path_join(archive->path, SB_CAMPAIGN_FILE, &archive->arena);
    cJSON *campaign = sb_document_parse(path, error);
    bool ok = !sb_json_is_number(sb_json_get(campaign, "schema_version")) ||
              sb_document_check_version(campaign, path, SB_ARCHIVE_VERSION, error);
    cJSON_Delete(campaign);
    return ok;
}

static bool audit_slice(const struct sb_archive *archive, const struct sb_slice *slice,
                        struct sb_verification *verification, struct sb_error *error)
{
    struct sb_problems *problems = &verification->problems;
    struct sb_preflight preflight;
    bool known = sb_preflight_read(&preflight, archive, slice->host, error);
    bool ok = known || sb_problems_absorb(problems, error);
    for (size_t i = 0; known && ok && i < slice->count; i++) {
        struct sb_record record;
        ok = (sb_record_read(&record, archive, &slice->entries[i], error) &&
              sb_audit_case(archive, &slice->entries[i], &record, &preflight,
                            &verification->not_judged, error)) ||
             sb_problems_absorb(problems, error);
        sb_record_release(&record);
    }
    sb_preflight_release(&preflight);
    return ok;
}

static bool count_record(const struct sb_folder_entry *entry, void *count, struct sb_error *error)
{
    (void)error;
    *(size_t *)count += fnmatch("*/cases/*/" SB_RECORD_FILE, entry->relative, FNM_PATHNAME) == 0;
    return true;
}

/* A selection that was narrowed afterwards would hide cases that failed. */
static bool check_unplanned(const struct sb_archive *archive, struct sb_problems *problems,
                            struct sb_error *error)
{
    size_t count = 0;
    if (!sb_folder_walk(archive->path, count_record, &count, error))
        return false;
    if (count > archive->plan.case_count)
        sb_problems_add(problems,
                        "there are records of %zu cases, but the selection plans only %zu", count,
                        archive->plan.case_count);
    return true;
}

/* A stream that compares what is written to it with a stored table. */
struct table_check {
    FILE *stored;
    struct sb_text row; /* the stored one that is being compared */
    size_t at, line;
    bool differs;
};

/* An earlier build may have escaped less, so the row is made printable as this one would. */
static bool load_row(struct table_check *check)
{
    char *line = NULL;
    size_t room = 0;
    errno = 0;
    ssize_t length = check->stored ? getline(&line, &room, check->stored) : -1;
    if (check->stored && (ferror(check->stored) || (length < 0 && errno)))
        sb_trouble_note("cannot read a table");
    sb_text_truncate(&check->row, check->at = 0);
    check->line++;
    if (length > 0) {
        bool is_whole = line[length - 1] == '\n';
        sb_text_add_printable(&check->row, line, (size_t)length - is_whole);
        sb_text_puts(&check->row, is_whole ? "\n" : "\\");
    }
    free(line);
    return length > 0;
}

static ssize_t compare_bytes(void *cookie, const char *bytes, size_t length)
{
    struct table_check *check = cookie;
    for (size_t i = 0; i < length && !check->differs; i++)
        check->differs = (check->at == check->row.length && !load_row(check)) ||
                         check->row.data[check->at++] != bytes[i];
    return (ssize_t)length;
}

static FILE *open_check(struct table_check *check, struct sb_archive *archive, const char *name)
{
    *check = (struct table_check){
        .stored = fopen(sb_path_join(archive->path, name, &archive->arena), "re")};
    if (!check->stored)
        sb_trouble_note("cannot read a table");
    FILE *stream = fopencookie(check, "w", (cookie_io_functions_t){.write = compare_bytes});
    if (stream)
        __fsetlocking(stream, FSETLOCKING_BYCALLER); /* a lock for each byte is slow */
    return stream;
}

static void close_check(struct table_check *check, FILE *stream, const char *name,
                        struct sb_problems *problems)
{
    if (stream)
        fclose(stream);
    if (!check->stored)
        sb_problems_add(problems, "%s: is missing", name);
    else if (check->differs || load_row(check))
        sb_problems_add(problems, "%s: line %zu is not what the cases' records give", name,
                        check->line);
    if (check->stored)
        fclose(check->stored);
    sb_text_release(&check->row);
}

/* An earlier build has no count of what it did not know. */
static bool has_count(const cJSON *counts, const char *key, size_t count)
{
    return sb_json_get(counts, key) ? sb_json_get_number(counts, key) == (double)count : !count;
}

static void check_summary(const struct sb_archive *archive, const struct sb_tally *tally,
                          struct sb_problems *problems)
{
    const char *recorded = sb_json_get_string(archive->campaign, "status");
    const char *derived = sb_campaign_status_name(tally->status);
    if (strcmp(recorded, derived) != 0)
        sb_problems_add(problems, SB_CAMPAIGN_FILE ": the status is '%s', but the cases give '%s'",
                        sb_excerpt(recorded).text, derived);
    if (!has_count(archive->campaign, "attempts", tally->attempts))
        sb_problems_add(problems, SB_CAMPAIGN_FILE ": the count of attempts should be %zu",
                        tally->attempts);
    const cJSON *counts = sb_json_get(archive->campaign, "counts");
    for (int i = 0; i < SB_STATUS_COUNT; i++)
        if (!has_count(counts, sb_statuses[i].name, tally->counts[i]))
            sb_problems_add(problems, SB_CAMPAIGN_FILE ": the count of %s should be %zu",
                            sb_statuses[i].name, tally->counts[i]);
}

static bool check_derived(struct sb_archive *archive, struct sb_verification *verification,
                          struct sb_error *error)
{
    struct sb_problems *problems = &verification->problems;
    struct table_check cases_check, metrics_check;
    FILE *cases = open_check(&cases_check, archive, SB_CASES_FILE);
    FILE *metrics = open_check(&metrics_check, archive, SB_METRICS_FILE);
    bool ok = cases && metrics ? sb_tally_take(&verification->tally, archive, cases, metrics, error)
                               : SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot compare the tables");
    close_check(&cases_check, cases, SB_CASES_FILE, problems);
    close_check(&metrics_check, metrics, SB_METRICS_FILE, problems);
    if (ok)
        check_summary(archive, &verification->tally, problems);
    return ok;
}

/* Each stage trusts the one before, so the first with a problem is the last. */
static bool check_sealed(struct sb_archive *archive, struct sb_verification *verification,
                         struct sb_error *error)
{
    struct sb_problems *problems = &verification->problems;
    if (!sb_checksums_check(archive->path, problems, error))
        return false;
    if (problems->count)
        return true;
    if (!sb_archive_load(archive, error) || !sb_archive_read_order(archive, error))
        return sb_problems_absorb(problems, error);
    for (size_t i = 0; i < archive->plan.slice_count; i++)
        if (!audit_slice(archive, &archive->plan.slices[i], verification, error))
            return false;
    return check_unplanned(archive, problems, error) &&
           (problems->count || check_derived(archive, verification, error));
}

bool sb_archive_verify(struct sb_archive *archive, struct sb_verification *verification,
                       struct sb_error *error)
{
    *verification = (struct sb_verification){.integrity = SB_INTEGRITY_UNFINISHED};
    unsigned mark = sb_trouble_mark();
    if (!check_version(archive, error))
        return false;
    if (!sb_archive_is_sealed(archive)) {
        sb_problems_add(&verification->problems,
                        "there is no " SB_SEAL_FILE ": the run is still going, or was killed and "
                        "can be finished with run --resume");
        return true;
    }
    bool ok = check_sealed(archive, verification, error);
    ok = sb_trouble_check(mark, error) && ok;
    verification->integrity =
        ok && !verification->problems.count ? SB_INTEGRITY_VERIFIED : SB_INTEGRITY_ALTERED;
    return ok;
}

void sb_verification_release(struct sb_verification *verification)
{
    sb_problems_release(&verification->problems);
}
