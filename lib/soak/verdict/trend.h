/* The slope of some levels, with an interval that allows both for noise and for wandering.
 *
 * Only arithmetic that IEEE 754 rounds exactly is used, so every host gets the same digits. */
#ifndef SB_SOAK_VERDICT_TREND_H
#define SB_SOAK_VERDICT_TREND_H

#include "soak/verdict/levels.h"

/* Each is per second, and NaN where too few levels are left to tell. */
struct sb_slope {
    double estimate;
    double low, high;    /* a 95% interval */
    double noise_margin; /* its half width if the levels did not wander */
};

struct sb_trend {
    struct sb_slope whole, tail;
};

/* The line breaks at the steps that `levels` names. The tail starts at `tail_s`. */
struct sb_trend sb_trend_fit(const struct sb_levels *levels, double tail_s);

#endif
