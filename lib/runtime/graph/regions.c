#include "runtime/graph/regions.h"

#include <stdlib.h>
#include <string.h>

enum {
    LEAST_BITS = 8,
    RUN_KEYS = 64,
    ZONE_BITS = 16,
    LINK_WORK = 8, /* so that the bound on work bounds their memory too */
};

static uint64_t hash_run(const struct simrt_regions *regions, uint64_t key)
{
    return key / RUN_KEYS * 0x9e3779b97f4a7c15U >> (64 - regions->bits);
}

/* Runs of neighbouring keys stay together, or a million regions would cost a cache miss each. */
static uint32_t *bucket_of(const struct simrt_regions *regions, size_t table, uint64_t key)
{
    size_t size = (size_t)1 << regions->bits;
    return &regions->buckets[table * size + ((hash_run(regions, key) + key) & (size - 1))];
}

static uint64_t *filled_cells(const struct simrt_regions *regions, uint64_t key)
{
    return &regions->filled[hash_run(regions, key) / 2];
}

static uint64_t *zone_of(const struct simrt_regions *regions, uintptr_t byte)
{
    return &regions->zones[byte >> ZONE_BITS & (((size_t)1 << (regions->bits - 1)) - 1)];
}

static bool is_long(uintptr_t first, uintptr_t last)
{
    return (last >> ZONE_BITS) - (first >> ZONE_BITS) > 1;
}

static uint32_t *alike_bucket(const struct simrt_regions *regions, uintptr_t first)
{
    return bucket_of(regions, 0, first / sizeof(uint64_t));
}

static const struct simrt_class *class_at(const struct simrt_regions *regions, uint32_t number)
{
    return &regions->classes[number - 1];
}

static uint64_t key_of(const struct simrt_regions *regions, uint32_t kind, struct simrt_cell cell)
{
    uint64_t key = class_at(regions, kind)->pitch ? cell.column + (cell.row << 24) : cell.row;
    return key + ((uint64_t)kind << 57);
}

static uint64_t own_key(const struct simrt_regions *regions, const struct simrt_region *region)
{
    return key_of(regions, region->kind,
                  simrt_cell_of(class_at(regions, region->kind), region->first));
}

static void file(struct simrt_regions *regions, uint32_t number)
{
    struct simrt_region *region = simrt_region_at(regions, number);
    const uint64_t key = own_key(regions, region);
    uint32_t *alike = alike_bucket(regions, region->first), *near = bucket_of(regions, 1, key);
    region->next_alike = *alike;
    region->next_near = *near;
    *alike = *near = number;
    *filled_cells(regions, key) |= (uint64_t)1 << key % RUN_KEYS;

    const uint64_t bit = (uint64_t)1 << (region->kind - 1);
    *zone_of(regions, region->first) |= bit;
    *zone_of(regions, region->last) |= bit;
    if (is_long(region->first, region->last))
        regions->long_classes |= bit;
}

static size_t table_bytes(unsigned bits)
{
    return (2 * sizeof(uint32_t) + sizeof(uint64_t)) << bits;
}

static bool reserve_bucket(struct simrt_regions *regions, struct simrt_error *error)
{
    if (regions->buckets && regions->all.count < (size_t)1 << (regions->bits - 1))
        return true;
    unsigned bits = regions->buckets ? regions->bits + 1 : LEAST_BITS;
    uint32_t *buckets = simrt_allocate(table_bytes(bits), "a task graph", error);
    if (!buckets)
        return false;
    free(regions->buckets);
    regions->buckets = buckets;
    regions->filled = (uint64_t *)(buckets + ((size_t)2 << bits));
    regions->zones = regions->filled + ((size_t)1 << (bits - 1));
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
    uint32_t kind;             /* in hand */
    struct simrt_reach *reach; /* apart, since zeroing it would take a tenth of a search */
};

