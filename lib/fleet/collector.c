#include "fleet/collector.h"

#include <inttypes.h>

#include "archive/audit.h"
#include "base/signals.h"
#include "fleet/join_attempts.h"

const struct sb_entry *sb_collector_next(const struct sb_collector *collector)
{
    return collector->has_inventory && collector->taken < collector->work->count
               ? &collector->work->entries[collector->taken]
               : NULL;
}

bool sb_collector_is_complete(const struct sb_collector *collector)
{
    return collector->has_inventory && collector->taken == collector->work->count &&
           !collector->cut_short;
}

bool sb_collector_write_job(struct sb_collector *collector, enum sb_job_aim aim,
                            struct sb_text *job, struct sb_error *error)
{
    const struct sb_archive *archive = collector->executor->archive;
    const struct sb_slice *work = collector->work;
    struct sb_slice left = {.host = work->host,
                            .entries = work->count ? work->entries + collector->taken : NULL,
                            .count = work->count - collector->taken};
    struct sb_preflight preflight;
    bool ok = sb_preflight_read(&preflight, archive, work->host, error);
    collector->has_inventory = preflight.inventory;
    cJSON *programs = ok ? sb_programs_earlier(archive, &left, error) : NULL;
    cJSON *unmet = programs ? sb_unmet_earlier(archive, work->host, error) : NULL;
    left.unmet = unmet;
    if (unmet)
        sb_job_write(archive, &left, preflight.inventory, programs, aim, job);
    ok = unmet;
    cJSON_Delete(unmet);
    cJSON_Delete(programs);
    sb_preflight_release(&preflight);
    return ok;
}

/* A view of the archive in which transfers lie where they are being received. */
static struct sb_archive incoming(const struct sb_archive *archive, struct sb_arena *arena)
{
    struct sb_archive view = *archive;
    view.path = sb_path_join(archive->path, SB_INCOMING_FOLDER, arena);
    return view;
}

static bool open_transfer(struct sb_collector *collector, uint64_t ordinal, struct sb_error *error)
{
    const struct sb_entry *entry = sb_collector_next(collector);
    if (collector->transfer.folder || (collector->has_inventory && !entry) ||
        ordinal != (entry ? entry->ordinal : 0))
        return SB_FAIL(error, SB_ERROR_EVIDENCE, "the host sent number %" PRIu64 " out of turn",
                       ordinal);
    struct sb_arena arena = {0};
    const char *root = incoming(collector->executor->archive, &arena).path;
    bool ok = sb_result_transfer_open(
        &collector->transfer, sb_result_transfer_folder(root, collector->work->host, entry, &arena),
        ordinal, error);
    sb_arena_release(&arena);
    return ok;
}

static bool audit_transfer(const struct sb_collector *collector, const struct sb_entry *entry,
                           struct sb_arena *arena, struct sb_error *error)
{
    const struct sb_archive *archive = collector->executor->archive;
    struct sb_archive view = incoming(archive, arena);
    struct sb_preflight preflight;
    struct sb_record record = {0};
    bool ok = sb_preflight_read(&preflight, entry ? archive : &view, collector->work->host, error);
    if (entry)
        ok = ok && sb_record_read(&record, &view, entry, error) &&
             (record.status != SB_NOT_RUN ||
              SB_FAIL(error, SB_ERROR_EVIDENCE, "it is recorded as not run")) &&
             sb_audit_case(&view, entry, &record, &preflight, NULL, error);
    sb_record_release(&record);
    sb_preflight_release(&preflight);
    return ok;
}

/* The host may remove its copy once it is told, so this one must be on the disk by then. */
static bool keep_transfer(const struct sb_collector *collector, const struct sb_entry *entry,
                          struct sb_arena *arena, struct sb_error *error)
{
    const char *root = collector->executor->archive->path, *from = collector->transfer.folder;
    const char *folder = sb_result_transfer_folder(root, collector->work->host, entry, arena);
    const char *parent = sb_path_parent(folder, arena);
    bool has_attempts = sb_path_exists(sb_path_join(folder, SB_ATTEMPTS_FOLDER, arena));
    return sb_folder_flush(from, error) && sb_folder_create(parent, error) &&
           (has_attempts ? sb_attempts_join(folder, from, error)
                         : sb_path_move(from, folder, error)) &&
           sb_file_sync(parent, error) && sb_file_sync(sb_path_parent(parent, arena), error);
}

