#include "soak/verdict/levels.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/stats.h"
#include "core/arena.h"

/* A step is this many times the usual difference between levels, and its flanks this many. */
#define STEP_RATIO 6.0
#define FLANK_RATIO 4.0
#define CHANCE_LEVELS 20.0
#define STEP_PENALTY 4.0

enum {
    LEVELS_PER_STEP = 12,  /* a step may take a twelfth of the stretch */
    LENGTHS_PER_GAIN = 48, /* the lengths of block that are tried lie 1/48 apart */
};

static void reduce_extreme(const struct sb_point *block, size_t length, bool highest, double *at_s,
                           double *value)
{
    /* Where the extreme repeats, it stands midway, so that a flat block has no bias in time. */
    double best = -INFINITY, first_s = 0, last_s = 0;
    for (size_t i = 0; i < length; i++) {
        double height = highest ? block[i].high : -block[i].low;
        first_s = height > best ? block[i].at_s : first_s;
        last_s = height >= best ? block[i].at_s : last_s;
        best = height > best ? height : best;
    }
    *at_s = (first_s + last_s) / 2;
    *value = highest ? best : -best;
}

static void reduce_middle(const struct sb_point *block, size_t length, double *scratch,
                          double *at_s, double *value)
{
    size_t quarter = (length + 1) / 4;
    double sum = 0;
    for (size_t i = 0; i < length; i++)
        scratch[i] = block[i].value;
    double median = sb_stats_median(scratch, length);
    for (size_t i = quarter; i < length - quarter; i++)
        sum += scratch[i] - median;
    *value = median + sum / (double)(length - 2 * quarter);
    *at_s = (block[(length - 1) / 2].at_s + block[length / 2].at_s) / 2;
}

/* `changes[i]` leads from level i to the next. */
static struct sb_level_step largest_jump(const double *changes, size_t count, double sign,
                                         double usual)
{
    struct sb_level_step step = {0, 1};
    for (size_t i = 1; i < count; i++)
        if (sign * changes[i] > sign * changes[step.from])
            step = (struct sb_level_step){i, i + 1};
    while (step.to - step.from < 2 || step.to - step.from < (count + 1) / LEVELS_PER_STEP) {
        double before = step.from ? sign * changes[step.from - 1] : 0;
        double after = step.to < count ? sign * changes[step.to] : 0;
        if (!(fmax(before, after) > FLANK_RATIO * usual))
            break;
        step.from -= before > after;
        step.to += before <= after;
    }
    return step;
}

static bool is_within(struct sb_level_step step, size_t change)
{
    return change >= step.from && change < step.to;
}

static double mean_square_outside(const double *changes, size_t count,
                                  const struct sb_levels *levels)
{
    double sum = 0, taken = 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_within(levels->rise, i) && !is_within(levels->fall, i)) {
            sum += changes[i] * changes[i];
            taken++;
        }
    }
    return sum / (taken - 1);
}

static void keep_if_large(struct sb_level_step *step, const double *changes, double sign,
                          double usual)
{
    double height = 0;
    for (size_t i = step->from; i < step->to; i++)
        height += sign * changes[i];
    if (!(height > STEP_RATIO * usual))
        *step = (struct sb_level_step){0};
}

/* Returns the variance of the changes from level to level, apart from the steps. */
static double find_steps(struct sb_levels *levels)
{
    double changes[SB_LEVELS_MAX] = {0}, sorted[SB_LEVELS_MAX] = {0};
    size_t count = levels->count - 1;
    for (size_t i = 0; i < count; i++) {
        double span_s = levels->at_s[i + 1] - levels->at_s[i];
        changes[i] = levels->values[i + 1] - levels->values[i];
        sorted[i] = span_s > 0 ? changes[i] / span_s : 0;
    }
    double drift_per_s = sb_stats_median(sorted, count);
    for (size_t i = 0; i < count; i++) {
        changes[i] -= drift_per_s * (levels->at_s[i + 1] - levels->at_s[i]);
        sorted[i] = fabs(changes[i]);
    }
    double usual = sb_stats_median(sorted, count);
    levels->rise = largest_jump(changes, count, 1, usual);
    levels->fall = largest_jump(changes, count, -1, usual);
    usual = sqrt(mean_square_outside(changes, count, levels));
    keep_if_large(&levels->rise, changes, 1, usual);
    keep_if_large(&levels->fall, changes, -1, usual);
    return mean_square_outside(changes, count, levels);
}

/* The blocks end with the last point. The first overlaps the second, unless little is left for it.
 */
static void reduce(const struct sb_point *points, size_t count, size_t length, enum sb_view view,
                   double *scratch, struct sb_levels *levels)
{
    levels->count = count / length + (count % length > length / 4);
    for (size_t i = 0; i < levels->count; i++) {
        size_t from_end = (levels->count - i) * length;
        const struct sb_point *block = points + (from_end < count ? count - from_end : 0);
        if (view == SB_VIEW_MIDDLE)
            reduce_middle(block, length, scratch, &levels->at_s[i], &levels->values[i]);
        else
            reduce_extreme(block, length, view == SB_VIEW_CEILING, &levels->at_s[i],
                           &levels->values[i]);
    }
}

/* How uncertain noise leaves a slope. Few levels can look steady by chance, and blocks that just
 * miss a period can pass their beat off as a step, so both count against a choice. */
static double roughness(const struct sb_levels *levels, double variance)
{
    double doubt = 1 + CHANCE_LEVELS / (double)levels->count;
    double result = variance / (double)levels->count * doubt * doubt + DBL_MIN;
    result *= levels->rise.to ? STEP_PENALTY : 1;
    return result * (levels->fall.to ? STEP_PENALTY : 1);
}

static size_t shortest_block(size_t count)
{
    return (count + SB_LEVELS_MAX - 1) / SB_LEVELS_MAX;
}

/* How many levels before `end` lie within `band` of each other. */
static size_t pause_before(const double *values, size_t end, double band)
{
    double lowest = INFINITY, highest = -INFINITY;
    size_t first = end;
    for (; first; first--) {
        lowest = fmin(lowest, values[first - 1]);
        highest = fmax(highest, values[first - 1]);
        if (highest - lowest > band)
            break;
    }
    return end - first;
}

bool sb_levels_have_paused(const struct sb_point *points, size_t count)
{
    struct sb_levels levels = {0};
    double *scratch = sb_memory_resize(NULL, shortest_block(count), sizeof *scratch);
    reduce(points, count, shortest_block(count), SB_VIEW_MIDDLE, scratch, &levels);
    free(scratch);
    double band = fabs(levels.values[levels.count - 1] - levels.values[0]) / (double)levels.count;
    size_t last = pause_before(levels.values, levels.count, band), longest = 1;
    for (size_t end = levels.count - last; end; end--) {
        size_t pause = pause_before(levels.values, end, band);
        longest = pause > longest ? pause : longest;
    }
    return last > 2 * longest + 1;
}

void sb_levels_find(const struct sb_point *points, size_t count, enum sb_view view,
                    struct sb_levels *levels)
{
    size_t longest = count / SB_LEVELS_MIN;
    double *scratch = sb_memory_resize(NULL, longest, sizeof *scratch), least = INFINITY;
    for (size_t length = shortest_block(count); length <= longest;
         length += 1 + length / LENGTHS_PER_GAIN) {
        struct sb_levels other = {0};
        reduce(points, count, length, view, scratch, &other);
        double rough = roughness(&other, find_steps(&other));
        if (rough < least) {
            least = rough;
            *levels = other;
        }
    }
    free(scratch);
}
