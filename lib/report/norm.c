#include "report/norm.h"

#include <math.h>
#include <stdlib.h>

#include "base/stats.h"

#define DEVIATIONS 6.0
/* In a small fleet the spread may well be that of its faults: of 100, 90 and 50, it is 15. */
#define SMALL_FLEET 10
#define SMALL_FLEET_NOISE 0.05
/* A normal distribution's standard deviation, in median absolute deviations. */
#define MAD_TO_DEVIATION 1.4826

/* Of two in the middle it takes one, so that the worse half of a fleet cannot move it. */
static double middle(double *values, size_t count, bool upper)
{
    sb_stats_median(values, count);
    return values[upper ? count / 2 : (count - 1) / 2];
}

/* The standard error of a figure's median, from its repetitions. */
static double own_noise(const struct sb_figure *figure)
{
    double squares = 0, count = (double)figure->count;
    for (size_t i = 0; i < figure->count; i++)
        squares += pow(figure->values[i] - figure->median, 2);
    return count > 1 ? sqrt(squares / (count - 1) / count) : 0;
}

struct sb_norm sb_norm_of(const struct sb_figure *const *figures, size_t count,
                          double threshold_percent)
{
    double *values = sb_memory_resize(NULL, count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = figures[i]->median;
    double median = middle(values, count, figures[0]->higher_is_better);
    for (size_t i = 0; i < count; i++)
        values[i] = fabs(figures[i]->median - median);
    double noise = MAD_TO_DEVIATION * middle(values, count, false);
    if (count < SMALL_FLEET)
        noise = fmin(noise, SMALL_FLEET_NOISE * fabs(median));
    /* A few devices may agree by chance more closely than each does with itself. */
    for (size_t i = 0; i < count; i++)
        values[i] = own_noise(figures[i]);
    noise = fmax(noise, middle(values, count, false));
    free(values);

    double reach = fmax(threshold_percent / 100 * fabs(median), DEVIATIONS * noise);
    struct sb_norm norm = {median, median - reach, median + reach};
    if (median > 0) {
        norm.low = fmax(norm.low, median / SB_NORM_GREATEST_FACTOR);
        norm.high = fmin(norm.high, median * SB_NORM_GREATEST_FACTOR);
    }
    return norm;
}
