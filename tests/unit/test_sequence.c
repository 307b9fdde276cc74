#include "compare/ab/order.h"
#include "compare/ab/words.h"
#include "compare/sequence.h"
#include "tests/support/noise.h"
#include "tests/support/suite.h"

enum {
    MOST_PAIRS = 400,
};

struct trial {
    double ratio, noise;
    double stalls[2]; /* the share of each side's runs that take ten times as long */
    bool is_rate;
};

/* Looks after every second pair, and stops at the first answer. */
static struct sb_ratio run_until_settled(struct trial trial, unsigned short state[3])
{
    double values[2][MOST_PAIRS];
    struct sb_ratio result = sb_ratio_unknown();
    for (size_t count = 1; count <= MOST_PAIRS && result.shift <= SB_SHIFT_UNCLEAR; count++) {
        double drift = exp(0.3 * draw_normal(state));
        for (size_t side = 0; side < 2; side++) {
            double time = drift * exp(trial.noise * draw_normal(state)) * (side ? trial.ratio : 1) *
                          (erand48(state) < trial.stalls[side] ? 10 : 1);
            values[side][count - 1] = trial.is_rate ? 1 / time : time;
        }
        if (count >= 20 && count % (2 + count / 40 * 2) == 0)
            result = sb_sequence_judge(
                &(struct sb_ratio_question){
                    {values[0], count}, {values[1], count}, true, 0.02, .family = 1},
                trial.is_rate, SB_LOOK_QUICK);
    }
    return result;
}

static int count_of(enum sb_shift shift, struct trial trial, int trials)
{
    unsigned short state[3] = {7};
    int count = 0;
    for (int i = 0; i < trials; i++)
        count += run_until_settled(trial, state).shift == shift;
    return count;
}

START_TEST(repeated_looks_raise_few_false_alarms)
{
    struct trial trial = {1, 0.3, {0.1, 0.1}, false};
    ck_assert_int_le(count_of(SB_SHIFT_UP, trial, 200) + count_of(SB_SHIFT_DOWN, trial, 200), 6);
    ck_assert_int_le(count_of(SB_SHIFT_NONE, (struct trial){.ratio = 1.022, .noise = 0.03}, 200),
                     5);
    ck_assert_int_le(count_of(SB_SHIFT_UP, (struct trial){.ratio = 1.009, .noise = 0.03}, 200), 5);
}
END_TEST

START_TEST(stalls_hide_no_change)
{
    ck_assert_int_ge(count_of(SB_SHIFT_UP, (struct trial){1.05, 0.03, {0.1, 0.1}, false}, 100), 98);
    ck_assert_int_ge(count_of(SB_SHIFT_DOWN, (struct trial){1.05, 0.03, {0.1, 0}, true}, 100), 90);
    ck_assert_int_ge(count_of(SB_SHIFT_DOWN, (struct trial){0.95, 0.03, {0.1, 0.1}, false}, 100),
                     98);
    ck_assert_int_ge(count_of(SB_SHIFT_NONE, (struct trial){1, 0.02, {0.05, 0.05}, false}, 100),
                     95);
}
END_TEST

START_TEST(a_command_that_is_slow_now_and_then_is_worse)
{
    ck_assert_int_ge(count_of(SB_SHIFT_UP, (struct trial){1, 0.005, {0, 0.25}, false}, 100), 95);
    ck_assert_int_ge(count_of(SB_SHIFT_UP, (struct trial){1, 0.005, {0, 0.1}, false}, 100), 80);
}
END_TEST

START_TEST(the_interval_holds_the_ratio_and_has_a_width)
{
    unsigned short state[3] = {8};
    double a[60], b[60];
    struct sb_ratio_question question = {{a, 60}, {b, 60}, true, 0.02, .family = 3};
    int held = 0;
    for (int trial = 0; trial < 100; trial++) {
        for (size_t i = 0; i < SB_COUNT(a); i++) {
            a[i] = exp(0.05 * draw_normal(state));
            b[i] = 1.1 * exp(0.05 * draw_normal(state));
        }
        struct sb_ratio result = sb_sequence_judge(&question, trial % 2, SB_LOOK_FULL);
        ck_assert(result.corrected_low <= result.low && result.low < result.ratio &&
                  result.ratio < result.high && result.high < 1.1 * result.low);
        held += result.low < 1.1 && 1.1 < result.high;
    }
    ck_assert_int_ge(held, 95);
    question.b = question.a;
    struct sb_ratio equal = sb_sequence_judge(&question, false, SB_LOOK_FULL);
    ck_assert(equal.shift == SB_SHIFT_NONE && equal.low < 0.9995 && equal.high > 1.0005);
}
END_TEST

