/* The stored figures are SciPy 1.17.1's, from the calls that the comments give. */
#include <float.h>

#include "base/student.h"
#include "core/error.h"
#include "tests/support/noise.h"
#include "tests/support/suite.h"

#define VALUES(...)                                                                                \
    ((struct sb_values){(const double[]){__VA_ARGS__},                                             \
                        sizeof((double[]){__VA_ARGS__}) / sizeof(double)})
#define assert_close(value, expected) ck_assert_double_eq_tol((value) / (expected), 1, 1e-9)

static struct sb_ratio judge(struct sb_values a, struct sb_values b, size_t family)
{
    return sb_ratio_judge(&(struct sb_ratio_question){a, b, false, 0.02, family, {NAN, NAN}});
}

/* stats.t.isf(tail, freedom) */
START_TEST(quantiles_and_tails_are_scipys)
{
    static const double tails[] = {0.4, 0.025, 2.5e-4, 1e-9};
    static const struct {
        double freedom, t[4];
    } known[] = {
        {1, {0.324919696233, 12.7062047362, 1273.23928294, 318309886.184}},
        {1.37, {0.30533269227, 6.88507315664, 200.500322006, 1746716.7093}},
        {2, {0.288675134595, 4.30265272975, 44.7045872929, 22360.6797415}},
        {4.5, {0.268751835542, 2.6589123472, 8.91989161132, 144.537663458}},
        {18, {0.257123042638, 2.10092204024, 4.23316730025, 11.0072240775}},
        {300, {0.25357189492, 1.96790301126, 3.5191778935, 6.18759806273}},
        {19998, {0.253350473601, 1.96008261702, 3.48132720126, 6.00058040694}},
    };
    for (size_t i = 0; i < SB_COUNT(known); i++)
        for (size_t j = 0; j < SB_COUNT(tails); j++) {
            assert_close(sb_student_quantile(tails[j], known[i].freedom), known[i].t[j]);
            assert_close(sb_student_tail(known[i].t[j], known[i].freedom), tails[j]);
        }
    ck_assert(sb_student_tail(0, 3) == 0.5 && sb_student_tail(INFINITY, 3) == 0);
    ck_assert(sb_student_tail(1e200, 3) == 0 && isnan(sb_student_tail(NAN, 3)));
}
END_TEST

/* exp(stats.ttest_ind(log(b), log(a), equal_var=False).confidence_interval(level)), at 0.95 and,
 * for N rows, at 1 - 0.1 / N; and stats.gmean */
START_TEST(the_intervals_are_welchs_on_logarithms)
{
    struct sb_values a = VALUES(101.3, 99.2, 100.4, 98.7, 100.9, 99.6);
    struct sb_values b = VALUES(104.1, 107.9, 103.2, 109.4, 105.5, 102.8);
    struct sb_ratio alone = judge(a, b, 1), among = judge(a, b, 20);
    assert_close(alone.centre_a, 100.01237668691697);
    assert_close(alone.ratio, 1.0544242369046855);
    assert_close(alone.low, 1.026845549667261);
    assert_close(alone.high, 1.0827436236465153);
    assert_close(judge(a, b, 5).corrected_low, 1.0194175533568275);
    ck_assert(among.corrected_low == 1); /* the two-sided test leaves no change open */
    assert_close(among.corrected_high, 1.1037807320124875);
    ck_assert(among.low == alone.low && alone.corrected_low == alone.low);
    ck_assert(alone.shift == SB_SHIFT_UP && among.shift == SB_SHIFT_UNCLEAR);
    ck_assert(judge(b, a, 1).shift == SB_SHIFT_DOWN);
    b.count = 4;
    assert_close(judge(a, b, 1).low, 1.0166658910806443);
    assert_close(judge(a, b, 1).high, 1.1073855380888227);
}
END_TEST

/* exp(stats.ttest_rel(log(b), log(a)).confidence_interval()) */
START_TEST(pairs_that_drift_together_are_judged_by_their_differences)
{
    struct sb_values a = VALUES(80.3, 120.2, 95.4, 140.7, 70.9, 110.6);
    struct sb_values b = VALUES(84.1, 126.9, 99.2, 148.4, 74.5, 115.3);
    struct sb_ratio result =
        sb_ratio_judge(&(struct sb_ratio_question){a, b, true, 0.02, .family = 1});
    ck_assert(result.paired && result.shift == SB_SHIFT_UP);
    assert_close(result.low, 1.0417000283700588);
    assert_close(result.high, 1.055274957084174);
    ck_assert(judge(a, b, 1).shift == SB_SHIFT_UNCLEAR);
}
END_TEST

/* The roots in r of abs(stats.ttest_ind(b, r * a, equal_var=False).statistic) =
 * stats.t.isf(0.025, stats.ttest_ind(b, a, equal_var=False).df) */
