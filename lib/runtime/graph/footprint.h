/* The bytes that a view covers, and whether two have one in common. */
#ifndef SIMRT_GRAPH_FOOTPRINT_H
#define SIMRT_GRAPH_FOOTPRINT_H

#include <string.h>

#include "runtime/engine.h"

/* As in a tensor. */
struct simrt_lattice {
    uint64_t element_bytes;
    uint32_t shape[SIMRT_MAX_RANK], strides[SIMRT_MAX_RANK];
};

struct simrt_footprint {
    uintptr_t first, last;               /* bytes */
    const struct simrt_lattice *lattice; /* NULL if it covers all between them */
};

/* A view that has been checked. */
struct simrt_use {
    struct simrt_footprint footprint;
    struct simrt_lattice lattice;
    char *data;
};

/* From its first byte to its last. */
static inline size_t simrt_use_bytes(const struct simrt_use *use)
{
    return use->footprint.last - use->footprint.first + 1;
}

static inline void simrt_use_write_tensor(const struct simrt_use *use, uintptr_t data, void *tensor)
{
    memcpy(tensor, &data, sizeof data);
    memcpy((char *)tensor + offsetof(struct simrt_tensor, shape), use->lattice.shape,
           sizeof use->lattice.shape);
    memcpy((char *)tensor + offsetof(struct simrt_tensor, strides), use->lattice.strides,
           sizeof use->lattice.strides);
}

/* Checks all but whose its buffer is. `use` must then stay where it is. */
bool simrt_view_read(const struct simrt_view *view, struct simrt_use *use,
                     struct simrt_error *error);

/* Exact, but true if it cannot tell in a few thousand steps. It adds those to `work`. */
bool simrt_footprints_meet(struct simrt_footprint a, struct simrt_footprint b, uint64_t *work);

#endif
