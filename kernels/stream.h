/* The STREAM kernels, over arrays of doubles, and what they must give.
 *
 * Inputs are whole numbers from 1 to 2^20, so every product and short sum is exact, and results are
 * the same bit for bit in any order and on any device. */
#ifndef SB_KERNELS_STREAM_H
#define SB_KERNELS_STREAM_H

#include "kernels/common.h"

enum sb_stream_kernel {
    SB_STREAM_READ,  /* sum += the bits of x */
    SB_STREAM_WRITE, /* out = scalar */
    SB_STREAM_COPY,  /* out = x */
    SB_STREAM_SCALE, /* out = scalar * x */
    SB_STREAM_ADD,   /* out = x + y */
    SB_STREAM_TRIAD, /* out = x + scalar * y */
    SB_STREAM_DOT,   /* sum += x * y */
    SB_STREAM_KERNELS,
};

/* How a CPU thread walks its share. One core alone rarely keeps enough loads in flight to fill its
 * path to memory, and its prefetchers follow each place separately. */
enum sb_stream_access {
    SB_STREAM_SEQUENTIAL,
    SB_STREAM_INTERLEAVED, /* at four places side by side */
    SB_STREAM_PREFETCHED,  /* the same, with prefetch instructions */
    SB_STREAM_ACCESSES,
};

/* How a GPU's kernel is launched. Memory is fastest with just enough requests in flight, and how
 * many that is differs between GPUs. Shared memory that a block reserves is never used: it lowers
 * the number of blocks that run at once, or the L1 that is left for their loads. */
struct sb_stream_shape {
    unsigned block_threads;
    unsigned reserved_kib;
};

/* Each is within the limits of every GPU, and at or near the top for a kernel on an H100 or H200.
 */
static SB_CONSTANT struct sb_stream_shape sb_stream_shapes[] = {
    {128, 0}, {256, 0}, {512, 0}, {1024, 0}, {128, 16}, {256, 16}, {256, 24}, {256, 48},
};

enum {
    SB_STREAM_INPUT_BITS = 20,
    /* A double holds the sum of this many products exactly. */
    SB_STREAM_EXACT_TERMS = 1 << (53 - 2 * SB_STREAM_INPUT_BITS),
};

/* No kernel gives this. */
#define SB_STREAM_POISON (-1.0)

/* The arguments of every entry point. Arrays are aligned to 256 bytes, and may be NULL where the
 * kernel does not use them. */
struct sb_stream_job {
    enum sb_stream_kernel kernel;
    SB_GLOBAL double *x, *y, *out;
    size_t count; /* at least 1 */
    uint64_t seed;
    SB_GLOBAL struct sb_kernel_tally *tallies;
    /* CPU only: see kernels/cpu/stream.h. */
    const struct sb_stream_isa *isa;
    bool non_temporal;
    enum sb_stream_access access;
    /* A device only. */
    struct sb_stream_shape shape;
};

SB_ANYWHERE bool sb_stream_reads_x(enum sb_stream_kernel kernel)
{
    return kernel != SB_STREAM_WRITE;
}

SB_ANYWHERE bool sb_stream_reads_y(enum sb_stream_kernel kernel)
{
    return kernel == SB_STREAM_ADD || kernel == SB_STREAM_TRIAD || kernel == SB_STREAM_DOT;
}

SB_ANYWHERE bool sb_stream_writes(enum sb_stream_kernel kernel)
{
    return kernel != SB_STREAM_READ && kernel != SB_STREAM_DOT;
}

SB_ANYWHERE uint64_t sb_stream_x(uint64_t seed, uint64_t index)
{
    return (sb_random_at(seed, index) >> (64 - SB_STREAM_INPUT_BITS)) + 1;
}

SB_ANYWHERE uint64_t sb_stream_y(uint64_t seed, uint64_t index)
{
    return (sb_random_at(seed, index) & ((1U << SB_STREAM_INPUT_BITS) - 1)) + 1;
}

/* At least 2, so that no two kernels give the same. */
SB_ANYWHERE uint64_t sb_stream_scalar(uint64_t seed)
{
    return sb_stream_x(seed, UINT64_MAX) + 1;
}

SB_ANYWHERE uint64_t sb_stream_bits(double value)
{
    uint64_t bits;
    __builtin_memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* What `out` must hold at `index`, or what that element adds to the sum. It reads no array and
 * computes in integers, so it shares no fault with a kernel. */
SB_ANYWHERE uint64_t sb_stream_expected(enum sb_stream_kernel kernel, uint64_t seed, uint64_t index)
{
    uint64_t x = sb_stream_x(seed, index), y = sb_stream_y(seed, index);
    uint64_t scalar = sb_stream_scalar(seed);
    switch (kernel) {
    case SB_STREAM_READ:
        return sb_stream_bits((double)(int64_t)x);
    case SB_STREAM_WRITE:
        return scalar;
    case SB_STREAM_COPY:
        return x;
    case SB_STREAM_SCALE:
        return scalar * x;
    case SB_STREAM_ADD:
        return x + y;
    case SB_STREAM_TRIAD:
        return x + scalar * y;
    default:
        return x * y;
    }
}

SB_ANYWHERE void sb_stream_fill_element(const struct sb_stream_job *job, size_t index)
{
    if (job->x)
        job->x[index] = (double)(int64_t)sb_stream_x(job->seed, index);
    if (job->y)
        job->y[index] = (double)(int64_t)sb_stream_y(job->seed, index);
}

/* Take indices in rising order. */
SB_ANYWHERE void sb_stream_check_element(const struct sb_stream_job *job, size_t index,
                                         struct sb_kernel_tally *tally)
{
    uint64_t expected = sb_stream_expected(job->kernel, job->seed, index);
    bool writes = sb_stream_writes(job->kernel);
    if (!writes)
        tally->reference += expected;
    if (!writes || job->out[index] == (double)(int64_t)expected)
        tally->right++;
    else
        tally->wrong_end = index + 1;
}

/* Each takes a struct sb_stream_job. `fill` sets those of x and y that are not NULL, `poison` sets
 * out, `run` is one pass of the kernel, and `check` adds its findings to the tallies. */
void sb_cpu_stream_fill(const void *job, size_t worker, size_t workers);
void sb_cpu_stream_poison(const void *job, size_t worker, size_t workers);
void sb_cpu_stream_run(const void *job, size_t worker, size_t workers);
void sb_cpu_stream_check(const void *job, size_t worker, size_t workers);

/* A brief run for comparing variants: each call takes the next 8 MiB of a worker's share, so the
 * caches hold no more of it than in a whole pass. It keeps its place in the tallies. */
void sb_cpu_stream_run_slice(const void *job, size_t worker, size_t workers);

SB_C_LINKAGE int sb_cuda_stream_fill(const void *job, void *stream);
SB_C_LINKAGE int sb_cuda_stream_poison(const void *job, void *stream);
SB_C_LINKAGE int sb_cuda_stream_run(const void *job, void *stream);
SB_C_LINKAGE int sb_cuda_stream_check(const void *job, void *stream);

#endif