START_TEST(values_below_zero_are_judged_by_their_difference)
{
    struct sb_ratio result =
        judge(VALUES(-10.3, -9.6, -10.1, -9.9), VALUES(-12.4, -11.8, -12.9, -12.2), 1);
    ck_assert(result.shift == SB_SHIFT_DOWN);
    assert_close(result.low, 1.1623141251512723);
    assert_close(result.high, 1.312458190166444);
    result = judge(VALUES(-1.5, 1.25, 0.5), VALUES(40.5, 41.5, 39.5), 1);
    ck_assert(result.shift == SB_SHIFT_UP && isnan(result.low) && isnan(result.high));
}
END_TEST

START_TEST(zero_has_no_ratio_but_a_verdict)
{
    struct sb_values none = VALUES(0, 0, 0), some = VALUES(7, 7, 7);
    ck_assert(judge(none, some, 1).shift == SB_SHIFT_UP && isnan(judge(none, some, 1).ratio));
    ck_assert(judge(some, none, 1).shift == SB_SHIFT_DOWN && judge(some, none, 1).ratio == 0);
    ck_assert(judge(none, none, 1).shift == SB_SHIFT_NONE);
}
END_TEST

START_TEST(equal_readings_of_a_coarse_timer_prove_nothing)
{
    struct sb_values one = VALUES(0.01, 0.01, 0.01), two = VALUES(0.02, 0.02, 0.02);
    struct sb_values fine = VALUES(12.34, 12.34, 12.34), count = VALUES(3, 3, 3);
    ck_assert(judge(one, one, 1).shift == SB_SHIFT_UNCLEAR);
    assert_close(judge(one, one, 1).step, 0.01);
    ck_assert(judge(one, two, 5).shift == SB_SHIFT_UNCLEAR);
    ck_assert(judge(one, fine, 5).shift == SB_SHIFT_UP);
    ck_assert(judge(fine, fine, 5).shift == SB_SHIFT_NONE);
    ck_assert(judge(count, count, 5).shift == SB_SHIFT_NONE);
    ck_assert(judge(VALUES(100, 100), VALUES(90, 90), 5).shift == SB_SHIFT_DOWN);
}
END_TEST

/* 0.01505 and 0.01492, printed with two decimals, in an archive that records no step. */
START_TEST(rounding_alone_is_no_change)
{
    struct sb_values twos = VALUES(0.02, 0.02, 0.02, 0.02, 0.02, 0.02, 0.02, 0.02, 0.02, 0.02);
    struct sb_ratio result =
        judge(twos, VALUES(0.01, 0.01, 0.01, 0.01, 0.01, 0.01, 0.01, 0.01, 0.01, 0.02), 1);
    ck_assert(result.shift == SB_SHIFT_UNCLEAR && result.rounded && result.high > 0.99);
    result = judge(twos, VALUES(0.06, 0.06, 0.06, 0.06, 0.06, 0.06, 0.06, 0.06, 0.06, 0.06), 1);
    ck_assert(result.shift == SB_SHIFT_UP && result.low <= 2.21 && result.high >= 4.33);
}
END_TEST

START_TEST(equal_repetitions_still_have_an_interval)
{
    struct sb_values fives = VALUES(5, 5, 5), fine = VALUES(1234.567, 1234.567, 1234.567);
    struct sb_ratio_question question = {fives, fives, true, 0.02, 1, {1, 1}};
    struct sb_ratio result = sb_ratio_judge(&question);
    ck_assert(result.shift == SB_SHIFT_UNCLEAR && result.high > 1.1);
    question.printed_steps[0] = question.printed_steps[1] = 0;
    result = sb_ratio_judge(&question);
    ck_assert(result.shift == SB_SHIFT_NONE && result.is_exact && result.high > 1.001);
    result = judge(fine, fine, 1);
    ck_assert(result.shift == SB_SHIFT_NONE && result.low < 0.999 && result.high > 1.001);
}
END_TEST

START_TEST(stalls_hide_few_slowdowns_and_raise_few_alarms)
{
    unsigned short state[3] = {5};
    struct scene scene = {SHAPE_STALLS, 0.01, 0, 10, 10, false, 0.02};
    ck_assert_double_ge(catch_rate(&scene, 1, 1.05, 1000, state), 0.75);
    for (size_t count = 3; count <= 9; count += 2) {
        scene = (struct scene){SHAPE_HEAVY, 0.2, 0, count, count, false, 0.02};
        ck_assert_double_le(alarm_rate(&scene, 3, 1000, state), 0.05);
    }
}
END_TEST

