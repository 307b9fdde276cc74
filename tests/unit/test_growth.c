#include <math.h>

#include "core/error.h"
#include "soak/verdict/growth.h"
#include "tests/support/suite.h"

#define MIB 0x1p20
#define IS(finding) (1U << SB_GROWTH_##finding)
#define ANY_BUT(finding) (~IS(finding))
#define UNDECIDED (~(IS(BOUNDED) | IS(RETURNS) | IS(GROWING)))

/* Each gives MiB above 500 for sample `i`, at `x` of the way through the run. */
#define SHAPE(name, expression)                                                                    \
    static double name(double x __attribute__((unused)), int i __attribute__((unused)))            \
    {                                                                                              \
        return expression;                                                                         \
    }
SHAPE(flat, 0)
SHAPE(warm_up, 200 * (1 - exp(-x / 0.03)))
SHAPE(sawtooth, 6.0 * (i % 17))
SHAPE(one_step, 80 * (x > 0.55))
SHAPE(one_fall, -80 * (x > 0.9))
SHAPE(spikes, 300 * (i % 40 > 37))
SHAPE(bump, 100 * (x > 0.6 && x < 0.7))
SHAPE(two_percent, 10 * x)
SHAPE(leak_after_warm_up, warm_up(x, i) + 30 * x)
SHAPE(leak_under_sawtooth, sawtooth(x, i) + 50 * x)
SHAPE(leak_and_step, one_step(x, i) + 20 * x)
SHAPE(stairs, 12 * floor(10 * x))
SHAPE(four_stairs, 12 * floor(4.3 * x))
SHAPE(leak_from_half_way, 100 * fmax(x - 0.45, 0))
SHAPE(leak_and_teardown, (500 + 900 * x) * fmin((1 - x) / 0.09, 1) - 500)
SHAPE(late_leak, 500 * fmax(x - 0.93, 0))
SHAPE(late_step, 50 * (x > 0.92))
SHAPE(leak_and_fall, 20 * x - 30 * (x > 0.6))
SHAPE(two_steps, 30 * (x > 0.4) + 30 * (x > 0.7))
SHAPE(settling, 200 * (1 - exp(-x / 0.3)))
SHAPE(filled_cache, 200 * fmin(x / 0.85, 1))
SHAPE(rising_spikes, (100 + 300 * x) * (i % 20 > 17))
SHAPE(taller_second_tooth, x < 0.45 ? 180 * x : 190 * (x - 0.45))
SHAPE(long_sawtooth, 100 * fmod(2.5 * x, 1))

static const struct {
    double (*shape)(double x, int i);
    unsigned findings;
} shapes[] = {
    {flat, IS(BOUNDED)},
    {warm_up, IS(BOUNDED)},
    {sawtooth, IS(BOUNDED)},
    {one_step, IS(BOUNDED)},
    {one_fall, IS(BOUNDED)},
    {spikes, IS(BOUNDED)},
    {bump, IS(BOUNDED)},
    {two_percent, IS(GROWING)},
    {leak_after_warm_up, IS(GROWING)},
    {leak_under_sawtooth, IS(GROWING)},
    {leak_and_step, IS(GROWING)},
    {stairs, IS(GROWING)},
    {four_stairs, IS(GROWING)},
    {leak_from_half_way, IS(GROWING)},
    {leak_and_teardown, IS(GROWING)},
    {late_leak, IS(LATE_RISE)},
    {late_step, IS(LATE_RISE)},
    {leak_and_fall, UNDECIDED | IS(GROWING)},
    {two_steps, UNDECIDED},
    {settling, IS(SETTLING)},
    {filled_cache, IS(SETTLING)},
    {rising_spikes, IS(RISING_PEAKS)},
    {taller_second_tooth, ANY_BUT(GROWING)},
    {long_sawtooth, ANY_BUT(GROWING)},
};

/* Close to normal, with a deviation of 1. */
static double noise(uint64_t *seed)
{
    double sum = -6;
    for (int i = 0; i < 12; i++)
        sum += (double)(sb_test_random(seed) >> 11) * 0x1p-53;
    return sum;
}

static struct sb_growth_rules rules_for(int count)
{
    return (struct sb_growth_rules){.end_s = count, .allowed_per_s = NAN, .least_allowance = 1};
}

static struct sb_growth judge(double (*shape)(double, int), int count, uint64_t seed,
                              struct sb_growth_rules rules)
{
    struct sb_trace trace = {0};
    for (int i = 0; i < count; i++)
        sb_trace_add(&trace, i, round((500 + shape((double)i / count, i) + noise(&seed)) * MIB));
    ck_assert_uint_le(trace.count, SB_TRACE_MAX_POINTS);
    struct sb_growth growth = sb_growth_judge(&trace, &rules);
    sb_trace_release(&trace);
    return growth;
}

