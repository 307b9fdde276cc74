/* A manifest, read with its includes, checked whole, and expanded. */
#ifndef SB_MANIFEST_MANIFEST_H
#define SB_MANIFEST_MANIFEST_H

#include "manifest/catalog.h"
#include "manifest/platform.h"
#include "manifest/secrets.h"

enum {
    SB_MANIFEST_VERSION = 1,
    SB_MANIFEST_MAX_BYTES = 16 << 20,
};

/* Zero is empty. All that is reached from it lives until sb_manifest_release. */
struct sb_manifest {
    const char *name; /* as messages give it */
    const char *path; /* absolute; NULL unless it is from a file */
    const cJSON *root;
    struct sb_catalog catalog;
    struct sb_hosts hosts; /* in the manifest's order, a platform's side by side */
    size_t case_count;     /* over all hosts, profiles and repetitions */
    struct sb_secrets secrets;
    struct sb_faults faults;
    bool had_trouble; /* then a fault may be the host's: see core/error.h */
    struct sb_arena arena;
};

extern const struct sb_key sb_manifest_keys[];

/* A NULL path is the compiled-in manifest, whose folder is the current one. On false, `faults` has
 * at least one message. Release the manifest either way. */
bool sb_manifest_load(struct sb_manifest *manifest, const char *path);

/* The same for an archive's snapshot. Its cases are not held to this build's workloads and
 * contracts, so a case with a `workload_name` may have no `workload`. It asks no file and no
 * partition for its hosts. */
bool sb_manifest_load_stored(struct sb_manifest *manifest, const char *path);

/* Like sb_manifest_load for a text, whose folder is the current one. */
bool sb_manifest_load_text(struct sb_manifest *manifest, const char *name,
                           const struct sb_text *text);
void sb_manifest_release(struct sb_manifest *manifest);

/* Adds the text of a manifest that means the same from any folder and includes nothing. Fails if
 * that would be past the limits of a manifest. */
bool sb_manifest_snapshot(const struct sb_manifest *manifest, struct sb_text *text,
                          struct sb_error *error);

#endif
