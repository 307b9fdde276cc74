/* What kernels share. The headers in this folder compile as C, CUDA C++ and OpenCL C.
 *
 * A kernel's entry points have the shapes of a struct simrt_task: on the CPU each worker is called
 * and takes its share, and for a device a launcher enqueues the work and returns its back end's
 * code. */
#ifndef SB_KERNELS_COMMON_H
#define SB_KERNELS_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __CUDACC__
#define SB_C_LINKAGE extern "C"
#define SB_ANYWHERE static inline __host__ __device__
#else
#define SB_C_LINKAGE
#define SB_ANYWHERE static inline
#endif

/* The address spaces that kernels/opencl/prelude.cl names. */
#ifndef __OPENCL_VERSION__
#define SB_GLOBAL
#define SB_CONSTANT const
#endif

/* Value number `index` of SplitMix64 from `seed`. */
SB_ANYWHERE uint64_t sb_random_at(uint64_t seed, uint64_t index)
{
    uint64_t bits = seed + (index + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

struct sb_mismatch {
    uint64_t offset_bytes, expected, actual;
};

/* Where kernels add up what they found, modulo 2^64, so that order does not matter. A kernel gets
 * an array of them: one for each CPU worker, or SB_GPU_TALLIES. */
struct sb_kernel_tally {
    uint64_t sum;       /* a timed kernel's result, over all its passes */
    uint64_t reference; /* what a check says that one pass should add to `sum` */
    uint64_t right;     /* elements that a check found right */
    uint64_t wrong_end; /* one past the last that it found wrong, or 0 */

    /* For comparisons of 64-bit words. */
    uint64_t compared, mismatched;
    struct sb_mismatch first; /* to be noted here, as it was read */

    uint64_t padding[7]; /* to a cache line of its own */
};

/* Notes word number `index` unless it is as expected. The caller counts it as compared. */
SB_ANYWHERE void sb_kernel_tally_compare(SB_GLOBAL struct sb_kernel_tally *tally, uint64_t index,
                                         uint64_t expected, uint64_t actual)
{
    if (actual == expected)
        return;
#ifdef __CUDA_ARCH__
    if (atomicAdd(reinterpret_cast<unsigned long long *>(&tally->mismatched), 1))
        return;
#elif defined __OPENCL_VERSION__
    if (atom_inc(&tally->mismatched))
        return;
#else
    if (tally->mismatched++)
        return;
#endif
    tally->first.offset_bytes = index * sizeof actual;
    tally->first.expected = expected;
    tally->first.actual = actual;
}

enum {
    SB_GPU_TALLIES = 64,
};

#endif
