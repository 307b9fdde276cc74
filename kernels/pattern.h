/* Test patterns for memory, in 64-bit words.
 *
 * A word is the XOR of a value for its block and a key for its place in the block. That is cheap
 * enough to compute at the speed of memory, so no copy of the pattern is kept. */
#ifndef SB_KERNELS_PATTERN_H
#define SB_KERNELS_PATTERN_H

#include "kernels/common.h"

enum sb_memory_pattern {
    SB_PATTERN_ADDRESS, /* each word holds its own offset in bytes */
    SB_PATTERN_WALKING, /* one bit is set, and moves up by one with each word and each round */
    SB_PATTERN_RANDOM,  /* new in each round */
    SB_PATTERNS,
};

enum {
    SB_PATTERN_BLOCK_WORDS = 64,
};

/* The arguments of every entry point. */
struct sb_pattern_job {
    enum sb_memory_pattern pattern;
    uint64_t round, seed; /* the seed is the round's own */
    bool inverted;
    SB_GLOBAL uint64_t *words; /* all of the memory */
    size_t begin, end;         /* the words to visit: whole blocks */
    SB_GLOBAL struct sb_kernel_tally *tallies;
};

SB_ANYWHERE uint64_t sb_pattern_base(const struct sb_pattern_job *job, size_t block)
{
    if (job->pattern == SB_PATTERN_RANDOM)
        return sb_random_at(job->seed, SB_PATTERN_BLOCK_WORDS + block);
    return job->pattern == SB_PATTERN_ADDRESS ? block * SB_PATTERN_BLOCK_WORDS * sizeof(uint64_t)
                                              : 0;
}

SB_ANYWHERE uint64_t sb_pattern_key(const struct sb_pattern_job *job, unsigned place)
{
    uint64_t key = job->pattern == SB_PATTERN_RANDOM    ? sb_random_at(job->seed, place)
                   : job->pattern == SB_PATTERN_ADDRESS ? place * sizeof(uint64_t)
                                                        : (uint64_t)1 << (place + job->round) % 64;
    return job->inverted ? ~key : key;
}

/* Each takes a struct sb_pattern_job. `check` adds its comparisons to the tallies. */
void sb_cpu_pattern_write(const void *job, size_t worker, size_t workers);
void sb_cpu_pattern_check(const void *job, size_t worker, size_t workers);

SB_C_LINKAGE int sb_cuda_pattern_write(const void *job, void *stream);
SB_C_LINKAGE int sb_cuda_pattern_check(const void *job, void *stream);

#endif
