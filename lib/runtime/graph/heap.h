/* Which bytes of a flow's heap its temporaries have.
 *
 * Each reuse of memory is a dependency, so it is handed out in a ring that steps over what open
 * scopes hold. But what a scope takes between its inner ones would be strewn all over that ring,
 * and so is packed at the far end. Either way a scope holds few extents. */
#ifndef SIMRT_GRAPH_HEAP_H
#define SIMRT_GRAPH_HEAP_H

#include "runtime/graph/array.h"

enum {
    /* A scope's name is its depth plus a multiple of this, which is a power of two. */
    SIMRT_DEPTHS = 2 * SIMRT_MAX_SCOPES,
};

struct simrt_extent {
    size_t begin, end;
    size_t depth; /* of its scope */
};

/* Starts as zeroes, but for `bytes`. */
struct simrt_heap {
    size_t bytes, cursor;
    size_t held, most_held;                 /* by open scopes */
    SIMRT_ARRAY(struct simrt_extent) taken; /* by address */
    uint64_t scopes[SIMRT_MAX_SCOPES + 1];  /* their names; the first is never ended */
    size_t depth;
    uint64_t begun;
};

bool simrt_heap_begin(struct simrt_heap *heap, struct simrt_error *error);
bool simrt_heap_end(struct simrt_heap *heap, struct simrt_error *error);

bool simrt_heap_take(struct simrt_heap *heap, size_t bytes, size_t *offset,
                     struct simrt_error *error);

/* The name of the innermost scope. */
static inline uint64_t simrt_heap_scope(const struct simrt_heap *heap)
{
    return heap->scopes[heap->depth];
}

static inline bool simrt_heap_is_open(const struct simrt_heap *heap, uint64_t name)
{
    return name % SIMRT_DEPTHS <= heap->depth && heap->scopes[name % SIMRT_DEPTHS] == name;
}

void simrt_heap_release(struct simrt_heap *heap);

#endif