START_TEST(too_little_is_never_a_verdict)
{
    struct sb_values a = VALUES(100.1, 101.2), b = VALUES(120.3, 121.9);
    struct sb_ratio result = judge(VALUES(100), b, 1);
    ck_assert(result.shift == SB_SHIFT_TOO_FEW && isnan(result.low) && result.ratio > 1.2);
    ck_assert(result.needed > 2 && result.needed < judge(a, VALUES(100), 200).needed);
    ck_assert(judge(a, b, 1).shift == SB_SHIFT_UP);
    ck_assert(judge(a, b, 200).shift == SB_SHIFT_TOO_FEW && judge(a, b, 200).needed == 3);
    ck_assert(judge(a, VALUES(100.1, NAN), 1).shift == SB_SHIFT_TOO_FEW);
    ck_assert(judge(VALUES(INFINITY, INFINITY), a, 1).shift == SB_SHIFT_TOO_FEW);
}
END_TEST

START_TEST(the_ends_of_the_range_are_judged_like_the_middle)
{
    struct sb_values huge = VALUES(DBL_MAX, 0.99 * DBL_MAX, 0.995 * DBL_MAX);
    struct sb_values below = VALUES(-DBL_MAX, -0.99 * DBL_MAX, -0.995 * DBL_MAX);
    struct sb_values tiny = VALUES(1.001e-305, 1.002e-305, 1.003e-305);
    ck_assert(judge(tiny, huge, 1).shift == SB_SHIFT_UP);
    ck_assert(judge(huge, below, 1).shift == SB_SHIFT_DOWN);
    ck_assert(judge(tiny, tiny, 1).shift == SB_SHIFT_NONE);
}
END_TEST

START_TEST(the_count_that_is_asked_for_settles_most_rows)
{
    unsigned short state[3] = {4};
    int asked = 0, settled = 0;
    for (int i = 0; i < 400; i++) {
        struct scene scene = {SHAPE_NORMAL, 0.02, 0, 5, 5, false, 0.02};
        scene.count_a = scene.count_b = draw_row(&scene, 20, 1.06, state).needed;
        if (scene.count_a == 0 || scene.count_a > MOST_REPETITIONS)
            continue;
        ck_assert_uint_gt(scene.count_a, 5);
        asked++;
        settled += draw_row(&scene, 20, 1.06, state).shift == SB_SHIFT_UP;
    }
    ck_assert(asked > 100 && settled > asked / 2);
}
END_TEST

START_TEST(identical_runs_rarely_raise_an_alarm)
{
    unsigned short state[3] = {1};
    struct scene scene = {SHAPE_NORMAL, 0.2, 0, 10, 10, _i, 0.02};
    ck_assert_double_le(alarm_rate(&scene, 1, 2000, state), 0.05);
    ck_assert_double_le(alarm_rate(&scene, 10, 1000, state), 0.05);
    ck_assert_double_le(alarm_rate(&scene, 200, 150, state), 0.05);
    scene = (struct scene){SHAPE_NORMAL, 0.2, 0, 2, 10, false, 0.02};
    ck_assert_double_le(alarm_rate(&scene, 50, 200, state), 0.05);
}
END_TEST

START_TEST(a_slowdown_of_five_percent_is_caught_among_200_rows)
{
    unsigned short state[3] = {2};
    struct scene scene = {SHAPE_NORMAL, 0.01, 0, 10, 10, _i, 0.02};
    ck_assert_double_ge(catch_rate(&scene, 200, 1.05, 4000, state), 0.95);
    ck_assert_double_ge(catch_rate(&scene, 200, 0.95, 4000, state), 0.95);
}
END_TEST

START_TEST(a_change_beyond_the_threshold_is_rarely_called_none)
{
    unsigned short state[3] = {3};
    struct scene scene = {SHAPE_NORMAL, 0.01, 0, 10, 10, false, 0.02};
    int called_none = 0;
    for (int i = 0; i < 2000; i++)
        called_none += draw_row(&scene, 1, 1.021, state).shift == SB_SHIFT_NONE;
    ck_assert_int_le(called_none, 50);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, quantiles_and_tails_are_scipys);
    tcase_add_test(tests, the_intervals_are_welchs_on_logarithms);
    tcase_add_test(tests, pairs_that_drift_together_are_judged_by_their_differences);
    tcase_add_test(tests, values_below_zero_are_judged_by_their_difference);
    tcase_add_test(tests, zero_has_no_ratio_but_a_verdict);
    tcase_add_test(tests, equal_readings_of_a_coarse_timer_prove_nothing);
    tcase_add_test(tests, rounding_alone_is_no_change);
    tcase_add_test(tests, equal_repetitions_still_have_an_interval);
    tcase_add_test(tests, stalls_hide_few_slowdowns_and_raise_few_alarms);
    tcase_add_test(tests, too_little_is_never_a_verdict);
    tcase_add_test(tests, the_ends_of_the_range_are_judged_like_the_middle);
    tcase_add_test(tests, the_count_that_is_asked_for_settles_most_rows);
    tcase_add_loop_test(tests, identical_runs_rarely_raise_an_alarm, 0, 2);
    tcase_add_loop_test(tests, a_slowdown_of_five_percent_is_caught_among_200_rows, 0, 2);
    tcase_add_test(tests, a_change_beyond_the_threshold_is_rarely_called_none);
}
