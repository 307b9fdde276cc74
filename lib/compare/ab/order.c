#include "compare/ab/order.h"

#include "kernels/common.h"

size_t sb_pairs_first(int64_t seed, size_t pair)
{
    return (sb_random_at((uint64_t)seed, pair / 2) >> 63) ^ (pair % 2);
}

struct sb_entry sb_pairs_entry(const struct sb_entry sides[2], int64_t seed, size_t run)
{
    struct sb_entry entry = sides[sb_pairs_first(seed, run / 2) ^ (run % 2)];
    entry.ordinal = run + 1;
    entry.repetition = (int64_t)(run / 2 + 1);
    return entry;
}
