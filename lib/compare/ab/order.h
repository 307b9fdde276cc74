/* The seeded order of the runs of `ab`. */
#ifndef SB_COMPARE_AB_ORDER_H
#define SB_COMPARE_AB_ORDER_H

#include "manifest/resolve.h"

/* The side, 0 or 1, that runs first in that pair. Of two pairs in a row, each side starts one. */
size_t sb_pairs_first(int64_t seed, size_t pair);

/* The entry of the run with that number, from 0, given one of each side. */
struct sb_entry sb_pairs_entry(const struct sb_entry sides[2], int64_t seed, size_t run);

#endif
