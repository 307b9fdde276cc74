#include "kernels/opencl/prelude.cl"

#include "kernels/pattern.h"

#define PARAMETERS                                                                                 \
    __global ulong *words, __global struct sb_kernel_tally *tallies, ulong pattern, ulong round,   \
        ulong seed, ulong inverted, ulong begin, ulong end

#define JOB                                                                                        \
    {                                                                                              \
        (enum sb_memory_pattern) pattern, round, seed, inverted, words, begin, end, tallies        \
    }

/* A group takes a tile, whose words lie one group's width apart for each of its items. */
#define FOR_EACH_OF_TILE(index)                                                                    \
    for (size_t k = 0, index = begin + get_group_id(0) * SB_OPENCL_LOADS * get_local_size(0) +     \
                               get_local_id(0);                                                    \
         k < SB_OPENCL_LOADS && index < end; k++, index += get_local_size(0))

/* A group's width is whole blocks, so an item has one place in all of its blocks. */
#define OWN_KEY sb_pattern_key(&job, get_local_id(0) % SB_PATTERN_BLOCK_WORDS)
#define VALUE_AT(index) (sb_pattern_base(&job, (index) / SB_PATTERN_BLOCK_WORDS) ^ key)

__kernel void write_pattern(PARAMETERS)
{
    const struct sb_pattern_job job = JOB;
    const ulong key = OWN_KEY;
    FOR_EACH_OF_TILE (i)
        words[i] = VALUE_AT(i);
}

__kernel void check_pattern(PARAMETERS)
{
    const struct sb_pattern_job job = JOB;
    const ulong key = OWN_KEY;
    __local ulong parts[MOST_GROUP_ITEMS];
    ulong compared = 0;
    FOR_EACH_OF_TILE (i) {
        sb_kernel_tally_compare(group_tally(tallies), i, VALUE_AT(i), words[i]);
        compared++;
    }
    add_over_group(&group_tally(tallies)->compared, compared, parts);
}
