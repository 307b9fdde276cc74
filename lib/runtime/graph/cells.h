/* Sorts footprints into classes and cells, so that those near a new one are found among few.
 *
 * A class has footprints of about one length, filed by where they begin. Tiles of a matrix would
 * share that with their whole band of rows. So theirs also has one pitch, at which memory is folded
 * into rows, and about one width there; and a cell is a range of rows and one of columns. */
#ifndef SIMRT_GRAPH_CELLS_H
#define SIMRT_GRAPH_CELLS_H

#include "runtime/graph/footprint.h"

struct simrt_class {
    uint64_t pitch; /* 0 if it has no columns */
    unsigned length_bits, width_bits;

    /* Of its members. */
    uintptr_t lowest, highest; /* bytes */
    uint64_t longest, widest;
    uint32_t newest, count; /* for the user */
};

/* An empty one that would suit the footprint; without `folds`, one of the 32 that have no pitch. */
struct simrt_class simrt_class_for(const struct simrt_footprint *footprint, bool folds);

static inline bool simrt_class_equals(const struct simrt_class *a, const struct simrt_class *b)
{
    return a->pitch == b->pitch && a->length_bits == b->length_bits &&
           a->width_bits == b->width_bits;
}

void simrt_class_admit(struct simrt_class *kind, const struct simrt_footprint *footprint);

struct simrt_cell {
    uint64_t row, column;
};

static inline struct simrt_cell simrt_cell_of(const struct simrt_class *kind, uintptr_t first)
{
    return (struct simrt_cell){first >> kind->length_bits,
                               kind->pitch ? first % kind->pitch >> kind->width_bits : 0};
}

/* Where the members that meet a footprint may begin. Columns go round at `all_columns`. */
struct simrt_reach {
    struct simrt_cell first;
    uint64_t rows, columns, all_columns;
    uint64_t start, width; /* the same columns in bytes; the width is 0 for any */
};

/* Whether the footprint lies partly between its members' lowest and highest byte. */
static inline bool simrt_class_spans(const struct simrt_class *kind,
                                     const struct simrt_footprint *footprint)
{
    return footprint->last >= kind->lowest && footprint->first <= kind->highest;
}

/* For a footprint that it spans. */
void simrt_class_reach(const struct simrt_class *kind, const struct simrt_footprint *footprint,
                       struct simrt_reach *reach);

/* Whether a member that begins there is within those columns. */
static inline bool simrt_reach_covers(const struct simrt_reach *reach,
                                      const struct simrt_class *kind, uintptr_t first)
{
    return !reach->width || (first + kind->pitch - reach->start) % kind->pitch < reach->width;
}

#endif
