#include "soak/verdict/trace.h"

#include <math.h>
#include <stdlib.h>

#include "base/stats.h"
#include "core/arena.h"

static void widen(struct sb_point *point, double low, double high)
{
    point->low = low < point->low ? low : point->low;
    point->high = high > point->high ? high : point->high;
}

static void merge_neighbours(struct sb_trace *trace)
{
    trace->count /= 2;
    trace->merges++;
    for (size_t i = 0; i < trace->count; i++) {
        struct sb_point second = trace->points[2 * i + 1];
        trace->points[i] = trace->points[2 * i];
        widen(&trace->points[i], second.low, second.high);
    }
}

void sb_trace_add(struct sb_trace *trace, double at_s, double value)
{
    if (!trace->points)
        trace->points = sb_memory_resize(NULL, SB_TRACE_MAX_POINTS, sizeof *trace->points);
    trace->peak = trace->sample_count && trace->peak > value ? trace->peak : value;
    trace->last_s = at_s;
    trace->last = value;
    if (trace->sample_count++ % (UINT64_C(1) << trace->merges)) {
        widen(&trace->points[trace->count - 1], value, value);
        return;
    }
    if (trace->count == SB_TRACE_MAX_POINTS)
        merge_neighbours(trace);
    trace->points[trace->count++] = (struct sb_point){at_s, value, value, value};
}

size_t sb_trace_find(const struct sb_trace *trace, double at_s)
{
    size_t index = 0;
    while (index < trace->count && trace->points[index].at_s < at_s)
        index++;
    return index;
}

double sb_trace_usual_change(const struct sb_trace *trace, size_t first)
{
    size_t count = trace->count - first - 1;
    double *changes = sb_memory_resize(NULL, count, sizeof *changes);
    for (size_t i = 0; i < count; i++)
        changes[i] = fabs(trace->points[first + i + 1].value - trace->points[first + i].value);
    double median = sb_stats_median(changes, count);
    free(changes);
    return median / (double)(UINT64_C(1) << trace->merges);
}

double sb_trace_least(const struct sb_trace *trace, size_t first, size_t count)
{
    double least = INFINITY;
    for (const struct sb_point *point = trace->points + first; count--; point++)
        least = point->low < least ? point->low : least;
    return least;
}

double sb_trace_greatest(const struct sb_trace *trace, size_t first, size_t end)
{
    double greatest = -INFINITY;
    for (size_t i = first; i < end; i++)
        greatest = fmax(greatest, trace->points[i].high);
    return greatest;
}

void sb_trace_release(struct sb_trace *trace)
{
    free(trace->points);
    *trace = (struct sb_trace){0};
}
