/* A case's {work} and {scratch} while it runs. Most cases get new ones for each run. One with a
 * `setup` or a `teardown` shares them between its runs, at paths that stay the same: after each,
 * what the setup did not leave in {work} moves to the repetition's folder. */
#ifndef SB_CAMPAIGN_WORKSPACE_H
#define SB_CAMPAIGN_WORKSPACE_H

#include "manifest/resolve.h"

/* Creates them, unless they are there. */
bool sb_workspace_open(const struct sb_resolved *resolved, struct sb_error *error);

/* Whether shared ones are there, so that a teardown is owed. They outlast a kill. */
bool sb_workspace_is_shared_and_open(const struct sb_resolved *resolved);

/* After a setup: what {work} holds now stays there. */
bool sb_workspace_keep(const struct sb_resolved *resolved, struct sb_error *error);

/* The name of one of those that is gone, or NULL. */
const char *sb_workspace_find_lost(const struct sb_resolved *resolved, struct sb_arena *arena);

/* Removes the files that the contract of `described` names from shared folders, so that the next
 * run has to write its own. Sets `removed` to the name of one, or NULL. */
bool sb_workspace_remove_results(const struct sb_resolved *resolved, const cJSON *described,
                                 const char **removed, struct sb_error *error);

/* The contract's external files that do not exist. */
struct sb_strings sb_workspace_missing_externals(const cJSON *described, struct sb_arena *arena);

/* After a warm-up run: removes what it wrote, and those of `externals` that it created. */
bool sb_workspace_discard(const struct sb_resolved *resolved, const struct sb_strings *externals,
                          struct sb_error *error);

/* After a repetition: moves what it wrote in a shared {work} to `work` in its folder. */
bool sb_workspace_collect(const struct sb_resolved *resolved, const cJSON *described,
                          const char *case_folder, struct sb_error *error);

/* After a teardown: moves what it wrote there into the new folder `target`. */
bool sb_workspace_collect_teardown(const struct sb_resolved *resolved, const char *target,
                                   struct sb_error *error);

/* Removes all that is not archived. */
bool sb_workspace_close(const struct sb_resolved *resolved, struct sb_error *error);

#endif
