/* Which bytes of a flow's heap its temporaries have. It hands them out in a ring that steps over
 * those of open scopes, so that memory is used again as late as it can be: each reuse is a
 * dependency. */
#ifndef SIMRT_GRAPH_HEAP_H
#define SIMRT_GRAPH_HEAP_H

#include "runtime/graph/array.h"

struct simrt_extent {
    size_t begin, end;
};

struct simrt_scope {
    size_t first_extent;
    uint64_t name;
};

/* Starts as zeroes, but for `bytes`. */
struct simrt_heap {
    size_t bytes;
    SIMRT_ARRAY(struct simrt_extent) taken; /* by open scopes, outermost first */
    SIMRT_ARRAY(struct simrt_extent) gaps;  /* as they were when this lap began */
    size_t next_gap;
    struct simrt_scope scopes[SIMRT_MAX_SCOPES + 1]; /* the first is never ended */
    size_t depth;
    uint64_t begun;
};

bool simrt_heap_begin(struct simrt_heap *heap, struct simrt_error *error);
bool simrt_heap_end(struct simrt_heap *heap, struct simrt_error *error);

bool simrt_heap_take(struct simrt_heap *heap, size_t bytes, size_t *offset,
                     struct simrt_error *error);

/* The name of the innermost scope, and whether that of some name is still open. */
uint64_t simrt_heap_scope(const struct simrt_heap *heap);
bool simrt_heap_is_open(const struct simrt_heap *heap, uint64_t name);

void simrt_heap_release(struct simrt_heap *heap);

#endif
