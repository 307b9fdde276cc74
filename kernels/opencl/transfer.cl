#include "kernels/opencl/prelude.cl"

#include "kernels/transfer.h"

/* Each item takes both directions, if there are two, which keeps them in step. */
__kernel void copy_grains(__global uint4 *target, const __global uint4 *source,
                          __global uint4 *back_target, const __global uint4 *back_source,
                          ulong count)
{
    size_t i = get_global_id(0);
    if (i < count)
        target[i] = source[i];
    if (i < count && back_target)
        back_target[i] = back_source[i];
}

__kernel void churn(__global ulong *words, ulong count, ulong first, ulong step, ulong rounds)
{
    const struct sb_churn_job job = {words, count, {first, step}, rounds};
    FOR_EACH (i, count)
        words[i] = sb_churn_word(&job, i);
}
