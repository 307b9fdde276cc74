#include "soak/files/family.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define SEPARATORS "-_.: "

enum {
    LEAST_RANDOM = 6,  /* characters, as in mkstemp's XXXXXX */
    PYTHON_RANDOM = 8, /* of [a-z0-9_], which may hold no digit */
    LONGEST_EXTENSION = 12,
};

static bool is_in(char letter, const char *set)
{
    return letter && strchr(set, letter);
}

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static bool is_lower(char letter)
{
    return letter >= 'a' && letter <= 'z';
}

static bool is_upper(char letter)
{
    return letter >= 'A' && letter <= 'Z';
}

/* The length of a name without an extension such as ".png" or ".mp4". */
static size_t stem_of(const char *name, size_t length)
{
    const char *dot = memrchr(name, '.', length);
    size_t rest = dot ? length - (size_t)(dot - name) - 1 : 0;
    bool is_word =
        rest && is_lower(dot[1]) && (rest < LEAST_RANDOM || strspn(dot + 1, LOWER) == rest);
    return is_word && dot > name && rest <= LONGEST_EXTENSION ? length - rest - 1 : length;
}

static size_t after_tmp(const char *name, size_t stem)
{
    size_t start = sb_string_starts_with(name, "tmp")    ? strlen("tmp")
                   : sb_string_starts_with(name, ".tmp") ? strlen(".tmp")
                                                         : stem;
    start += start < stem && is_in(name[start], ".-");
    return stem - start >= LEAST_RANDOM ? start : stem;
}

/* Where the varying part of a stem starts; its length if there is none. */
static size_t varying_from(const char *name, size_t stem)
{
    size_t word = 0, end = after_tmp(name, stem);
    if (stem > PYTHON_RANDOM && stem - PYTHON_RANDOM < end &&
        is_in(name[stem - PYTHON_RANDOM - 1], SEPARATORS) &&
        strspn(name + stem - PYTHON_RANDOM, LOWER DIGITS "_") == PYTHON_RANDOM)
        end = stem - PYTHON_RANDOM;
    for (size_t i = 0; i < end; i++) {
        word = is_in(name[i], SEPARATORS) ? i + 1 : word;
        if (!is_digit(name[i]) && !(word && i > word && is_upper(name[i])))
            continue;
        if (word || strspn(name, DIGITS "abcdef") >= PYTHON_RANDOM)
            return word;
        bool is_counted = !is_in(name[i + strspn(name + i, DIGITS)], LOWER UPPER);
        return is_counted || i + PYTHON_RANDOM < stem ? i
               : stem > PYTHON_RANDOM                 ? stem - PYTHON_RANDOM
                                                      : 0;
    }
    return end;
}

/* Stricter, since "run-2" and "python3" are worth showing. */
static bool is_random_folder(const char *name, size_t length)
{
    size_t changes = 0;
    for (size_t i = 1; i < length; i++)
        changes += (is_digit(name[i - 1]) && (is_lower(name[i]) || is_upper(name[i]))) ||
                   (is_lower(name[i - 1]) && is_upper(name[i]));
    return changes >= 2 || strspn(name, DIGITS) == length || after_tmp(name, length) < length;
}

static struct sb_file_family family_of(const char *path, size_t length, const char *suffix)
{
    struct sb_file_family family;
    struct sb_text text = {0};
    for (const char *name = path, *end = path + length; name < end;) {
        const char *slash = memchr(name, '/', (size_t)(end - name));
        size_t size = (size_t)((slash ? slash : end) - name), stem = stem_of(name, size);
        size_t fixed = !slash || is_random_folder(name, size) ? varying_from(name, stem) : stem;
        sb_text_add(&text, name, fixed);
        sb_text_puts(&text, fixed < stem ? "*" : "");
        sb_text_add(&text, name + stem, size - stem + (slash != NULL));
        name += size + (slash != NULL);
    }
    sb_text_puts(&text, suffix);
    const char *shown = sb_text_string(&text);
    bool is_cut = text.length >= sizeof family.text;
    if (is_cut) {
        shown += text.length - (sizeof family.text - sizeof "...");
        shown = strchr(shown, '/') ? strchr(shown, '/') : shown;
    }
    snprintf(family.text, sizeof family.text, "%s%s", is_cut ? "..." : "", shown);
    sb_text_release(&text);
    return family;
}

struct sb_file_family sb_file_family_of_path(const char *path)
{
    return family_of(path, strlen(path), "");
}

struct sb_file_family sb_file_family_of_target(const char *target)
{
    bool is_deleted = sb_target_is_deleted(target);
    size_t length = strlen(target) - (is_deleted ? strlen(SB_DELETED_SUFFIX) : 0);
    if (sb_string_starts_with(target, "anon_inode:")) {
        const char *kind = target + strlen("anon_inode:");
        kind += *kind == '[';
        return family_of(kind, strcspn(kind, "]"), "");
    }
    if (is_deleted && sb_string_starts_with(target, "/memfd:"))
        return family_of(target + 1, length - 1, "");
    if (is_deleted && sb_string_starts_with(target, "/SYSV"))
        return (struct sb_file_family){"System V shared memory"};
    if (is_deleted && (sb_string_starts_with(target, "/dev/zero ") ||
                       sb_string_starts_with(target, "/anon_hugepage ")))
        return (struct sb_file_family){"anonymous shared memory"};
    return family_of(target, length, target + length);
}

bool sb_name_varies(const char *name)
{
    size_t stem = stem_of(name, strlen(name));
    return varying_from(name, stem) < stem;
}

bool sb_target_is_deleted(const char *target)
{
    size_t length = strlen(target), suffix = strlen(SB_DELETED_SUFFIX);
    return *target == '/' && length > suffix &&
           strcmp(target + length - suffix, SB_DELETED_SUFFIX) == 0;
}
