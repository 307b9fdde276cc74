#include <float.h>
#include <math.h>

#include "base/text.h"
#include "compare/changes.h"
#include "tests/support/suite.h"

enum {
    FAMILY = 100,
    RUNS = 60,
};

static struct sb_arena arena;

static struct sb_run_series series_of(const double *values, size_t count)
{
    struct sb_run_value *runs = sb_arena_alloc(&arena, count, sizeof *runs);
    for (size_t i = 0; i < count; i++)
        runs[i] = (struct sb_run_value){values[i], .threshold = 0.02, .floor = -INFINITY};
    return (struct sb_run_series){runs, count, .higher_is_better = false};
}

/* Each change as its first index, ".." for creep, and whether it stands (!), was repaired (r), is
 * an improvement (+) or is unconfirmed (?). */
static const char *spell(struct sb_run_series series)
{
    struct sb_text text = {0};
    sb_changes_find(&series, 1, &arena);
    for (size_t i = 0; i < series.change_count; i++) {
        const struct sb_change *change = &series.changes[i];
        sb_text_separate(&text, " ");
        sb_text_printf(&text, "%zu%s%c", change->move.first,
                       change->move.first < change->move.last ? ".." : "",
                       change->stands          ? '!'
                       : !change->is_confirmed ? '?'
                       : change->is_worse      ? 'r'
                                               : '+');
    }
    return sb_text_finish(&text, &arena);
}

#define SERIES(...)                                                                                \
    series_of((const double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double))
#define assert_changes(expected, series)                                                           \
    do {                                                                                           \
        const char *found = spell(series);                                                         \
        ck_assert_str_eq(found, expected);                                                         \
    } while (0)

static double uniform(uint64_t *seed)
{
    return ((double)(sb_test_random(seed) % (1U << 30)) + 0.5) / (1U << 30);
}

static double normal(uint64_t *seed)
{
    double radius = sqrt(-2 * log(uniform(seed)));
    return radius * cos(2 * M_PI * uniform(seed));
}

START_TEST(a_step_needs_two_runs_and_one_bad_run_is_none)
{
    assert_changes("3!", SERIES(100, 101, 99, 120, 121, 119));
    assert_changes("4!", SERIES(100, 101, 99, 100, 120, 121));
    assert_changes("5?", SERIES(100, 101, 99, 100, 101, 150));
    assert_changes("", SERIES(100, 101, 150, 99, 100, 101));
    assert_changes("", SERIES(150, 100, 101, 99, 100, 101));
    assert_changes("", SERIES(100, 101, 99, 100, 150, 101));
    assert_changes("5!", SERIES(100, 101, 190, 99, 100, 120, 121, 119, 120));
    assert_changes("", SERIES(100, 100, 200));
    assert_changes("13?", SERIES(100, 101, 99, 100, 101, 99, 100, 101, 99, 100, 101, 99, 200, 106));
    assert_changes("2!", SERIES(70, 70, 100, 101, 100, 99, 100, 101, 100, 99, 100, 101, 100, 99,
                                100, 101, 100, 99));
}
END_TEST

START_TEST(a_regression_stands_until_its_level_is_regained)
{
    assert_changes("4r 8+", SERIES(100, 101, 99, 100, 130, 131, 129, 130, 100, 101, 99, 100));
    assert_changes("4! 8+", SERIES(100, 101, 99, 100, 150, 151, 149, 150, 120, 121, 119, 120));
    assert_changes("4+ 8!", SERIES(100, 101, 99, 100, 50, 51, 50, 50, 80, 81, 79, 80));
    assert_changes("3r 6+ 9!", SERIES(100, 100, 100, 130, 130, 130, 100, 100, 100, 130, 130, 130));
}
END_TEST

START_TEST(small_steps_add_up_to_creep)
{
    assert_changes("", SERIES(100, 100, 100, 100, 101.5, 101.5, 101.5, 101.5));
    assert_changes("4..!", SERIES(100, 100, 100, 100, 101.5, 101.5, 101.5, 101.5, 103, 103, 103));
    assert_changes("1..!", SERIES(100, 101, 102, 103, 104, 105, 106, 107));
}
END_TEST