START_TEST(a_few_slow_runs_are_judged_when_the_time_is_up)
{
    const double a[] = {10.1, 10.2, 10.05, 10.15}, b[] = {10.9, 11.1, 10.8, 11.05};
    struct sb_ratio_question question = {{a, 4}, {b, 4}, true, 0.02, .family = 3};
    ck_assert(sb_sequence_judge(&question, false, SB_LOOK_LAST).shift == SB_SHIFT_UP);
    question.a.count = question.b.count = 1;
    ck_assert(sb_sequence_judge(&question, false, SB_LOOK_LAST).shift == SB_SHIFT_TOO_FEW);
}
END_TEST

START_TEST(zeros_and_coarse_figures_are_not_bet_on)
{
    double a[30] = {0}, b[30] = {0};
    struct sb_ratio_question question = {{a, 30}, {b, 30}, true, 0.02, .family = 1};
    ck_assert(sb_sequence_judge(&question, false, SB_LOOK_FULL).shift == SB_SHIFT_NONE);
    for (size_t i = 0; i < SB_COUNT(b); i++)
        b[i] = 2;
    ck_assert(sb_sequence_judge(&question, false, SB_LOOK_FULL).shift == SB_SHIFT_UP);
    question = (struct sb_ratio_question){{b, 30}, {b, 30}, true, 0.02, 1, {1, 1}};
    ck_assert(sb_sequence_judge(&question, false, SB_LOOK_FULL).shift == SB_SHIFT_UNCLEAR);
}
END_TEST

START_TEST(the_order_is_balanced_and_follows_the_seed)
{
    size_t firsts = 0, differences = 0;
    for (int64_t seed = 0; seed < 50; seed++) {
        for (size_t pair = 0; pair < 200; pair += 2) {
            ck_assert_uint_eq(sb_pairs_first(seed, pair) + sb_pairs_first(seed, pair + 1), 1);
            firsts += sb_pairs_first(seed, pair);
            differences += sb_pairs_first(seed, pair) != sb_pairs_first(seed + 1, pair);
        }
    }
    ck_assert(firsts > 2350 && firsts < 2650 && differences > 2350 && differences < 2650);
}
END_TEST

START_TEST(quoted_words_are_split_back)
{
    static const char bytes[] = "ab '\"\\$`|&;<>()*\n\t\xc3";
    struct sb_arena arena = {0};
    struct sb_error error;
    uint64_t state = 1;
    for (int trial = 0; trial < 2000; trial++) {
        char words[3][6] = {{0}};
        struct sb_text line = {0};
        struct sb_strings found = {0};
        for (size_t i = 0; i < SB_COUNT(words); i++) {
            for (size_t j = sb_test_random(&state) % sizeof *words; j--;)
                words[i][j] = bytes[sb_test_random(&state) % (sizeof bytes - 2)];
            sb_text_puts(&line, " ");
            sb_text_add_shell_word(&line, words[i]);
        }
        ck_assert(sb_words_split(sb_text_finish(&line, &arena), &found, &arena, &error));
        ck_assert_uint_eq(found.count, SB_COUNT(words));
        for (size_t i = 0; i < found.count; i++)
            ck_assert_str_eq(found.items[i], words[i]);
    }
    sb_arena_release(&arena);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, repeated_looks_raise_few_false_alarms);
    tcase_add_test(tests, stalls_hide_no_change);
    tcase_add_test(tests, a_command_that_is_slow_now_and_then_is_worse);
    tcase_add_test(tests, the_interval_holds_the_ratio_and_has_a_width);
    tcase_add_test(tests, a_few_slow_runs_are_judged_when_the_time_is_up);
    tcase_add_test(tests, zeros_and_coarse_figures_are_not_bet_on);
    tcase_add_test(tests, the_order_is_balanced_and_follows_the_seed);
    tcase_add_test(tests, quoted_words_are_split_back);
}
