#include "report/html/bins.h"

#include <stdlib.h>

struct sb_bin *sb_bins_add(struct sb_bins *bins, const void *item, const char *key_format, ...)
{
    struct sb_arena *arena = bins->keys.arena;
    struct sb_text key = {0};
    va_list arguments;
    va_start(arguments, key_format);
    sb_text_vprintf(&key, key_format, arguments);
    va_end(arguments);
    size_t number = sb_dictionary_add(&bins->keys, sb_text_string(&key), key.length + 1);
    sb_text_release(&key);
    if (number == bins->count)
        SB_ARENA_PUSH(arena, bins->bins, bins->count)->number = number;
    struct sb_bin *bin = &bins->bins[number];
    *SB_ARENA_PUSH(arena, bin->items, bin->count) = item;
    return bin;
}

static int by_arrival(const void *first, const void *second)
{
    const struct sb_bin *a = first, *b = second;
    return (a->number > b->number) - (a->number < b->number);
}

static int by_rank(const void *first, const void *second)
{
    const struct sb_bin *a = first, *b = second;
    return a->rank == b->rank ? by_arrival(a, b) : a->rank > b->rank ? -1 : 1;
}

void sb_bins_sort(struct sb_bins *bins)
{
    if (bins->count)
        qsort(bins->bins, bins->count, sizeof *bins->bins, by_rank);
}

size_t sb_bins_choose(struct sb_bins *bins, size_t most)
{
    if (bins->count <= most)
        return bins->count;
    sb_bins_sort(bins);
    qsort(bins->bins, most, sizeof *bins->bins, by_arrival);
    return most;
}
