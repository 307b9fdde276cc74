/* Whether one resource grows without bound. docs/soak-method.md explains the method. */
#ifndef SB_SOAK_VERDICT_GROWTH_H
#define SB_SOAK_VERDICT_GROWTH_H

#include <stdbool.h>

#include "soak/verdict/trend.h"

#define SB_GROWTH_ALLOWED_SHARE 0.01

enum {
    SB_GROWTH_MIN_SAMPLES = 20,
};

enum sb_growth_finding {
    SB_GROWTH_BOUNDED,
    SB_GROWTH_RETURNS, /* bounded too, whatever its slope */
    SB_GROWTH_SLACK,   /* the same, by the heaps within it */
    SB_GROWTH_GROWING,
    /* The rest are inconclusive. */
    SB_GROWTH_TOO_FEW,
    SB_GROWTH_GAP,
    SB_GROWTH_SETTLING,
    SB_GROWTH_LATE_RISE,
    SB_GROWTH_RISING_PEAKS,
    SB_GROWTH_WANDERING,
    /* Growth that other evidence puts in doubt. */
    SB_GROWTH_FILLING,
    SB_GROWTH_FOREIGN,
    SB_GROWTH_SLIGHT,
};

static inline bool sb_growth_is_bounded(enum sb_growth_finding finding)
{
    return finding < SB_GROWTH_GROWING;
}

static inline bool sb_growth_is_sparse(enum sb_growth_finding finding)
{
    return finding == SB_GROWTH_TOO_FEW || finding == SB_GROWTH_GAP;
}

struct sb_growth_rules {
    double warmup_s;
    double end_s;           /* until when there should be samples */
    double allowed_per_s;   /* or NaN for 1% of the resource's level over the run... */
    double least_allowance; /* ...or this amount, if it is more */
    double slight; /* less growth than this over the run is a leak only if it is very steady */
};

/* Rates are per second. What could not be worked out is NaN. */
struct sb_growth {
    enum sb_growth_finding finding;
    uint64_t sample_count; /* after the warm-up */
    double from_s;         /* where the stretch that gave the slope starts */
    struct sb_slope slope, tail;
    double allowed, allowed_in_tail;
    double more_s; /* how much longer an inconclusive run should be, as an estimate */
};

struct sb_growth sb_growth_judge(const struct sb_trace *trace, const struct sb_growth_rules *rules);

/* Replaces the finding of a run that lasted until `end_s` with an inconclusive one. */
void sb_growth_doubt(struct sb_growth *growth, enum sb_growth_finding finding, double end_s);

#endif
