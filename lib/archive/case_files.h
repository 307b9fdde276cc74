/* The files of a case's folder, apart from case.json, as the journal lists them. */
#ifndef SB_ARCHIVE_CASE_FILES_H
#define SB_ARCHIVE_CASE_FILES_H

#include "base/json.h"

/* Appends each file's path, size and SHA-256 to the list `files`. Changes nothing. */
bool sb_case_files_list(const char *folder, cJSON *files, struct sb_error *error);

/* The same for a folder that a command has just written to. First it removes what an archive cannot
 * hold, naming each in the list `removed`, and makes the rest readable and its own: a hard link
 * becomes a copy. All is on the disk when it returns, but for the entries of `folder` itself. */
bool sb_case_files_collect(const char *folder, cJSON *files, cJSON *removed,
                           struct sb_error *error);

/* Writes a document of simbench's own beside them, and puts it in its place in `files`. */
bool sb_case_files_add(const char *folder, const char *name, const cJSON *document, cJSON *files,
                       struct sb_error *error);

#endif
