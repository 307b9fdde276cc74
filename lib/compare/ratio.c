#include "compare/ratio.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/stats.h"
#include "base/student.h"
#include "core/arena.h"

#define ALARM_RATE 0.05
#define PLAIN_TAIL 0.025
/* For each direction, on identical runs. Below half the alarm rate, since Welch's test and the
 * choice to pair are not exact. */
#define UNCHANGED_TAIL 0.02
/* Samples that lie wholly apart, by this logarithm and by ten thresholds, must not pass. */
#define GROSS_GAP 0.22
/* Pairing halves the degrees of freedom, and choosing it by the data costs false alarms unless the
 * drift is beyond doubt. */
#define DRIFT_TAIL 0.005
/* In standard errors. An interval this wide is the fault of the count, not of the noise. */
#define WIDEST_QUANTILE 12.0
/* What is assumed of the noise where one repetition shows none. */
#define TYPICAL_NOISE 0.01
/* And at least, where several happen to be equal. */
#define LEAST_NOISE 0.001

enum {
    /* A second look at an unclear row gets this small a part of the row's chance of an alarm. */
    SECOND_LOOK = 12,
    APART_LOOK = 3,
    FEWEST_TO_SKIP_FIRST = 4,
    FEWEST_TO_TRIM = 8,
};

/* Values are judged as logarithms or, if one is not above zero, as shares of the largest. */
struct scale {
    bool logarithmic;
    double largest;
    double step; /* the last decimal place that any value uses, and at most 1 */
    bool finite, constant;
};

struct side {
    double count, mean, variance;
};

/* B minus A on the scale. */
struct estimate {
    double change;
    double error, freedom;
    double cautious_freedom;
    double spread;       /* the error that one repetition a side would have */
    double sides;        /* the degrees of freedom that another repetition adds */
    double lower, upper; /* the thresholds */
};

static void survey(struct scale *scale, struct sb_values sample, double first)
{
    for (size_t i = 0; i < sample.count; i++) {
        double value = sample.items[i];
        scale->finite = scale->finite && isfinite(value);
        scale->logarithmic = scale->logarithmic && value > 0;
        scale->constant = scale->constant && value == first;
        scale->largest = fmax(scale->largest, fabs(value));
        while (fabs(value / scale->step - round(value / scale->step)) >
               1e-12 * fabs(value / scale->step))
            scale->step /= 10;
    }
}

static double on_scale(const struct scale *scale, double value)
{
    return scale->logarithmic ? log(value) : value == 0 ? 0 : value / scale->largest;
}

/* Of the sample, or of its sums with `sign` times another's values. */
static struct side describe(const struct scale *scale, struct sb_values sample, double sign,
                            const double *other)
{
    struct side side = {0};
    for (size_t i = 0; i < sample.count; i++) {
        double value =
            on_scale(scale, sample.items[i]) + (other ? sign * on_scale(scale, other[i]) : 0);
        double distance = value - side.mean;
        side.mean += distance / ++side.count;
        side.variance += distance * (value - side.mean);
    }
    side.variance /= side.count - 1;
    return side;
}

static struct scale scale_of(struct sb_values a, struct sb_values b)
{
    struct scale scale = {.logarithmic = true, .step = 1, .finite = true, .constant = true};
    survey(&scale, a, a.items[0]);
    survey(&scale, b, a.items[0]);
    return scale;
}

static double centre(const struct scale *scale, struct sb_values sample, struct side side)
{
    if (!(side.variance > 0))
        return sample.items[0];
    return scale->logarithmic ? exp(side.mean) : side.mean * scale->largest;
}

double sb_values_centre(struct sb_values sample)
{
    struct scale scale = scale_of(sample, sample);
    return centre(&scale, sample, describe(&scale, sample, 0, NULL));
}

/* Values that a coarse timer made equal are still uncertain by their rounding. Where the step is
 * not known, whole numbers that never differ at all are taken for a count. */
