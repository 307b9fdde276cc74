/* The timing harness, its samples, and the watch for throttling. */
#include <math.h>
#include <stdlib.h>

#include "bench/harness.h"
#include "bench/samples.h"
#include "core/clock.h"
#include "tests/support/suite.h"

static struct sb_samples samples;

START_TEST(a_long_series_keeps_all_of_its_time)
{
    const size_t total = 100000;
    for (size_t i = 0; i < total; i++)
        sb_samples_add(&samples, (double)i);
    struct sb_summary summary = sb_samples_summarize(&samples);
    ck_assert_uint_eq(samples.count, total / 32);
    ck_assert_double_eq(summary.min, 15.5);
    ck_assert_double_eq(summary.median, 49999.5);
    ck_assert_double_eq(summary.max, 99983.5);
}
END_TEST

START_TEST(precision_needs_enough_samples_and_both_ends)
{
    double outlier = _i ? 98 : 102;
    for (int i = 0; i < SB_SAMPLES_FOR_PRECISION; i++) {
        ck_assert(!sb_samples_are_precise(&samples, 100));
        sb_samples_add(&samples, i < 3 ? outlier : 100);
    }
    ck_assert(sb_samples_are_precise(&samples, 2));
    ck_assert(!sb_samples_are_precise(&samples, 1.9));
}
END_TEST

/* A trial whose result is the number of passes that it made. */
static struct {
    struct sb_sampling sampling;
    uint64_t passes, resets, verifications;
    enum sb_error_kind verdict; /* of every verification */
    struct sb_timing timing;
    size_t fastest;
} fake;

static void count_pass(const void *arguments, size_t worker, size_t workers)
{
    (void)worker;
    (void)workers;
    sb_clock_sleep(*(const double *)arguments);
    fake.passes++;
}

static bool reset(void *context, struct sb_error *error)
{
    (void)context;
    (void)error;
    fake.passes = 0;
    fake.resets++;
    return true;
}

static bool verify(void *context, uint64_t passes, struct sb_error *error)
{
    (void)context;
    ck_assert(passes > 0 && passes == fake.passes);
    fake.verifications++;
    return !fake.verdict || SB_FAIL(error, fake.verdict, "as planned");
}

static bool measure(struct sb_device *device, const void *pass_s, struct sb_results *results,
                    struct sb_error *error)
{
    const struct sb_trial trial = {{count_pass, NULL, pass_s}, .reset = reset, .verify = verify};
    (void)results;
    return sb_harness_measure(device, &fake.sampling, &trial, &fake.timing, error);
}

static bool run_fake(struct sb_sampling sampling, double pass_s)
{
    struct sb_error error;
    fake.sampling = sampling;
    return sb_devices_run_each("cpu", 1, measure, &pass_s, NULL, &error);
}

START_TEST(a_slow_pass_still_gets_an_interval)
{
    ck_assert(run_fake((struct sb_sampling){.max_time_s = 0.001}, 0.005));
    ck_assert(fake.timing.passed && fake.timing.samples == SB_SAMPLES_FOR_INTERVAL);
    ck_assert_str_eq(fake.timing.stop, "max_time");
    ck_assert(fake.timing.pass_s.low >= 0.005 && fake.timing.pass_s.high >= fake.timing.pass_s.low);
    ck_assert(fake.resets == 1 && fake.verifications == 1);
}
END_TEST

START_TEST(a_duration_outlasts_precision_and_is_checked_along_the_way)
{
    double start_s = sb_clock_now_s();
    ck_assert(run_fake((struct sb_sampling){100, .max_time_s = 0.01, .duration_s = 6}, 0.001));
    ck_assert_double_ge(sb_clock_now_s() - start_s, 6);
    ck_assert_str_eq(fake.timing.stop, "duration");
    ck_assert(fake.verifications >= 2 && fake.resets == fake.verifications);
}
END_TEST

START_TEST(a_wrong_result_has_no_time_and_a_fault_is_an_error)
{
    fake.verdict = SB_ERROR_EVIDENCE;
    ck_assert(run_fake((struct sb_sampling){.max_time_s = 0.001}, 0.001));
    ck_assert(!fake.timing.passed && isnan(fake.timing.pass_s.median));
    ck_assert_str_eq(fake.timing.stop, "failed_check");
    ck_assert_str_eq(fake.timing.failure.message, "as planned");
    fake.verdict = SB_ERROR_SYSTEM;
    ck_assert(!run_fake((struct sb_sampling){.max_time_s = 0.001}, 0.001));
}
END_TEST

static bool choose(struct sb_device *device, const void *times_s, struct sb_results *results,
                   struct sb_error *error)
{
    struct simrt_task variants[3];
    (void)results;
    for (size_t i = 0; i < SB_COUNT(variants); i++)
        variants[i] = (struct simrt_task){count_pass, NULL, (const double *)times_s + i};
    return sb_harness_choose(device, &(struct sb_sampling){.max_time_s = 0.001}, variants,
                             SB_COUNT(variants), &fake.fastest, error);
}

