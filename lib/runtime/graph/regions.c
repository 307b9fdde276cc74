#include "runtime/graph/regions.h"

#include <stdlib.h>
#include <string.h>

enum {
    LEAST_BITS = 8,
    RUN_BITS = 6,
    LINK_WORK = 8, /* so that the bound on work bounds their memory too */
};

/* Runs of neighbouring keys stay together, or a million regions would cost a cache miss each. */
static uint32_t *bucket_of(const struct simrt_regions *regions, size_t table, uint64_t key)
{
    size_t size = (size_t)1 << regions->bits;
    uint64_t run = (key >> RUN_BITS) * 0x9e3779b97f4a7c15U >> (64 - regions->bits);
    return &regions->buckets[table * size + ((run + key) & (size - 1))];
}

static uint32_t *alike_bucket(const struct simrt_regions *regions, uintptr_t first)
{
    return bucket_of(regions, 0, first / sizeof(uint64_t));
}

/* A class's cells have 2^(2 * class + 1) bytes. */
static unsigned cell_bits(unsigned size_class)
{
    return 2 * size_class + 1;
}

static unsigned class_of(uintptr_t first, uintptr_t last)
{
    return (64 - (unsigned)__builtin_clzll((last - first) | 1)) / 2;
}

static uint32_t *near_bucket(const struct simrt_regions *regions, unsigned size_class,
                             uint64_t cell)
{
    return bucket_of(regions, 1, cell + ((uint64_t)size_class << 58));
}

static uint32_t *own_near_bucket(const struct simrt_regions *regions,
                                 const struct simrt_region *region)
{
    unsigned size_class = class_of(region->first, region->last);
    return near_bucket(regions, size_class, region->first >> cell_bits(size_class));
}

static void file(struct simrt_regions *regions, uint32_t number)
{
    struct simrt_region *region = simrt_region_at(regions, number);
    uint32_t *alike = alike_bucket(regions, region->first),
             *near = own_near_bucket(regions, region);
    region->next_alike = *alike;
    region->next_near = *near;
    *alike = *near = number;
}

static bool reserve_bucket(struct simrt_regions *regions, struct simrt_error *error)
{
    if (regions->buckets && regions->all.count < (size_t)1 << (regions->bits - 1))
        return true;
    unsigned bits = regions->buckets ? regions->bits + 1 : LEAST_BITS;
    uint32_t *buckets = simrt_allocate(2 * sizeof *buckets << bits, "a task graph", error);
    if (!buckets)
        return false;
    free(regions->buckets);
    regions->buckets = buckets;
    regions->bits = bits;
    for (uint32_t number = 1; number <= regions->all.count; number++)
        file(regions, number);
    return true;
}

static struct simrt_footprint footprint_of(const struct simrt_regions *regions,
                                           const struct simrt_region *region)
{
    return (struct simrt_footprint){region->first, region->last,
                                    region->lattice ? &regions->lattices.items[region->lattice - 1]
                                                    : NULL};
}

/* A search for the neighbours of a new region. */
struct search {
    struct simrt_regions *regions;
    const struct simrt_footprint *footprint;
    uint32_t found;
    size_t count;
    struct simrt_error *error;
};

static bool consider(struct search *search, uint32_t number)
{
    struct simrt_regions *regions = search->regions;
    const struct simrt_region *region = simrt_region_at(regions, number);
    if (region->last < search->footprint->first || region->first > search->footprint->last ||
        !simrt_footprints_meet(*search->footprint, footprint_of(regions, region), &regions->work))
        return true;
    if (!SIMRT_RESERVE(regions->lists, 1, search->error))
        return false;
    simrt_list_add(regions, &search->found, number);
    search->count++;
    regions->work += LINK_WORK;
    return true;
}

