/* A heap's pages say less of a leak than what lives in them does. So the verdicts on the heaps may
 * soften those on the memory around them. */
#ifndef SB_SOAK_VERDICT_WEIGHING_H
#define SB_SOAK_VERDICT_WEIGHING_H

#include "soak/verdict/assessment.h"

/* Under a light load, a heap takes minutes to reach the size at which it is collected. */
#define SB_HEAP_FILLING_S 600.0

void sb_soak_weigh_heaps(const struct sb_soak_options *options,
                         const struct sb_soak_samples *samples, double end_s,
                         struct sb_assessment *assessment);

#endif
