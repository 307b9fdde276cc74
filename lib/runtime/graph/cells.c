#include "runtime/graph/cells.h"

static unsigned count_bits(uint64_t value)
{
    return 64 - (unsigned)__builtin_clzll(value | 1);
}

/* How many columns from that of its first byte it may touch, at that pitch. */
static uint64_t width_at(const struct simrt_footprint *footprint, uint64_t pitch)
{
    const struct simrt_lattice *lattice = footprint->lattice;
    if (!lattice)
        return footprint->last - footprint->first + 1;
    uint64_t width = lattice->element_bytes;
    for (size_t i = 0; i < SIMRT_MAX_RANK; i++)
        if (lattice->shape[i] > 1)
            width +=
                (lattice->shape[i] - 1) * (lattice->strides[i] * lattice->element_bytes % pitch);
    return width;
}

struct simrt_class simrt_class_for(const struct simrt_footprint *footprint, bool folds)
{
    const struct simrt_lattice *lattice = footprint->lattice;
    struct simrt_class kind = {.length_bits = count_bits(footprint->last - footprint->first) | 1,
                               .lowest = UINTPTR_MAX};
    /* The pitch at which it has the least share of the columns, if that is at most a half. */
    for (uint64_t i = 0, best = 1; folds && lattice && i < SIMRT_MAX_RANK; i++) {
        uint64_t pitch = lattice->shape[i] > 1 ? lattice->strides[i] * lattice->element_bytes : 0;
        uint64_t width = pitch ? width_at(footprint, pitch) : 1;
        if (pitch / width > best) {
            best = pitch / width;
            kind.pitch = pitch;
            kind.width_bits = count_bits(width - 1);
        }
    }
    return kind;
}

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

void simrt_class_admit(struct simrt_class *kind, const struct simrt_footprint *footprint)
{
    kind->lowest = smaller(kind->lowest, footprint->first);
    kind->highest = larger(kind->highest, footprint->last);
    kind->longest = larger(kind->longest, footprint->last - footprint->first + 1);
    if (kind->pitch)
        kind->widest = larger(kind->widest, width_at(footprint, kind->pitch));
}

static void reach_columns(const struct simrt_class *kind, const struct simrt_footprint *footprint,
                          struct simrt_reach *reach)
{
    const uint64_t pitch = kind->pitch, width = width_at(footprint, pitch) + kind->widest - 1;
    reach->columns = reach->all_columns = ((pitch - 1) >> kind->width_bits) + 1;
    if (width >= pitch)
        return;
    reach->width = width;
    reach->start = (footprint->first + pitch - (kind->widest - 1)) % pitch;
    reach->first.column = reach->start >> kind->width_bits;
    uint64_t last = reach->start + width - 1;
    uint64_t end = last < pitch ? (last >> kind->width_bits) + 1
                                : ((last - pitch) >> kind->width_bits) + 1 + reach->all_columns;
    reach->columns = smaller(end - reach->first.column, reach->all_columns);
}

void simrt_class_reach(const struct simrt_class *kind, const struct simrt_footprint *footprint,
                       struct simrt_reach *reach)
{
    uint64_t first = larger(footprint->first + 1, kind->lowest + kind->longest) - kind->longest;
    uint64_t row = first >> kind->length_bits;
    *reach = (struct simrt_reach){
        {row, 0}, (smaller(footprint->last, kind->highest) >> kind->length_bits) + 1 - row, 1, 1, 0,
        0};
    if (kind->pitch)
        reach_columns(kind, footprint, reach);
}
