/* What jemalloc has handed out: its own statistic stats.allocated, summed from the counters of each
 * arena. The places are those of version 5.3 on x86-64, and are checked before they are trusted. */
#include "soak/heaps/reader.h"

enum {
    MOST_ARENAS = 4095,
    ARENA_ALIGNMENT = 64,
    SMALLEST_LARGE = 16 << 10,
    MOST_BINS = 40,
    LARGE_CLASSES = 120,
    LARGE_STATS_AT = 976,
    BIN_STATS_AT = 79064,
};

struct large_stats {
    uint64_t nmalloc, ndalloc, others[4];
};

/* The statistics of one bin, and all up to those of the next. */
struct bin_stats {
    uint64_t nmalloc, ndalloc, nrequests, curregs, others[24];
};

struct jemalloc {
    const struct sb_target *target; /* while it is sought */
    uint64_t arenas;
    uint64_t sizes[MOST_BINS + LARGE_CLASSES]; /* of each class */
    size_t bin_count;
};

static bool is_size_table(const uint64_t *words, uint64_t address, void *context)
{
    struct jemalloc *jemalloc = context;
    size_t count = 1;
    while (words[0] == 8 && count < MOST_BINS && words[count] > words[count - 1] &&
           words[count] < SMALLEST_LARGE)
        count++;
    jemalloc->bin_count = count;
    return count > MOST_BINS / 2 && words[count] == SMALLEST_LARGE &&
           sb_target_read(jemalloc->target, address, jemalloc->sizes, sizeof jemalloc->sizes);
}

/* The first arena is always in use, and the rest of the list holds nothing but arenas. */
static bool is_arena_list(const uint64_t *words, uint64_t address, void *context)
{
    const struct jemalloc *jemalloc = context;
    struct bin_stats bins[MOST_BINS];
    uint64_t list[MOST_ARENAS];
    size_t used = 0;
    if (!sb_may_be_pointer(*words, ARENA_ALIGNMENT) ||
        !sb_target_read(jemalloc->target, *words + BIN_STATS_AT, bins, sizeof bins))
        return false;
    for (size_t i = 0; i < jemalloc->bin_count; i++) {
        if (bins[i].curregs != bins[i].nmalloc - bins[i].ndalloc)
            return false;
        used += bins[i].curregs > 0;
    }
    if (!used || !sb_target_read(jemalloc->target, address, list, sizeof list))
        return false;
    for (size_t i = 1; i < MOST_ARENAS; i++)
        if (list[i] && (list[i] == *words || !sb_may_be_pointer(list[i], ARENA_ALIGNMENT)))
            return false;
    return true;
}

static enum sb_heap_status find_jemalloc(const struct sb_target *target, void *state)
{
    struct jemalloc *jemalloc = state;
    struct sb_image image;
    /* A program that carries its own copy, as Redis does upstream, has the prefix. */
    if (!sb_image_open_owner(&image, target, "mallctl", "libjemalloc") &&
        !sb_image_open_owner(&image, target, "je_mallctl", "libjemalloc"))
        return SB_HEAP_ABSENT;
    jemalloc->target = target;
    if (sb_image_scan(&image, SB_IMAGE_ALL_DATA, is_size_table, jemalloc))
        jemalloc->arenas = sb_image_scan(&image, SB_IMAGE_ALL_DATA, is_arena_list, jemalloc);
    return jemalloc->arenas ? SB_HEAP_FOUND : SB_HEAP_UNREADABLE;
}

static enum sb_heap_status read_allocated(const struct sb_target *target, void *state,
                                          double *amount)
{
    const struct jemalloc *jemalloc = state;
    struct bin_stats bins[MOST_BINS];
    struct large_stats large[LARGE_CLASSES];
    uint64_t list[MOST_ARENAS];
    *amount = 0;
    if (!sb_target_read(target, jemalloc->arenas, list, sizeof list))
        return SB_HEAP_UNREADABLE;
    for (const uint64_t *arena = list; arena < list + MOST_ARENAS; arena++) {
        if (!*arena)
            continue;
        if (!sb_target_read(target, *arena + LARGE_STATS_AT, large, sizeof large) ||
            !sb_target_read(target, *arena + BIN_STATS_AT, bins,
                            jemalloc->bin_count * sizeof *bins))
            return SB_HEAP_UNREADABLE;
        for (size_t i = 0; i < jemalloc->bin_count; i++)
            *amount += (double)bins[i].curregs * (double)jemalloc->sizes[i];
        for (size_t i = 0; i < LARGE_CLASSES; i++)
            if (large[i].nmalloc > large[i].ndalloc)
                *amount += (double)(large[i].nmalloc - large[i].ndalloc) *
                           (double)jemalloc->sizes[jemalloc->bin_count + i];
    }
    return SB_HEAP_KNOWN;
}

const struct sb_heap_reader sb_jemalloc_reader = {
    .column = SB_SOAK_MALLOC_BYTES,
    .why_unreadable = "its jemalloc is not version 5.3 for x86-64, with statistics",
    .state_size = sizeof(struct jemalloc),
    .find = find_jemalloc,
    .read = read_allocated,
};
