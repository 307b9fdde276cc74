#include "compare/ab/own_files.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/sha256.h"
#include "host/sysfs.h"

#define SEPARATORS " \t\n'\"=:;,|&<>()"

static bool differ(const char *const paths[2])
{
    struct sb_sha256 digests[2];
    struct sb_error unread;
    return !sb_sha256_file(paths[0], &digests[0], &unread) ||
           !sb_sha256_file(paths[1], &digests[1], &unread) ||
           strcmp(digests[0].hex, digests[1].hex) != 0;
}

static bool check_word(const struct sb_checkouts *checkouts, const char *word,
                       struct sb_arena *arena, struct sb_error *error)
{
    char real[PATH_MAX];
    size_t length = strlen(checkouts->top);
    const char *path = strchr(word, '/') ? word : sb_program_find(word, NULL, "/", arena);
    if (!path || *path != '/' || !realpath(path, real) ||
        strncmp(real, checkouts->top, length) != 0 || (real[length] && real[length] != '/'))
        return true;
    const char *copies[] = {
        sb_arena_printf(arena, "%s%s", checkouts->sides[0].root, real + length),
        sb_arena_printf(arena, "%s%s", checkouts->sides[1].root, real + length)};
    return !sb_path_exists(copies[0]) || (access(real, X_OK) != 0 && !differ(copies)) ||
           SB_FAIL(error, SB_ERROR_INPUT,
                   "'%s' is in your working tree, so both versions would use that one; name it by "
                   "a relative path",
                   sb_excerpt(path).text);
}

bool sb_checkouts_check_command(const struct sb_checkouts *checkouts,
                                const struct sb_strings *command, struct sb_error *error)
{
    struct sb_arena arena = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < command->count; i++) {
        struct sb_strings parts = sb_sysfs_split(command->items[i], SEPARATORS, &arena);
        /* Only a word that starts a command, or a shell's text, is looked up in PATH. */
        bool starts = !i || strcmp(command->items[i - 1], "-c") == 0;
        ok = *command->items[i] != '/' || check_word(checkouts, command->items[i], &arena, error);
        for (size_t j = 0; ok && j < parts.count; j++)
            ok = (*parts.items[j] != '/' && (j || !starts)) ||
                 check_word(checkouts, parts.items[j], &arena, error);
    }
    sb_arena_release(&arena);
    return ok;
}
