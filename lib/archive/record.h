/* case.json, the journal's entry for one case. */
#ifndef SB_ARCHIVE_RECORD_H
#define SB_ARCHIVE_RECORD_H

#include "archive/archive.h"
#include "archive/status.h"

#define SB_RECORD_FILE "case.json"

/* Zero is empty. */
struct sb_record {
    cJSON *root;
    enum sb_status status;
    const char *reason; /* "" for none */
    const char *folder;
    bool is_kept; /* `root` belongs to the archive */
    struct sb_arena arena;
};

/* Whether the case has reached the journal. An empty file, as a power cut can leave of a record
 * that was not yet flushed, has not. */
bool sb_record_exists(const struct sb_archive *archive, const struct sb_entry *entry);

/* Release the record either way. */
bool sb_record_read(struct sb_record *record, const struct sb_archive *archive,
                    const struct sb_entry *entry, struct sb_error *error);
void sb_record_release(struct sb_record *record);

/* Where things lay when the case ran. */
struct sb_places sb_record_places(const struct sb_record *record);

/* Writes the resolved case, its status, and the members of `outcome`, which it empties. The case's
 * folder must exist. */
bool sb_record_write(const char *folder, const cJSON *described, enum sb_status status,
                     const char *reason, cJSON *outcome, enum sb_durability durability,
                     struct sb_error *error);

#endif
