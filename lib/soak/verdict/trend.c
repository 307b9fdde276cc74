#include "soak/verdict/trend.h"

#include <math.h>

#include "base/stats.h"

enum {
    MAX_PIECES = 3,
    LEAST_IN_TAIL = 3,
    LEVELS_PER_LAG = 6, /* wandering is measured over a sixth of the stretch */
};

/* Levels with no step between them. */
struct piece {
    size_t first, end;
};

struct line {
    const struct sb_levels *levels;
    struct piece pieces[MAX_PIECES];
    size_t piece_count;
};

/* Variances: of each level around the path, and of what the path wanders from one to the next. */
struct scatter {
    double noise, walk;
    double quantile; /* of Student's t, for as many levels as they rest on */
};

static struct line cut(const struct sb_levels *levels, size_t first)
{
    struct line line = {.levels = levels};
    bool rise_first = levels->rise.from < levels->fall.from;
    struct sb_level_step steps[MAX_PIECES] = {rise_first ? levels->rise : levels->fall,
                                              rise_first ? levels->fall : levels->rise,
                                              {levels->count - 1, levels->count}};
    for (size_t i = 0; i < MAX_PIECES; i++) {
        if (steps[i].to == steps[i].from || steps[i].to <= first)
            continue;
        if (steps[i].from > first)
            line.pieces[line.piece_count++] = (struct piece){first, steps[i].from + 1};
        first = steps[i].to;
    }
    return line;
}

#define EACH_PIECE(piece, line)                                                                    \
    for (const struct piece *(piece) = (line)->pieces;                                             \
         (piece) < (line)->pieces + (line)->piece_count; (piece)++)

/* Theil and Sen's: the median of the slopes between all pairs. */
static double median_slope(const struct line *line)
{
    const double *at_s = line->levels->at_s, *values = line->levels->values;
    double slopes[SB_LEVELS_MAX * SB_LEVELS_MAX / 2];
    size_t count = 0;
    EACH_PIECE(piece, line)
    for (size_t i = piece->first; i < piece->end; i++)
        for (size_t j = i + 1; j < piece->end; j++)
            if (at_s[j] > at_s[i])
                slopes[count++] = (values[j] - values[i]) / (at_s[j] - at_s[i]);
    return count ? sb_stats_median(slopes, count) : NAN;
}

static double deviation(const struct sb_levels *levels, size_t from, size_t to, double slope)
{
    return levels->values[to] - levels->values[from] -
           slope * (levels->at_s[to] - levels->at_s[from]);
}

/* The mean square by which levels that lie `lag` apart depart from the slope. */
static double variogram(const struct line *line, double slope, size_t lag, double *pairs)
{
    double sum = 0;
    *pairs = 0;
    EACH_PIECE(piece, line)
    {
        for (size_t i = piece->first; i + lag < piece->end; i++) {
            double off = deviation(line->levels, i, i + lag, slope);
            sum += off * off;
            ++*pairs;
        }
    }
    return sum / *pairs;
}

/* Noise adds the same to the variogram at any lag, and a random walk in proportion to the lag. */
static struct scatter measure_scatter(const struct line *line, double slope)
{
    size_t lag = line->levels->count / LEVELS_PER_LAG + 1;
    double pairs, far = variogram(line, slope, lag, &pairs);
    double near = variogram(line, slope, 1, &pairs), freedom = pairs - 1;
    /* The fitted slope has absorbed a part of the walk. */
    double gain = (double)lag * (1 - (double)lag / (double)line->levels->count) - 1;
    double walk = fmax((far - near) / fmax(gain, 1), 0);
    return (struct scatter){.noise = fmax(near - walk, 0) / 2,
                            .walk = walk,
                            .quantile = 1.96 + 2.4 / freedom + 3 / (freedom * freedom)};
}

/* The slope that the largest rise within each piece would give. No trend was steeper than that,
 * however the levels wandered. */
static double steepest(const struct line *line)
{
    const double *at_s = line->levels->at_s, *values = line->levels->values;
    double rises = 0, span_s = 0;
    EACH_PIECE(piece, line)
    {
        double lowest = INFINITY, rise = 0;
        for (size_t i = piece->first; i < piece->end; i++) {
            lowest = fmin(lowest, values[i]);
            rise = fmax(rise, values[i] - lowest);
        }
        rises += rise;
        span_s += at_s[piece->end - 1] - at_s[piece->first];
    }
    return rises / span_s;
}

/* The interval is that of least squares, and so is the estimate unless one is given. */
static struct sb_slope fit(const struct line *line, struct scatter scatter, double estimate)
{
    const double *at_s = line->levels->at_s, *values = line->levels->values;
    double spread = 0, product = 0, walk_weight = 0;
    EACH_PIECE(piece, line)
    {
        double mean_s = 0, running = 0;
        for (size_t i = piece->first; i < piece->end; i++)
            mean_s += at_s[i] / (double)(piece->end - piece->first);
        for (size_t i = piece->first; i < piece->end; i++) {
            double from_mean_s = at_s[i] - mean_s;
            spread += from_mean_s * from_mean_s;
            product += from_mean_s * (values[i] - values[piece->first]);
            running += from_mean_s;
            walk_weight += running * running;
        }
    }
    if (!(spread > 0) || !isfinite(scatter.quantile + scatter.noise))
        return (struct sb_slope){NAN, NAN, NAN, NAN};
    estimate = isnan(estimate) ? product / spread : estimate;
    double margin =
        scatter.quantile * sqrt(scatter.noise * spread + scatter.walk * walk_weight) / spread;
    double noise_margin = scatter.quantile * sqrt(scatter.noise / spread);
    return (struct sb_slope){
        .estimate = estimate,
        .low = estimate - margin,
        .high = fmin(estimate + margin, fmax(estimate + noise_margin, steepest(line))),
        .noise_margin = noise_margin,
    };
}

struct sb_trend sb_trend_fit(const struct sb_levels *levels, double tail_s)
{
    size_t first_of_tail = levels->count - LEAST_IN_TAIL;
    while (first_of_tail && levels->at_s[first_of_tail - 1] >= tail_s)
        first_of_tail--;
    struct line whole = cut(levels, 0), tail = cut(levels, first_of_tail);
    double slope = median_slope(&whole);
    struct scatter scatter = measure_scatter(&whole, slope);
    /* A median would overlook growth that starts late, which is what the tail is for. */
    return (struct sb_trend){fit(&whole, scatter, slope), fit(&tail, scatter, NAN)};
}
