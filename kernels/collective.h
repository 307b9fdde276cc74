/* The inputs of a collective operation, and what each rank must get from it.
 *
 * A rank's value is the difference of two random levels: the next rank's, less its own. So the sum
 * over all ranks is a difference too, and costs no more to check with many ranks than with two.
 * Levels are whole numbers, and so small that every partial sum is exact in a float. */
#ifndef SB_KERNELS_COLLECTIVE_H
#define SB_KERNELS_COLLECTIVE_H

#include <string.h>

#include "kernels/common.h"

#define SB_COLLECTIVE_POISON 0xffffffffU /* a NaN */

/* The arguments of both entry points. A buffer is `slots` inputs or outputs, one after the other,
 * and each of those is one block or a block for each rank. */
struct sb_collective_job {
    bool sums;
    uint32_t rank, ranks;
    uint64_t seed; /* the sample's own */
    size_t slots, block_values, input_values, output_values;
    uint32_t *input, *output; /* the bits of floats */
    struct sb_kernel_tally *tallies;
};

/* The sum of what the ranks from `first` up to `end` have at that place of their input. */
SB_ANYWHERE uint32_t sb_collective_sum(const struct sb_collective_job *job, uint32_t first,
                                       uint32_t end, size_t place)
{
    uint64_t levels = (1U << 24) / job->ranks;
    uint64_t from = (sb_random_at(sb_random_at(job->seed, first), place) >> 32) * levels >> 32;
    uint64_t to = (sb_random_at(sb_random_at(job->seed, end), place) >> 32) * levels >> 32;
    float sum = (float)((int32_t)to - (int32_t)from);
    uint32_t bits;
    memcpy(&bits, &sum, sizeof bits);
    return bits;
}

/* The rank that this place of the output comes from, unless it is a sum. */
SB_ANYWHERE uint32_t sb_collective_sender(const struct sb_collective_job *job, size_t place)
{
    return (uint32_t)(place % job->output_values / job->block_values);
}

SB_ANYWHERE uint32_t sb_collective_expected(const struct sb_collective_job *job, size_t place)
{
    size_t block = job->input_values > job->block_values ? job->rank : 0;
    size_t source = place / job->output_values * job->input_values + block * job->block_values +
                    place % job->block_values;
    uint32_t sender = sb_collective_sender(job, place);
    return sb_collective_sum(job, sender, job->sums ? job->ranks : sender + 1, source);
}

/* One thread's part of writing the inputs and poisoning the outputs. */
SB_ANYWHERE void sb_collective_fill(const struct sb_collective_job *job, size_t first,
                                    size_t stride)
{
    for (size_t i = first; i < job->slots * job->input_values; i += stride)
        job->input[i] = sb_collective_sum(job, job->rank, job->rank + 1, i);
    for (size_t i = first; i < job->slots * job->output_values; i += stride)
        job->output[i] = SB_COLLECTIVE_POISON;
}

/* The same of the check; returns how many it compared. The tally takes each value for a word. */
SB_ANYWHERE uint64_t sb_collective_check(const struct sb_collective_job *job,
                                         struct sb_kernel_tally *tally, size_t first, size_t stride)
{
    uint64_t compared = 0;
    for (size_t i = first; i < job->slots * job->output_values; i += stride, compared++)
        sb_kernel_tally_compare(tally, i, sb_collective_expected(job, i), job->output[i]);
    return compared;
}

SB_C_LINKAGE int sb_cuda_collective_fill(const void *job, void *stream);
SB_C_LINKAGE int sb_cuda_collective_check(const void *job, void *stream);

#endif
