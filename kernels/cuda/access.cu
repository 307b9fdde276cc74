#include "kernels/access.h"

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/policy.cuh"

namespace
{

constexpr unsigned LOADS = 8;
/* On a multiprocessor. Left alone, ptxas saves registers for more blocks, and so waits for one load
 * before it issues the next. */
constexpr unsigned READ_BLOCKS = 4;

/* A grain is a whole number of blocks, so a block's threads all have a pair or all lack one. */
static_assert(SB_ACCESS_GRAIN_WORDS % (2 * SB_TILE_THREADS) == 0, "a grain fills its blocks");

/* The wrong bits of COUNT pairs, all loaded before the first is compared. */
template <sb_policy POLICY, unsigned COUNT>
__device__ uint64_t compare_pairs(const sb_access_job &job, size_t first)
{
    ulonglong2 values[COUNT];
#pragma unroll
    for (unsigned i = 0; i < COUNT; i++)
        values[i] = sb_load_pair(POLICY, job.words + 2 * first, i * SB_TILE_THREADS);
    uint64_t key = sb_access_word(job.key, 2 * first), wrong = 0;
#pragma unroll
    for (unsigned i = 0; i < COUNT; i++)
        wrong |= sb_wrong_bits(values[i], i * SB_TILE_THREADS, key);
    return wrong;
}

template <sb_policy POLICY>
__global__ void __launch_bounds__(SB_TILE_THREADS, READ_BLOCKS) read_words(sb_access_job job)
{
    size_t pair = sb_first_pair<LOADS>(), end = job.count / 2;
    uint64_t wrong = 0, compared = 0;
    if (pair + (LOADS - 1) * SB_TILE_THREADS < end) {
        wrong = compare_pairs<POLICY, LOADS>(job, pair);
        compared = 2 * LOADS * SB_TILE_THREADS;
    } else {
#pragma unroll 1
        for (; pair < end; pair += SB_TILE_THREADS, compared += 2 * SB_TILE_THREADS)
            wrong |= compare_pairs<POLICY, 1>(job, pair);
    }
    sb_kernel_tally *tally = sb_block_tally(job.tallies);
    if (wrong)
        atomicAdd(reinterpret_cast<unsigned long long *>(&tally->mismatched), 1);
    if (threadIdx.x == 0)
        atomicAdd(reinterpret_cast<unsigned long long *>(&tally->compared), compared);
}

template <sb_policy POLICY>
__global__ void __launch_bounds__(SB_TILE_THREADS) write_words(sb_access_job job)
{
    size_t pair = sb_first_pair<1>();
    if (pair < job.count / 2)
        sb_store_pair(POLICY, job.words, pair, job.key);
}

} // namespace

int sb_cuda_access_read(const void *job, void *stream)
{
    const sb_access_job &own = *static_cast<const sb_access_job *>(job);
#define READ(constant, name, instruction)                                                          \
    if (own.policy == constant)                                                                    \
        return sb_launch_tiles<LOADS>(read_words<constant>, own, own.count, stream);
    SB_GPU_LOADS(READ)
    return cudaErrorInvalidValue;
}

int sb_cuda_access_write(const void *job, void *stream)
{
    const sb_access_job &own = *static_cast<const sb_access_job *>(job);
#define WRITE(constant, name, instruction)                                                         \
    if (own.policy == constant)                                                                    \
        return sb_launch_tiles<1>(write_words<constant>, own, own.count, stream);
    SB_GPU_STORES(WRITE)
    return cudaErrorInvalidValue;
}
