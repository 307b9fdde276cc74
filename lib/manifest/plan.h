/* The cases that a selection takes from a manifest, in the order in which they run. */
#ifndef SB_MANIFEST_PLAN_H
#define SB_MANIFEST_PLAN_H

#include "manifest/manifest.h"
#include "manifest/resolve.h"

/* An empty list selects all. */
struct sb_selection {
    struct sb_strings platforms, suites, case_globs;
    const char *profile;
    int64_t repetitions; /* replaces each case's own; 0 does not */
    bool hosts_only;     /* a plan for an inventory: every selected host, and no case */
};

/* One host's part of the plan. */
struct sb_slice {
    const struct sb_host *host;
    struct sb_entry *entries; /* by ordinal */
    size_t count;
    const cJSON *unmet; /* on a remote host, the controller's: see campaign/unmet.h */
};

/* Zero is empty. It points into the manifest. */
struct sb_plan {
    struct sb_slice *slices; /* a host without a selected case has none */
    size_t slice_count;
    size_t case_count;
    struct sb_arena arena;
};

/* Declares `entry` and loops over the whole plan. `break` leaves only the current slice. */
#define SB_PLAN_EACH(entry, plan)                                                                  \
    for (size_t slice_ = 0; slice_ < (plan)->slice_count; slice_++)                                \
        for (const struct sb_entry *(entry) = (plan)->slices[slice_].entries;                      \
             (entry) != (plan)->slices[slice_].entries + (plan)->slices[slice_].count; (entry)++)

/* A name or glob that selects nothing is an error, which lists what there is. Release the plan
 * either way. */
bool sb_plan_build(struct sb_plan *plan, const struct sb_manifest *manifest,
                   const struct sb_selection *selection, struct sb_error *error);
void sb_plan_release(struct sb_plan *plan);

/* The first of its entries that other hosts take part in, or NULL. */
const struct sb_entry *sb_slice_first_joint(const struct sb_slice *slice);

/* The host must have one. */
const struct sb_slice *sb_plan_slice_of(const struct sb_plan *plan, const struct sb_host *host);

#endif