static double rounding_variance(const struct scale *scale, struct side side, double printed_step)
{
    if (scale->constant && scale->step == 1 && !(printed_step > 0))
        return 0;
    double step = printed_step > 0 ? fmin(scale->step, printed_step) : scale->step;
    double size = scale->logarithmic ? exp(side.mean) : scale->largest;
    return size > 0 ? pow(step / size, 2) / 12 : 0;
}

static struct estimate welch(struct side a, struct side b)
{
    double part_a = a.variance / a.count, part_b = b.variance / b.count, sum = part_a + part_b;
    double share = sum > 0 ? part_a / sum : 0.5;
    double freedom =
        1 / (share * share / (a.count - 1) + (1 - share) * (1 - share) / (b.count - 1));
    double fewer = fmin(a.count, b.count), more = fmax(a.count, b.count);
    /* Far out in the tail, Welch trusts a small sample too much when a large one is beside it. */
    return (struct estimate){.change = b.mean - a.mean,
                             .error = sqrt(sum),
                             .freedom = freedom,
                             .cautious_freedom = fmin(freedom, (fewer - 1) * (1 + fewer / more)),
                             .spread = sqrt(a.variance + b.variance),
                             .sides = 1 / (share * share + (1 - share) * (1 - share))};
}

/* Without drift, the sums of the pairs vary as much as their differences. The ratio of the two
 * variances is an F with equal degrees of freedom, which maps to a t. */
static bool pair_up(struct estimate *estimate, const struct scale *scale,
                    const struct sb_ratio_question *question, double least_variance)
{
    struct side sums = describe(scale, question->b, 1, question->a.items);
    struct side gaps = describe(scale, question->b, -1, question->a.items);
    double variance = fmax(gaps.variance, least_variance), freedom = gaps.count - 1;
    double f = sums.variance / variance;
    if (!(f > 1 &&
          sb_student_tail(sqrt(freedom) * (sqrt(f) - 1 / sqrt(f)) / 2, freedom) < DRIFT_TAIL))
        return false;
    estimate->error = sqrt(variance / gaps.count);
    estimate->freedom = estimate->cautious_freedom = freedom;
    estimate->spread = sqrt(variance);
    estimate->sides = 1;
    return true;
}

/* The chance that is left beyond each end of a corrected interval. A row can be wrongly past only
 * the threshold that it is near, so each end gets the row's whole share. */
static double corrected_tail(size_t family)
{
    return fmin(PLAIN_TAIL, ALARM_RATE / (double)family);
}

/* An unchanged figure under much noise is near both thresholds. So the interval also reaches to "no
 * change", unless a test that splits the row's share between both directions rules that out. */
static void correct(const struct estimate *estimate, size_t family, double *low, double *high)
{
    double freedom = estimate->cautious_freedom;
    double reach = estimate->error * sb_student_quantile(corrected_tail(family), freedom);
    *low = estimate->change - reach;
    *high = estimate->change + reach;
    if ((*low > 0 || *high < 0) && sb_student_tail(fabs(estimate->change) / estimate->error,
                                                   freedom) > UNCHANGED_TAIL / (double)family) {
        *low = fmin(*low, 0);
        *high = fmax(*high, 0);
    }
}

static bool are_too_few(double count, size_t family)
{
    return count < 2 || sb_student_tail(WIDEST_QUANTILE, 2 * (count - 1)) > corrected_tail(family);
}

/* The least count above `have` at which an interval reaches no further than `room`. */
static size_t count_for(const struct estimate *estimate, double room, double tail, size_t have,
                        size_t family)
{
    size_t low = have, high = SB_RATIO_MOST_NEEDED + 1;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        double count = (double)middle;
        if (sb_student_tail(room * sqrt(count) / estimate->spread, estimate->sides * (count - 1)) <=
                tail &&
            !are_too_few(count, family))
            high = middle;
        else
            low = middle;
    }
    return high > SB_RATIO_MOST_NEEDED ? 0 : high;
}

/* A noisy estimate that happens to lie at a threshold would ask for any number, so the room is at
 * least half the threshold until the interval is that narrow. */
