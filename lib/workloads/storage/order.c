#include "workloads/storage/order.h"

#include "kernels/common.h"

enum {
    FEISTEL_ROUNDS = 4,
};

/* A Feistel network permutes the next power of four, and is applied again until the result is below
 * `count`. It needs no table, so a file of any size costs the same. */
static uint64_t permute(uint64_t index, uint64_t count, uint64_t seed)
{
    unsigned half_bits = 1;
    while ((count - 1) >> half_bits >> half_bits)
        half_bits++;
    uint64_t mask = ((uint64_t)1 << half_bits) - 1;
    do {
        for (uint64_t round = 0; round < FEISTEL_ROUNDS; round++) {
            uint64_t low = index & mask, high = index >> half_bits;
            index = low << half_bits | ((high ^ sb_random_at(seed + round, low)) & mask);
        }
    } while (index >= count);
    return index;
}

void sb_storage_order_next(struct sb_storage_order *order, uint64_t block_bytes, bool random,
                           uint64_t *offsets, size_t count)
{
    uint64_t blocks = order->file_bytes / block_bytes;
    uint64_t first = (order->position_bytes + block_bytes - 1) / block_bytes;
    if (first + count > blocks)
        first = 0;
    for (size_t i = 0; i < count; i++)
        offsets[i] = block_bytes * (random ? permute(first + i, blocks, order->seed) : first + i);
    order->position_bytes = (first + count) * block_bytes;
}
