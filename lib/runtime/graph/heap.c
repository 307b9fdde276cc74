#include "runtime/graph/heap.h"

#include <stdlib.h>
#include <string.h>

enum {
    ALIGNMENT = 256,
    DEPTHS = SIMRT_MAX_SCOPES + 1,
};

bool simrt_heap_begin(struct simrt_heap *heap, struct simrt_error *error)
{
    if (heap->depth == SIMRT_MAX_SCOPES)
        return SIMRT_FAIL(error, SIMRT_INVALID, "scopes nest at most %d deep", SIMRT_MAX_SCOPES);
    heap->depth++;
    heap->scopes[heap->depth] =
        (struct simrt_scope){heap->taken.count, ++heap->begun * DEPTHS + heap->depth};
    return true;
}

bool simrt_heap_end(struct simrt_heap *heap, struct simrt_error *error)
{
    if (!heap->depth)
        return SIMRT_FAIL(error, SIMRT_INVALID, "no scope is open");
    heap->taken.count = heap->scopes[heap->depth--].first_extent;
    return true;
}

uint64_t simrt_heap_scope(const struct simrt_heap *heap)
{
    return heap->scopes[heap->depth].name;
}

bool simrt_heap_is_open(const struct simrt_heap *heap, uint64_t name)
{
    return name % DEPTHS <= heap->depth && heap->scopes[name % DEPTHS].name == name;
}

static int by_place(const void *a, const void *b)
{
    size_t first = ((const struct simrt_extent *)a)->begin;
    size_t second = ((const struct simrt_extent *)b)->begin;
    return (first > second) - (first < second);
}

static bool begin_lap(struct simrt_heap *heap, struct simrt_error *error)
{
    size_t count = heap->taken.count, begin = 0;
    heap->gaps.count = heap->next_gap = 0;
    if (!SIMRT_RESERVE(heap->gaps, count + 1, error))
        return false;
    struct simrt_extent *gaps = heap->gaps.items;
    if (count)
        memcpy(gaps, heap->taken.items, count * sizeof *gaps);
    qsort(gaps, count, sizeof *gaps, by_place);
    for (size_t i = 0; i < count; i++) {
        struct simrt_extent taken = gaps[i];
        gaps[i] = (struct simrt_extent){begin, taken.begin};
        begin = taken.end;
    }
    gaps[count] = (struct simrt_extent){begin, heap->bytes};
    heap->gaps.count = count + 1;
    return true;
}

static struct simrt_extent *find_gap(struct simrt_heap *heap, size_t bytes)
{
    for (; heap->next_gap < heap->gaps.count; heap->next_gap++) {
        struct simrt_extent *gap = &heap->gaps.items[heap->next_gap];
        if (gap->end - gap->begin >= bytes)
            return gap;
    }
    return NULL;
}

/* Only the caller can end a scope, so waiting for room would never end. */
static bool refuse(const struct simrt_heap *heap, size_t bytes, struct simrt_error *error)
{
    size_t held = 0;
    for (size_t i = 0; i < heap->taken.count; i++)
        held += heap->taken.items[i].end - heap->taken.items[i].begin;
    return SIMRT_FAIL(error, SIMRT_FULL,
                      "a temporary of %zu bytes finds no gap in a heap of %zu, where open scopes "
                      "hold %zu, and to wait would deadlock: end a scope, or raise heap_bytes",
                      bytes, heap->bytes, held);
}

bool simrt_heap_take(struct simrt_heap *heap, size_t bytes, size_t *offset,
                     struct simrt_error *error)
{
    if (!SIMRT_RESERVE(heap->taken, 1, error))
        return false;
    struct simrt_extent *gap = find_gap(heap, bytes);
    if (!gap && !begin_lap(heap, error))
        return false;
    if (!gap && !(gap = find_gap(heap, bytes)))
        return refuse(heap, bytes, error);
    size_t end = gap->begin + bytes + -bytes % ALIGNMENT;
    struct simrt_extent own = {gap->begin, end < gap->end ? end : gap->end};
    *offset = own.begin;
    gap->begin = own.end;
    size_t count = heap->taken.count;
    if (count > heap->scopes[heap->depth].first_extent &&
        heap->taken.items[count - 1].end == own.begin)
        heap->taken.items[count - 1].end = own.end;
    else
        SIMRT_PUSH(heap->taken) = own;
    return true;
}

void simrt_heap_release(struct simrt_heap *heap)
{
    free(heap->taken.items);
    free(heap->gaps.items);
}
