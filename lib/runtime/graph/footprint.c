#include "runtime/graph/footprint.h"

enum {
    MAX_TERMS = 2 * SIMRT_MAX_RANK + 1,
    MAX_STEPS = 4096,
};

static bool is_extent(size_t value)
{
    return value >= 1 && value <= UINT32_MAX;
}

static bool check_kind(const struct simrt_view *view, struct simrt_error *error)
{
    if (view->access < SIMRT_IN || view->access > SIMRT_IN_OUT)
        return SIMRT_FAIL(error, SIMRT_INVALID, "its access must be in, out or in-out");
    if (!view->buffer == !view->host)
        return SIMRT_FAIL(error, SIMRT_INVALID, "it needs either a buffer or host memory");
    if (view->rank > SIMRT_MAX_RANK)
        return SIMRT_FAIL(error, SIMRT_INVALID, "its rank must be 0..%d, got %u", SIMRT_MAX_RANK,
                          view->rank);
    if (view->rank < SIMRT_MAX_RANK && view->shape[view->rank] > 1)
        return SIMRT_FAIL(error, SIMRT_INVALID, "its shape goes on past its rank of %u",
                          view->rank);
    return view->element_bytes || SIMRT_FAIL(error, SIMRT_INVALID, "it has no element_bytes");
}

bool simrt_view_read(const struct simrt_view *view, struct simrt_use *use,
                     struct simrt_error *error)
{
    if (!check_kind(view, error))
        return false;
    struct simrt_lattice *lattice = &use->lattice;
    *lattice = (struct simrt_lattice){view->element_bytes, {1, 1, 1, 1}, {0}};
    size_t span = 1, elements = 1, offset_bytes = 0, bytes = 0;
    bool overflows = false;
    for (unsigned i = 0; i < view->rank; i++) {
        if (!is_extent(view->shape[i]) || !is_extent(view->strides[i]))
            return SIMRT_FAIL(error, SIMRT_INVALID,
                              "its shape and stride in dimension %u must be 1..%u, got %zu and %zu",
                              i, UINT32_MAX, view->shape[i], view->strides[i]);
        lattice->shape[i] = (uint32_t)view->shape[i];
        lattice->strides[i] = (uint32_t)view->strides[i];
        overflows |= __builtin_add_overflow(span, (view->shape[i] - 1) * view->strides[i], &span) |
                     __builtin_mul_overflow(elements, view->shape[i], &elements);
    }
    if (overflows || __builtin_mul_overflow(span, view->element_bytes, &bytes) ||
        __builtin_mul_overflow(view->offset, view->element_bytes, &offset_bytes))
        return SIMRT_FAIL(error, SIMRT_INVALID, "it is larger than any memory");
    const void *base = view->host ? view->host : view->buffer->data;
    size_t room = view->host ? PTRDIFF_MAX : view->buffer->bytes;
    if (!base || offset_bytes > room || bytes > room - offset_bytes)
        return simrt_check_range(base, room, offset_bytes, bytes, error);
    use->data = (char *)base + offset_bytes;
    /* One that repeats elements may pass for having no gaps, which only adds dependencies. */
    use->footprint = (struct simrt_footprint){
        (uintptr_t)use->data, (uintptr_t)use->data + bytes - 1, elements == span ? NULL : lattice};
    return true;
}

/* A byte of `a` is its first plus a multiple of each stride, and one of `b` its last minus such
 * multiples. So they meet if multiples of all strides add up to the distance between those two. */
struct term {
    uint64_t stride_bytes, most; /* the factor runs from 0 to `most` */
    uint64_t rest_bytes;         /* the most that the terms after it can add */
};

struct sum {
    struct term terms[MAX_TERMS]; /* longest stride first; the last is that of single bytes */
    size_t count;
    unsigned steps;
};

static void add_term(struct sum *sum, uint64_t stride_bytes, uint64_t most)
{
    size_t place = 0;
    while (place < sum->count && sum->terms[place].stride_bytes > stride_bytes)
        place++;
    if (place < sum->count && sum->terms[place].stride_bytes == stride_bytes) {
        sum->terms[place].most += most;
        return;
    }
    for (size_t i = sum->count++; i > place; i--)
        sum->terms[i] = sum->terms[i - 1];
    sum->terms[place] = (struct term){stride_bytes, most, 0};
}

static void add_terms(struct sum *sum, struct simrt_footprint footprint)
{
    const struct simrt_lattice *lattice = footprint.lattice;
    add_term(sum, 1, lattice ? lattice->element_bytes - 1 : footprint.last - footprint.first);
    for (size_t i = 0; lattice && i < SIMRT_MAX_RANK; i++)
        if (lattice->shape[i] > 1)
            add_term(sum, lattice->strides[i] * lattice->element_bytes, lattice->shape[i] - 1);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as there are terms */
static bool reaches(struct sum *sum, size_t place, uint64_t bytes)
{
    const struct term *term = &sum->terms[place];
    if (place + 1 == sum->count)
        return bytes <= term->most;
    uint64_t most = bytes / term->stride_bytes;
    uint64_t least =
        bytes > term->rest_bytes ? (bytes - term->rest_bytes - 1) / term->stride_bytes + 1 : 0;
    for (uint64_t factor = least; factor <= most && factor <= term->most; factor++)
        if (++sum->steps > MAX_STEPS ||
            reaches(sum, place + 1, bytes - factor * term->stride_bytes))
            return true;
    return false;
}

bool simrt_footprints_meet(struct simrt_footprint a, struct simrt_footprint b, uint64_t *work)
{
    if (a.last < b.first || b.last < a.first)
        return false;
    if (!a.lattice && !b.lattice)
        return true;
    struct sum sum;
    sum.count = sum.steps = 0;
    add_terms(&sum, a);
    add_terms(&sum, b);
    for (size_t i = sum.count - 1; i > 0; i--)
        sum.terms[i - 1].rest_bytes =
            sum.terms[i].rest_bytes + sum.terms[i].stride_bytes * sum.terms[i].most;
    bool meet = reaches(&sum, 0, b.last - a.first);
    *work += sum.steps + sum.count;
    return meet;
}
