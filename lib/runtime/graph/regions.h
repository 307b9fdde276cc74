/* The distinct footprints that tasks have used, and which of them meet. A known one is found in
 * one step, so only a new one costs a search.
 *
 * All numbers here count from 1, and 0 is none. */
#ifndef SIMRT_GRAPH_REGIONS_H
#define SIMRT_GRAPH_REGIONS_H

#include "runtime/graph/array.h"
#include "runtime/graph/cells.h"

enum {
    /* Once there are half as many, a new one has no pitch. */
    SIMRT_MAX_CLASSES = 64,
};

struct simrt_region {
    uintptr_t first, last;
    uint32_t lattice, kind;
    uint32_t neighbours;      /* a list of the regions that it meets */
    uint32_t writer, readers; /* for the user: a task, and a list of those since */
    uint32_t next_alike, next_near, next_in_class;
};

struct simrt_list_item {
    uint32_t value, next;
};

/* Starts as zeroes. */
struct simrt_regions {
    SIMRT_ARRAY(struct simrt_region) all;
    SIMRT_ARRAY(struct simrt_lattice) lattices;
    SIMRT_ARRAY(struct simrt_list_item) lists;
    uint32_t *buckets; /* 2^bits by first byte, and as many by cell */
    /* Behind those, half as many words, by a run of 64 cells. One whose bit is clear is empty. */
    uint64_t *filled;
    /* And as many by a zone of 64 KiB, with a bit for each class. A member sets it where it begins
     * and ends, and in `long_classes` if it has a whole zone between those. */
    uint64_t *zones, long_classes;
    unsigned bits;
    uint32_t class_count;
    struct simrt_class classes[SIMRT_MAX_CLASSES];
    uint64_t work; /* in steps of a few nanoseconds, since it was cleared */
};

static inline struct simrt_region *simrt_region_at(const struct simrt_regions *regions,
                                                   uint32_t number)
{
    return &regions->all.items[number - 1];
}

static inline struct simrt_list_item simrt_list_at(const struct simrt_regions *regions,
                                                   uint32_t number)
{
    return regions->lists.items[number - 1];
}

static inline struct simrt_footprint simrt_region_footprint(const struct simrt_regions *regions,
                                                            const struct simrt_region *region)
{
    return (struct simrt_footprint){region->first, region->last,
                                    region->lattice ? &regions->lattices.items[region->lattice - 1]
                                                    : NULL};
}

/* Puts a value in front. `lists` must have room. */
static inline void simrt_list_add(struct simrt_regions *regions, uint32_t *list, uint32_t value)
{
    SIMRT_PUSH(regions->lists) = (struct simrt_list_item){value, *list};
    *list = (uint32_t)regions->lists.count;
}

/* Adds it if it is new. 0 is a failure, which adds nothing. */
uint32_t simrt_regions_find(struct simrt_regions *regions, const struct simrt_footprint *footprint,
                            struct simrt_error *error);

void simrt_regions_clear(struct simrt_regions *regions);
void simrt_regions_release(struct simrt_regions *regions);

#endif
