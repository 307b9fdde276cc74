/* A writer and a reader that run at once, each on a CPU thread or in a resident kernel.
 *
 * In each round the reader loads the old data and raises its flag. The writer stores new data and
 * raises its own. The reader then loads until it sees all of it, or its budget is spent. A kernel's
 * blocks are lanes: each has a part of the data, a flag and a report. A CPU thread is one lane.
 *
 * Flags bypass the GPU's caches but flush none, so the policy alone decides what is seen. Only with
 * a load that acquires, a store that releases, or on the CPU, do flags order the data too. */
#ifndef SB_KERNELS_VISIBILITY_H
#define SB_KERNELS_VISIBILITY_H

#include "kernels/access.h"

enum {
    SB_MAX_LANES = 64,
};

/* From best to worst. */
enum sb_lane_end {
    SB_LANE_DONE = 1,
    SB_LANE_STALE,    /* the new data did not come within the budget */
    SB_LANE_UNPRIMED, /* the reader did not even see the old data */
    SB_LANE_ALONE,    /* the other side's flag did not come */
};

/* In memory that both sides reach, and zero at first. All but the flag is set as the lane ends. */
struct sb_visibility_lane {
    uint32_t flag;
    uint32_t end;         /* an enum sb_lane_end */
    uint32_t rounds;      /* in which a reader saw the new data */
    uint32_t late_rounds; /* in which not on its first read */
    uint64_t longest_ns;  /* of those, from the writer's flag to the end of the right read */
    uint64_t clock_ns;    /* a CPU that `tells_time` keeps it up to date */
    uint64_t padding[12];
};

/* One side's arguments, with its own addresses. */
struct sb_visibility_job {
    bool writes;
    enum sb_policy policy;
    bool tells_time; /* a CPU does, for a kernel that has no clock */
    bool fenced;     /* a CPU follows its stores with sb_cpu_fence, whatever the policy */
    SB_GLOBAL uint64_t *words;
    size_t count;
    uint64_t seed;
    uint32_t rounds;
    uint64_t budget_ns, patience_ns; /* for the new data, and for a flag */
    SB_GLOBAL struct sb_visibility_lane *own, *others;
    unsigned own_count, other_count; /* a kernel needs all of its lanes to run at once */
};

/* The words start as those of round 0. */
SB_ANYWHERE uint64_t sb_visibility_key(uint64_t seed, uint32_t round)
{
    return sb_random_at(seed, round);
}

/* For an engine with one worker. */
void sb_cpu_visibility(const void *job, size_t worker, size_t workers);

SB_C_LINKAGE int sb_cuda_visibility(const void *job, void *stream);

#endif
