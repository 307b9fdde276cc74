/* Whether the rate of a job's progress has fallen for good. */
#ifndef SB_SOAK_VERDICT_SLOWDOWN_H
#define SB_SOAK_VERDICT_SLOWDOWN_H

#include <stdbool.h>

#include "soak/verdict/trace.h"

struct sb_slowdown {
    double before_per_s, after_per_s;
    double from_s; /* about when it began */
};

/* `progress` is a total, and only counts from where it last started again. */
bool sb_slowdown_find(const struct sb_trace *progress, double warmup_s,
                      struct sb_slowdown *slowdown);

#endif
