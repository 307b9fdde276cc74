/* Reads blocks of a file into memory through io_uring, on the calling thread. */
#ifndef SB_WORKLOADS_STORAGE_RING_H
#define SB_WORKLOADS_STORAGE_RING_H

#include "core/error.h"
#include "runtime/simrt.h"

enum {
    SB_STORAGE_MAX_DEPTH = 1024,
};

struct sb_storage_ring;

/* Where io_uring is missing or forbidden, that is an SB_ERROR_UNSUPPORTED. */
struct sb_storage_ring *sb_storage_ring_open(struct sb_error *error);

/* Accepts NULL. */
void sb_storage_ring_close(struct sb_storage_ring *ring);

/* Block i is read from `offsets[i]` to `memory + i * block_bytes`. */
struct sb_storage_load {
    int fd;
    const uint64_t *offsets;
    size_t count, block_bytes;
    unsigned depth; /* reads in flight */
    char *memory;
    /* If set, what has arrived is copied on to the same place in here, while later reads run. */
    const struct simrt_buffer *target;
    /* If set, at depth 1: room for two blocks, where the reads land in turn. Each is copied on to
     * `memory` while the next is in flight. */
    char *relay;
};

/* Gives the time from the first submission until the last byte is in place. A file that ends early
 * is an SB_ERROR_EVIDENCE. */
bool sb_storage_ring_load(struct sb_storage_ring *ring, const struct sb_storage_load *load,
                          double *seconds, struct sb_error *error);

#endif
