#include "kernels/collective.h"

#include "kernels/cuda/launch.cuh"

namespace
{

__global__ void fill_buffers(sb_collective_job job)
{
    sb_collective_fill(&job, sb_first_index(), sb_index_stride());
}

__global__ void check_outputs(sb_collective_job job)
{
    sb_add_compared(job.tallies, sb_collective_check(&job, sb_block_tally(job.tallies),
                                                     sb_first_index(), sb_index_stride()));
}

} // namespace

int sb_cuda_collective_fill(const void *job, void *stream)
{
    return sb_launch_walk(fill_buffers, job, stream);
}

int sb_cuda_collective_check(const void *job, void *stream)
{
    return sb_launch_walk(check_outputs, job, stream);
}