START_TEST(any_finite_values_are_judged)
{
    assert_changes("", SERIES(0, 0, 0, 0, 0, 0));
    assert_changes("3!", SERIES(0, 0, 0, 5, 5, 5));
    assert_changes("3+", SERIES(-10, -10.1, -9.9, -20, -20.1, -19.9));
    assert_changes("3!", SERIES(-DBL_MAX, -DBL_MAX, -DBL_MAX, DBL_MAX, DBL_MAX, DBL_MAX));
    assert_changes("3!", SERIES(1e-320, 1e-320, 1e-320, 1e300, 1e300, 1e300));
}
END_TEST

static struct sb_run_series limited(struct sb_run_value limits)
{
    struct sb_run_value *runs = sb_arena_alloc(&arena, RUNS, sizeof *runs);
    for (size_t i = 0; i < RUNS; i++) {
        runs[i] = limits;
        runs[i].value = i < RUNS / 2 ? 10 : 11;
    }
    return (struct sb_run_series){runs, RUNS, .higher_is_better = false};
}

START_TEST(a_change_must_pass_each_limit)
{
    assert_changes("30!", limited((struct sb_run_value){0, 0.09, 0.9, 0.9, 10.9}));
    assert_changes("", limited((struct sb_run_value){.threshold = 0.11}));
    assert_changes("", limited((struct sb_run_value){.printed_step = 1}));
    assert_changes("", limited((struct sb_run_value){.least_difference = 1.1}));
    assert_changes("", limited((struct sb_run_value){.floor = 11.1}));
}
END_TEST

/* 2% of noise: normal, with heavy tails, or correlated. */
static void draw(double *values, int kind, uint64_t *seed)
{
    double noise = normal(seed);
    for (size_t i = 0; i < RUNS; i++) {
        noise = kind == 2 ? 0.5 * noise + 0.87 * normal(seed) : normal(seed);
        noise /= kind == 1 ? sqrt(-log(uniform(seed) * uniform(seed)) / 2) : 1;
        values[i] = 100 * exp(0.02 * noise);
    }
}

START_TEST(among_many_figures_the_two_that_changed_are_found_and_few_others)
{
    enum {
        HISTORIES = 10,
        START = 20,
    };
    uint64_t seed = 17;
    size_t steps = 0, creeps = 0, false_alarms = 0;
    for (int history = 0; history < HISTORIES; history++) {
        struct sb_run_series all[FAMILY];
        for (size_t i = 0; i < FAMILY; i++) {
            double values[RUNS];
            draw(values, _i, &seed);
            for (size_t j = START; i < 2 && j < RUNS; j++)
                values[j] *= i ? 1 + 0.006 * (double)(j - START) : 1.15;
            all[i] = series_of(values, RUNS);
        }
        sb_changes_find(all, FAMILY, &arena);
        const struct sb_change *step = all[0].changes, *creep = all[1].changes;
        steps += step && step->stands && step->move.first == START && step->move.last == START;
        creeps += creep && creep->stands && creep->move.last > creep->move.first + 20;
        for (size_t i = 2; i < FAMILY; i++)
            false_alarms += all[i].change_count && all[i].changes->is_confirmed;
    }
    ck_assert_uint_ge(steps, 8);
    ck_assert_uint_ge(creeps, 8);
    ck_assert_uint_le(false_alarms, 4);
}
END_TEST

START_TEST(what_only_the_family_hides_is_unconfirmed)
{
    struct sb_run_series all[FAMILY] = {SERIES(100, 104, 96, 130, 135, 125)};
    for (size_t i = 1; i < FAMILY; i++)
        all[i] = SERIES(1, 1, 1, 1, 1, 1);
    assert_changes("3!", all[0]);
    sb_changes_find(all, FAMILY, &arena);
    ck_assert(all[0].change_count && all[0].changes[all[0].change_count - 1].move.first == 3);
    ck_assert(!all[0].changes->is_confirmed && all[0].least_step > 0.3);
}
END_TEST

static void release(void)
{
    sb_arena_release(&arena);
}

void sb_test_register(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, release);
    tcase_add_test(tests, a_step_needs_two_runs_and_one_bad_run_is_none);
    tcase_add_test(tests, a_regression_stands_until_its_level_is_regained);
    tcase_add_test(tests, small_steps_add_up_to_creep);
    tcase_add_test(tests, any_finite_values_are_judged);
    tcase_add_test(tests, a_change_must_pass_each_limit);
    tcase_add_loop_test(tests, among_many_figures_the_two_that_changed_are_found_and_few_others, 0,
                        3);
    tcase_add_test(tests, what_only_the_family_hides_is_unconfirmed);
}
