#include "campaign/retire.h"

#include <string.h>
#include <sys/statvfs.h>

#include "archive/case_files.h"
#include "archive/record.h"
#include "campaign/flight.h"
#include "campaign/room.h"
#include "campaign/strays.h"
#include "campaign/workspace.h"

/* A shutdown ends simbench first, and a large server takes this long to come back. */
#define REBOOT_S 600.0

bool sb_try_was_ended_by_restart(const cJSON *try, const cJSON *boot)
{
    const cJSON *then = sb_json_get(try, "boot");
    const char *before = sb_json_get_string(then, "id"), *now = sb_json_get_string(boot, "id");
    const char *ended_at = sb_json_get_string(try, "ended_at");
    enum sb_cause cause;
    return sb_cause_read(try, &cause) &&
           (cause == SB_CAUSE_KILLED || cause == SB_CAUSE_TERMINATED) && before && now &&
           strcmp(before, now) != 0 &&
           sb_json_equal(sb_json_get(then, "host"), sb_json_get(boot, "host")) &&
           (!ended_at ||
            sb_clock_parse(sb_json_get_text(boot, "at")) - sb_clock_parse(ended_at) < REBOOT_S);
}

struct retiring {
    const struct sb_archive *archive;
    const struct sb_entry *entry;
    const cJSON *note, *boot; /* NULL unless it ran here */
    const char *folder, *target;
    struct sb_strings names; /* in the folder */
    cJSON *attempt;          /* NULL if there was no try */
    struct sb_arena arena;
};

/* A record that a power cut has torn says nothing. */
static bool read_record(struct retiring *retiring, const char *folder, cJSON **record,
                        struct sb_error *error)
{
    if (!*record)
        *record = sb_document_parse(sb_path_join(folder, SB_RECORD_FILE, &retiring->arena), error);
    return *record || error->kind != SB_ERROR_SYSTEM;
}

static bool has_output(const struct retiring *retiring)
{
    for (size_t i = 0; i < retiring->names.count; i++)
        if (strcmp(retiring->names.items[i], SB_ATTEMPTS_FOLDER) != 0 &&
            !sb_string_starts_with(retiring->names.items[i], SB_RECORD_FILE))
            return true;
    return sb_path_exists(retiring->target);
}

static void take_record(struct retiring *retiring, const cJSON *record)
{
    cJSON *attempt = retiring->attempt = sb_json_copy(sb_json_get(record, "try"));
    bool was_stopped =
        strcmp(sb_json_get_text(record, "status"), sb_statuses[SB_INTERRUPTED].name) == 0;
    /* A remote host's own record of that arrives only if the controller asked it to stop. */
    if (was_stopped && !retiring->boot)
        sb_cause_set(attempt, SB_CAUSE_STOPPED);
    if (!sb_json_get(attempt, "cause")) {
        sb_cause_set(attempt, SB_CAUSE_FAULT);
        sb_json_add_string(attempt, "reason", "its result was damaged on the host");
    }
}

/* From the record, or else from the note of the try in flight, or else from what lies there. */
static bool find_try(struct retiring *retiring, struct sb_error *error)
{
    cJSON *record = NULL, *last = NULL;
    size_t count = sb_attempts_count(retiring->folder);
    retiring->target = sb_attempt_folder(retiring->folder, count + 1, &retiring->arena);
    bool ok = sb_folder_list(retiring->folder, &retiring->names, &retiring->arena, error) &&
              read_record(retiring, retiring->folder, &record, error) &&
              read_record(retiring, retiring->target, &record, error) &&
              (!count || (last = sb_attempt_document(retiring->folder, count, error)) != NULL);
    const cJSON *note = retiring->note;
    if (cJSON_IsObject(sb_json_get(record, "try")))
        take_record(retiring, record);
    else if (sb_json_get_number(note, "ordinal") == (double)retiring->entry->ordinal &&
             !sb_json_equal(sb_json_get(note, "started_at"), sb_json_get(last, "started_at")))
        retiring->attempt = sb_json_copy(note);
    else if (retiring->boot && has_output(retiring))
        retiring->attempt = sb_json_object();
    cJSON_Delete(record);
    cJSON_Delete(last);
    return ok;
}

struct clearing {
    double disk_bytes;
    cJSON *removed;
};

static bool remove_if_huge(const struct sb_folder_entry *entry, void *context,
                           struct sb_error *error)
{
    const struct clearing *clearing = context;
    if (!sb_string_starts_with(entry->relative, "work/") ||
        (double)entry->status->st_blocks * S_BLKSIZE <= clearing->disk_bytes / 2)
        return true;
    cJSON *removal = sb_json_add_object(clearing->removed, NULL);
    sb_json_add_string(removal, "path", entry->relative);
    sb_json_add_string(removal, "why", "most of a disk that was full");
    return sb_folder_remove(entry->path, error);
}

/* No second try could fit beside a file that has filled most of the disk by itself. */
static bool make_room(struct retiring *retiring, cJSON *removed, struct sb_error *error)
{
    struct statvfs disk;
    struct sb_room room = {
        .folder = retiring->folder,
        .spare = sb_path_join(retiring->folder, SB_RECORD_FILE ".tmp", &retiring->arena)};
    if (!sb_folder_remove(room.spare, error))
        return false;
    if (sb_room_check(&room, error) || statvfs(room.folder, &disk) != 0)
        return true;
    struct clearing clearing = {(double)disk.f_blocks * (double)disk.f_frsize, removed};
    return sb_folder_walk(room.folder, remove_if_huge, &clearing, error);
}

