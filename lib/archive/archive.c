#include "archive/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/sha256.h"

/* A killed run's keeper holds the lock until it has ended the case's processes. */
#define LOCK_WAIT_S 2.0

bool sb_archive_locate(struct sb_archive *archive, const char *path, struct sb_error *error)
{
    static const char *const signs[] = {SB_CAMPAIGN_FILE, SB_SNAPSHOT_FILE, SB_SEAL_FILE};
    char real[PATH_MAX];
    *archive = (struct sb_archive){0};
    if (!realpath(path, real))
        return SB_FAIL_ERRNO(error, SB_ERROR_INPUT, "cannot open the archive '%s'", path);
    archive->path = sb_arena_strdup(&archive->arena, real);
    for (size_t i = 0; i < SB_COUNT(signs); i++)
        if (sb_path_exists(sb_path_join(real, signs[i], &archive->arena)))
            return true;
    return SB_FAIL(error, SB_ERROR_INPUT,
                   "'%s' is not an archive: name the folder that holds " SB_CAMPAIGN_FILE
                   ", such as simbench-results/RUN-ID",
                   path);
}

static bool load_snapshot(struct sb_archive *archive, struct sb_error *error)
{
    const char *path = sb_path_join(archive->path, SB_SNAPSHOT_FILE, &archive->arena);
    const char *recorded = sb_json_get_string(archive->campaign, "snapshot_sha256");
    struct sb_sha256 digest;
    cJSON *versioned = sb_document_read(path, SB_MANIFEST_VERSION, error);
    bool readable = versioned;
    cJSON_Delete(versioned);
    if (!readable || !sb_sha256_file(path, &digest, error))
        return false;
    if (!recorded || strcmp(recorded, digest.hex) != 0)
        return SB_FAIL(error, SB_ERROR_EVIDENCE,
                       SB_SNAPSHOT_FILE " is not the manifest that the campaign started with");
    unsigned mark = sb_trouble_mark();
    if (sb_manifest_load_stored(&archive->manifest, path))
        return true;
    const char *fault = archive->manifest.faults.messages.items[0];
    return sb_trouble_check(mark, error) &&
           (sb_request_is_from_this_build(archive->campaign)
                ? SB_FAIL(error, SB_ERROR_EVIDENCE, "%s", fault)
                : SB_FAIL(error, SB_ERROR_INPUT, "%s; a later simbench may have written it",
                          fault));
}

bool sb_archive_load(struct sb_archive *archive, struct sb_error *error)
{
    archive->campaign = sb_document_read(
        sb_path_join(archive->path, SB_CAMPAIGN_FILE, &archive->arena), SB_ARCHIVE_VERSION, error);
    if (!archive->campaign ||
        !sb_request_read(&archive->request, archive->campaign, &archive->arena, error) ||
        !load_snapshot(archive, error))
        return false;
    sb_masks_hide_in_json(&archive->manifest.secrets.masks,
                          cJSON_GetObjectItemCaseSensitive(archive->campaign, "notes"));
    if (sb_plan_build(&archive->plan, &archive->manifest, &archive->request.selection, error))
        return true;
    error->kind = SB_ERROR_EVIDENCE;
    return SB_FAIL_WITHIN(error, "the selection in " SB_CAMPAIGN_FILE " does not fit the snapshot");
}

/* The snapshot is never replaced, and NFS locks only what is open for writing. */
bool sb_archive_lock(struct sb_archive *archive, struct sb_error *error)
{
    const char *path = sb_path_join(archive->path, SB_SNAPSHOT_FILE, &archive->arena);
    int fd = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return SB_FAIL_ERRNO(error, errno == ENOENT ? SB_ERROR_EVIDENCE : SB_ERROR_SYSTEM,
                             "cannot open '%s' to lock the archive", path);
    archive->lock = fd;
    for (double deadline_s = sb_clock_now_s() + LOCK_WAIT_S; flock(fd, LOCK_EX | LOCK_NB) != 0;) {
        if (errno != EWOULDBLOCK)
            return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot lock '%s'", path);
        if (sb_clock_now_s() > deadline_s)
            return SB_FAIL(error, SB_ERROR_INPUT,
                           "another run holds the lock on the archive '%s'; let it end first",
                           archive->path);
        sb_clock_sleep(0.02);
    }
    return true;
}

