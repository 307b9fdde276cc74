#include "soak/verdict/slowdown.h"

#include <math.h>

#include "base/stats.h"
#include "core/error.h"

#define SLOWER 0.8 /* the rate at the end, as a share of that at the start */
/* The fall must be this many times the usual difference between neighbouring parts. */
#define SURE_CHANGES 4.5
#define LEAST_SPAN_S 4.0
#define LEAST_SHARE 0.5 /* of the run */

enum {
    PARTS = 10, /* the first is a warm-up, the next two the start, and the last two the end */
    LEAST_STEPS = 2 * PARTS,
};

/* Progress is taken to accrue evenly from one step to the next. */
static double amount_at(const struct sb_trace *trace, size_t first, double at_s)
{
    const struct sb_point *before = &trace->points[first];
    for (const struct sb_point *point = before; point < trace->points + trace->count; point++) {
        if (point->value == before->value)
            continue;
        if (point->at_s >= at_s)
            return before->value + (point->value - before->value) * (at_s - before->at_s) /
                                       (point->at_s - before->at_s);
        before = point;
    }
    return before->value;
}

/* The rates between the first step and the last, since silence at the end is a stall or nothing. */
static bool find_rates(const struct sb_trace *trace, double warmup_s, double rates[PARTS],
                       double *start_s, double *part_s)
{
    size_t first = 0, last = 0, steps = 0;
    for (size_t i = sb_trace_find(trace, warmup_s) + 1; i < trace->count; i++) {
        double step = trace->points[i].value - trace->points[i - 1].value;
        steps = step < 0 ? 0 : steps + (step > 0);
        first = step > 0 && steps == 1 ? i : first;
        last = step > 0 ? i : last;
    }
    if (steps < LEAST_STEPS)
        return false;
    *start_s = trace->points[first].at_s;
    *part_s = (trace->points[last].at_s - *start_s) / PARTS;
    for (int i = 0; i < PARTS; i++)
        rates[i] = (amount_at(trace, first, *start_s + (i + 1) * *part_s) -
                    amount_at(trace, first, *start_s + i * *part_s)) /
                   *part_s;
    return *part_s * PARTS >= fmax(LEAST_SPAN_S, LEAST_SHARE * (trace->last_s - warmup_s));
}

bool sb_slowdown_find(const struct sb_trace *progress, double warmup_s,
                      struct sb_slowdown *slowdown)
{
    double rates[PARTS], changes[PARTS - 2], start_s, part_s;
    if (!find_rates(progress, warmup_s, rates, &start_s, &part_s))
        return false;
    for (int i = 2; i < PARTS; i++)
        changes[i - 2] = fabs(rates[i] - rates[i - 1]);
    double before = (rates[1] + rates[2]) / 2, after = (rates[PARTS - 2] + rates[PARTS - 1]) / 2;
    double fall = before - after;
    int slow_from = 0;
    for (int i = 1; i < PARTS; i++) {
        /* A job that was slow before and recovered has phases. */
        if (slow_from && rates[i] > before - fall / 4)
            return false;
        slow_from = !slow_from && rates[i] < before - fall / 2 ? i : slow_from;
    }
    /* Sorted, the last two may be the fall itself. */
    double usual = 0;
    sb_stats_median(changes, SB_COUNT(changes));
    for (int i = 0; i < PARTS - 4; i++)
        usual += changes[i] / (PARTS - 4);
    *slowdown = (struct sb_slowdown){before, after, start_s + slow_from * part_s};
    return after < SLOWER * before && slow_from > 2 &&
           fmax(rates[PARTS - 2], rates[PARTS - 1]) < before - fall / 2 &&
           fall > SURE_CHANGES * usual;
}
