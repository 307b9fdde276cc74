/* Files and folders. Every error names the path. */
#ifndef SB_BASE_FILE_H
#define SB_BASE_FILE_H

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/text.h"

/* Appends a whole file, which may be a pipe or in /proc, to `text`. A file that cannot be opened or
 * holds more than `limit_bytes` is an SB_ERROR_INPUT. */
bool sb_file_read(const char *path, size_t limit_bytes, struct sb_text *text,
                  struct sb_error *error);

/* Writes all the bytes, or fails with errno set. */
bool sb_file_write_all(int fd, const void *bytes, size_t length);

/* The same, but it fails with ETIMEDOUT if a reader keeps it waiting. Uses SIGALRM meanwhile. */
bool sb_file_write_within(int fd, const void *bytes, size_t length, double timeout_s);

enum sb_durability {
    SB_DURABLE,  /* on the disk when the call returns */
    SB_BUFFERED, /* whole or absent after a kill; the caller flushes it later */
};

/* A file that appears whole or not at all: written as PATH.tmp, then renamed. Write to `stream`
 * without checking; sb_output_commit reports any failure. */
struct sb_output {
    FILE *stream;
    struct sb_text path;
    struct sb_text temporary;
};
bool sb_output_open(struct sb_output *output, const char *path, struct sb_error *error);
bool sb_output_commit(struct sb_output *output, enum sb_durability durability,
                      struct sb_error *error);
/* Discards what was not committed. Safe on zeroes. */
void sb_output_release(struct sb_output *output);

/* For a path that a user gave: fails if renaming onto it would replace a link, device or folder. */
bool sb_output_check_path(const char *path, struct sb_error *error);

/* Whether `other` is the file `written`, or its temporary one. Neither need exist. */
bool sb_output_replaces(const char *written, const char *other, struct sb_arena *arena);

/* Fails if `written` replaces the file `input`, or lies in that folder: an archive with one more
 * file no longer verifies. Either may be NULL. */
bool sb_output_spares(const char *written, const char *input, struct sb_arena *arena,
                      struct sb_error *error);

/* The first three in one call. */
bool sb_file_write(const char *path, const void *bytes, size_t length,
                   enum sb_durability durability, struct sb_error *error);

/* Flushes a file's contents, or a folder's entries, to the disk. */
bool sb_file_sync(const char *path, struct sb_error *error);

/* Flushes the whole file system that holds `folder`. */
bool sb_folder_sync_all(const char *folder, struct sb_error *error);

/* Past this many, one flush of the file system is quicker than one for each. */
enum {
    SB_MOST_SINGLE_FLUSHES = 64,
};

/* Flushes a folder and all below it. */
bool sb_folder_flush(const char *folder, struct sb_error *error);

/* Like mkdir -p. */
bool sb_folder_create(const char *path, struct sb_error *error);

/* Like rm -rf: follows no link, and a missing path is fine. */
bool sb_folder_remove(const char *path, struct sb_error *error);

/* readdir, which counts a failure as trouble (core/error.h). */
struct dirent *sb_folder_next(DIR *folder);

/* The names in a folder, in no order. A folder that is missing has none. */
bool sb_folder_list(const char *path, struct sb_strings *names, struct sb_arena *arena,
                    struct sb_error *error);

/* Like rename, and in place of a folder that is not empty too. */
bool sb_path_move(const char *from, const char *to, struct sb_error *error);

struct sb_folder_entry {
    const char *path;     /* the root, a slash and `relative` */
    const char *relative; /* below the root */
    const struct stat *status;
};
typedef bool sb_folder_visitor(const struct sb_folder_entry *entry, void *context,
                               struct sb_error *error);

/* Visits everything below `root` in the byte order of each folder's names, a folder before what it
 * holds. Follows no link. A visitor may remove its entry. Stops when one returns false. */
bool sb_folder_walk(const char *root, sb_folder_visitor *visit, void *context,
                    struct sb_error *error);

/* Whether anything has that name, even a broken link. If the host cannot say, it may have. */
bool sb_path_exists(const char *path);

/* `path` if it is absolute, and else `base`/`path`; without "." parts or repeated slashes. */
char *sb_path_join(const char *base, const char *path, struct sb_arena *arena);

/* The folder that holds `path`. */
char *sb_path_parent(const char *path, struct sb_arena *arena);

/* `path` from the current folder, or NULL. It need not exist. */
char *sb_path_absolute(const char *path, struct sb_arena *arena, struct sb_error *error);

#endif
