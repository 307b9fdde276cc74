#include "bench/samples.h"

#include <string.h>

void sb_samples_add(struct sb_samples *samples, double value)
{
    samples->pending_sum += value;
    if (++samples->pending_count < (size_t)1 << samples->halvings)
        return;
    samples->values[samples->count++] = samples->pending_sum / (double)samples->pending_count;
    samples->pending_sum = 0;
    samples->pending_count = 0;
    if (samples->count < SB_SAMPLES_CAPACITY)
        return;
    samples->count /= 2;
    samples->halvings++;
    for (size_t i = 0; i < samples->count; i++)
        samples->values[i] = (samples->values[2 * i] + samples->values[2 * i + 1]) / 2;
}

struct sb_summary sb_samples_summarize(const struct sb_samples *samples)
{
    double sorted[SB_SAMPLES_CAPACITY];
    memcpy(sorted, samples->values, samples->count * sizeof *sorted);
    return sb_stats_summarize(sorted, samples->count);
}

bool sb_samples_are_precise(const struct sb_samples *samples, double percent)
{
    if (samples->count < SB_SAMPLES_FOR_PRECISION)
        return false;
    struct sb_summary summary = sb_samples_summarize(samples);
    double margin = summary.median * percent / 100;
    return summary.low >= summary.median - margin && summary.high <= summary.median + margin;
}
