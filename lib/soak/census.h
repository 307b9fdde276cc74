/* Follows the processes of a job from sample to sample, at a cost that hardly depends on what else
 * runs on the host. */
#ifndef SB_SOAK_CENSUS_H
#define SB_SOAK_CENSUS_H

#include <dirent.h>

#include "base/process_tree.h"
#include "soak/attachment.h"
#include "soak/columns.h"

/* Which processes are the job's. */
struct sb_soak_job {
    pid_t keeper;                /* those below it... */
    struct sb_attachment target; /* ...unless this is given */
    pid_t supervisor;            /* is no part of a target, and neither are those below it */
    /* NAME=VALUE in the command's environment. It shows what a daemon started for a launcher. */
    const char *tag;
};

struct sb_census {
    DIR *proc;
    struct sb_soak_job job;
    struct sb_census_entry *entries; /* every process of the host, by pid */
    size_t entry_count;
    pid_t newest_pids[2]; /* of the host, at the last update and the one before */
    double listed_s; /* when all were last listed; those that have ended stay until the next time */
    struct sb_process_tree tree; /* by pid, as of the last update */

    /* A member that hands work to processes which are not in the tree, or NULL. */
    const struct sb_launcher *launcher;
    bool has_followed,
        spans_hosts; /* some that a launcher asked for are in the tree; not all are here */
};

bool sb_census_open(struct sb_census *census, const struct sb_soak_job *job);
void sb_census_release(struct sb_census *census);

/* Lists the tree anew, and gives the cheap counters: rss_bytes, threads, processes and cpu_s. */
void sb_census_update(struct sb_census *census, struct sb_sample *sample);

bool sb_census_contains(const struct sb_census *census, pid_t pid);

#endif
