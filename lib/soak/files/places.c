#include "soak/files/places.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "soak/files/family.h"
#include "soak/files/means.h"

enum {
    MOST_ROOTS = 16,
    MOST_OUTPUTS = 256,
};

static bool is_root(const struct sb_temp_places *places, const struct stat *folder)
{
    struct stat root;
    for (size_t i = 0; i < places->roots.count; i++)
        if (stat(places->roots.items[i], &root) == 0 && root.st_dev == folder->st_dev &&
            root.st_ino == folder->st_ino)
            return true;
    return false;
}

const char *sb_temp_places_add_root(struct sb_temp_places *places, const char *view,
                                    const char *folder)
{
    char real[PATH_MAX], path[2 * PATH_MAX];
    struct stat status;
    if (places->roots.count == MOST_ROOTS || (!*view && !realpath(folder, real)))
        return NULL;
    snprintf(path, sizeof path, "%s%s", view, *view ? folder : real);
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode) || is_root(places, &status))
        return NULL;
    const char *root = sb_arena_strdup(&places->arena, path);
    places->counts_dirtying |= (unsigned)sb_folder_counts_dirtying(root) << places->roots.count;
    sb_strings_add(&places->roots, root, &places->arena);
    return root;
}

static bool is_output(const struct sb_temp_places *places, const char *path, size_t top_length)
{
    for (size_t i = 0; i < places->outputs.count; i++)
        if (strncmp(places->outputs.items[i], path, top_length) == 0 &&
            !places->outputs.items[i][top_length])
            return true;
    return false;
}

struct sb_temp_place sb_temp_places_find(const struct sb_temp_places *places, const char *path)
{
    size_t longest = 0, root = 0;
    for (size_t i = 0; i < places->roots.count; i++) {
        size_t length = strlen(places->roots.items[i]);
        if (length > longest && strncmp(path, places->roots.items[i], length) == 0 &&
            (path[length] == '/' || !path[length])) {
            longest = length;
            root = i;
        }
    }
    if (!longest || !path[longest])
        return (struct sb_temp_place){0};
    const char *top = path + longest + 1;
    struct sb_temp_place place = {.top_length = longest + 1 + strcspn(top, "/"),
                                  .counts_dirtying = places->counts_dirtying >> root & 1};
    for (const char *slash = top - 1; slash; slash = strchr(slash + 1, '/'))
        place.depth++;
    if (!sb_string_starts_with(top, "simbench-") && !is_output(places, path, place.top_length))
        place.column = memmem(path, longest, "/dev/shm", strlen("/dev/shm")) ? SB_SOAK_SHM_BYTES
                                                                             : SB_SOAK_TEMP_BYTES;
    return place;
}

void sb_temp_places_add_output(struct sb_temp_places *places, const char *path)
{
    struct sb_temp_place place = sb_temp_places_find(places, path);
    if (place.column && places->outputs.count < MOST_OUTPUTS)
        sb_strings_add(&places->outputs, sb_arena_copy(&places->arena, path, place.top_length),
                       &places->arena);
}

bool sb_path_is_log(const char *path)
{
    static const char *const tables[] = {".out", ".err", ".txt", ".csv", ".tsv", ".jsonl"};
    const char *name = strrchr(path, '/') + 1, *extension = strrchr(name, '.');
    for (const char *log = name; (log = strstr(log, "log")) != NULL; log++)
        if ((log == name || strchr("._-", log[-1])) && strchr("._-", log[strlen("log")]))
            return true;
    for (size_t i = 0; extension && i < SB_COUNT(tables); i++)
        if (strcmp(extension, tables[i]) == 0)
            return !sb_name_varies(name);
    return false;
}

void sb_temp_places_release(struct sb_temp_places *places)
{
    sb_arena_release(&places->arena);
    *places = (struct sb_temp_places){0};
}
