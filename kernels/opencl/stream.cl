#include "kernels/opencl/prelude.cl"

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

#include "kernels/stream.h"

#define PARAMETERS                                                                                 \
    __global double *restrict x, __global double *restrict y, __global double *restrict out,       \
        __global struct sb_kernel_tally *tallies, ulong which, ulong count, ulong seed,            \
        ulong scalar_value, __local ulong *reserved

#define JOB                                                                                        \
    {                                                                                              \
        (enum sb_stream_kernel) which, x, y, out, count, seed, tallies                             \
    }

__kernel void fill(PARAMETERS)
{
    const struct sb_stream_job job = JOB;
    FOR_EACH (i, count)
        sb_stream_fill_element(&job, i);
}

__kernel void poison(PARAMETERS)
{
    FOR_EACH (i, count)
        out[i] = SB_STREAM_POISON;
}

__kernel void check(PARAMETERS)
{
    const struct sb_stream_job job = JOB;
    struct sb_kernel_tally found = {0};
    FOR_EACH (i, count)
        sb_stream_check_element(&job, i, &found);
    add_findings(tallies, &found);
}

#define PAIR(array) ((__global double2 *)(array))[get_global_id(0)]
#if SB_NVIDIA_ARCHITECTURE == 90
/* The hint that kernels/cuda/stream.cu explains. */
static double2 load_beside_stores(const __global double2 *pair)
{
    ulong policy;
    double first, second;
    asm("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(policy));
    asm volatile("ld.global.L2::cache_hint.v2.f64 {%0, %1}, [%2], %3;"
                 : "=d"(first), "=d"(second)
                 : "l"(pair), "l"(policy));
    return (double2)(first, second);
}
#define LOADED(array) load_beside_stores(&PAIR(array))
#else
#define LOADED(array) PAIR(array)
#endif
#define LAST(array) (array)[count - 1]

/* Each item makes one 16-byte access to each array. */
#define MAP(name, value)                                                                           \
    __kernel void name(PARAMETERS)                                                                 \
    {                                                                                              \
        const double scalar = (double)scalar_value;                                                \
        if (2 * get_global_id(0) + 1 < count)                                                      \
            PAIR(out) = value(LOADED);                                                             \
        else if (2 * get_global_id(0) < count)                                                     \
            LAST(out) = value(LAST);                                                               \
    }

#define WRITTEN(at) scalar
#define COPIED(at) at(x)
#define SCALED(at) scalar *at(x)
#define ADDED(at) at(x) + at(y)
#define TRIAD(at) at(x) + scalar *at(y)

MAP(stream_write, WRITTEN)
MAP(stream_copy, COPIED)
MAP(stream_scale, SCALED)
MAP(stream_add, ADDED)
MAP(stream_triad, TRIAD)

static ulong term(bool is_dot, double x, double y)
{
    return is_dot ? (ulong)(long)(x * y) : as_ulong(x);
}

/* Each item has SB_OPENCL_LOADS 16-byte loads from each array in flight. */
static ulong sum_tile(bool is_dot, const __global double *x, const __global double *y, size_t count)
{
    const size_t items = get_local_size(0), tile = 2 * SB_OPENCL_LOADS * items;
    const size_t begin = get_group_id(0) * tile;
    ulong sum = 0;
    if (begin + tile > count) {
        for (size_t i = begin + get_local_id(0); i < count; i += items)
            sum += term(is_dot, x[i], is_dot ? y[i] : 0);
        return sum;
    }
#pragma unroll
    for (uint k = 0; k < SB_OPENCL_LOADS; k++) {
        size_t pair = begin / 2 + k * items + get_local_id(0);
        double2 a = ((const __global double2 *)x)[pair];
        double2 b = is_dot ? ((const __global double2 *)y)[pair] : 0;
        sum += term(is_dot, a.x, b.x) + term(is_dot, a.y, b.y);
    }
    return sum;
}

__kernel void stream_read(PARAMETERS)
{
    __local ulong parts[MOST_GROUP_ITEMS];
    add_over_group(&group_tally(tallies)->sum, sum_tile(false, x, y, count), parts);
}

__kernel void stream_dot(PARAMETERS)
{
    __local ulong parts[MOST_GROUP_ITEMS];
    add_over_group(&group_tally(tallies)->sum, sum_tile(true, x, y, count), parts);
}
