/* What a tree is able to have made: files of its users, no larger than what it has written. */
#ifndef SB_SOAK_FILES_MEANS_H
#define SB_SOAK_FILES_MEANS_H

#include "soak/census.h"

struct sb_job_means {
    uid_t users[8];
    size_t user_count;
    /* So far. They never fall, and leap ahead when a process cannot be read or takes its counters
     * with it. */
    double written_bytes, faulted_bytes;
    double counted_written_bytes, counted_faulted_bytes; /* the sums over the tree behind those */
};

void sb_job_means_update(struct sb_job_means *means, const struct sb_census *census);

bool sb_job_runs_as(const struct sb_job_means *means, uid_t user);

#endif
