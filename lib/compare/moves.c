/* It cuts the series into too many levels, joins neighbouring moves one pair at a time until none
 * is left, and keeps the fit on that way whose moves pay best for themselves. */
#include "compare/moves.h"

#include <math.h>
#include <string.h>

#include "base/stats.h"
#include "base/student.h"

#define ODD_VALUE_CHANCE 0.01    /* that a last value stands out, in the whole family */
#define FURTHER_MOVE_CHANCE 0.05 /* of a false move in a series that has a true one */
#define CLIP_DEVIATIONS 3.5
#define MOST_CORRELATION 0.7     /* a series that wanders more than this is taken to move */
#define NOISIER 1.1              /* how much noisier than the rest a stretch may look by chance */
#define SLOPE_PRICE 10.0         /* in variances: by how much a slope must fit better than a step */
#define MEDIAN_DIFFERENCE 0.9539 /* of two normal values, in their standard deviations */

enum {
    SHORTEST_LEVEL = 2,
    SHORTEST_SLOPE = 4,
    SLOPE_ROUNDS = 4,
    NEAR_VALUES = 15, /* on each side of a move */
};

struct search {
    size_t count;
    double *values;
    double *sums, *moments; /* of the values before each index, and of each times its index */
    double least_variance;
    struct sb_move *moves;
    size_t move_count;
    /* The fit of those moves. */
    double *levels, *weights, *links, *residuals;
    double variance;  /* of what the value before does not foretell */
    double inflation; /* of a mean's standard error, by correlation */
};

/* Differences of neighbours show the noise whatever the levels are. */
static double robust_deviation(const double *values, size_t count, double *scratch)
{
    for (size_t i = 1; i < count; i++)
        scratch[i - 1] = fabs(values[i] - values[i - 1]);
    return sb_stats_select_median(scratch, count - 1) / MEDIAN_DIFFERENCE;
}

/* Whether the value is at an end, or next to one that is nearer to it than to the value beyond. */
static bool may_be_short_level(const double *values, size_t count, size_t i)
{
    if (i != 1 && i + 2 != count)
        return i == 0 || i + 1 == count;
    double end = values[i == 1 ? 0 : i + 1], beyond = values[i == 1 ? 2 : i - 1];
    return count < 5 || fabs(values[i] - end) < fabs(end - beyond);
}

/* Pulls a value that lies beyond `limit` back towards the median around it, and all the way from
 * twice as far. That keeps a slope, and a level of three values, or of two at either end. */
static void clip_outliers(double *values, size_t count, double limit)
{
    for (size_t i = 0; i < count; i++) {
        bool is_narrow = may_be_short_level(values, count, i);
        size_t width = is_narrow ? 3 : 5, from = i > width / 2 ? i - width / 2 : 0;
        from = from + width < count ? from : count - width;
        double window[5];
        memcpy(window, values + from, width * sizeof *window);
        double median = sb_stats_select_median(window, width);
        double distance = fabs(values[i] - median);
        if (distance > limit)
            values[i] = median + copysign(fmax(2 * limit - distance, 0), values[i] - median);
    }
}

/* The steps that leave the least squared error, when each costs `price`. */
static void cut(struct search *search, double price, struct sb_arena *arena)
{
    size_t count = search->count, *starts = sb_arena_alloc(arena, count + 1, sizeof *starts);
    double *gains = sb_arena_alloc(arena, count + 1, sizeof *gains);
    for (size_t end = 1; end <= count; end++) {
        double best = -INFINITY;
        for (size_t start = 0; start + SHORTEST_LEVEL <= end; start++) {
            double sum = search->sums[end] - search->sums[start];
            double gain = gains[start] + sum * sum / (double)(end - start);
            if (gain > best) {
                best = gain;
                starts[end] = start;
            }
        }
        gains[end] = best - price;
    }
    for (size_t at = starts[count]; at; at = starts[at])
        search->move_count++;
    for (size_t at = starts[count], i = search->move_count; at; at = starts[at])
        search->moves[--i] = (struct sb_move){at, at};
}

/* How far the move has come at that index, from 0 to 1. */
static double progress(struct sb_move move, size_t index)
{
    return index < move.first ? 0
           : index >= move.last
               ? 1
               : (double)(index - move.first + 1) / (double)(move.last - move.first + 1);
}

/* Least squares. A value depends on two neighbouring levels at most, so the system is tridiagonal.
 */
