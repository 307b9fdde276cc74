/* A pointer chase: one cycle through `count` nodes in a pseudo-random order.
 *
 * The order is a function of the step, so links are written and checked in parallel, and where a
 * chase must stand after any number of steps is known without walking it. */
#ifndef SB_KERNELS_CHASE_H
#define SB_KERNELS_CHASE_H

#include "kernels/common.h"

enum {
    SB_CHASE_UNROLL = 16,
};

/* The arguments of every entry point. */
struct sb_chase_job {
    SB_GLOBAL char *nodes; /* each starts with the address of the next */
    size_t stride_bytes;
    size_t count; /* at least 1 */
    uint64_t seed;
    uint64_t steps; /* of one pass: a multiple of SB_CHASE_UNROLL */
    /* The first one's `sum` is the chase's place: the bytes from the node of step 0. */
    SB_GLOBAL struct sb_kernel_tally *tallies;
};

/* The node that the chase is at after `step` steps. Each round permutes the numbers up to `mask`;
 * a result that is too large goes through again, which leaves a permutation of the rest. */
SB_ANYWHERE SB_GLOBAL char *sb_chase_node(const struct sb_chase_job *job, uint64_t step)
{
    uint64_t mask = job->count - 1, index = step % job->count;
    unsigned shift = 1;
    for (unsigned width = 1; width < 64; width *= 2)
        mask |= mask >> width;
    while (shift < 32 && mask >> (2 * shift))
        shift++;
    do {
        for (uint64_t round = 0; round < 3; round++) {
            uint64_t key = sb_random_at(job->seed, round);
            index = (index * 0x9e3779b97f4a7c15U + key) & mask;
            index ^= index >> shift;
        }
    } while (index >= job->count);
    return job->nodes + index * job->stride_bytes;
}

/* What the first tally's `sum` must be after that many steps. */
SB_ANYWHERE uint64_t sb_chase_place(const struct sb_chase_job *job, uint64_t steps)
{
    return (uint64_t)(sb_chase_node(job, steps) - sb_chase_node(job, 0));
}

SB_ANYWHERE void sb_chase_link_step(const struct sb_chase_job *job, uint64_t step)
{
    *(SB_GLOBAL char *SB_GLOBAL *)sb_chase_node(job, step) = sb_chase_node(job, step + 1);
}

/* Take steps in rising order. */
SB_ANYWHERE void sb_chase_check_step(const struct sb_chase_job *job, uint64_t step,
                                     struct sb_kernel_tally *tally)
{
    if (*(SB_GLOBAL char *SB_GLOBAL *)sb_chase_node(job, step) == sb_chase_node(job, step + 1))
        tally->right++;
    else
        tally->wrong_end = step + 1;
}

/* Each takes a struct sb_chase_job. `link` writes the cycle, `run` takes one pass of steps from
 * where the last one ended, and `check` adds its findings about the links to the tallies. On the
 * CPU only worker 0 does anything. */
void sb_cpu_chase_link(const void *job, size_t worker, size_t workers);
void sb_cpu_chase_run(const void *job, size_t worker, size_t workers);
void sb_cpu_chase_check(const void *job, size_t worker, size_t workers);

SB_C_LINKAGE int sb_cuda_chase_link(const void *job, void *stream);
SB_C_LINKAGE int sb_cuda_chase_run(const void *job, void *stream);
SB_C_LINKAGE int sb_cuda_chase_check(const void *job, void *stream);

#endif
