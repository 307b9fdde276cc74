/* Few test hosts have hardware counters, so the kernel's own events stand in for them. */
#include <linux/perf_event.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>

#include "base/process.h"
#include "host/counters.h"
#include "tests/support/suite.h"

static const struct sb_counter_sources sources = {
    PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_PAGE_FAULTS, PERF_COUNT_SW_TASK_CLOCK}, "powercap"};

static void run_shell(const char *script)
{
    struct sb_process process = {.argv = (const char *const[]){"sh", "-c", script, NULL},
                                 .timeout_s = 60};
    struct sb_process_result result;
    struct sb_error error;
    ck_assert(sb_process_run(&process, &result, &error) && sb_process_succeeded(&result));
}

START_TEST(only_the_programs_that_are_started_count)
{
    struct sb_counters counters;
    double one[SB_MEASURE_COUNT], none[SB_MEASURE_COUNT], many[SB_MEASURE_COUNT];
    unsigned opened = sb_counters_open(&counters, &sources, SB_MEASURE_BIT(SB_INSTRUCTIONS));
    run_shell(":");
    sb_counters_take(&counters, one);
    sb_test_write("made-meanwhile", "by this process");
    sb_counters_take(&counters, none);
    run_shell("for n in 1 2 3 4 5 6 7 8; do sh -c :; done");
    sb_counters_take(&counters, many);
    sb_counters_release(&counters);
    ck_assert(isnan(none[SB_INSTRUCTIONS]) && isnan(one[SB_CYCLES]) && isnan(one[SB_ENERGY]));
    /* A container may forbid even these. */
    ck_assert(opened ? many[SB_INSTRUCTIONS] > 4 * one[SB_INSTRUCTIONS]
                     : isnan(many[SB_INSTRUCTIONS]));
}
END_TEST

/* On one CPU the kernel switches straight from a parent to its child. */
START_TEST(every_run_is_counted_on_a_single_cpu)
{
    struct sb_counters counters;
    double values[SB_MEASURE_COUNT];
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((unsigned)sched_getcpu(), &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
    unsigned opened = sb_counters_open(&counters, &sources, SB_MEASURE_BIT(SB_INSTRUCTIONS));
    for (int run = 0; run < 100; run++) {
        run_shell(":");
        sb_counters_take(&counters, values);
        ck_assert_msg(opened ? values[SB_INSTRUCTIONS] > 0 : isnan(values[SB_INSTRUCTIONS]),
                      "run %d", run);
    }
    sb_counters_release(&counters);
}
END_TEST

static void set_zone(const char *zone, const char *name, const char *energy_uj)
{
    const char *const files[][2] = {
        {"name", name}, {"energy_uj", energy_uj}, {"max_energy_range_uj", "9000000\n"}};
    for (size_t i = 0; i < SB_COUNT(files); i++) {
        char path[128];
        snprintf(path, sizeof path, "powercap/%s/%s", zone, files[i][0]);
        FILE *file = fopen(path, "r+e");
        if (file)
            ck_assert(fputs(files[i][1], file) >= 0 && fclose(file) == 0);
        else
            sb_test_write(path, files[i][1]);
    }
}

START_TEST(energy_is_that_of_the_packages_and_may_wrap)
{
    struct sb_counters counters;
    double values[SB_MEASURE_COUNT];
    set_zone("intel-rapl:0", "package-0\n", "8000000\n");
    set_zone("intel-rapl:0:0", "core\n", "1000000\n");
    set_zone("intel-rapl:1", "package-1\n", "1000000\n");
    ck_assert_uint_eq(sb_counters_open(&counters, &sources, SB_MEASURE_BIT(SB_ENERGY)),
                      SB_MEASURE_BIT(SB_ENERGY));
    set_zone("intel-rapl:0", "package-0\n", "7000000\n");
    sb_counters_follow(&counters);
    set_zone("intel-rapl:0", "package-0\n", "1000000\n");
    set_zone("intel-rapl:0:0", "core\n", "5000000\n");
    set_zone("intel-rapl:1", "package-1\n", "1500000\n");
    sb_counters_take(&counters, values);
    ck_assert_double_eq(values[SB_ENERGY], 8 + 3 + 0.5);
    sb_counters_take(&counters, values);
    ck_assert(isnan(values[SB_ENERGY]));
    sb_counters_release(&counters);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, only_the_programs_that_are_started_count);
    tcase_add_test(tests, every_run_is_counted_on_a_single_cpu);
    tcase_add_test(tests, energy_is_that_of_the_packages_and_may_wrap);
}