static void fit_levels(struct search *search)
{
    size_t last = search->move_count;
    double *levels = search->levels, *weights = search->weights, *links = search->links;
    for (size_t i = 0; i <= last + 1; i++)
        levels[i] = weights[i] = links[i] = 0;
    for (size_t i = 0, at = 0; i < search->count; i++) {
        at += at < last && i == search->moves[at].last;
        double share = at < last ? progress(search->moves[at], i) : 0;
        levels[at] += (1 - share) * search->values[i];
        levels[at + 1] += share * search->values[i];
        weights[at] += (1 - share) * (1 - share);
        weights[at + 1] += share * share;
        links[at] += share * (1 - share);
    }
    for (size_t i = 0; i < last; i++) {
        weights[i + 1] -= links[i] * links[i] / weights[i];
        levels[i + 1] -= links[i] * levels[i] / weights[i];
    }
    for (size_t i = last + 1; i--;)
        levels[i] = (levels[i] - links[i] * levels[i + 1]) / weights[i];
}

/* Each fit has its own correlation, so a slow wave must beat the claim that it is only noise. */
static void fit(struct search *search)
{
    size_t count = search->count, last = search->move_count;
    double *levels = search->levels, *residuals = search->residuals, squares = 0, products = 0;
    fit_levels(search);
    for (size_t i = 0, at = 0; i < count; i++) {
        at += at < last && i == search->moves[at].last;
        double share = at < last ? progress(search->moves[at], i) : 0;
        residuals[i] = search->values[i] - (1 - share) * levels[at] - share * levels[at + 1];
        squares += residuals[i] * residuals[i];
        products += i ? residuals[i] * residuals[i - 1] : 0;
    }
    double correlation = products > 0 ? fmin(products / squares, MOST_CORRELATION) : 0;
    double inner = squares - pow(residuals[0], 2) - pow(residuals[count - 1], 2);
    squares += correlation * (correlation * inner - 2 * products);
    search->variance = squares / (double)count + search->least_variance;
    search->inflation = 1 / (1 - correlation);
}

/* Some values from `start` up to `end`, and the best single move through them. */
struct window {
    size_t start, end;
    struct sb_move move;
    double gain; /* the squared error that it saves over one level */
};

static bool try_move(const struct search *search, struct window *window, struct sb_move move)
{
    const double *sums = search->sums;
    double count = (double)(window->end - window->start), after = (double)(window->end - move.last);
    double length = (double)(move.last - move.first + 1);
    double sum = after + (length - 1) / 2;
    double squares = after + (length - 1) * (2 * length - 1) / (6 * length);
    double on_slope = search->moments[move.last] - search->moments[move.first] -
                      (double)(move.first - 1) * (sums[move.last] - sums[move.first]);
    double product = sums[window->end] - sums[move.last] + on_slope / length -
                     sum * (sums[window->end] - sums[window->start]) / count;
    double gain = product * product / (squares - sum * sum / count);
    if (!(gain > window->gain))
        return false;
    window->move = move;
    window->gain = gain;
    return true;
}

/* It shifts each end in turn, since trying every pair would take too long. */
static void find_slope(const struct search *search, struct window *window)
{
    size_t start = window->start, end = window->end;
    bool moved = end - start > SHORTEST_SLOPE &&
                 try_move(search, window, (struct sb_move){start + 1, end - 1});
    for (int round = 0; moved && round < SLOPE_ROUNDS; round++) {
        moved = false;
        for (size_t i = start + 1; i + SHORTEST_SLOPE - 1 <= window->move.last; i++)
            moved |= try_move(search, window, (struct sb_move){i, window->move.last});
        for (size_t i = window->move.first + SHORTEST_SLOPE - 1; i < end; i++)
            moved |= try_move(search, window, (struct sb_move){window->move.first, i});
    }
}

static double price_of_shape(const struct search *search, struct sb_move move)
{
    return move.first == move.last ? 0 : SLOPE_PRICE * search->variance * search->inflation;
}

/* The one move that would best replace those from `first` to `last`. Its gain is net of its price.
 */
static struct window replace(const struct search *search, size_t first, size_t last)
{
    struct window step = {first ? search->moves[first - 1].last : 0,
                          last + 1 < search->move_count ? search->moves[last + 1].first
                                                        : search->count,
                          search->moves[first], -INFINITY},
                  slope = step;
    for (size_t i = step.start + SHORTEST_LEVEL; i + SHORTEST_LEVEL <= step.end; i++)
        try_move(search, &step, (struct sb_move){i, i});
    find_slope(search, &slope);
    slope.gain -= price_of_shape(search, slope.move);
    return slope.gain > step.gain ? slope : step;
}

static void drop_move(struct search *search)
{
    struct sb_move *moves = search->moves, joined = moves[0];
    size_t chosen = 0;
    double least = INFINITY;
    for (size_t i = 0; i + 1 < search->move_count; i++) {
        struct window window = replace(search, i, i + 1);
        double mean = (search->sums[window.end] - search->sums[window.start]) /
                      (double)(window.end - window.start);
        double loss =
            -window.gain - price_of_shape(search, moves[i]) - price_of_shape(search, moves[i + 1]);
        for (size_t j = window.start; j < window.end; j++)
            loss += pow(search->values[j] - mean, 2) - pow(search->residuals[j], 2);
        if (loss < least) {
            least = loss;
            chosen = i;
            joined = window.move;
        }
    }
    search->move_count--;
    memmove(moves + chosen, moves + chosen + 1, (search->move_count - chosen) * sizeof *moves);
    moves[chosen] = joined;
}

