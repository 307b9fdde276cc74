/* Starts a new archive: see archive.h. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>

#include "archive/archive.h"
#include "base/sha256.h"

/* The time in UTC and a random suffix, or NULL. */
static const char *new_run_id(struct sb_arena *arena, struct sb_error *error)
{
    char stamp[32];
    uint32_t suffix;
    struct tm parts;
    time_t now = time(NULL);
    if (getentropy(&suffix, sizeof suffix) != 0) {
        sb_error_set_errno(error, SB_ERROR_SYSTEM, "cannot draw a run id");
        return NULL;
    }
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &parts));
    return sb_arena_printf(arena, "%s-%08x", stamp, suffix);
}

/* Returns its real path, or NULL. */
static const char *create_output(const char *output, struct sb_arena *arena, struct sb_error *error)
{
    char real[PATH_MAX];
    const char *path = sb_path_absolute(output, arena, error);
    if (!path || !sb_folder_create(sb_path_parent(path, arena), error))
        return NULL;
    bool ok = mkdir(path, 0777) == 0 ? sb_file_write(sb_path_join(path, ".gitignore", arena), "*\n",
                                                     2, SB_DURABLE, error) &&
                                           sb_file_sync(sb_path_parent(path, arena), error)
                                     : sb_folder_create(path, error);
    if (ok && !realpath(path, real))
        ok = SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot open '%s'", path);
    return ok ? sb_arena_strdup(arena, real) : NULL;
}

static bool refuse_existing(const char *path, struct sb_error *error)
{
    return SB_FAIL(error, SB_ERROR_INPUT,
                   "the archive '%s' already exists; choose another --run-id, or finish it with "
                   "run --resume",
                   path);
}

static bool write_first_files(struct sb_archive *archive, const struct sb_manifest *manifest,
                              const struct sb_text *snapshot, const struct sb_request *request,
                              struct sb_error *error)
{
    const char *path = sb_path_join(archive->path, SB_SNAPSHOT_FILE, &archive->arena);
    struct sb_sha256 digest;
    if (!sb_file_write(path, snapshot->data, snapshot->length, SB_DURABLE, error) ||
        !sb_sha256_file(path, &digest, error))
        return false;
    archive->campaign = sb_request_write(request);
    sb_masks_hide_in_json(&manifest->secrets.masks,
                          cJSON_GetObjectItemCaseSensitive(archive->campaign, "notes"));
    /* A resume looks for the secrets there. */
    if (manifest->secrets.count && manifest->path)
        sb_json_add_string(archive->campaign, "manifest", manifest->path);
    sb_json_add_string(archive->campaign, "snapshot_sha256", digest.hex);
    bool ok = sb_archive_save(archive, error) && sb_archive_lock(archive, error);
    cJSON_Delete(archive->campaign);
    archive->campaign = NULL;
    return ok;
}

/* Under a hidden name first, so that whatever has an archive's name can be resumed. */
static bool create_in(struct sb_archive *archive, const char *output,
                      const struct sb_manifest *manifest, const struct sb_text *snapshot,
                      struct sb_request request, struct sb_error *error)
{
    const char *fresh_id = new_run_id(&archive->arena, error);
    if (!fresh_id)
        return false;
    request.run_id = request.run_id ? request.run_id : fresh_id;
    const char *path = sb_path_join(output, request.run_id, &archive->arena);
    if (sb_path_exists(path))
        return refuse_existing(path, error);

    archive->path = sb_arena_printf(&archive->arena, "%s/.%s.tmp", output, fresh_id);
    bool ok = sb_folder_create(archive->path, error) &&
              write_first_files(archive, manifest, snapshot, &request, error);
    if (ok && rename(archive->path, path) != 0)
        ok = errno == ENOTEMPTY || errno == EEXIST
                 ? refuse_existing(path, error)
                 : SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot create '%s'", path);
    if (!ok)
        sb_folder_remove(archive->path, &(struct sb_error){0});
    archive->path = path;
    return ok && sb_file_sync(output, error);
}

bool sb_archive_create(struct sb_archive *archive, const char *output,
                       const struct sb_manifest *manifest, const struct sb_request *request,
                       struct sb_error *error)
{
    struct sb_text snapshot = {0};
    *archive = (struct sb_archive){0};
    bool ok = sb_manifest_snapshot(manifest, &snapshot, error) &&
              (output = create_output(output, &archive->arena, error)) != NULL &&
              create_in(archive, output, manifest, &snapshot, *request, error);
    sb_text_release(&snapshot);
    return ok;
}
