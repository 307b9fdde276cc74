/* Which blocks of a file each sample reads. Samples move on through the file, so that a drive's own
 * cache holds none of a block unless it can hold the whole file. */
#ifndef SB_WORKLOADS_STORAGE_ORDER_H
#define SB_WORKLOADS_STORAGE_ORDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Set the first two. */
struct sb_storage_order {
    uint64_t file_bytes, seed;
    uint64_t position_bytes; /* how much of this lap is used up; add to it to skip some */
};

/* Gives the offsets of `count` different blocks, which the file must have. They follow each other,
 * or else are the next of a random permutation of all. If too few are left, a new lap starts.
 * The blocks of one lap all differ. */
void sb_storage_order_next(struct sb_storage_order *order, uint64_t block_bytes, bool random,
                           uint64_t *offsets, size_t count);

#endif
