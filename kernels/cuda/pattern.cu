#include "kernels/pattern.h"

#include "kernels/cuda/launch.cuh"

namespace
{

constexpr unsigned BLOCK_PAIRS = SB_PATTERN_BLOCK_WORDS / 2, WRITTEN_PAIRS = 4, CHECKED_PAIRS = 8;
static_assert(SB_TILE_THREADS % BLOCK_PAIRS == 0, "a thread has one place in all its blocks");

__device__ ulonglong2 own_keys(const sb_pattern_job &job)
{
    unsigned place = threadIdx.x % BLOCK_PAIRS * 2;
    return {sb_pattern_key(&job, place), sb_pattern_key(&job, place + 1)};
}

__device__ ulonglong2 value_of(const sb_pattern_job &job, size_t pair, ulonglong2 keys)
{
    uint64_t base = sb_pattern_base(&job, pair / BLOCK_PAIRS);
    return {base ^ keys.x, base ^ keys.y};
}

__global__ void __launch_bounds__(SB_TILE_THREADS) write_pattern(sb_pattern_job job)
{
    ulonglong2 keys = own_keys(job), *pairs = reinterpret_cast<ulonglong2 *>(job.words);
    size_t first = job.begin / 2 + sb_first_pair<WRITTEN_PAIRS>();
#pragma unroll
    for (unsigned i = 0; i < WRITTEN_PAIRS; i++) {
        size_t pair = first + i * SB_TILE_THREADS;
        if (pair < job.end / 2)
            pairs[pair] = value_of(job, pair, keys);
    }
}

__global__ void __launch_bounds__(SB_TILE_THREADS) check_pattern(sb_pattern_job job)
{
    const ulonglong2 *pairs = reinterpret_cast<const ulonglong2 *>(job.words);
    size_t first = job.begin / 2 + sb_first_pair<CHECKED_PAIRS>(), end = job.end / 2, compared = 0;
    ulonglong2 actual[CHECKED_PAIRS];
#pragma unroll
    for (unsigned i = 0; i < CHECKED_PAIRS; i++)
        actual[i] = pairs[min(first + i * SB_TILE_THREADS, end - 1)];
    ulonglong2 keys = own_keys(job);
#pragma unroll
    for (unsigned i = 0; i < CHECKED_PAIRS; i++) {
        size_t pair = first + i * SB_TILE_THREADS;
        if (pair < end) {
            sb_compare_pair(job.tallies, pair, value_of(job, pair, keys), actual[i]);
            compared += 2;
        }
    }
    sb_add_compared(job.tallies, compared);
}

} // namespace

int sb_cuda_pattern_write(const void *job, void *stream)
{
    const sb_pattern_job &own = *static_cast<const sb_pattern_job *>(job);
    return sb_launch_tiles<WRITTEN_PAIRS>(write_pattern, own, own.end - own.begin, stream);
}

int sb_cuda_pattern_check(const void *job, void *stream)
{
    const sb_pattern_job &own = *static_cast<const sb_pattern_job *>(job);
    return sb_launch_tiles<CHECKED_PAIRS>(check_pattern, own, own.end - own.begin, stream);
}
