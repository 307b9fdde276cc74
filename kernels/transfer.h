/* The kernels of `transfer`: a copy over a link, and arithmetic for a copy to overlap with. */
#ifndef SB_KERNELS_TRANSFER_H
#define SB_KERNELS_TRANSFER_H

#include "kernels/common.h"

enum {
    SB_COPY_GRAIN_BYTES = 16, /* what a thread moves at once */
    SB_COPY_BLOCK_THREADS = 512,
};

/* Addresses and `bytes` are multiples of the grain. Any number of blocks copies all of it. */
struct sb_copy_job {
    void *target;
    const void *source;
    size_t bytes;
    unsigned blocks;
    /* Unless they are NULL, the same threads copy as many bytes between these too. */
    void *back_target;
    const void *back_source;
};

SB_C_LINKAGE int sb_cuda_copy(const void *job, void *stream);

/* Words of which number i is first + i * step, modulo 2^64. With an odd step no two are alike. */
struct sb_progression {
    uint64_t first, step;
};

SB_ANYWHERE uint64_t sb_progression_at(struct sb_progression progression, uint64_t index)
{
    return progression.first + index * progression.step;
}

/* Each word is its input after `rounds` steps of a linear congruential generator. */
struct sb_churn_job {
    SB_GLOBAL uint64_t *words;
    size_t count;
    struct sb_progression input;
    uint64_t rounds;
};

#define SB_CHURN_FACTOR 6364136223846793005U
#define SB_CHURN_INCREMENT 1442695040888963407U

SB_ANYWHERE uint64_t sb_churn_word(const struct sb_churn_job *job, size_t index)
{
    uint64_t word = sb_progression_at(job->input, index);
    for (uint64_t round = 0; round < job->rounds; round++)
        word = word * SB_CHURN_FACTOR + SB_CHURN_INCREMENT;
    return word;
}

/* What the job must leave, found by squaring the step instead of repeating it. */
struct sb_progression sb_churn_reference(const struct sb_churn_job *job);

void sb_cpu_churn(const void *job, size_t worker, size_t workers);
SB_C_LINKAGE int sb_cuda_churn(const void *job, void *stream);

#endif
