#include "kernels/opencl/policy.cl"

#define PARAMETERS                                                                                 \
    __global ulong *words, __global struct sb_kernel_tally *tallies, ulong count, ulong key

/* A group takes a tile, whose words lie one group's width apart for each of its items. */
static void read_tile(enum sb_policy policy, PARAMETERS)
{
    const size_t tile = SB_OPENCL_LOADS * get_local_size(0), begin = get_group_id(0) * tile;
    ulong wrong = 0;
#pragma unroll
    for (uint k = 0; k < SB_OPENCL_LOADS; k++) {
        size_t i = begin + k * get_local_size(0) + get_local_id(0);
        if (i < count)
            wrong |= load_word(policy, words + i) ^ sb_access_word(key, i);
    }
    if (wrong)
        atom_inc(&group_tally(tallies)->mismatched);
    if (get_local_id(0) == 0)
        atom_add(&group_tally(tallies)->compared, min((ulong)tile, count - begin));
}

#define READ(name, policy)                                                                         \
    __kernel void name(PARAMETERS)                                                                 \
    {                                                                                              \
        read_tile(policy, words, tallies, count, key);                                             \
    }

#define WRITE(name, policy)                                                                        \
    __kernel void name(PARAMETERS)                                                                 \
    {                                                                                              \
        size_t i = get_global_id(0);                                                               \
        if (i < count)                                                                             \
            store_word(policy, words + i, sb_access_word(key, i));                                 \
    }

READ(load_plain, SB_CL_LOAD)
READ(load_volatile, SB_CL_LOAD_VOLATILE)
WRITE(store_plain, SB_CL_STORE)
WRITE(store_volatile, SB_CL_STORE_VOLATILE)

#if SB_SYSTEM_ATOMICS
READ(load_relaxed, SB_CL_LOAD_RELAXED)
READ(load_acquire, SB_CL_LOAD_ACQUIRE)
WRITE(store_relaxed, SB_CL_STORE_RELAXED)
WRITE(store_release, SB_CL_STORE_RELEASE)
#endif
