#include "runtime/graph/heap.h"

#include <stdlib.h>
#include <string.h>

enum {
    ALIGNMENT = 256,
};

bool simrt_heap_begin(struct simrt_heap *heap, struct simrt_error *error)
{
    if (heap->depth == SIMRT_MAX_SCOPES)
        return SIMRT_FAIL(error, SIMRT_INVALID, "scopes nest at most %d deep", SIMRT_MAX_SCOPES);
    heap->depth++;
    heap->scopes[heap->depth] = ++heap->begun * SIMRT_DEPTHS + heap->depth;
    return true;
}

bool simrt_heap_end(struct simrt_heap *heap, struct simrt_error *error)
{
    if (!heap->depth)
        return SIMRT_FAIL(error, SIMRT_INVALID, "no scope is open");
    size_t kept = 0;
    for (size_t i = 0; i < heap->taken.count; i++)
        if (heap->taken.items[i].depth < heap->depth)
            heap->taken.items[kept++] = heap->taken.items[i];
        else
            heap->held -= heap->taken.items[i].end - heap->taken.items[i].begin;
    heap->taken.count = kept;
    heap->depth--;
    return true;
}

static size_t padded(size_t bytes)
{
    return bytes + -bytes % ALIGNMENT;
}

/* What is free before extent number `place`, which may be one past the last. */
static struct simrt_extent gap_before(const struct simrt_heap *heap, size_t place)
{
    const struct simrt_extent *taken = heap->taken.items;
    return (struct simrt_extent){place ? taken[place - 1].end : 0,
                                 place < heap->taken.count ? taken[place].begin : heap->bytes,
                                 heap->depth};
}

/* Takes that many bytes at `offset`, in the gap before extent number `place`. */
static size_t take(struct simrt_heap *heap, size_t place, size_t offset, size_t bytes)
{
    struct simrt_extent *taken = heap->taken.items, own = gap_before(heap, place);
    size_t end = offset + padded(bytes), next = place;
    own.begin = offset;
    own.end = end < own.end ? end : own.end;
    heap->held += own.end - own.begin;
    heap->most_held = heap->held > heap->most_held ? heap->held : heap->most_held;
    if (place && taken[place - 1].depth == own.depth && taken[place - 1].end == own.begin)
        own.begin = taken[--place].begin;
    if (next < heap->taken.count && taken[next].depth == own.depth && taken[next].begin == own.end)
        own.end = taken[next++].end;
    if (next < heap->taken.count)
        memmove(&taken[place + 1], &taken[next], (heap->taken.count - next) * sizeof *taken);
    taken[place] = own;
    heap->taken.count += place + 1 - next;
    return offset;
}

static bool take_next(struct simrt_heap *heap, size_t from, size_t bytes, size_t *offset)
{
    for (size_t place = 0; place <= heap->taken.count; place++) {
        struct simrt_extent gap = gap_before(heap, place);
        gap.begin = gap.begin > from ? gap.begin : from;
        if (gap.begin < gap.end && gap.end - gap.begin >= bytes) {
            *offset = take(heap, place, gap.begin, bytes);
            heap->cursor = *offset + padded(bytes);
            return true;
        }
    }
    return false;
}

static bool take_last(struct simrt_heap *heap, size_t bytes, size_t *offset)
{
    for (size_t place = heap->taken.count + 1; place-- > 0;) {
        struct simrt_extent gap = gap_before(heap, place);
        if (gap.end - gap.begin >= bytes) {
            *offset = take(heap, place, (gap.end - bytes) / ALIGNMENT * ALIGNMENT, bytes);
            return true;
        }
    }
    return false;
}

/* Only the caller can end a scope, so waiting for room would never end. */
static bool refuse(const struct simrt_heap *heap, size_t bytes, struct simrt_error *error)
{
    return SIMRT_FAIL(error, SIMRT_FULL,
                      "a temporary of %zu bytes finds no gap in a heap of %zu, where open scopes "
                      "hold %zu, and to wait would deadlock: end a scope, or raise heap_bytes",
                      bytes, heap->bytes, heap->held);
}

bool simrt_heap_take(struct simrt_heap *heap, size_t bytes, size_t *offset,
                     struct simrt_error *error)
{
    if (!SIMRT_RESERVE(heap->taken, 1, error))
        return false;
    bool has_had_inner = simrt_heap_scope(heap) / SIMRT_DEPTHS < heap->begun;
    return (has_had_inner ? take_last(heap, bytes, offset)
                          : take_next(heap, heap->cursor, bytes, offset) ||
                                take_next(heap, 0, bytes, offset)) ||
           refuse(heap, bytes, error);
}

void simrt_heap_release(struct simrt_heap *heap)
{
    free(heap->taken.items);
}
