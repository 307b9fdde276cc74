/* A gambler bets on each pair that B is worse than some ratio. If that is the true ratio, the bets
 * are fair, and the chance of ever multiplying the stake by 1/p is at most p (Ville's inequality).
 * The interval holds the ratios against which neither direction has won that much. */
#include "compare/sequence.h"

#include <math.h>
#include <stdlib.h>

#include "base/stats.h"
#include "core/arena.h"

#define PLAIN_TAIL 0.025
/* For each direction, over all rows. Stalls get a third as much, and the last look the rest of 5%.
 */
#define ALARM_TAIL 0.012
/* A change needs an estimate beyond the threshold, and an interval that stops short of it by no
 * more than this. Without that leeway, one near the threshold would never be settled. */
#define LEEWAY 0.01
#define STALL_SHARE 0.9
#define LEAST_REACH 1e-3

enum {
    /* Figures that the bets cannot take are judged as a campaign's, with room for this many looks.
     */
    LOOKS = 20,
    HALVINGS = 16,
};

/* A difference counts as at most its cap, so a stall wins or loses no more than a clear pair does.
 * The stake is split evenly over every cap and share, since the noise is not known beforehand. */
static const double caps[] = {0.005, 0.02, 0.08, 0.32};
static const double shares[] = {0.08, 0.2, 0.5, 0.95};
/* The logarithms of 1.25 and 2. */
static const double stalls[] = {0.22, 0.69};

/* The logarithms of each pair's ratio, turned so that greater is worse. */
struct gaps {
    double *items; /* sorted */
    size_t count;
    double typical, mean;
};

/* Whether bets that the gaps lie beyond `level`, on the side of `sign`, have won 1/`tail`. */
static bool wins(const struct gaps *gaps, double level, double sign, double tail)
{
    double total = 0;
    for (size_t c = 0; c < SB_COUNT(caps); c++) {
        double stakes[SB_COUNT(shares)], logs[SB_COUNT(shares)] = {0};
        for (size_t start = 0; start < gaps->count; start += 128) {
            for (size_t s = 0; s < SB_COUNT(shares); s++)
                stakes[s] = 1;
            for (size_t i = start; i < gaps->count && i < start + 128; i++) {
                double score = sign * (gaps->items[i] - level) / caps[c];
                score = score > 1 ? 1 : score < -1 ? -1 : score;
                for (size_t s = 0; s < SB_COUNT(shares); s++)
                    stakes[s] *= 1 + shares[s] * score;
            }
            for (size_t s = 0; s < SB_COUNT(shares); s++)
                logs[s] += log(stakes[s]);
        }
        for (size_t s = 0; s < SB_COUNT(shares); s++)
            total += exp(logs[s]);
    }
    size_t parts = SB_COUNT(caps) * SB_COUNT(shares);
    return total * tail >= (double)parts;
}

/* The end of the interval that the gaps lie beyond, on the side of `sign`; infinite if none is. */
static double find_end(const struct gaps *gaps, double sign, double tail)
{
    double near = LEAST_REACH, far = gaps->items[gaps->count - 1] - gaps->items[0] + 1;
    if (!wins(gaps, gaps->typical - sign * far, sign, tail))
        return -sign * INFINITY;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = sqrt(near * far);
        *(wins(gaps, gaps->typical - sign * middle, sign, tail) ? &far : &near) = middle;
    }
    return gaps->typical - sign * far;
}

static struct gaps find_gaps(const struct sb_ratio_question *question, double sign, double *level)
{
    size_t count = question->a.count, quarter = count / 4;
    struct gaps gaps = {sb_memory_resize(NULL, count, sizeof(double)), count, 0, 0};
    for (size_t i = 0; i < count; i++)
        gaps.items[i] = sqrt(question->a.items[i]) * sqrt(question->b.items[i]);
    *level = sb_stats_select_median(gaps.items, count);
    for (size_t i = 0; i < count; i++) {
        gaps.items[i] = sign * (log(question->b.items[i]) - log(question->a.items[i]));
        gaps.mean += gaps.items[i] / (double)count;
    }
    sb_stats_median(gaps.items, count);
    for (size_t i = quarter; i < count - quarter; i++)
        gaps.typical += gaps.items[i] / (double)(count - 2 * quarter);
    return gaps;
}

/* Stalls that hit B alone may be B's own, so they hold up a pass until they even out. */
static bool has_own_stalls(const struct gaps *gaps, double worse)
{
    double excess = 0, count = 0;
    for (size_t i = 0; i < gaps->count; i++) {
        double distance = gaps->items[i] - gaps->typical;
        count += fabs(distance) > stalls[0];
        excess += fabs(distance) > stalls[0] ? copysign(1, distance) : 0;
    }
    return gaps->mean > worse && count > 0 && excess >= 1.4 * sqrt(count) - 0.5;
}

/* Bets only on the side that a stall hits. The caps would let usual pairs outweigh a rare one. */
static bool stalls_win(const struct gaps *gaps, double level, double tail)
{
    double total = 0;
    for (size_t s = 0; s < SB_COUNT(stalls); s++) {
        double stake = 0;
        for (size_t i = 0; i < gaps->count; i++)
            if (fabs(gaps->items[i] - level) > stalls[s])
                stake += log1p(copysign(STALL_SHARE, gaps->items[i] - level));
        total += exp(stake);
    }
    size_t parts = SB_COUNT(stalls);
    return total * tail >= (double)parts;
}

