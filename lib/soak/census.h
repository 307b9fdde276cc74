/* Follows the descendants of a subreaper from sample to sample, at a cost that hardly depends on
 * what else runs on the host. */
#ifndef SB_SOAK_CENSUS_H
#define SB_SOAK_CENSUS_H

#include <dirent.h>

#include "base/process_tree.h"
#include "soak/columns.h"

struct sb_census {
    DIR *proc;
    pid_t root;
    struct sb_census_entry *entries; /* every process of the host, by pid */
    size_t entry_count;
    struct sb_process_tree tree; /* by pid, as of the last update */
};

bool sb_census_open(struct sb_census *census, pid_t root);
void sb_census_release(struct sb_census *census);

/* Lists the tree anew, and gives the cheap counters: rss_bytes, threads, processes and cpu_s. */
void sb_census_update(struct sb_census *census, struct sb_sample *sample);

bool sb_census_contains(const struct sb_census *census, pid_t pid);

#endif