static size_t count_to_settle(const struct estimate *estimate, size_t have, size_t family)
{
    double change = estimate->change;
    bool within = change >= estimate->lower && change <= estimate->upper;
    double tail = within ? PLAIN_TAIL : corrected_tail(family);
    double room = fmin(fabs(change - estimate->lower), fabs(change - estimate->upper));
    if (estimate->error * sb_student_quantile(tail, estimate->freedom) > estimate->upper / 2)
        room = fmax(room, estimate->upper / 2);
    return count_for(estimate, room, tail, have, family);
}

/* Fieller's interval for a ratio of means. There is none while A's own interval holds zero. */
static void fieller(struct sb_ratio *result, struct side a, struct side b, double quantile)
{
    double doubt_a = quantile * quantile * a.variance / a.count;
    double doubt_b = quantile * quantile * b.variance / b.count;
    double divisor = a.mean * a.mean - doubt_a;
    if (!(divisor > 0))
        return;
    double reach = sqrt(doubt_a * b.mean * b.mean + doubt_b * divisor);
    result->low = (a.mean * b.mean - reach) / divisor;
    result->high = (a.mean * b.mean + reach) / divisor;
}

static void decide(struct sb_ratio *result, const struct estimate *estimate, bool logarithmic,
                   struct side a, struct side b, size_t family)
{
    double quantile = sb_student_quantile(PLAIN_TAIL, estimate->freedom), low, high;
    double plain_low = estimate->change - quantile * estimate->error;
    double plain_high = estimate->change + quantile * estimate->error;
    correct(estimate, family, &low, &high);
    if (logarithmic) {
        result->low = exp(plain_low);
        result->high = exp(plain_high);
        result->corrected_low = exp(low);
        result->corrected_high = exp(high);
    } else {
        fieller(result, a, b, quantile);
    }
    double count = fmin(a.count, b.count);
    if (low > estimate->upper || high < estimate->lower) {
        result->shift = low > estimate->upper ? SB_SHIFT_UP : SB_SHIFT_DOWN;
    } else if (plain_low >= estimate->lower && plain_high <= estimate->upper) {
        result->shift = SB_SHIFT_NONE;
    } else {
        result->shift = are_too_few(count, family) ? SB_SHIFT_TOO_FEW : SB_SHIFT_UNCLEAR;
        result->needed = count_to_settle(estimate, (size_t)count, family);
    }
}

static double extreme(const struct scale *scale, struct sb_values sample,
                      double (*pick)(double, double))
{
    double value = sample.items[0];
    for (size_t i = 1; i < sample.count; i++)
        value = pick(value, sample.items[i]);
    return on_scale(scale, value);
}

/* What the looks at one row share. */
struct weighing {
    const struct sb_ratio_question *question;
    const struct scale *scale;
    struct estimate first;
    double least_variance; /* of each side */
};

static bool is_change(enum sb_shift shift)
{
    return shift == SB_SHIFT_UP || shift == SB_SHIFT_DOWN;
}

static struct sb_ratio look_again(const struct weighing *weighing, struct side a, struct side b,
                                  double freedom, size_t part)
{
    struct sb_ratio result = sb_ratio_unknown();
    a.variance = fmax(a.variance, weighing->least_variance);
    b.variance = fmax(b.variance, weighing->least_variance);
    struct estimate estimate = welch(a, b);
    estimate.freedom = fmin(estimate.freedom, freedom);
    estimate.cautious_freedom = fmin(estimate.cautious_freedom, freedom);
    estimate.lower = weighing->first.lower;
    estimate.upper = weighing->first.upper;
    decide(&result, &estimate, true, a, b, part * weighing->question->family);
    result.centre_a = exp(a.mean);
    result.centre_b = exp(b.mean);
    result.ratio = exp(b.mean - a.mean);
    return result;
}

static struct side without_first(const struct scale *scale, struct sb_values sample)
{
    return describe(scale, (struct sb_values){sample.items + 1, sample.count - 1}, 0, NULL);
}