static bool announce_inventory(struct sb_collector *collector, struct sb_error *error)
{
    const struct sb_observer *observer = collector->executor->observer;
    struct sb_preflight preflight;
    bool ok =
        sb_preflight_read(&preflight, collector->executor->archive, collector->work->host, error);
    if (preflight.inventory)
        observer->on_host(observer->context, collector->work->host, &preflight);
    collector->has_inventory = true;
    sb_preflight_release(&preflight);
    return ok;
}

bool sb_collector_notice(struct sb_collector *collector, uint64_t ordinal, struct sb_error *error)
{
    if (!ordinal)
        return announce_inventory(collector, error);
    const struct sb_observer *observer = collector->executor->observer;
    const struct sb_entry *entry = &collector->work->entries[collector->taken++];
    struct sb_record record;
    bool ok = sb_record_read(&record, collector->executor->archive, entry, error);
    if (ok && record.status == SB_INTERRUPTED && !sb_signals_stop_request() &&
        !collector->cut_short)
        collector->cut_short = entry;
    else if (ok)
        observer->on_end(observer->context, entry, record.status);
    sb_record_release(&record);
    return ok;
}

bool sb_collector_take(struct sb_collector *collector, const struct sb_frame *frame,
                       struct sb_error *error)
{
    const struct sb_entry *entry = sb_collector_next(collector);
    struct sb_arena arena = {0};
    bool ok = frame->kind == SB_FRAME_OPEN ? open_transfer(collector, frame->number, error)
              : collector->transfer.folder
                  ? sb_result_transfer_take(&collector->transfer, frame, error)
                  : SB_FAIL(error, SB_ERROR_EVIDENCE, "it has no start");
    if (ok && frame->kind == SB_FRAME_CLOSE) {
        ok = audit_transfer(collector, entry, &arena, error) &&
             keep_transfer(collector, entry, &arena, error) &&
             sb_collector_notice(collector, collector->transfer.ordinal, error);
        sb_result_transfer_release(&collector->transfer);
    }
    sb_arena_release(&arena);
    return ok ||
           SB_FAIL_WITHIN(error, "the host's %s%s was refused", entry ? "result of " : "inventory",
                          entry ? entry->variant->id : "");
}

static bool forgo(const struct sb_collector *collector, const struct sb_entry *entry,
                  enum sb_status status, const char *reason, const cJSON *try,
                  struct sb_error *error)
{
    const struct sb_observer *observer = collector->executor->observer;
    if (!sb_executor_forgo(collector->executor, entry, &status, reason, try, error))
        return false;
    observer->on_end(observer->context, entry, status);
    return true;
}

/* What is known of the try that the failure cost, or NULL in `try`. The caller deletes it. */
static bool describe_try(const struct sb_collector *collector, const char *reason,
                         bool has_vanished, cJSON **try, struct sb_error *error)
{
    const struct sb_archive *archive = collector->executor->archive;
    struct sb_record record = {0};
    bool ok =
        !collector->cut_short || sb_record_read(&record, archive, collector->cut_short, error);
    const cJSON *own = sb_json_get(record.root, "try");
    *try = cJSON_IsObject(own) ? sb_json_copy(own) : NULL;
    sb_record_release(&record);
    if (!*try && (has_vanished || collector->cut_short)) {
        *try = sb_json_object();
        sb_json_add_integer(*try, "resumes", sb_archive_resumes(archive));
    }
    if (*try) {
        sb_cause_set(*try, has_vanished ? SB_CAUSE_VANISHED : SB_CAUSE_TERMINATED);
        sb_json_set(*try, "reason", cJSON_CreateString(reason));
    }
    return ok;
}

bool sb_collector_settle(struct sb_collector *collector, enum sb_status status, const char *reason,
                         bool has_vanished, struct sb_error *error)
{
    const struct sb_slice *work = collector->work;
    cJSON *try;
    bool ok =
        describe_try(collector, reason, has_vanished, &try, error) &&
        (status == SB_NOT_RUN || sb_preflight_set_setback(collector->executor->archive, work->host,
                                                          status, reason, error)) &&
        (!collector->cut_short ||
         forgo(collector, collector->cut_short, status, reason, try, error));
    const struct sb_entry *in_flight = collector->cut_short ? NULL : sb_collector_next(collector);
    for (size_t i = collector->taken; ok && i < work->count; i++)
        ok = forgo(collector, &work->entries[i], status, reason,
                   &work->entries[i] == in_flight ? try : NULL, error);
    cJSON_Delete(try);
    return ok;
}