static double freedom(size_t count, size_t moves)
{
    return fmax((double)count - 1 - (double)moves, 1);
}

/* The places at which a move might have been. */
static double places(size_t count)
{
    return (double)(count + 1) - 2 * SHORTEST_LEVEL;
}

static double critical_t(size_t count, size_t moves, double chance)
{
    return sb_student_quantile(chance / 2 / places(count), freedom(count, moves));
}

/* Leaves the best fit with a move in the search, if any. Returns Student's t for it against
 * one level. */
static double choose_moves(struct search *search, struct sb_arena *arena)
{
    size_t count = search->count, best_count = 0;
    struct sb_move *best = sb_arena_alloc(arena, search->move_count, sizeof *best);
    double *prices = sb_arena_alloc(arena, search->move_count + 1, sizeof *prices);
    double least = INFINITY;
    for (size_t i = 2; i <= search->move_count; i++)
        prices[i] = prices[i - 1] +
                    log1p(pow(critical_t(count, i, FURTHER_MOVE_CHANCE), 2) / freedom(count, i));
    for (; search->move_count; drop_move(search)) {
        fit(search);
        for (size_t i = 0; i < search->move_count; i++)
            search->moves[i] = replace(search, i, i).move;
        fit(search);
        double cost = log(search->variance) + prices[search->move_count];
        for (size_t i = 0; i < search->move_count; i++)
            cost += search->moves[i].first < search->moves[i].last ? 2 / (double)count : 0;
        if (cost <= least) {
            least = cost;
            best_count = search->move_count;
            memcpy(best, search->moves, best_count * sizeof *best);
        }
    }
    fit(search);
    double t = sqrt(freedom(count, 1) * fmax(expm1(log(search->variance) - least), 0));
    search->moves = best;
    search->move_count = best_count;
    return t;
}

/* The noise around the moves, where it is lowest. A series may be noisy in only a part. */
static double noise_at_moves(const struct search *search, const double *values)
{
    double least = INFINITY, scratch[2 * NEAR_VALUES];
    for (size_t i = 0; i < search->move_count; i++) {
        size_t at = search->moves[i].first, start = at > NEAR_VALUES ? at - NEAR_VALUES : 0;
        size_t end = at + NEAR_VALUES < search->count ? at + NEAR_VALUES : search->count;
        least = fmin(least, robust_deviation(values + start, end - start, scratch));
    }
    return least;
}

struct sb_moves sb_moves_find(const double *values, size_t count, double least_noise,
                              struct sb_caution caution, struct sb_arena *arena)
{
    struct search search = {.count = count, .least_variance = least_noise * least_noise};
    double **arrays[] = {&search.values,  &search.sums,  &search.moments,  &search.levels,
                         &search.weights, &search.links, &search.residuals};
    for (size_t i = 0; i < SB_COUNT(arrays); i++)
        *arrays[i] = sb_arena_alloc(arena, count + 1, sizeof(double));
    search.moves = sb_arena_alloc(arena, count, sizeof *search.moves);
    double noise = fmax(robust_deviation(values, count, search.residuals), least_noise);
    memcpy(search.values, values, count * sizeof *values);
    clip_outliers(search.values, count, CLIP_DEVIATIONS * noise);
    double origin = search.values[0]; /* keeps the sums small */
    for (size_t i = 0; i < count; i++) {
        search.values[i] -= origin;
        search.sums[i + 1] = search.sums[i] + search.values[i];
        search.moments[i + 1] = search.moments[i] + (double)i * search.values[i];
    }
    cut(&search, 2 * log((double)count) * noise * noise, arena);
    double t = choose_moves(&search, arena);
    t /= fmax(noise_at_moves(&search, values) / (NOISIER * noise), 1);
    double chance = fmin(2 * places(count) * sb_student_tail(t, freedom(count, 1)), 1);
    search.move_count = chance <= caution.chance ? search.move_count : 0;
    fit(&search);

    size_t moves = search.move_count;
    double left = freedom(count, moves);
    double deviation = sqrt(search.variance * (double)count / left) * search.inflation;
    struct sb_moves result = {
        .moves = search.moves,
        .move_count = moves,
        .chance = chance,
        .levels = sb_arena_alloc(arena, moves + 1, sizeof *result.levels),
        .usual_reach =
            deviation * sb_student_quantile(ODD_VALUE_CHANCE / 2 / (double)caution.family, left),
        .least_step = deviation * critical_t(count, 1, caution.chance) * 2 / sqrt((double)count),
    };
    for (size_t i = 0; i <= moves; i++)
        result.levels[i] =
            (struct sb_plateau){origin + search.levels[i], deviation / sqrt(search.weights[i])};
    return result;
}
