/* The samples of one column, in memory that does not grow past a bound: when the points are too
 * many, neighbours merge, keeping their extremes and the first one's time and value. */
#ifndef SB_SOAK_VERDICT_TRACE_H
#define SB_SOAK_VERDICT_TRACE_H

#include <stddef.h>
#include <stdint.h>

enum {
    SB_TRACE_MAX_POINTS = 16384,
};

struct sb_point {
    double at_s, value;
    double low, high;
};

/* Zero is empty. */
struct sb_trace {
    struct sb_point *points;
    size_t count;
    uint64_t sample_count;
    unsigned merges; /* a point holds 2^merges samples */
    double last_s, last, peak;
};

/* Times must not go back. */
void sb_trace_add(struct sb_trace *trace, double at_s, double value);

/* The index of the first point at or after that time. */
size_t sb_trace_find(const struct sb_trace *trace, double at_s);

/* The median difference between successive samples from a point on, which is not the last. */
double sb_trace_usual_change(const struct sb_trace *trace, size_t first);

/* The least sample of `count` points. */
double sb_trace_least(const struct sb_trace *trace, size_t first, size_t count);

/* The greatest sample from one point up to another, or minus infinity. */
double sb_trace_greatest(const struct sb_trace *trace, size_t first, size_t end);

/* The greatest of its last quarter. The last sample may be the bottom of a cycle, or show a command
 * that is ending. */
static inline double sb_trace_recent_peak(const struct sb_trace *trace)
{
    return sb_trace_greatest(trace, trace->count * 3 / 4, trace->count);
}

void sb_trace_release(struct sb_trace *trace);

#endif
