/* The files of a case's folder, apart from case.json and its earlier attempts, as the journal lists
 * them. */
#ifndef SB_ARCHIVE_CASE_FILES_H
#define SB_ARCHIVE_CASE_FILES_H

#include "secret/masks.h"

/* Appends each file's path, size and SHA-256 to the list `files`. Changes nothing. */
bool sb_case_files_list(const char *folder, cJSON *files, struct sb_error *error);

/* Set `masks` and `removed`, a list. */
struct sb_tidying {
    const struct sb_masks *masks;
    cJSON *removed; /* gains what an archive cannot hold */
    size_t hidden;  /* secrets */
};

/* The same for a folder that a command has just written to. First it removes what an archive cannot
 * hold, and makes the rest readable, free of secrets and its own: a hard link becomes a copy. All
 * is on the disk when it returns, but for the entries of `folder` itself.
 *
 * Without `files` it only tidies, and leaves the documents of simbench's own that lie there. */
bool sb_case_files_collect(const char *folder, cJSON *files, struct sb_tidying *tidying,
                           struct sb_error *error);

/* Writes a document of simbench's own beside them, and puts it in its place in `files`. */
bool sb_case_files_add(const char *folder, const char *name, const cJSON *document, cJSON *files,
                       struct sb_error *error);

#endif