void sb_archive_unlock(struct sb_archive *archive)
{
    if (archive->lock > 0)
        close(archive->lock);
    archive->lock = 0;
}

void sb_archive_keep_records(struct sb_archive *archive)
{
    archive->kept = sb_arena_alloc(&archive->arena, 1, sizeof *archive->kept);
    archive->kept->folders.arena = &archive->kept->arena;
}

void sb_archive_release(struct sb_archive *archive)
{
    for (size_t i = 0; archive->kept && i < archive->kept->folders.count; i++)
        cJSON_Delete(archive->kept->roots[i]);
    if (archive->kept)
        sb_arena_release(&archive->kept->arena);
    sb_archive_unlock(archive);
    cJSON_Delete(archive->campaign);
    sb_plan_release(&archive->plan);
    sb_manifest_release(&archive->manifest);
    sb_arena_release(&archive->arena);
    *archive = (struct sb_archive){0};
}

void sb_archive_set(struct sb_archive *archive, const char *key, cJSON *value)
{
    sb_json_set(archive->campaign, key, value);
}

bool sb_archive_save(const struct sb_archive *archive, struct sb_error *error)
{
    struct sb_arena arena = {0};
    bool ok = sb_json_write_file(sb_path_join(archive->path, SB_CAMPAIGN_FILE, &arena),
                                 archive->campaign, SB_DURABLE, error);
    sb_arena_release(&arena);
    return ok;
}

struct sb_masks sb_archive_masks(const struct sb_archive *archive, const struct sb_entry *entry)
{
    const struct sb_secrets *secrets = &archive->manifest.secrets;
    struct sb_masks masks = {.more = &secrets->masks};
    struct sb_arena arena = {0};
    if (secrets->count || secrets->passed.count) {
        struct sb_places places = sb_case_places(archive->path, entry, &arena);
        struct sb_resolved resolved;
        sb_entry_reveal(entry, &places, secrets, &resolved, &arena, NULL);
        sb_resolved_add_masks(&resolved, &masks);
    }
    sb_arena_release(&arena);
    return masks;
}

struct sb_timestamp sb_archive_time(const struct sb_archive *archive)
{
    double epoch_s = archive->controller_epoch_s;
    return sb_clock_format(epoch_s > 0 ? epoch_s + sb_clock_now_s() : sb_clock_unix_s());
}

int64_t sb_archive_resumes(const struct sb_archive *archive)
{
    return cJSON_GetArraySize(sb_json_get(archive->campaign, "resumed_at"));
}

char *sb_case_folder(const char *root, const struct sb_entry *entry, struct sb_arena *arena)
{
    bool relative = strcmp(root, ".") == 0;
    return sb_arena_printf(arena, "%s%s%s/cases/%zu-%s", relative ? "" : root, relative ? "" : "/",
                           entry->host->name, entry->ordinal, entry->variant->id);
}

char *sb_inventory_folder(const char *root, const struct sb_host *host, struct sb_arena *arena)
{
    return sb_path_join(root, sb_arena_printf(arena, "%s/inventory", host->name), arena);
}

const char *sb_own_program(void)
{
    static char path[PATH_MAX];
    return *path || realpath("/proc/self/exe", path) ? path : "simbench";
}

struct sb_places sb_case_places(const char *root, const struct sb_entry *entry,
                                struct sb_arena *arena)
{
    const struct sb_platform *platform = entry->host->platform;
    const char *folder = sb_case_folder(root, entry, arena);
    return (struct sb_places){
        .repo = platform->repo_root,
        .build = platform->build_root,
        .work = sb_arena_printf(arena, "%s/work", folder),
        .scratch = sb_arena_printf(arena, "%s.scratch", folder),
        .simbench = sb_platform_is_local(platform) ? sb_own_program() : platform->simbench,
    };
}
