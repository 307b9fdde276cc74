#include "contract/open.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Only regular files count, since an archive keeps nothing else for certain. */
static void report_missing(int folder, const char *name, mode_t type, struct sb_error *error)
{
    struct sb_arena arena = {0};
    struct sb_strings files = {0};
    struct dirent **entries = NULL;
    int count = type == S_IFREG ? scandirat(folder, ".", &entries, NULL, NULL) : 0;
    for (int i = 0; i < count; i++) {
        struct stat status;
        if (fstatat(folder, entries[i]->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode))
            sb_strings_add(&files, sb_arena_strdup(&arena, entries[i]->d_name), &arena);
        free(entries[i]);
    }
    free(entries);
    sb_strings_sort(&files);
    struct sb_text hint = {0};
    sb_text_add_hint(&hint, name, &files);
    sb_error_set(error, SB_ERROR_EVIDENCE, "the file is missing; %s",
                 sb_string_starts_with(hint.data, "did you mean")
                     ? hint.data
                     : "the command must write it in {work}, as a regular file");
    sb_text_release(&hint);
    sb_arena_release(&arena);
}

/* Looks before it opens, because opening a device or a pipe can block or act on it. */
static int open_entry(int folder, const char *name, bool follow, mode_t type,
                      struct sb_error *error)
{
    struct stat status;
    if (fstatat(folder, name, &status, follow ? 0 : AT_SYMLINK_NOFOLLOW) != 0) {
        if (errno != ENOENT)
            sb_error_set_errno(error, SB_ERROR_EVIDENCE, "the file cannot be read");
        else if (follow)
            sb_error_set(error, SB_ERROR_EVIDENCE, "the file is missing");
        else
            report_missing(folder, name, type, error);
        return -1;
    }
    if ((status.st_mode & S_IFMT) != type) {
        sb_error_set(error, SB_ERROR_EVIDENCE, "%s is %s, but must be a %s",
                     type == S_IFDIR ? "a part of the path" : "the path",
                     S_ISLNK(status.st_mode)   ? "a link, which is never followed"
                     : S_ISDIR(status.st_mode) ? "a folder"
                     : S_ISREG(status.st_mode) ? "a file"
                                               : "a special file",
                     type == S_IFDIR ? "folder" : "regular file");
        return -1;
    }
    int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | (follow ? 0 : O_NOFOLLOW));
    if (fd < 0)
        sb_error_set_errno(error, SB_ERROR_EVIDENCE, "the file cannot be read");
    return fd;
}

static int open_below(const char *root, char *path, struct sb_error *error)
{
    int fd = open_entry(AT_FDCWD, root, true, S_IFDIR, error);
    while (fd >= 0 && path) {
        const char *name = strsep(&path, "/");
        int folder = fd;
        fd = open_entry(folder, name, false, path ? S_IFDIR : S_IFREG, error);
        close(folder);
    }
    return fd;
}

FILE *sb_scene_open(const struct sb_scene *scene, const struct sb_location *location,
                    struct sb_error *error)
{
    bool is_log = location->origin <= SB_ORIGIN_STDERR;
    if (is_log && scene->log_cut[location->origin]) {
        sb_error_set(error, SB_ERROR_EVIDENCE,
                     "the log was cut for its size, so it cannot be judged; have the command write "
                     "its results to a file in {work}");
        return NULL;
    }
    struct sb_arena arena = {0};
    char *path = is_log ? sb_arena_printf(&arena, "%s.log", location->path)
                        : sb_path_join("work", location->path, &arena);
    int fd = location->origin == SB_ORIGIN_EXTERNAL
                 ? open_entry(AT_FDCWD, sb_path_join(scene->case_folder, path, &arena), true,
                              S_IFREG, error)
                 : open_below(scene->case_folder, path, error);
    sb_arena_release(&arena);
    FILE *stream = fd < 0 ? NULL : fdopen(fd, "r");
    if (fd >= 0 && !stream) {
        sb_error_set_errno(error, SB_ERROR_SYSTEM, "the file cannot be read");
        close(fd);
    }
    return stream;
}