/* Yuen's: the mean without an eighth at each end, and the variance with those values pulled in. */
static struct side trimmed(const struct scale *scale, struct sb_values sample)
{
    size_t count = sample.count, cut = count / FEWEST_TO_TRIM;
    double *values = sb_memory_resize(NULL, count, sizeof *values);
    sb_stats_median(memcpy(values, sample.items, count * sizeof *values), count);
    for (size_t i = 0; i < cut; i++) {
        values[i] = values[cut];
        values[count - 1 - i] = values[count - 1 - cut];
    }
    struct side all = describe(scale, (struct sb_values){values, count}, 0, NULL);
    struct side kept = describe(scale, (struct sb_values){values + cut, count - 2 * cut}, 0, NULL);
    kept.variance = all.variance * (all.count - 1) / (kept.count - 1);
    free(values);
    return kept;
}

/* If nothing changed, both sides have one spread. So the steadier side may give it, and the other
 * is taken at its value that is nearest: it gains nothing by getting worse still. */
static void look_apart(struct sb_ratio *result, const struct weighing *weighing, struct side a,
                       struct side b)
{
    const struct scale *scale = weighing->scale;
    struct sb_values in_a = weighing->question->a, in_b = weighing->question->b;
    bool is_up = b.mean > a.mean, a_is_steadier = a.variance < b.variance;
    double near_a = extreme(scale, in_a, is_up ? fmax : fmin);
    double near_b = extreme(scale, in_b, is_up ? fmin : fmax);
    double gap = is_up ? near_b - near_a : near_a - near_b;
    if (!(gap > (is_up ? weighing->first.upper : -weighing->first.lower)))
        return;
    double freedom = (a_is_steadier ? a.count : b.count) - 1;
    a.variance = b.variance = fmin(a.variance, b.variance);
    *(a_is_steadier ? &b.mean : &a.mean) = a_is_steadier ? near_b : near_a;
    struct sb_ratio apart = look_again(weighing, a, b, freedom, APART_LOOK);
    if (!is_change(apart.shift)) {
        result->is_gross =
            gap > fmax(GROSS_GAP, 10 * weighing->first.upper) && (apart.low > 1 || apart.high < 1);
        return;
    }
    result->shift = apart.shift;
    result->basis = SB_BASIS_APART;
    result->needed = 0;
    *(is_up ? &result->low : &result->high) = is_up ? apart.low : apart.high;
    *(is_up ? &result->corrected_low : &result->corrected_high) =
        is_up ? apart.corrected_low : apart.corrected_high;
}

static bool adopt(struct sb_ratio *result, struct sb_ratio other, enum sb_basis basis)
{
    if (!is_change(other.shift))
        return false;
    *result = other;
    result->basis = basis;
    return true;
}

/* One stall, or a cold first run, widens the t interval without bound. */
static void look_past_stalls(struct sb_ratio *result, const struct weighing *weighing,
                             struct side a, struct side b)
{
    const struct scale *scale = weighing->scale;
    struct sb_values in_a = weighing->question->a, in_b = weighing->question->b;
    double count = fmin(a.count, b.count);
    if (count >= FEWEST_TO_SKIP_FIRST &&
        adopt(result,
              look_again(weighing, without_first(scale, in_a), without_first(scale, in_b), INFINITY,
                         SECOND_LOOK),
              SB_BASIS_LATER))
        return;
    if (count >= FEWEST_TO_TRIM && adopt(result,
                                         look_again(weighing, trimmed(scale, in_a),
                                                    trimmed(scale, in_b), INFINITY, SECOND_LOOK),
                                         SB_BASIS_TRIMMED))
        return;
    look_apart(result, weighing, a, b);
}

/* How far rounding may have moved a sample's centre. Repetitions that all read alike, or all but
 * for one step, were all rounded alike, so their number does not help. */
static double rounding_bias(const struct scale *scale, struct sb_values sample, double step)
{
    double least = sample.items[0], most = least;
    for (size_t i = 1; i < sample.count; i++) {
        least = fmin(least, sample.items[i]);
        most = fmax(most, sample.items[i]);
    }
    step = isnan(step) ? (scale->step < 1 ? scale->step : 0) : step;
    return most - least < 1.5 * step ? step / 2 : 0;
}

/* A change stands only if it is still one with each side moved towards the other by its rounding.
 */
