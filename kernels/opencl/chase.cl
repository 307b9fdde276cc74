#include "kernels/opencl/prelude.cl"

#include "kernels/chase.h"

#define PARAMETERS                                                                                 \
    __global char *nodes, __global struct sb_kernel_tally *tallies, ulong stride_bytes,            \
        ulong count, ulong seed, ulong steps, ulong first_offset

#define JOB                                                                                        \
    {                                                                                              \
        nodes, stride_bytes, count, seed, steps, tallies                                           \
    }

__kernel void link_nodes(PARAMETERS)
{
    const struct sb_chase_job job = JOB;
    FOR_EACH (step, count)
        sb_chase_link_step(&job, step);
}

__kernel void check(PARAMETERS)
{
    const struct sb_chase_job job = JOB;
    struct sb_kernel_tally found = {0};
    FOR_EACH (step, count)
        sb_chase_check_step(&job, step, &found);
    add_findings(tallies, &found);
}

/* For one work item. */
__kernel void chase(PARAMETERS)
{
    __global char *first = nodes + first_offset, *node = first + (long)tallies->sum;
    for (; steps; steps -= SB_CHASE_UNROLL) {
#pragma unroll
        for (int i = 0; i < SB_CHASE_UNROLL; i++)
            node = *(__global char *__global *)node;
    }
    tallies->sum = (ulong)(node - first);
}
