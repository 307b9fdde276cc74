/* One side's reads or writes of shared memory with one policy, and the check of them. */
#ifndef SB_WORKLOADS_SHARING_ACCESSOR_H
#define SB_WORKLOADS_SHARING_ACCESSOR_H

#include "workloads/sharing/sharing.h"

/* Set `writes` and the job's `policy` and `key`. */
struct sb_accessor {
    bool writes;
    struct sb_access_job job;
    struct sb_device *device;
};

/* Fills in the rest, or fails as sb_sides_reach does. Nothing needs releasing. */
bool sb_accessor_aim(struct sb_accessor *accessor, struct sb_sides *sides,
                     const struct simrt_shared *shared, struct sb_error *error);

/* Its pass and its checks. Call `reset` before the first pass. */
struct sb_trial sb_accessor_trial(struct sb_accessor *accessor);

/* Whether the tallies say that so many words were read since the reset, all of them right. */
bool sb_accessor_check_reads(struct sb_accessor *accessor, uint64_t words, struct sb_error *error);

/* Whether ordinary loads of the accessor's side find the data that its key selects. */
bool sb_accessor_check_memory(struct sb_accessor *accessor, struct sb_error *error);

#endif
