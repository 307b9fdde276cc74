#include "campaign/workspace.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

static bool is_shared(const struct sb_resolved *resolved)
{
    return sb_case_shares_folders(resolved->entry->variant->definition);
}

/* The names that the setup left, each with its NUL. A resume needs them after a kill. */
static const char *kept_list(const struct sb_resolved *resolved, struct sb_arena *arena)
{
    return sb_arena_printf(arena, "%s.kept", resolved->places.work);
}

static bool any_contains(const struct sb_strings *strings, const char *part)
{
    for (size_t i = 0; i < strings->count; i++)
        if (strstr(strings->items[i], part))
            return true;
    return false;
}

/* Making and removing a folder is dear beside a short case, so it is made only if named. */
static bool knows_scratch(const struct sb_resolved *resolved)
{
    const char *scratch = resolved->places.scratch;
    for (int i = 0; i < SB_STEP_COUNT; i++)
        if (any_contains(&resolved->steps[i], scratch))
            return true;
    return is_shared(resolved) || any_contains(&resolved->command, scratch) ||
           any_contains(&resolved->launcher, scratch) || any_contains(&resolved->env, scratch) ||
           strstr(resolved->cwd, scratch);
}

static bool write_hostfile(const struct sb_resolved *resolved, struct sb_error *error)
{
    struct sb_arena arena = {0};
    const char *text =
        sb_arena_printf(&arena, "%s\n", sb_group_join(&resolved->group, "\n", &arena));
    bool ok = sb_file_write(resolved->hostfile, text, strlen(text), SB_BUFFERED, error);
    sb_arena_release(&arena);
    return ok;
}

bool sb_workspace_open(const struct sb_resolved *resolved, struct sb_error *error)
{
    return sb_folder_create(resolved->places.work, error) &&
           (!knows_scratch(resolved) || (sb_folder_create(resolved->places.scratch, error) &&
                                         (!resolved->hostfile || write_hostfile(resolved, error))));
}

bool sb_workspace_is_shared_and_open(const struct sb_resolved *resolved)
{
    return is_shared(resolved) &&
           (sb_path_exists(resolved->places.work) || sb_path_exists(resolved->places.scratch));
}

/* A command may have made a folder read-only. Returns whether it is one. */
static bool unlock_folder(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return false;
    if ((status.st_mode & S_IRWXU) != S_IRWXU)
        chmod(path, (status.st_mode & ALLPERMS) | S_IRWXU);
    return true;
}

static bool list_work(const struct sb_resolved *resolved, struct sb_strings *names,
                      struct sb_arena *arena, struct sb_error *error)
{
    const char *work = resolved->places.work;
    return unlock_folder(work) ? sb_folder_list(work, names, arena, error)
                               : sb_folder_remove(work, error);
}

bool sb_workspace_keep(const struct sb_resolved *resolved, struct sb_error *error)
{
    struct sb_arena arena = {0};
    struct sb_strings names = {0};
    struct sb_text list = {0};
    bool ok = list_work(resolved, &names, &arena, error);
    for (size_t i = 0; i < names.count; i++)
        sb_text_add(&list, names.items[i], strlen(names.items[i]) + 1);
    ok = ok && sb_file_write(kept_list(resolved, &arena), sb_text_string(&list), list.length,
                             SB_BUFFERED, error);
    sb_text_release(&list);
    sb_arena_release(&arena);
    return ok;
}

static bool read_kept(const struct sb_resolved *resolved, struct sb_strings *names,
                      struct sb_arena *arena, struct sb_error *error)
{
    struct sb_text list = {0};
    bool ok = sb_file_read(kept_list(resolved, arena), INT_MAX, &list, error);
    for (size_t at = 0; at < list.length; at += strlen(list.data + at) + 1)
        sb_strings_add(names, sb_arena_strdup(arena, list.data + at), arena);
    sb_text_release(&list);
    return ok;
}

const char *sb_workspace_find_lost(const struct sb_resolved *resolved, struct sb_arena *arena)
{
    struct sb_strings kept = {0};
    if (is_shared(resolved))
        read_kept(resolved, &kept, arena, &(struct sb_error){0});
    for (size_t i = 0; i < kept.count; i++)
        if (!sb_path_exists(sb_path_join(resolved->places.work, kept.items[i], arena)))
            return kept.items[i];
    return NULL;
}

/* Moves what the setup did not leave into `target`, or for NULL removes it. */
static bool take_new(const struct sb_resolved *resolved, const char *target, struct sb_arena *arena,
                     struct sb_error *error)
{
    struct sb_dictionary kept = {.arena = arena};
    struct sb_strings left = {0}, names = {0};
    if (!sb_path_exists(kept_list(resolved, arena)))
        return true;
    bool ok = read_kept(resolved, &left, arena, error) && list_work(resolved, &names, arena, error);
    for (size_t i = 0; i < left.count; i++)
        sb_dictionary_number(&kept, left.items[i]);
    for (size_t i = 0; ok && i < names.count; i++) {
        const char *name = names.items[i], *path = sb_path_join(resolved->places.work, name, arena);
        if (sb_dictionary_find(&kept, name, strlen(name)) != SB_NOT_FOUND)
            continue;
        unlock_folder(path);
        ok = target ? sb_path_move(path, sb_path_join(target, name, arena), error)
                    : sb_folder_remove(path, error);
    }
    return ok;
}