/* If it is in `cell`, or for NULL wherever it is. */
static bool consider(struct search *search, uint32_t number, const struct simrt_cell *cell)
{
    struct simrt_regions *regions = search->regions;
    const struct simrt_region *region = simrt_region_at(regions, number);
    const struct simrt_class *kind = class_at(regions, search->kind);
    regions->work++;
    if (region->last < search->footprint->first || region->first > search->footprint->last ||
        region->kind != search->kind || !simrt_reach_covers(search->reach, kind, region->first))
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

static bool search_cell(struct search *search, uint64_t key, struct simrt_cell cell)
{
    struct simrt_regions *regions = search->regions;
    regions->work++;
    for (uint32_t i = *bucket_of(regions, 1, key); i; i = simrt_region_at(regions, i)->next_near)
        if (!consider(search, i, &cell))
            return false;
    return true;
}

/* So many cells from `first` on: along its row, or down the rows of a class without columns. */
static bool search_cells(struct search *search, struct simrt_cell first, uint64_t count)
{
    struct simrt_regions *regions = search->regions;
    const bool is_along = class_at(regions, search->kind)->pitch;
    const uint64_t key = key_of(regions, search->kind, first);
    for (uint64_t done = 0; done < count; done += RUN_KEYS - (key + done) % RUN_KEYS) {
        uint64_t filled = *filled_cells(regions, key + done) >> (key + done) % RUN_KEYS;
        if (count - done < RUN_KEYS)
            filled &= ((uint64_t)1 << (count - done)) - 1;
        for (regions->work++; filled; filled &= filled - 1) {
            const uint64_t step = done + (uint64_t)__builtin_ctzll(filled);
            const struct simrt_cell cell = {first.row + (is_along ? 0 : step),
                                            first.column + (is_along ? step : 0)};
            if (!search_cell(search, key + step, cell))
                return false;
        }
    }
    return true;
}

static bool search_members(struct search *search, const struct simrt_class *kind)
{
    for (uint32_t i = kind->newest; i; i = simrt_region_at(search->regions, i)->next_in_class)
        if (!consider(search, i, NULL))
            return false;
    return true;
}

/* Through the cells in reach, or through all of the class if that takes fewer steps. */
static bool search_class(struct search *search)
{
    const struct simrt_class *kind = class_at(search->regions, search->kind);
    const struct simrt_reach *reach = search->reach;
    simrt_class_reach(kind, search->footprint, search->reach);
    if (!kind->pitch)
        return reach->rows / RUN_KEYS >= kind->count
                   ? search_members(search, kind)
                   : search_cells(search, reach->first, reach->rows);
    const uint64_t runs = reach->columns / RUN_KEYS + 1;
    if (reach->rows > kind->count || runs > kind->count || reach->rows * runs > kind->count)
        return search_members(search, kind);
    const uint64_t left = reach->all_columns - reach->first.column;
    const uint64_t wrapped = reach->columns > left ? reach->columns - left : 0;
    for (uint64_t row = reach->first.row; row < reach->first.row + reach->rows; row++)
        if (!search_cells(search, (struct simrt_cell){row, reach->first.column},
                          reach->columns - wrapped) ||
            (wrapped && !search_cells(search, (struct simrt_cell){row, 0}, wrapped)))
            return false;
    return true;
}

/* A bit for each class that may have a member which meets it. */
static uint64_t classes_near(const struct simrt_regions *regions,
                             const struct simrt_footprint *footprint)
{
    if (!regions->class_count)
        return 0;
    if (is_long(footprint->first, footprint->last))
        return UINT64_MAX >> (64 - regions->class_count);
    return regions->long_classes | *zone_of(regions, footprint->first) |
           *zone_of(regions, footprint->last);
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
__attribute__((noinline)) static uint32_t add(struct simrt_regions *regions,
                                              const struct simrt_footprint *footprint,
                                              struct simrt_error *error)
{
    struct simrt_reach reach;
    struct search search = {regions, footprint, .error = error, .reach = &reach};
    for (uint64_t kinds = classes_near(regions, footprint); kinds; kinds &= kinds - 1) {
        search.kind = (uint32_t)__builtin_ctzll(kinds) + 1;
        if (simrt_class_spans(class_at(regions, search.kind), footprint) && !search_class(&search))
            return 0;
    }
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
        memset(regions->buckets, 0, table_bytes(regions->bits));
    } else {
        for (size_t i = 0; i < regions->all.count; i++) {
            const struct simrt_region *region = &regions->all.items[i];
            const uint64_t key = own_key(regions, region);
            *alike_bucket(regions, region->first) = *bucket_of(regions, 1, key) = 0;
            *filled_cells(regions, key) = 0;
            *zone_of(regions, region->first) = *zone_of(regions, region->last) = 0;
        }
    }
    regions->all.count = regions->lattices.count = regions->lists.count = 0;
    regions->class_count = 0;
    regions->long_classes = 0;
    regions->work = 0;
}

void simrt_regions_release(struct simrt_regions *regions)
{
    free(regions->all.items);
    free(regions->lattices.items);
    free(regions->lists.items);
    free(regions->buckets);
}
