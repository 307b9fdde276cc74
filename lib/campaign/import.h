/* Makes an archive of result files that exist already. Nothing runs, and no inventory is taken. */
#ifndef SB_CAMPAIGN_IMPORT_H
#define SB_CAMPAIGN_IMPORT_H

#include "archive/tally.h"

/* The manifest of an import: one case, named after the reader, with a repetition for each file.
 * Release it either way. */
bool sb_import_manifest(struct sb_manifest *manifest, const char *reader, size_t file_count);

/* Whether each file can be read, so that a mistyped name leaves no archive behind. */
bool sb_import_check_files(const struct sb_strings *files, struct sb_error *error);

/* Fills and seals an archive that was created from that manifest, and loaded. If that fails, it
 * removes the archive, since the files are still there. */
bool sb_import_run(struct sb_archive *archive, const struct sb_strings *files,
                   struct sb_tally *tally, struct sb_error *error);

#endif
