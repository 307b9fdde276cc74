#include "soak/series.h"

#include <stdlib.h>

#include "core/arena.h"

static void widen(struct sb_point *point, double low, double high)
{
    point->low = low < point->low ? low : point->low;
    point->high = high > point->high ? high : point->high;
}

static void merge_neighbours(struct sb_series *series)
{
    series->count /= 2;
    series->merges++;
    for (size_t i = 0; i < series->count; i++) {
        struct sb_point second = series->points[2 * i + 1];
        series->points[i] = series->points[2 * i];
        widen(&series->points[i], second.low, second.high);
    }
}

void sb_series_add(struct sb_series *series, double at_s, double value)
{
    if (!series->points)
        series->points = sb_memory_resize(NULL, SB_SERIES_MAX_POINTS, sizeof *series->points);
    series->peak = series->sample_count && series->peak > value ? series->peak : value;
    series->last_s = at_s;
    series->last = value;
    if (series->sample_count++ % (UINT64_C(1) << series->merges)) {
        widen(&series->points[series->count - 1], value, value);
        return;
    }
    if (series->count == SB_SERIES_MAX_POINTS)
        merge_neighbours(series);
    series->points[series->count++] = (struct sb_point){at_s, value, value, value};
}

size_t sb_series_find(const struct sb_series *series, double at_s)
{
    size_t index = 0;
    while (index < series->count && series->points[index].at_s < at_s)
        index++;
    return index;
}

void sb_series_release(struct sb_series *series)
{
    free(series->points);
    *series = (struct sb_series){0};
}