/* The files that the contract reads: those below {work}, or the external ones. */
static struct sb_strings contract_files(const cJSON *described, bool external,
                                        struct sb_arena *arena)
{
    static const char *const lists[][2] = {{"artifacts", "path"}, {"metrics", "artifact"}};
    struct sb_strings paths = {0};
    for (size_t i = 0; i < SB_COUNT(lists); i++) {
        SB_JSON_EACH (item, sb_json_get(described, lists[i][0])) {
            const char *path = sb_json_get_string(item, lists[i][1]);
            if (path && (*path == '/') == external && strcmp(path, "stdout") != 0 &&
                strcmp(path, "stderr") != 0)
                sb_strings_add(&paths, path, arena);
        }
    }
    return paths;
}

/* A link that a setup made may lead to the user's own files. */
static bool is_file_below(const char *path, const char *folder)
{
    char real[PATH_MAX];
    struct stat status;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode) && realpath(path, real) &&
           sb_string_starts_with(real, folder) && real[strlen(folder)] == '/';
}

bool sb_workspace_remove_results(const struct sb_resolved *resolved, const cJSON *described,
                                 const char **removed, struct sb_error *error)
{
    const struct sb_places *places = &resolved->places;
    struct sb_arena arena = {0};
    bool ok = true;
    *removed = NULL;
    for (int external = 0; is_shared(resolved) && external <= 1; external++) {
        struct sb_strings files = contract_files(described, external, &arena);
        for (size_t i = 0; ok && i < files.count; i++) {
            const char *path = sb_path_join(places->work, files.items[i], &arena);
            if (!is_file_below(path, places->work) && !is_file_below(path, places->scratch))
                continue;
            *removed = files.items[i];
            unlock_folder(sb_path_parent(path, &arena));
            ok = sb_folder_remove(path, error);
        }
    }
    sb_arena_release(&arena);
    return ok;
}

struct sb_strings sb_workspace_missing_externals(const cJSON *described, struct sb_arena *arena)
{
    struct sb_strings files = contract_files(described, true, arena), missing = {0};
    for (size_t i = 0; i < files.count; i++)
        if (!sb_path_exists(files.items[i]))
            sb_strings_add(&missing, files.items[i], arena);
    return missing;
}

bool sb_workspace_discard(const struct sb_resolved *resolved, const struct sb_strings *externals,
                          struct sb_error *error)
{
    struct sb_arena arena = {0};
    for (size_t i = 0; i < externals->count; i++)
        unlink(externals->items[i]);
    bool ok = is_shared(resolved) ? take_new(resolved, NULL, &arena, error)
                                  : sb_folder_remove(resolved->places.work, error) &&
                                        sb_folder_remove(resolved->places.scratch, error);
    sb_arena_release(&arena);
    return ok;
}

bool sb_workspace_collect(const struct sb_resolved *resolved, const cJSON *described,
                          const char *case_folder, struct sb_error *error)
{
    struct sb_arena arena = {0};
    if (!sb_workspace_is_shared_and_open(resolved))
        return true;
    const char *target = sb_path_join(case_folder, "work", &arena);
    struct sb_strings files = contract_files(described, false, &arena);
    bool ok = sb_folder_create(target, error) && take_new(resolved, target, &arena, error);
    /* Those in a folder that the setup made. */
    for (size_t i = 0; ok && i < files.count; i++) {
        const char *from = sb_path_join(resolved->places.work, files.items[i], &arena);
        const char *to = sb_path_join(target, files.items[i], &arena);
        if (!is_file_below(from, resolved->places.work))
            continue;
        unlock_folder(sb_path_parent(from, &arena));
        ok = sb_folder_create(sb_path_parent(to, &arena), error) && sb_path_move(from, to, error);
    }
    sb_arena_release(&arena);
    return ok;
}

bool sb_workspace_collect_teardown(const struct sb_resolved *resolved, const char *target,
                                   struct sb_error *error)
{
    struct sb_arena arena = {0};
    bool ok = sb_folder_create(target, error) && take_new(resolved, target, &arena, error);
    sb_arena_release(&arena);
    return ok;
}

bool sb_workspace_close(const struct sb_resolved *resolved, struct sb_error *error)
{
    struct sb_arena arena = {0};
    bool ok = (!is_shared(resolved) || (sb_folder_remove(kept_list(resolved, &arena), error) &&
                                        sb_folder_remove(resolved->places.work, error))) &&
              sb_folder_remove(resolved->places.scratch, error);
    sb_arena_release(&arena);
    return ok;
}