/* Through the cells that the footprint touches, or through all of the class if those are fewer. */
static bool search_class(struct search *search, unsigned size_class)
{
    struct simrt_regions *regions = search->regions;
    const struct simrt_size_class *members = &regions->classes[size_class];
    uintptr_t first = search->footprint->first, last = search->footprint->last;
    if (last < members->lowest || first > members->highest)
        return true;
    unsigned bits = cell_bits(size_class);
    uint64_t cell = first > members->lowest ? first >> bits : members->lowest >> bits;
    uint64_t end = ((last < members->highest ? last : members->highest) >> bits) + 1;
    cell -= cell > 0;
    if (end - cell > members->count) {
        regions->work += members->count;
        for (uint32_t i = members->newest; i; i = simrt_region_at(regions, i)->next_in_class)
            if (!consider(search, i))
                return false;
        return true;
    }
    for (regions->work += end - cell; cell < end; cell++) {
        for (uint32_t i = *near_bucket(regions, size_class, cell); i; regions->work++) {
            const struct simrt_region *region = simrt_region_at(regions, i);
            if (region->first >> bits == cell &&
                class_of(region->first, region->last) == size_class && !consider(search, i))
                return false;
            i = region->next_near;
        }
    }
    return true;
}

static void enrol(struct simrt_regions *regions, uint32_t number)
{
    struct simrt_region *region = simrt_region_at(regions, number);
    unsigned size_class = class_of(region->first, region->last);
    struct simrt_size_class *members = &regions->classes[size_class];
    if (!(regions->used_classes >> size_class & 1))
        *members = (struct simrt_size_class){region->first, region->last, 0, 0};
    regions->used_classes |= 1U << size_class;
    if (region->first < members->lowest)
        members->lowest = region->first;
    if (region->last > members->highest)
        members->highest = region->last;
    region->next_in_class = members->newest;
    members->newest = number;
    members->count++;
    file(regions, number);
}

static uint32_t add(struct simrt_regions *regions, const struct simrt_footprint *footprint,
                    struct simrt_error *error)
{
    struct search search = {regions, footprint, .error = error};
    for (uint32_t left = regions->used_classes; left; left &= left - 1)
        if (!search_class(&search, (unsigned)__builtin_ctz(left)))
            return 0;
    if (!reserve_bucket(regions, error) || !SIMRT_RESERVE(regions->all, 1, error) ||
        !SIMRT_RESERVE(regions->lattices, 1, error) ||
        !SIMRT_RESERVE(regions->lists, search.count, error))
        return 0;
    if (footprint->lattice)
        SIMRT_PUSH(regions->lattices) = *footprint->lattice;
    SIMRT_PUSH(regions->all) = (struct simrt_region){
        .first = footprint->first,
        .last = footprint->last,
        .lattice = footprint->lattice ? (uint32_t)regions->lattices.count : 0,
        .neighbours = search.found,
    };
    uint32_t number = (uint32_t)regions->all.count;
    for (uint32_t i = search.found; i; i = simrt_list_at(regions, i).next)
        simrt_list_add(regions,
                       &simrt_region_at(regions, simrt_list_at(regions, i).value)->neighbours,
                       number);
    enrol(regions, number);
    return number;
}

static bool is_same(struct simrt_footprint a, const struct simrt_footprint *b)
{
    return a.first == b->first && a.last == b->last &&
           (a.lattice && b->lattice ? memcmp(a.lattice, b->lattice, sizeof *a.lattice) == 0
                                    : a.lattice == b->lattice);
}

uint32_t simrt_regions_find(struct simrt_regions *regions, const struct simrt_footprint *footprint,
                            struct simrt_error *error)
{
    uint32_t number = regions->buckets ? *alike_bucket(regions, footprint->first) : 0;
    for (; number; regions->work++) {
        const struct simrt_region *region = simrt_region_at(regions, number);
        if (is_same(footprint_of(regions, region), footprint))
            return number;
        number = region->next_alike;
    }
    return add(regions, footprint, error);
}

void simrt_regions_clear(struct simrt_regions *regions)
{
    /* A few regions must not pay for a table that many once needed. */
    if (regions->all.count > (size_t)1 << regions->bits >> 5) {
        memset(regions->buckets, 0, 2 * sizeof *regions->buckets << regions->bits);
    } else {
        for (size_t i = 0; i < regions->all.count; i++) {
            const struct simrt_region *region = &regions->all.items[i];
            *alike_bucket(regions, region->first) = *own_near_bucket(regions, region) = 0;
        }
    }
    regions->all.count = regions->lattices.count = regions->lists.count = 0;
    regions->used_classes = 0;
    regions->work = 0;
}

void simrt_regions_release(struct simrt_regions *regions)
{
    free(regions->all.items);
    free(regions->lattices.items);
    free(regions->lists.items);
    free(regions->buckets);
}
