/* Recognises a climb in a few even steps. */
#ifndef SB_SOAK_VERDICT_STAIRS_H
#define SB_SOAK_VERDICT_STAIRS_H

#include "soak/verdict/trend.h"

/* Of the samples in that span: the slope, with its least and greatest from part to part as the
 * interval. All NaN unless they rise from each part to the next, and never fall back far. */
struct sb_slope sb_stairs_find(const struct sb_trace *trace, double start_s, double span_s);

#endif
