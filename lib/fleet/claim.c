#include "fleet/claim.h"

#include <string.h>

static const char *path_of(const struct sb_archive *archive, const struct sb_host *host,
                           struct sb_arena *arena)
{
    return sb_arena_printf(arena, "%s/%s/at-work.txt", archive->path, host->name);
}

bool sb_claim_exists(const struct sb_archive *archive, const struct sb_host *host)
{
    struct sb_arena arena = {0};
    bool exists = sb_path_exists(path_of(archive, host, &arena));
    sb_arena_release(&arena);
    return exists;
}

bool sb_claim_set(const struct sb_archive *archive, const struct sb_host *host, const char *scratch,
                  struct sb_error *error)
{
    struct sb_arena arena = {0};
    const char *path = path_of(archive, host, &arena);
    const char *line = scratch ? sb_arena_printf(&arena, "%s\n", scratch) : NULL;
    bool ok = line ? sb_folder_create(sb_path_parent(path, &arena), error) &&
                         sb_file_write(path, line, strlen(line), SB_DURABLE, error) &&
                         sb_file_sync(archive->path, error)
                   : sb_folder_remove(path, error);
    sb_arena_release(&arena);
    return ok;
}