START_TEST(the_fastest_variant_is_chosen)
{
    struct sb_error error;
    const double times_s[] = {0.2, 0.001, 0.2};
    ck_assert(sb_devices_run_each("cpu", 1, choose, times_s, NULL, &error));
    ck_assert_uint_eq(fake.fastest, 1);
}
END_TEST

static void assert_throttled(const struct sb_throttle *throttle, const char *state,
                             const char *reasons)
{
    cJSON *row = sb_json_object();
    sb_throttle_report(throttle, row);
    ck_assert_str_eq(sb_json_get_string(row, "throttled"), state);
    ck_assert_pstr_eq(sb_json_get_string(row, "throttle_reasons"), reasons);
    cJSON_Delete(row);
}

/* Watches the GPU that the fake NVML calls number `identity`, and lists last to first. */
static void watch_fake_gpu(struct sb_throttle *throttle, unsigned char identity)
{
    static struct simrt_engine_info info = {
        SIMRT_CUDA,
        .uuid = {0, 0, 0xab, 0xcd, 0, 0, 0x11, 0x11, 0x22, 0x22, 0x33, 0x33, 0x44, 0x44, 0x55,
                 0x55},
    };
    char library[4096];
    snprintf(library, sizeof library, "%s/../fakes/libnvidia-ml.so", sb_test_program_folder());
    setenv("SIMBENCH_NVML", library, 1);
    setenv("FAKE_NVML_GPUS", "4", 1);
    setenv("FAKE_NVML_REVERSE", "1", 1);
    info.uuid[0] = identity;
    sb_throttle_open(throttle, &info, "");
    sb_throttle_start(throttle);
}

START_TEST(a_gpu_is_found_in_nvml_by_uuid_and_not_by_ordinal)
{
    struct sb_throttle throttle;
    watch_fake_gpu(&throttle, (unsigned char)_i);
    ck_assert_double_eq(sb_gpu_read(throttle.gpu, SB_GPU_TEMPERATURE_C), 40 + _i);
    sb_throttle_release(&throttle);
}
END_TEST

START_TEST(one_throttled_moment_marks_the_row_and_silence_is_unknown)
{
    struct sb_throttle throttle;
    watch_fake_gpu(&throttle, 1);
    assert_throttled(&throttle, "unknown", NULL);
    sb_throttle_poll(&throttle);
    assert_throttled(&throttle, "no", NULL);
    setenv("FAKE_NVML_THROTTLE", "0x4", 1);
    sb_throttle_poll(&throttle);
    unsetenv("FAKE_NVML_THROTTLE");
    sb_throttle_poll(&throttle);
    assert_throttled(&throttle, "yes", "sw_power_cap");
    sb_throttle_start(&throttle);
    sb_throttle_poll(&throttle);
    assert_throttled(&throttle, "no", NULL);
    sb_throttle_release(&throttle);

    watch_fake_gpu(&throttle, 9);
    sb_throttle_poll(&throttle);
    assert_throttled(&throttle, "unknown", NULL);
    sb_throttle_release(&throttle);
}
END_TEST

START_TEST(a_cpu_is_throttled_when_its_counter_moves)
{
#define COUNTERS "sys/devices/system/cpu/cpu5/thermal_throttle/"
    const unsigned cpu = 5;
    struct simrt_engine_info info = {SIMRT_CPU, .workers = 1, .cpus = &cpu, .cpu_quota = INFINITY};
    struct sb_throttle throttle;
    sb_throttle_open(&throttle, &info, ".");
    sb_throttle_start(&throttle);
    assert_throttled(&throttle, "unknown", NULL);
    sb_test_write(COUNTERS "core_throttle_count", "7\n");
    sb_test_write(COUNTERS "package_throttle_count", "3\n");
    sb_throttle_start(&throttle);
    assert_throttled(&throttle, "no", NULL);
    info.cpu_quota = NAN;
    assert_throttled(&throttle, "unknown", NULL);
    sb_test_write(COUNTERS "package_throttle_count", "4\n");
    assert_throttled(&throttle, "yes", "thermal");
    sb_throttle_release(&throttle);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, a_long_series_keeps_all_of_its_time);
    tcase_add_loop_test(tests, precision_needs_enough_samples_and_both_ends, 0, 2);
    tcase_add_test(tests, a_slow_pass_still_gets_an_interval);
    tcase_add_test(tests, a_duration_outlasts_precision_and_is_checked_along_the_way);
    tcase_add_test(tests, a_wrong_result_has_no_time_and_a_fault_is_an_error);
    tcase_add_test(tests, the_fastest_variant_is_chosen);
    tcase_add_loop_test(tests, a_gpu_is_found_in_nvml_by_uuid_and_not_by_ordinal, 0, 4);
    tcase_add_test(tests, one_throttled_moment_marks_the_row_and_silence_is_unknown);
    tcase_add_test(tests, a_cpu_is_throttled_when_its_counter_moves);
}
