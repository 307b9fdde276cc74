#include "kernels/access.h"

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/policy.cuh"

namespace
{

constexpr unsigned LOADS = 8;

/* A grain is a whole number of blocks, so a block's threads all have a pair or all lack one. */
static_assert(SB_ACCESS_GRAIN_WORDS % (2 * SB_TILE_THREADS) == 0, "a grain fills its blocks");

template <sb_policy POLICY>
__global__ void __launch_bounds__(SB_TILE_THREADS) read_words(sb_access_job job)
{
    size_t first = sb_first_pair<LOADS>(), end = job.count / 2;
    ulonglong2 values[LOADS];
#pragma unroll
    for (unsigned i = 0; i < LOADS; i++)
        values[i] = sb_load_pair(POLICY, job.words, min(first + i * SB_TILE_THREADS, end - 1));
    uint64_t wrong = 0, compared = 0;
#pragma unroll
    for (unsigned i = 0; i < LOADS; i++) {
        size_t pair = first + i * SB_TILE_THREADS;
        wrong |= sb_wrong_bits(values[i], min(pair, end - 1), job.key);
        compared += pair < end ? 2 * SB_TILE_THREADS : 0;
    }
    sb_tally *tally = sb_block_tally(job.tallies);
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
