/* What lets the kernels' headers compile as OpenCL C, and what its kernels share. */
#if !defined cl_khr_int64_base_atomics || !defined cl_khr_int64_extended_atomics
#error the device has no 64-bit atomics
#endif
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

typedef uint uint32_t;
typedef long int64_t;
typedef ulong uint64_t;

#define UINT32_MAX UINT_MAX
#define UINT64_MAX ULONG_MAX
#define MOST_GROUP_ITEMS 1024
#define SB_GLOBAL __global
#define SB_CONSTANT __constant

/* The headers use this keyword as a name. */
#undef kernel
#define kernel which

#include "kernels/common.h"

#define FOR_EACH(index, count)                                                                     \
    for (size_t index = get_global_id(0); index < (count); index += get_global_size(0))

/* Groups spread over the tallies, because atomics on one address take turns. */
static __global struct sb_kernel_tally *group_tally(__global struct sb_kernel_tally *tallies)
{
    return &tallies[get_group_id(0) % SB_GPU_TALLIES];
}

/* Adds a work item's findings in a check. */
static void add_findings(__global struct sb_kernel_tally *tallies,
                         const struct sb_kernel_tally *found)
{
    if (found->reference)
        atom_add(&group_tally(tallies)->reference, found->reference);
    if (found->right)
        atom_add(&group_tally(tallies)->right, found->right);
    if (found->wrong_end)
        atom_max(&group_tally(tallies)->wrong_end, found->wrong_end);
}

/* Every item of the group must call it. `parts` is the group's own, with a place for each. */
static void add_over_group(__global ulong *total, ulong value, __local ulong *parts)
{
    const size_t own = get_local_id(0), run = 32;
    parts[own] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own % run)
        return;
    for (size_t i = 1; i < run; i++)
        value += parts[own + i];
    atom_add(total, value);
}
