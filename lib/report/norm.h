/* What is normal among the figures of alike devices. */
#ifndef SB_REPORT_NORM_H
#define SB_REPORT_NORM_H

#include "evidence/evidence.h"

#define SB_NORM_GREATEST_FACTOR 2.0

struct sb_norm {
    double median, low, high;
};

/* Of one or more figures with one direction. The limits lie as far from the median as the greater
 * of `threshold_percent` and six times the noise, and never further than a factor of two. */
struct sb_norm sb_norm_of(const struct sb_figure *const *figures, size_t count,
                          double threshold_percent);

#endif
