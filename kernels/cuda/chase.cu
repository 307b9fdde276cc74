#include "kernels/chase.h"

#include "kernels/cuda/launch.cuh"

namespace
{

__global__ void link_nodes(sb_chase_job job)
{
    for (size_t step = sb_first_index(); step < job.count; step += sb_index_stride())
        sb_chase_link_step(&job, step);
}

__global__ void check(sb_chase_job job)
{
    sb_kernel_tally found = {};
    for (size_t step = sb_first_index(); step < job.count; step += sb_index_stride())
        sb_chase_check_step(&job, step, &found);
    sb_add_findings(job.tallies, found);
}

__global__ void chase(uint64_t first, uint64_t *place, uint64_t steps)
{
    uint64_t node = first + *place;
    for (; steps; steps -= SB_CHASE_UNROLL) {
#pragma unroll
        for (int i = 0; i < SB_CHASE_UNROLL; i++)
            asm volatile("ld.global.ca.u64 %0, [%0];" : "+l"(node));
    }
    *place = node - first;
}

} // namespace

int sb_cuda_chase_link(const void *job, void *stream)
{
    return sb_launch_walk(link_nodes, job, stream);
}

int sb_cuda_chase_check(const void *job, void *stream)
{
    return sb_launch_walk(check, job, stream);
}

int sb_cuda_chase_run(const void *job, void *stream)
{
    const sb_chase_job *own = static_cast<const sb_chase_job *>(job);
    if (own->steps % SB_CHASE_UNROLL)
        return cudaErrorInvalidValue;
    chase<<<1, 1, 0, static_cast<cudaStream_t>(stream)>>>(
        reinterpret_cast<uint64_t>(sb_chase_node(own, 0)), &own->tallies->sum, own->steps);
    return cudaGetLastError();
}