/* Moves all but the attempts into `target`, or without that removes it. */
static bool empty_folder(struct retiring *retiring, const char *target, struct sb_error *error)
{
    for (size_t i = 0; i < retiring->names.count; i++) {
        const char *name = retiring->names.items[i];
        const char *path = sb_path_join(retiring->folder, name, &retiring->arena);
        if (strcmp(name, SB_ATTEMPTS_FOLDER) == 0)
            continue;
        bool is_kept = target && strcmp(name, SB_ATTEMPT_FILE) != 0 &&
                       strcmp(name, SB_RECORD_FILE ".tmp") != 0;
        if (!(is_kept ? sb_path_move(path, sb_path_join(target, name, &retiring->arena), error)
                      : sb_folder_remove(path, error)))
            return false;
    }
    return true;
}

static void conclude(const struct retiring *retiring, cJSON *document, cJSON *removed)
{
    sb_json_add_integer(document, "schema_version", SB_ARCHIVE_VERSION);
    sb_cause_set(document, SB_CAUSE_KILLED);
    SB_JSON_EACH (member, retiring->attempt)
        if (strcmp(member->string, "ordinal") != 0)
            sb_json_set(document, member->string, sb_json_copy(member));
    if (sb_try_was_ended_by_restart(document, retiring->boot))
        sb_cause_set(document, SB_CAUSE_RESTARTED);
    sb_json_add(document, "removed", removed);
}

static bool keep_try(struct retiring *retiring, struct sb_error *error)
{
    const char *target = retiring->target;
    struct sb_arena *arena = &retiring->arena;
    struct sb_masks masks = sb_archive_masks(retiring->archive, retiring->entry);
    struct sb_tidying tidying = {.masks = &masks, .removed = sb_json_array()};
    cJSON *document = sb_json_object();
    bool ok = make_room(retiring, tidying.removed, error) && sb_folder_create(target, error) &&
              empty_folder(retiring, target, error) &&
              sb_case_files_collect(target, NULL, &tidying, error);
    conclude(retiring, document, tidying.removed);
    /* Last, since it makes the folder an attempt. */
    ok = ok && sb_file_sync(retiring->folder, error) &&
         sb_json_write_file(sb_path_join(target, SB_ATTEMPT_FILE, arena), document, SB_DURABLE,
                            error) &&
         sb_file_sync(sb_path_parent(target, arena), error);
    cJSON_Delete(document);
    sb_masks_release(&masks);
    return ok;
}

/* Folders that the repetitions share stay for the teardown that they are owed. */
static bool collect_shared(struct retiring *retiring, struct sb_error *error)
{
    struct sb_places places =
        sb_case_places(retiring->archive->path, retiring->entry, &retiring->arena);
    struct sb_resolved resolved;
    sb_entry_resolve(retiring->entry, &places, &resolved, &retiring->arena, NULL);
    cJSON *described = sb_resolved_describe(&resolved);
    bool ok = sb_path_exists(retiring->target) ||
              sb_workspace_collect(&resolved, described, retiring->folder, error);
    cJSON_Delete(described);
    return ok;
}

static bool retire(struct retiring *retiring, struct sb_error *error)
{
    const struct sb_archive *archive = retiring->archive;
    const char *scratch = sb_case_places(archive->path, retiring->entry, &retiring->arena).scratch;
    unsigned mark = sb_trouble_mark();
    retiring->folder = sb_case_folder(archive->path, retiring->entry, &retiring->arena);
    if (!find_try(retiring, error) || !sb_trouble_check(mark, error))
        return false;
    if (!retiring->attempt)
        return sb_folder_remove(scratch, error) && empty_folder(retiring, NULL, error);
    /* Until they are gone, the folder's names may change. */
    retiring->names = (struct sb_strings){0};
    return (!retiring->boot || sb_strays_end(archive, retiring->folder, error)) &&
           sb_folder_remove(scratch, error) && sb_folder_create(retiring->folder, error) &&
           collect_shared(retiring, error) &&
           sb_folder_list(retiring->folder, &retiring->names, &retiring->arena, error) &&
           keep_try(retiring, error);
}

bool sb_retire_slice(const struct sb_archive *archive, const struct sb_slice *slice, bool ran_here,
                     struct sb_error *error)
{
    unsigned mark = sb_trouble_mark();
    cJSON *note = NULL, *boot = ran_here ? sb_boot_describe() : NULL;
    bool ok = sb_trouble_check(mark, error) &&
              (!ran_here || sb_flight_read(archive, slice->host, &note, error));
    for (size_t i = 0; ok && i < slice->count; i++) {
        struct retiring retiring = {archive, &slice->entries[i], note, .boot = boot};
        ok = retire(&retiring, error);
        cJSON_Delete(retiring.attempt);
        sb_arena_release(&retiring.arena);
    }
    cJSON_Delete(note);
    cJSON_Delete(boot);
    return ok && sb_flight_remove(archive, slice->host, error);
}
