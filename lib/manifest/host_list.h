/* Narrows a selection to the hosts that `--hosts` names. */
#ifndef SB_MANIFEST_HOST_LIST_H
#define SB_MANIFEST_HOST_LIST_H

#include "manifest/plan.h"

/* A list has names and ranges between commas or white space. A line of it may also be a name, a tab
 * and a reason, as from `report --format hosts`. The hosts replace the selection's platforms, under
 * their names in the archive, which live in `arena`. A list without a name is an error, and so is a
 * name that leads to no selected case. */
bool sb_host_lists_narrow(const struct sb_strings *lists, const struct sb_manifest *manifest,
                          struct sb_selection *selection, struct sb_arena *arena,
                          struct sb_error *error);

#endif
