#include "archive/checksums.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/sha256.h"
#include "manifest/names.h"

static bool is_exempt(const struct sb_folder_entry *entry)
{
    return S_ISDIR(entry->status->st_mode) ||
           (S_ISREG(entry->status->st_mode) && (strcmp(entry->relative, SB_SEAL_FILE) == 0 ||
                                                strcmp(entry->relative, SB_SIGNATURE_FILE) == 0));
}

static bool write_line(const struct sb_folder_entry *entry, void *context, struct sb_error *error)
{
    FILE *stream = context;
    struct sb_sha256 digest;
    if (is_exempt(entry) || strcmp(entry->relative, SB_SEAL_FILE ".tmp") == 0)
        return true;
    if (!S_ISREG(entry->status->st_mode))
        return SB_FAIL(error, SB_ERROR_SYSTEM,
                       "cannot seal the archive unless you remove '%s', a link or a special file",
                       entry->path);
    if (!sb_sha256_file(entry->path, &digest, error))
        return false;
    fprintf(stream, "%s%s  ", strpbrk(entry->relative, "\\\n\r") ? "\\" : "", digest.hex);
    for (const char *at = entry->relative; *at; at++) {
        if (*at == '\\' || *at == '\n' || *at == '\r')
            fputs(*at == '\\' ? "\\\\" : *at == '\n' ? "\\n" : "\\r", stream);
        else
            fputc(*at, stream);
    }
    fputc('\n', stream);
    return true;
}

bool sb_checksums_write(const char *root, struct sb_error *error)
{
    struct sb_arena arena = {0};
    struct sb_output output = {0};
    bool ok = sb_output_open(&output, sb_path_join(root, SB_SEAL_FILE, &arena), error) &&
              sb_folder_walk(root, write_line, output.stream, error) &&
              sb_output_commit(&output, SB_DURABLE, error);
    sb_output_release(&output);
    sb_arena_release(&arena);
    return ok;
}

struct comparison {
    struct sb_checksums list;
    struct sb_problems *problems;
};

static bool unescape(char *name)
{
    char *to = name;
    for (const char *at = name; *at; at++) {
        if (*at != '\\')
            *to++ = *at;
        else if (*++at == '\\' || *at == 'n' || *at == 'r')
            *to++ = (char)(*at == 'n' ? '\n' : *at == 'r' ? '\r' : '\\');
        else
            return false;
    }
    *to = '\0';
    return true;
}

/* Changes `line`, into which `file` then points. */
static bool parse_line(char *line, size_t length, struct sb_checksum *file)
{
    bool escaped = *line == '\\';
    char *hex = line + escaped;
    if (strlen(line) != length || strspn(hex, "0123456789abcdefABCDEF") != SB_SHA256_HEX_LENGTH)
        return false;
    char *gap = hex + SB_SHA256_HEX_LENGTH;
    if (gap[0] != ' ' || (gap[1] != ' ' && gap[1] != '*') || !gap[2])
        return false;
    *gap = '\0';
    for (char *at = hex; *at; at++)
        *at = (char)tolower(*at);
    char *name = gap + 2;
    *file = (struct sb_checksum){.path = sb_string_starts_with(name, "./") ? name + 2 : name,
                                 .hex = hex};
    return !escaped || unescape(name);
}

static int compare_listed(const void *left, const void *right)
{
    return strcmp(((const struct sb_checksum *)left)->path,
                  ((const struct sb_checksum *)right)->path);
}

void sb_checksums_parse(struct sb_checksums *list, struct sb_problems *problems)
{
    struct sb_text *text = &list->text;
    for (size_t at = 0, number = 1; at < text->length; number++) {
        char *line = text->data + at, *newline = memchr(line, '\n', text->length - at);
        size_t length = newline ? (size_t)(newline - line) : text->length - at;
        struct sb_checksum file;
        at += length + 1;
        length -= length && line[length - 1] == '\r';
        line[length] = '\0';
        if (parse_line(line, length, &file))
            *SB_ARENA_PUSH(&list->arena, list->files, list->count) = file;
        else
            sb_problems_add(problems, SB_SEAL_FILE ": line %zu is malformed", number);
    }
    if (list->count)
        qsort(list->files, list->count, sizeof *list->files, compare_listed);
}

struct sb_checksum *sb_checksums_find(const struct sb_checksums *list, const char *path)
{
    struct sb_checksum wanted = {.path = path};
    return list->count ? bsearch(&wanted, list->files, list->count, sizeof wanted, compare_listed)
                       : NULL;
}

void sb_checksums_release(struct sb_checksums *list)
{
    sb_text_release(&list->text);
    sb_arena_release(&list->arena);
    *list = (struct sb_checksums){0};
}

static bool compare_file(const struct sb_folder_entry *entry, void *context, struct sb_error *error)
{
    struct comparison *comparison = context;
    struct sb_sha256 digest;
    if (is_exempt(entry))
        return true;
    struct sb_checksum *file = sb_checksums_find(&comparison->list, entry->relative);
    if (file)
        file->found = true;
    if (!S_ISREG(entry->status->st_mode))
        sb_problems_add(comparison->problems, "%s: is a link or a special file", entry->relative);
    else if (!file)
        sb_problems_add(comparison->problems, "%s: is not listed in " SB_SEAL_FILE,
                        entry->relative);
    else if (!sb_sha256_file(entry->path, &digest, error))
        return false;
    else if (strcmp(digest.hex, file->hex) != 0)
        sb_problems_add(comparison->problems, "%s: was altered: its checksum differs",
                        entry->relative);
    return true;
}

bool sb_checksums_check(const char *root, struct sb_problems *problems, struct sb_error *error)
{
    struct comparison comparison = {.problems = problems};
    struct sb_checksums *list = &comparison.list;
    struct stat status;
    const char *path = sb_path_join(root, SB_SEAL_FILE, &list->arena);
    bool regular = lstat(path, &status) == 0 && S_ISREG(status.st_mode);
    bool ok = !regular || sb_file_read(path, (size_t)status.st_size, &list->text, error);
    sb_checksums_parse(list, problems);
    ok = ok && sb_folder_walk(root, compare_file, &comparison, error);
    for (size_t i = 0; ok && i < list->count; i++)
        if (!list->files[i].found)
            sb_problems_add(problems, "%s: is missing, or listed twice in " SB_SEAL_FILE,
                            list->files[i].path);
    sb_checksums_release(list);
    return ok;
}
