#include <math.h>

#include "report/norm.h"
#include "tests/support/suite.h"

enum {
    MOST = 512,
};

static struct sb_norm norm_of(double *values, size_t count, bool higher_is_better)
{
    static struct sb_figure figures[MOST];
    static const struct sb_figure *pointers[MOST];
    for (size_t i = 0; i < count; i++) {
        figures[i] = (struct sb_figure){.higher_is_better = higher_is_better,
                                        .values = &values[i],
                                        .count = 1,
                                        .median = values[i]};
        pointers[i] = &figures[i];
    }
    return sb_norm_of(pointers, count, 10);
}

static bool inside(struct sb_norm norm, double value)
{
    return value >= norm.low && value <= norm.high;
}

static double uniform(uint64_t *seed)
{
    return ((double)(sb_test_random(seed) >> 11) + 0.5) * 0x1p-53;
}

static void fill(double *values, size_t count, double noise, uint64_t *seed)
{
    for (size_t i = 0; i < count; i++) {
        double radius = sqrt(-2 * log(uniform(seed)));
        values[i] = 100 * exp(noise * radius * cos(2 * M_PI * uniform(seed)));
    }
}

START_TEST(a_third_of_the_speed_is_outside_even_in_half_of_a_noisy_fleet)
{
    uint64_t seed = 1;
    double values[MOST];
    for (int round = 0; round < 2000; round++) {
        size_t count = 2 + sb_test_random(&seed) % 63,
               slow = 1 + sb_test_random(&seed) % (count / 2);
        bool rates = round % 2;
        fill(values, count, 0.05, &seed);
        for (size_t i = 0; i < slow; i++)
            values[i] *= rates ? 1.0 / 3 : 3;
        struct sb_norm norm = norm_of(values, count, rates);
        for (size_t i = 0; i < slow; i++)
            ck_assert(!inside(norm, values[i]));
    }
}
END_TEST

/* The rates that docs/report.md gives. */
START_TEST(healthy_fleets_seldom_have_an_outlier)
{
    static const struct {
        size_t count;
        double noise;
        int alarms; /* in 1,000 fleets */
    } rows[] = {
        {2, 0.01, 0},   {8, 0.01, 0},  {64, 0.01, 0}, {512, 0.01, 0},
        {2, 0.02, 0},   {8, 0.02, 0},  {64, 0.02, 0}, {512, 0.02, 0},
        {2, 0.05, 151}, {8, 0.05, 54}, {64, 0.05, 2}, {512, 0.05, 0},
    };
    uint64_t seed = 2;
    double values[MOST];
    for (size_t i = 0; i < SB_COUNT(rows); i++) {
        int alarms = 0;
        for (int round = 0; round < 1000; round++) {
            fill(values, rows[i].count, rows[i].noise, &seed);
            struct sb_norm norm = norm_of(values, rows[i].count, true);
            size_t at = 0;
            while (at < rows[i].count && inside(norm, values[at]))
                at++;
            alarms += at < rows[i].count;
        }
        ck_assert_int_eq(alarms, rows[i].alarms);
    }
}
END_TEST

START_TEST(the_noise_of_repetitions_widens_the_limits)
{
    double noisy[] = {80, 100, 120};
    struct sb_figure figure = {
        .higher_is_better = true, .values = noisy, .count = 3, .median = 100};
    struct sb_norm norm = sb_norm_of((const struct sb_figure *[]){&figure, &figure}, 2, 10);
    ck_assert_double_eq(norm.low, 50);
    ck_assert_double_eq_tol(norm.high, 100 + 6 * 20 / sqrt(3), 1e-9);
}
END_TEST

START_TEST(zero_and_negative_figures_have_limits_too)
{
    struct sb_norm norm = norm_of((double[]){0, 0, 5}, 3, false);
    ck_assert(inside(norm, 0) && !inside(norm, 5));
    norm = norm_of((double[]){-100, -101, -300}, 3, true);
    ck_assert(inside(norm, -100) && inside(norm, -101) && !inside(norm, -300));
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, a_third_of_the_speed_is_outside_even_in_half_of_a_noisy_fleet);
    tcase_add_test(tests, healthy_fleets_seldom_have_an_outlier);
    tcase_add_test(tests, the_noise_of_repetitions_widens_the_limits);
    tcase_add_test(tests, zero_and_negative_figures_have_limits_too);
}
