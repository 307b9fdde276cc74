/* A series of timings in bounded memory, and the rule for when it is long enough. */
#ifndef SB_BENCH_SAMPLES_H
#define SB_BENCH_SAMPLES_H

#include "base/stats.h"

enum {
    SB_SAMPLES_CAPACITY = 4096,
    SB_SAMPLES_FOR_INTERVAL = 6,
    SB_SAMPLES_FOR_PRECISION = 10,
};

/* Zero is empty. When it is full, neighbours are averaged in pairs, and from then on twice as many
 * timings make one sample. A long run thus weighs all of its time alike. */
struct sb_samples {
    double values[SB_SAMPLES_CAPACITY];
    size_t count;
    unsigned halvings;
    double pending_sum;
    size_t pending_count;
};

void sb_samples_add(struct sb_samples *samples, double value);

/* Needs at least one sample. */
struct sb_summary sb_samples_summarize(const struct sb_samples *samples);

/* Whether there are enough, and both ends of the median's interval lie within `percent` of it. */
bool sb_samples_are_precise(const struct sb_samples *samples, double percent);

#endif