static bool is_beyond(const struct gaps *gaps, double threshold, double sign, double tail)
{
    double leeway = fmin(LEEWAY, fabs(threshold) / 2);
    return wins(gaps, threshold - (sign * (gaps->typical - threshold) > 0 ? sign * leeway : 0),
                sign, tail);
}

/* Up is worse here. */
static void decide(struct sb_ratio *result, const struct gaps *gaps, double worse, double better,
                   double tail)
{
    if (is_beyond(gaps, worse, 1, tail) ||
        (gaps->mean > worse && stalls_win(gaps, worse, tail / 3))) {
        result->shift = SB_SHIFT_UP;
        result->basis = gaps->typical > worse ? SB_BASIS_ALL : SB_BASIS_SOME_RUNS;
    } else if (has_own_stalls(gaps, worse)) {
        result->basis = SB_BASIS_SOME_RUNS;
    } else if (gaps->typical < better && is_beyond(gaps, better, -1, tail)) {
        result->shift = SB_SHIFT_DOWN;
    } else {
        result->is_no_worse = gaps->typical < worse && wins(gaps, worse, -1, PLAIN_TAIL);
        if (result->is_no_worse && wins(gaps, better, 1, PLAIN_TAIL))
            result->shift = SB_SHIFT_NONE;
    }
}

static void set_interval(const struct gaps *gaps, double sign, double tail, double *low,
                         double *high)
{
    double ends[] = {sign * find_end(gaps, 1, tail), sign * find_end(gaps, -1, tail)};
    if (isfinite(ends[0] + ends[1])) {
        *low = exp(fmin(ends[0], ends[1]));
        *high = exp(fmax(ends[0], ends[1]));
    }
}

static double mean_of(struct sb_values sample)
{
    double mean = 0;
    for (size_t i = 0; i < sample.count; i++)
        mean += sample.items[i] / (double)sample.count;
    return mean;
}

static struct sb_ratio bet(const struct sb_ratio_question *question, double sign, bool is_quick)
{
    struct sb_ratio result = sb_ratio_unknown();
    double level, tail = ALARM_TAIL / (double)question->family;
    double up = log1p(question->threshold), down = log1p(-fmin(question->threshold, 0.999));
    struct gaps gaps = find_gaps(question, sign, &level);
    result.shift = SB_SHIFT_UNCLEAR;
    result.paired = true;
    decide(&result, &gaps, sign > 0 ? up : -down, sign > 0 ? down : -up, tail);
    if (sign < 0 && (result.shift == SB_SHIFT_UP || result.shift == SB_SHIFT_DOWN))
        result.shift = result.shift == SB_SHIFT_UP ? SB_SHIFT_DOWN : SB_SHIFT_UP;
    bool is_typical = result.basis == SB_BASIS_ALL;
    result.centre_a = is_typical ? level * exp(-sign * gaps.typical / 2) : mean_of(question->a);
    result.centre_b = is_typical ? level * exp(sign * gaps.typical / 2) : mean_of(question->b);
    result.ratio = result.centre_b / result.centre_a;
    if (!is_quick && is_typical) {
        set_interval(&gaps, sign, PLAIN_TAIL, &result.low, &result.high);
        set_interval(&gaps, sign, tail, &result.corrected_low, &result.corrected_high);
    }
    free(gaps.items);
    return result;
}

/* Ratios need values above zero. And if few digits were printed, equal values hide a change. */
static bool suits_bets(const struct sb_ratio_question *question)
{
    double step = fmax(question->printed_steps[0], question->printed_steps[1]), least = INFINITY;
    for (size_t i = 0; i < question->a.count; i++)
        least = fmin(least, fmin(question->a.items[i], question->b.items[i]));
    return least > 0 && !(step > fmax(question->threshold, LEEWAY) * least);
}

static struct sb_ratio judge_as_campaign(struct sb_ratio_question question, size_t looks)
{
    question.family *= looks;
    return sb_ratio_judge(&question);
}

struct sb_ratio sb_sequence_judge(const struct sb_ratio_question *question, bool lower_is_worse,
                                  enum sb_look look)
{
    if (question->a.count < SB_FEWEST_PAIRS)
        return judge_as_campaign(*question, look == SB_LOOK_LAST ? 1 : LOOKS);
    if (!suits_bets(question))
        return judge_as_campaign(*question, LOOKS);
    struct sb_ratio result = bet(question, lower_is_worse ? -1 : 1, look == SB_LOOK_QUICK);
    if (look != SB_LOOK_LAST || result.shift != SB_SHIFT_UNCLEAR)
        return result;
    struct sb_ratio last = judge_as_campaign(*question, 2);
    bool is_settled = last.shift != SB_SHIFT_UNCLEAR && last.shift != SB_SHIFT_TOO_FEW;
    return result.basis == SB_BASIS_ALL && (is_settled || isnan(result.low)) ? last : result;
}
