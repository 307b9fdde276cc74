#include "host/sysfs.h"

#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"

enum {
    FILE_LIMIT_BYTES = 8 << 20, /* /proc/cpuinfo takes 2 KiB a CPU */
};

static char *copy_trimmed(const char *text, size_t length, struct sb_arena *arena)
{
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    return sb_arena_copy(arena, text, length);
}

const char *sb_sysfs_read(struct sb_arena *arena, const char *format, ...)
{
    struct sb_text path = {0}, text = {0};
    va_list arguments;
    va_start(arguments, format);
    sb_text_vprintf(&path, format, arguments);
    va_end(arguments);

    struct sb_error ignored;
    const char *contents = NULL;
    if (sb_file_read(sb_text_string(&path), FILE_LIMIT_BYTES, &text, &ignored))
        contents = copy_trimmed(sb_text_string(&text), text.length, arena);
    sb_text_release(&path);
    sb_text_release(&text);
    return contents;
}

const char *sb_sysfs_ask(const char *folder, const char *name, struct sb_arena *arena)
{
    char bytes[4096];
    if (!*folder)
        return NULL;
    const char *path = sb_arena_printf(arena, "%s/%s", folder, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        sb_trouble_note(path);
        return NULL;
    }
    ssize_t got = read(fd, bytes, sizeof bytes);
    close(fd);
    return got < 0 ? NULL : copy_trimmed(bytes, (size_t)got, arena);
}

const char *sb_sysfs_field(const char *text, const char *key, struct sb_arena *arena)
{
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += strspn(line, " \t\n");
        if (!sb_string_starts_with(line, key))
            continue;
        const char *value = line + strlen(key);
        value += strspn(value, " \t");
        if (*value != ':' && *value != '=')
            continue;
        value += 1 + strspn(value + 1, " \t");
        return copy_trimmed(value, strcspn(value, "\n"), arena);
    }
    return NULL;
}

double sb_sysfs_number(const char *text)
{
    char digits[64];
    if (!text || snprintf(digits, sizeof digits, "%s", text) >= (int)sizeof digits)
        return NAN;
    char *unit = strchr(digits, ' ');
    bool in_kib = unit && strcmp(unit, " kB") == 0;
    if (in_kib)
        *unit = '\0';
    double value;
    struct sb_error ignored;
    return sb_parse_number(digits, &value, &ignored) ? value * (in_kib ? 1024 : 1) : NAN;
}

struct sb_strings sb_sysfs_split(const char *text, const char *separators, struct sb_arena *arena)
{
    struct sb_strings parts = {0};
    char *rest = text ? sb_arena_strdup(arena, text) : NULL;
    for (const char *part; (part = strsep(&rest, separators));)
        if (*part)
            sb_strings_add(&parts, part, arena);
    return parts;
}

/* Adds the paths below `folder` that match `parts`. Not glob(3), which frees twice when memory runs
 * out, and takes a folder that it cannot read for an empty one. */
static void add_matches(struct sb_strings *paths, const char *folder, const char *const *parts,
                        struct sb_arena *arena)
{
    struct sb_strings names = {0};
    if (!*parts && sb_path_exists(folder))
        sb_strings_add(paths, folder, arena);
    else if (*parts && strpbrk(*parts, "*?["))
        sb_folder_list(*folder ? folder : ".", &names, arena, &(struct sb_error){0});
    else if (*parts)
        sb_strings_add(&names, *parts, arena);
    for (size_t i = 0; i < names.count; i++)
        if (names.items[i] == *parts || fnmatch(*parts, names.items[i], FNM_PERIOD) == 0)
            add_matches(
                paths,
                sb_arena_printf(arena, "%s%s%s", folder, names.items[i], parts[1] ? "/" : ""),
                parts + 1, arena);
}

struct sb_strings sb_sysfs_glob(struct sb_arena *arena, const char *format, ...)
{
    struct sb_text pattern = {0};
    va_list arguments;
    va_start(arguments, format);
    sb_text_vprintf(&pattern, format, arguments);
    va_end(arguments);

    struct sb_strings paths = {0}, parts = sb_sysfs_split(pattern.data, "/", arena);
    if (parts.count)
        add_matches(&paths, *pattern.data == '/' ? "/" : "", parts.items, arena);
    sb_text_release(&pattern);
    sb_strings_sort(&paths);
    return paths;
}
