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

static const struct simrt_class *class_at(const struct simrt_regions *regions, uint32_t number)
{
    return &regions->classes[number - 1];
}

static uint32_t *near_bucket(const struct simrt_regions *regions, uint32_t kind,
                             struct simrt_cell cell)
{
    uint64_t key = class_at(regions, kind)->pitch ? cell.column + (cell.row << 24) : cell.row;
    return bucket_of(regions, 1, key + ((uint64_t)kind << 57));
}

static uint32_t *own_near_bucket(const struct simrt_regions *regions,
                                 const struct simrt_region *region)
{
    return near_bucket(regions, region->kind,
                       simrt_cell_of(class_at(regions, region->kind), region->first));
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

/* A search for the neighbours of a new region. */
struct search {
    struct simrt_regions *regions;
    const struct simrt_footprint *footprint;
    uint32_t found;
    size_t count;
    struct simrt_error *error;
    uint32_t kind; /* in hand */
    struct simrt_reach reach;
};

/* If it is in `cell`, or for NULL wherever it is. */
static bool consider(struct search *search, uint32_t number, const struct simrt_cell *cell)
{
    struct simrt_regions *regions = search->regions;
    const struct simrt_region *region = simrt_region_at(regions, number);
    const struct simrt_class *kind = class_at(regions, search->kind);
    regions->work++;
    if (region->last < search->footprint->first || region->first > search->footprint->last ||
        region->kind != search->kind || !simrt_reach_covers(&search->reach, kind, region->first))
        return true;
    struct simrt_cell own = simrt_cell_of(kind, region->first);
    if ((cell && (own.row != cell->row || own.column != cell->column)) ||
        !simrt_footprints_meet(*search->footprint, simrt_region_footprint(regions, region),
                               &regions->work))
        return true;
    if (!SIMRT_RESERVE(regions->lists, 1, search->error))
        return false;
    simrt_list_add(regions, &search->found, number);
    search->count++;
    regions->work += LINK_WORK;
    return true;
}

static bool search_cell(struct search *search, struct simrt_cell cell)
{
    struct simrt_regions *regions = search->regions;
    regions->work++;
    for (uint32_t i = *near_bucket(regions, search->kind, cell); i;
         i = simrt_region_at(regions, i)->next_near)
        if (!consider(search, i, &cell))
            return false;
    return true;
}

/* Through the cells in reach, or through all of the class if those are fewer. */
static bool search_class(struct search *search)
{
    const struct simrt_class *kind = class_at(search->regions, search->kind);
    const struct simrt_reach *reach = &search->reach;
    if (!simrt_class_reach(kind, search->footprint, &search->reach))
        return true;
    if (reach->rows > kind->count || reach->columns > kind->count ||
        reach->rows * reach->columns > kind->count) {
        for (uint32_t i = kind->newest; i; i = simrt_region_at(search->regions, i)->next_in_class)
            if (!consider(search, i, NULL))
                return false;
        return true;
    }
    for (uint64_t row = 0; row < reach->rows; row++) {
        struct simrt_cell cell = {reach->first.row + row, reach->first.column};
        for (uint64_t i = 0; i < reach->columns; i++) {
            if (!search_cell(search, cell))
                return false;
            cell.column = cell.column + 1 < reach->all_columns ? cell.column + 1 : 0;
        }
    }
    return true;
}

/* 0 if it is new. */
static uint32_t find_class(const struct simrt_regions *regions, const struct simrt_class *wanted)
{
    uint32_t number = regions->class_count;
    while (number && !simrt_class_equals(class_at(regions, number), wanted))
        number--;
    return number;
}

static void enrol(struct simrt_regions *regions, uint32_t number,
                  const struct simrt_footprint *footprint)
{
    struct simrt_region *region = simrt_region_at(regions, number);
    struct simrt_class wanted = simrt_class_for(footprint, true);
    region->kind = find_class(regions, &wanted);
    if (!region->kind && regions->class_count >= SIMRT_MAX_CLASSES / 2) {
        wanted = simrt_class_for(footprint, false);
        region->kind = find_class(regions, &wanted);
    }
    if (!region->kind) {
        regions->classes[regions->class_count++] = wanted;
        region->kind = regions->class_count;
    }
    struct simrt_class *kind = &regions->classes[region->kind - 1];
    simrt_class_admit(kind, footprint);
    region->next_in_class = kind->newest;
    kind->newest = number;
    kind->count++;
    file(regions, number);
}

/* Apart, so that finding a known one saves no registers for it. */
__attribute__((noinline)) static uint32_t add(struct simrt_regions *regions, const struct simrt_footprint *footprint,
                    struct simrt_error *error)
{
    struct search search = {regions, footprint, .error = error};
    for (search.kind = 1; search.kind <= regions->class_count; search.kind++)
        if (!search_class(&search))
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
    enrol(regions, number, footprint);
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
        if (is_same(simrt_region_footprint(regions, region), footprint))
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
    regions->class_count = 0;
    regions->work = 0;
}

void simrt_regions_release(struct simrt_regions *regions)
{
    free(regions->all.items);
    free(regions->lattices.items);
    free(regions->lists.items);
    free(regions->buckets);
}
