#include <math.h>

#include "compare/drift.h"
#include "tests/support/suite.h"

enum {
    TRIALS = 4,
};

/* Each trial computes for `cpu_s`, sleeps for `idle_s` and is kept waiting for `wait_s`. */
struct campaign {
    double probe, cpu_s, idle_s, wait_s;
};

static struct sb_drift drift_of(struct sb_figure figure, struct campaign a, struct campaign b)
{
    static double noisy[TRIALS] = {100, 101, 99, 102};
    struct sb_repetition trials[2][TRIALS];
    struct sb_drift_side sides[2];
    for (size_t side = 0; side < 2; side++) {
        struct campaign each = side ? b : a;
        for (size_t i = 0; i < TRIALS; i++)
            trials[side][i] =
                (struct sb_repetition){.duration_s = each.cpu_s + each.idle_s + each.wait_s,
                                       .cpu_s = each.cpu_s,
                                       .host_state = {each.probe, each.wait_s, 0, NAN}};
        sides[side] = (struct sb_drift_side){trials[side], TRIALS, &figure};
    }
    figure.values = figure.values ? figure.values : noisy;
    figure.count = TRIALS;
    figure.median = 100;
    return sb_drift_between(sides, true);
}

static const struct campaign quiet = {1, 1, 0, 0}, slowed = {1.2, 1.2, 0, 0}, shared = {1, 1, 0, 1};

START_TEST(a_slower_host_explains_only_a_slower_figure)
{
    struct sb_figure wall = sb_figure_of_measure(SB_WALL_TIME);
    struct sb_drift drift = drift_of(wall, quiet, slowed);
    ck_assert(drift.slower > log(1.2) && drift.slower < log(1.5));
    ck_assert(drift.faster == 0 && drift.least_faster == 0);
    drift = drift_of(wall, slowed, quiet);
    ck_assert(drift.slower == 0 && drift.faster > log(1.2));
    ck_assert(drift.least_faster > 0.05 && drift.least_faster < log(1.2));
    ck_assert(drift_of(wall, quiet, quiet).slower == 0);
    ck_assert(drift_of(wall, (struct campaign){NAN, 1, 0, 0}, slowed).slower == 0);
}
END_TEST

START_TEST(waiting_stretches_wall_time_and_a_sleep_feels_no_speed)
{
    struct sb_figure wall = sb_figure_of_measure(SB_WALL_TIME);
    ck_assert(drift_of(wall, quiet, shared).slower >= log(2));
    /* A wait that was taken for the whole run. */
    ck_assert(drift_of(wall, quiet, (struct campaign){1, 1, -1, 2}).slower < log(2.2));
    ck_assert(drift_of(sb_figure_of_measure(SB_CPU_TIME), quiet, shared).slower < 0.1);
    ck_assert(drift_of(wall, (struct campaign){1, 0.001, 1, 0}, (struct campaign){2, 0.002, 1, 0})
                  .slower < 0.01);
}
END_TEST

START_TEST(only_figures_of_speed_follow_the_host)
{
    static const struct {
        const char *unit;
        bool higher_is_better, follows;
    } kinds[] = {
        {"s", false, true},      {"ns/op", false, true},       {"GB/s", true, true},
        {"IOPS", true, true},    {"fps", true, true},          {"score", true, true},
        {"cycles", false, true}, {"cycles/byte", false, true}, {"B", false, false},
        {"B/op", false, false},  {"allocs/op", false, false},  {"instructions", false, false}};
    for (size_t i = 0; i < SB_COUNT(kinds); i++) {
        struct sb_figure figure = {.unit = kinds[i].unit,
                                   .higher_is_better = kinds[i].higher_is_better};
        ck_assert_msg((drift_of(figure, quiet, slowed).slower > 0) == kinds[i].follows, "%s",
                      kinds[i].unit);
    }
    double constant[TRIALS] = {100, 100, 100, 100};
    ck_assert(drift_of((struct sb_figure){.unit = "s", .values = constant}, quiet, slowed).slower ==
              0);
    struct sb_figure on_gpu = {.unit = "GB/s", .device = "cuda:0", .device_name = "H100"};
    ck_assert(drift_of(on_gpu, quiet, slowed).slower == 0);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, a_slower_host_explains_only_a_slower_figure);
    tcase_add_test(tests, waiting_stretches_wall_time_and_a_sleep_feels_no_speed);
    tcase_add_test(tests, only_figures_of_speed_follow_the_host);
}