START_TEST(each_shape_gets_its_finding_at_any_length)
{
    static const int counts[] = {500, 500, 500, 777, 777, 2000, 2000, 3 * SB_TRACE_MAX_POINTS};
    for (size_t i = 0; i < SB_COUNT(counts); i++) {
        struct sb_growth growth = judge(shapes[_i].shape, counts[i], i + 1, rules_for(counts[i]));
        ck_assert_msg(shapes[_i].findings & (1U << growth.finding), "%d samples gave finding %d",
                      counts[i], growth.finding);
        ck_assert(growth.finding <= SB_GROWTH_GROWING ? isnan(growth.more_s) : growth.more_s > 0);
        if (growth.finding == SB_GROWTH_BOUNDED)
            ck_assert(growth.slope.estimate <= growth.allowed &&
                      growth.slope.high <= 3 * growth.allowed);
    }
}
END_TEST

START_TEST(the_interval_covers_the_true_slope)
{
    const double truth = 10 * MIB / 400;
    int covered = 0;
    for (uint64_t seed = 1; seed <= 200; seed++) {
        struct sb_slope slope = judge(two_percent, 400, seed, rules_for(400)).slope;
        covered += slope.low <= truth && truth <= slope.high;
        ck_assert_double_lt(slope.high - slope.low, truth);
    }
    ck_assert_int_ge(covered, 180);
}
END_TEST

START_TEST(a_random_walk_seldom_passes_for_a_leak)
{
    int alarms = 0;
    for (uint64_t seed = 1, state = 7; seed <= 300; seed++) {
        struct sb_trace trace = {0};
        struct sb_growth_rules rules = rules_for(300);
        double level = 500;
        for (int i = 0; i < 300; i++)
            sb_trace_add(&trace, i, (level += noise(&state)) * MIB);
        alarms += sb_growth_judge(&trace, &rules).finding == SB_GROWTH_GROWING;
        sb_trace_release(&trace);
    }
    ck_assert_int_le(alarms, 6);
}
END_TEST

START_TEST(an_allowed_rate_divides_bounded_from_growing)
{
    struct sb_growth_rules rules = rules_for(1000);
    rules.allowed_per_s = 45 * MIB / 1000;
    ck_assert_int_eq(judge(leak_after_warm_up, 1000, 1, rules).finding, SB_GROWTH_BOUNDED);
    rules.allowed_per_s = 20 * MIB / 1000;
    ck_assert_int_eq(judge(leak_after_warm_up, 1000, 1, rules).finding, SB_GROWTH_GROWING);
}
END_TEST

START_TEST(the_warm_up_is_not_judged)
{
    struct sb_growth_rules rules = rules_for(10000);
    rules.warmup_s = 8500;
    struct sb_growth growth = judge(filled_cache, 10000, 1, rules);
    ck_assert(growth.finding == SB_GROWTH_BOUNDED && growth.sample_count == 1500);
}
END_TEST

START_TEST(few_or_missing_samples_are_no_pass)
{
    for (int count = 0; count < SB_GROWTH_MIN_SAMPLES; count++)
        ck_assert_int_eq(judge(flat, count, 1, rules_for(count)).finding, SB_GROWTH_TOO_FEW);
    ck_assert_int_eq(judge(flat, 500, 1, rules_for(1000)).finding, SB_GROWTH_GAP);
    ck_assert_int_eq(judge(stairs, 500, 1, rules_for(1000)).finding, SB_GROWTH_GROWING);
}
END_TEST

/* Bursts at one instant, long silences, constants and huge values. */
START_TEST(any_samples_give_a_consistent_answer)
{
    for (uint64_t trial = 0, seed = 3; trial < 1500; trial++) {
        struct sb_trace trace = {0};
        uint64_t count = sb_test_random(&seed) % 150,
                 range = UINT64_MAX >> (sb_test_random(&seed) % 64);
        uint64_t still = sb_test_random(&seed) % 40 + 1;
        double at_s = 0;
        for (uint64_t i = 0; i < count; i++) {
            at_s += sb_test_random(&seed) % still ? 0 : (double)(sb_test_random(&seed) % 100);
            sb_trace_add(&trace, at_s, (double)(sb_test_random(&seed) % range));
        }
        struct sb_growth_rules rules = rules_for((int)at_s);
        struct sb_growth growth = sb_growth_judge(&trace, &rules);
        if (growth.finding == SB_GROWTH_BOUNDED)
            ck_assert_double_le(growth.slope.high, 3 * growth.allowed);
        if (growth.finding == SB_GROWTH_GROWING)
            ck_assert_double_gt(growth.slope.low, growth.allowed);
        ck_assert(!(growth.slope.low > growth.slope.estimate ||
                    growth.slope.estimate > growth.slope.high));
        sb_trace_release(&trace);
    }
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_loop_test(tests, each_shape_gets_its_finding_at_any_length, 0, SB_COUNT(shapes));
    tcase_add_test(tests, the_interval_covers_the_true_slope);
    tcase_add_test(tests, a_random_walk_seldom_passes_for_a_leak);
    tcase_add_test(tests, an_allowed_rate_divides_bounded_from_growing);
    tcase_add_test(tests, the_warm_up_is_not_judged);
    tcase_add_test(tests, few_or_missing_samples_are_no_pass);
    tcase_add_test(tests, any_samples_give_a_consistent_answer);
}
