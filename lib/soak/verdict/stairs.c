#include "soak/verdict/stairs.h"

#include <math.h>
#include <stdlib.h>

#include "base/stats.h"
#include "core/arena.h"

#define WARM_UP 0.15
/* Shares of the mean rise from part to part. */
#define LEAST_RISE 0.3
#define LEAST_LAST_RISE 0.6
#define DEEPEST_FALL 0.35

enum {
    PARTS = 4,
    BLOCKS_PER_PART = 6,
    BLOCKS = PARTS * BLOCKS_PER_PART,
};

/* Returns false if a block has no sample. */
static bool find_medians(const struct sb_trace *trace, double from_s, double block_s,
                         double medians[BLOCKS])
{
    double *values = sb_memory_resize(NULL, trace->count, sizeof *values);
    size_t at = sb_trace_find(trace, from_s), count = 1;
    for (int block = 0; block < BLOCKS && count; block++) {
        for (count = 0;
             at < trace->count && trace->points[at].at_s <= from_s + (block + 1) * block_s;)
            values[count++] = trace->points[at++].value;
        medians[block] = count ? sb_stats_median(values, count) : NAN;
    }
    free(values);
    return count;
}

struct sb_slope sb_stairs_find(const struct sb_trace *trace, double start_s, double span_s)
{
    const struct sb_slope none = {NAN, NAN, NAN, NAN};
    double medians[BLOCKS], means[PARTS] = {0}, part_s = (1 - WARM_UP) * span_s / PARTS;
    if (!find_medians(trace, start_s + WARM_UP * span_s, part_s / BLOCKS_PER_PART, medians))
        return none;
    double highest = -INFINITY, fall = 0, least = INFINITY, most = 0;
    for (int block = 0; block < BLOCKS; block++) {
        means[block / BLOCKS_PER_PART] += medians[block] / BLOCKS_PER_PART;
        highest = fmax(highest, medians[block]);
        fall = fmax(fall, highest - medians[block]);
    }
    for (int part = 1; part < PARTS; part++) {
        least = fmin(least, means[part] - means[part - 1]);
        most = fmax(most, means[part] - means[part - 1]);
    }
    double mean = (means[PARTS - 1] - means[0]) / (PARTS - 1);
    /* Two steps can lift the mean of every part, so the blocks must show three. */
    int steps = 0;
    for (int block = 1, from = 0; block < BLOCKS; block++) {
        if (medians[block] - medians[from] > mean / 2) {
            steps += block > from + 1 || !from;
            from = block;
        }
    }
    if (!(least > LEAST_RISE * mean && fall < DEEPEST_FALL * mean && steps >= PARTS - 1 &&
          means[PARTS - 1] - means[PARTS - 2] > LEAST_LAST_RISE * mean))
        return none;
    return (struct sb_slope){mean / part_s, least / part_s, most / part_s, NAN};
}
