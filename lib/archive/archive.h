/* An archive on the disk: the one way to create, open and find things in it.
 *
 * Here and in the rest of lib/archive, SB_ERROR_EVIDENCE means that the archive is damaged, and
 * SB_ERROR_INPUT that it is none, or of a version that this release cannot read. */
#ifndef SB_ARCHIVE_ARCHIVE_H
#define SB_ARCHIVE_ARCHIVE_H

#include "archive/document.h"
#include "archive/request.h"
#include "contract/dictionary.h"
#include "core/clock.h"
#include "manifest/names.h"

/* Records that were parsed already, by their folders. */
struct sb_kept_records {
    struct sb_dictionary folders;
    cJSON **roots;
    size_t weight;
    struct sb_arena arena;
};

/* Zero is closed. */
struct sb_archive {
    const char *path; /* absolute */
    int lock;         /* a descriptor, or 0 */
    cJSON *campaign;  /* campaign.json */
    struct sb_request request;
    struct sb_manifest manifest; /* from the snapshot */
    struct sb_plan plan;
    /* On a remote host: the controller's time of day when sb_clock_now_s was 0. Else zero. */
    double controller_epoch_s;
    struct sb_kept_records *kept; /* NULL unless sb_archive_keep_records was called */
    struct sb_arena arena;
};

/* Names the archive at `path`, and fails unless that looks like one. */
bool sb_archive_locate(struct sb_archive *archive, const char *path, struct sb_error *error);

/* Creates `output`/RUN_ID, which appears whole or not at all, and holds its lock. A request without
 * a run id gets one. */
bool sb_archive_create(struct sb_archive *archive, const char *output,
                       const struct sb_manifest *manifest, const struct sb_request *request,
                       struct sb_error *error);

/* After either of those: reads campaign.json and the snapshot, and makes the plan again. */
bool sb_archive_load(struct sb_archive *archive, struct sb_error *error);

/* For an archive that is only read: each record is then parsed once, as far as some 20 MiB allow.
 */
void sb_archive_keep_records(struct sb_archive *archive);

/* Keeps other runs out until this process, and the keeper of its current case, have ended. */
bool sb_archive_lock(struct sb_archive *archive, struct sb_error *error);

/* Leaves the lock to the children that have inherited it. */
void sb_archive_unlock(struct sb_archive *archive);

void sb_archive_release(struct sb_archive *archive);

/* Replaces or adds a member of campaign.json, and takes over `value`. */
void sb_archive_set(struct sb_archive *archive, const char *key, cJSON *value);
bool sb_archive_save(const struct sb_archive *archive, struct sb_error *error);

/* The secrets to hide in what that case prints or writes. Release them. */
struct sb_masks sb_archive_masks(const struct sb_archive *archive, const struct sb_entry *entry);

/* The time by the controller's clock, the only one that all hosts' cases share. */
struct sb_timestamp sb_archive_time(const struct sb_archive *archive);

/* How often the campaign was resumed. */
int64_t sb_archive_resumes(const struct sb_archive *archive);

/* PLATFORM/cases/ORDINAL-CASE and PLATFORM/inventory, below `root`; "." leaves them relative. */
char *sb_case_folder(const char *root, const struct sb_entry *entry, struct sb_arena *arena);
char *sb_inventory_folder(const char *root, const struct sb_host *host, struct sb_arena *arena);

/* The path of this program. */
const char *sb_own_program(void);

/* The placeholders of a case whose archive lies at `root`. */
struct sb_places sb_case_places(const char *root, const struct sb_entry *entry,
                                struct sb_arena *arena);

#endif
