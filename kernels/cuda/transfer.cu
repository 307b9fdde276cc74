#include "kernels/transfer.h"

#include "kernels/cuda/launch.cuh"

namespace
{

/* Loads that a thread has in flight, since a link's latency is over a microsecond. */
constexpr unsigned DEPTH = 4;

static_assert(sizeof(uint4) == SB_COPY_GRAIN_BYTES, "one access moves a grain");

/* The accesses pass L1, which may keep the host's memory. */
__global__ void __launch_bounds__(SB_COPY_BLOCK_THREADS, 2) copy(sb_copy_job job)
{
    const size_t stride = sb_index_stride(), count = job.bytes / sizeof(uint4);
    const uint4 *source = static_cast<const uint4 *>(job.source);
    uint4 *target = static_cast<uint4 *>(job.target);
    size_t index = sb_first_index();
#pragma unroll 1
    for (; index + (DEPTH - 1) * stride < count; index += DEPTH * stride) {
        uint4 grains[DEPTH];
#pragma unroll
        for (unsigned i = 0; i < DEPTH; i++)
            grains[i] = __ldcg(source + index + i * stride);
#pragma unroll
        for (unsigned i = 0; i < DEPTH; i++)
            __stcg(target + index + i * stride, grains[i]);
    }
#pragma unroll 1
    for (; index < count; index += stride)
        __stcg(target + index, __ldcg(source + index));
}

/* Each thread takes both directions, which keeps them in step. Of two kernels, one would starve the
 * other on most pairs of grids. */
__global__ void copy_both_ways(sb_copy_job job)
{
    for (size_t i = sb_first_index(); i < job.bytes / sizeof(uint4); i += sb_index_stride()) {
        uint4 there = __ldcg(static_cast<const uint4 *>(job.source) + i);
        uint4 back = __ldcg(static_cast<const uint4 *>(job.back_source) + i);
        __stcg(static_cast<uint4 *>(job.target) + i, there);
        __stcg(static_cast<uint4 *>(job.back_target) + i, back);
    }
}

__global__ void churn(sb_churn_job job)
{
    for (size_t i = sb_first_index(); i < job.count; i += sb_index_stride())
        job.words[i] = sb_churn_word(&job, i);
}

} // namespace

int sb_cuda_copy(const void *job, void *stream)
{
    const sb_copy_job &own = *static_cast<const sb_copy_job *>(job);
    void (*kernel)(sb_copy_job) = own.back_target ? copy_both_ways : copy;
    kernel<<<own.blocks, SB_COPY_BLOCK_THREADS, 0, static_cast<cudaStream_t>(stream)>>>(own);
    return cudaGetLastError();
}

int sb_cuda_churn(const void *job, void *stream)
{
    return sb_launch_walk(churn, job, stream);
}
