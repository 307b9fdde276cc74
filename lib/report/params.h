/* A built-in workload's parameters by the value in force, so that "1MiB" equals 1048576 and a
 * default equals its spelling. A placeholder for a folder or for the platform stays as it is, since
 * every host has its own. */
#ifndef SB_REPORT_PARAMS_H
#define SB_REPORT_PARAMS_H

#include "manifest/resolve.h"

struct sb_param {
    const char *name;
    const char *value; /* NULL if it is not set and has no default */
    bool is_default;
};

/* All that the entry's workload has, in its order, and then a NULL name. A command has none. */
const struct sb_param *sb_params_read(const struct sb_entry *entry, struct sb_arena *arena);

/* Those that may rightly move a figure and are not at their default, as "key=value" joined by ";".
 */
const char *sb_params_describe(const struct sb_entry *entry, struct sb_arena *arena);

#endif
