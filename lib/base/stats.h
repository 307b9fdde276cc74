/* Order statistics. */
#ifndef SB_BASE_STATS_H
#define SB_BASE_STATS_H

#include <stdbool.h>
#include <stddef.h>

struct sb_summary {
    double median, min, max;
    /* A distribution-free interval that holds the true median with 95% confidence or more. Fewer
     * than six values give none: both are then NaN. */
    double low, high;
};

/* Both sort `values`, of which there is at least one and none is NaN. */
double sb_stats_median(double *values, size_t count);
struct sb_summary sb_stats_summarize(double *values, size_t count);

/* The same median in linear time. It leaves the values in no order. */
double sb_stats_select_median(double *values, size_t count);

#endif