static void allow_for_rounding(struct sb_ratio *result, const struct sb_ratio_question *question,
                               const struct scale *scale)
{
    double bias_a = rounding_bias(scale, question->a, question->printed_steps[0]);
    double bias_b = rounding_bias(scale, question->b, question->printed_steps[1]);
    double a = fabs(result->centre_a), b = fabs(result->centre_b);
    double change = fabs(result->centre_b - result->centre_a);
    double least_change = change - (bias_a + bias_b) * (1 + 1e-9);
    bool is_coarse = bias_a + bias_b > question->threshold * a;
    if (!is_change(result->shift) || (least_change > 0 && !is_coarse))
        return;
    if (scale->logarithmic) {
        double down = (1 - bias_b / b) / (1 + bias_a / a), up = (1 + bias_b / b) / (1 - bias_a / a);
        result->low = fmin(result->low, result->ratio * down);
        result->high = fmax(result->high, result->ratio * up);
        result->corrected_low = fmin(result->corrected_low, result->ratio * down);
        result->corrected_high = fmax(result->corrected_high, result->ratio * up);
    }
    if (least_change > question->threshold * (a + (b > a ? bias_a : -bias_a)))
        return;
    result->shift = SB_SHIFT_UNCLEAR;
    result->rounded = true;
    result->basis = SB_BASIS_ALL;
    result->step = 2 * fmax(bias_a, bias_b);
}

static void weigh(struct sb_ratio *result, const struct sb_ratio_question *question,
                  const struct scale *scale, struct side a, struct side b)
{
    double threshold = question->threshold, least = pow(fmin(LEAST_NOISE, threshold / 20), 2);
    double rounding_a = rounding_variance(scale, a, question->printed_steps[0]);
    double rounding_b = rounding_variance(scale, b, question->printed_steps[1]);
    if (a.variance + b.variance <= rounding_a + rounding_b) {
        result->step = rounding_a + rounding_b > 2 * least ? scale->step : 0;
        result->is_exact = rounding_a + rounding_b == 0;
        a.variance = fmax(rounding_a, scale->largest > 0 ? least : 0);
        b.variance = fmax(rounding_b, scale->largest > 0 ? least : 0);
    }
    struct estimate estimate = welch(a, b);
    result->paired = question->in_pairs && scale->logarithmic &&
                     pair_up(&estimate, scale, question, fmax(rounding_a + rounding_b, least));
    estimate.upper = scale->logarithmic ? log1p(threshold) : threshold * fabs(a.mean);
    estimate.lower = scale->logarithmic ? log1p(-fmin(threshold, 1)) : -estimate.upper;
    decide(result, &estimate, scale->logarithmic, a, b, question->family);
    if (result->shift <= SB_SHIFT_UNCLEAR && result->step == 0 && scale->logarithmic)
        look_past_stalls(result,
                         &(struct weighing){question, scale, estimate,
                                            fmax(fmax(rounding_a, rounding_b), least)},
                         a, b);
    allow_for_rounding(result, question, scale);
}

struct sb_ratio sb_ratio_unknown(void)
{
    return (struct sb_ratio){SB_SHIFT_TOO_FEW, NAN, NAN, NAN, NAN, NAN, NAN, NAN, .paired = false};
}

struct sb_ratio sb_ratio_judge(const struct sb_ratio_question *question)
{
    struct sb_ratio result = sb_ratio_unknown();
    struct scale scale = scale_of(question->a, question->b);
    if (!scale.finite)
        return result;
    struct side a = describe(&scale, question->a, 0, NULL);
    struct side b = describe(&scale, question->b, 0, NULL);
    result.centre_a = centre(&scale, question->a, a);
    result.centre_b = centre(&scale, question->b, b);
    if (result.centre_a != 0)
        result.ratio = result.centre_b / result.centre_a;
    if (a.count > 1 && b.count > 1) {
        weigh(&result, question, &scale, a, b);
    } else {
        struct estimate typical = {.spread = TYPICAL_NOISE * M_SQRT2, .sides = 2};
        result.needed = count_for(&typical, fmax(question->threshold, TYPICAL_NOISE),
                                  corrected_tail(question->family), 2, question->family);
    }
    return result;
}
