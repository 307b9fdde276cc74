/* The CUDA back end, on a real GPU. Each test is a process, and so starts CUDA anew. */
#include <math.h>

#include "core/clock.h"
#include "host/platform.h"

#define DEVICE "cuda"
#include "tests/support/conformance.h"

START_TEST(cuda_all_gives_each_gpu_a_row_that_nvml_knows)
{
    struct bench bench;
    struct sb_gpus gpus;
    unsigned count = 0, ordinal = 0;
    assert_runtime(simrt_device_count(SIMRT_CUDA, &count, &fault));
    bench_run(&bench, "cuda:all", "stream size=1MiB kernel=triad");
    bench_assert_recorded(&bench, count);
    bool has_nvml = sb_gpus_open(&gpus, &bench.error);
    SB_JSON_EACH (row, bench.results.rows) {
        ck_assert_str_eq(sb_json_get_string(row, "device"),
                         sb_arena_printf(&bench.arena, "cuda:%u", ordinal++));
        ck_assert(!has_nvml || sb_gpus_find(&gpus, sb_json_get_string(row, "device_uuid")));
    }
    struct sb_judgement judgement = bench_judge(&bench, &bench.results);
    ck_assert_str_eq(judgement.measurements[0].coordinate, "device=cuda:0;kernel=triad");
    sb_judgement_release(&judgement);
    sb_gpus_release(&gpus);
    bench_release(&bench);
}
END_TEST

START_TEST(a_rate_from_memory_is_a_share_of_a_known_ceiling_and_never_above_it)
{
    struct bench bench;
    bench_run(&bench, DEVICE, "stream");
    bench_assert_recorded(&bench, SB_STREAM_KERNELS);
    SB_JSON_EACH (row, bench.results.rows) {
        double ceiling = sb_json_get_number(row, "ceiling_gb_per_s");
        double share = sb_json_get_number(row, "ceiling_percent");
        ck_assert_str_eq(sb_json_get_string(row, "source"), "memory");
        ck_assert(isnan(ceiling) ? isnan(share) : share < 100);
        cJSON *listed = sb_platform_detect(
            &(struct sb_device_identity){.gpu_name = sb_json_get_string(row, "device_name")});
        double listed_gb_per_s = sb_platform_ceiling(listed, "memory_gb_per_s");
        ck_assert(isnan(listed_gb_per_s) ||
                  (ceiling == listed_gb_per_s && !sb_json_get(row, "ceiling_basis")));
        cJSON_Delete(listed);
        if (!isnan(ceiling))
            ck_assert_double_eq_tol(share, 100 * sb_json_get_number(row, "gb_per_s") / ceiling,
                                    0.01);
    }
    bench_release(&bench);
}
END_TEST

START_TEST(a_gpu_that_is_not_there_is_unsupported)
{
    struct bench bench;
    if (_i)
        setenv("CUDA_VISIBLE_DEVICES", "", 1);
    bench_run(&bench, _i ? "cuda:all" : "cuda:9999", "stream size=1MiB");
    ck_assert(!bench.ran && bench.error.kind == SB_ERROR_UNSUPPORTED);
    bench_release(&bench);
}
END_TEST

START_TEST(blocking_launches_end_in_an_error_or_use_the_host_clock)
{
    struct bench bench;
    setenv("CUDA_LAUNCH_BLOCKING", "1", 1);
    bench_run(&bench, DEVICE, "stream size=1MiB");
    ck_assert(!bench.ran && !bench.results.rows && bench.error.kind == SB_ERROR_UNSUPPORTED);
    assert_contains(bench.error.message, "CUDA_LAUNCH_BLOCKING");
    bench_release(&bench);
    bench_run(&bench, DEVICE, "stream size=1MiB clock=host");
    bench_assert_recorded(&bench, SB_STREAM_KERNELS);
    bench_release(&bench);
}
END_TEST

static int launch_late(const void *arguments, void *stream)
{
    sb_clock_sleep(0.5);
    return pass.cuda(arguments, stream);
}

START_TEST(events_leave_out_the_time_that_the_host_takes_to_launch)
{
    const struct simrt_task late = {.cuda = launch_late, .arguments = &rig.job};
    double seconds = 0;
    open_rig();
    reset_rig(SB_STREAM_COPY, 16);
    assert_runtime(simrt_engine_time(rig.engine, &late, 1, SIMRT_CLOCK_HOST, &seconds, &fault));
    ck_assert_double_ge(seconds, 0.5);
    assert_runtime(simrt_engine_time(rig.engine, &late, 1, SIMRT_CLOCK_DEVICE, &seconds, &fault));
    ck_assert_double_lt(seconds, 0.5);
    size_t most = simrt_engine_describe(rig.engine)->max_repeats;
    assert_runtime(
        simrt_engine_time(rig.engine, &pass, most, SIMRT_CLOCK_DEVICE, &seconds, &fault));
    close_rig();
}
END_TEST

static int refuse_launch(const void *arguments, void *stream)
{
    (void)arguments;
    (void)stream;
    return 1; /* cudaErrorInvalidValue */
}

START_TEST(a_failed_launch_is_a_fault_and_frees_the_stream)
{
    const struct simrt_task refused = {.cuda = refuse_launch};
    double seconds = 0;
    open_rig();
    ck_assert(!simrt_engine_time(rig.engine, &refused, 2, SIMRT_CLOCK_DEVICE, &seconds, &fault));
    ck_assert_int_eq(fault.status, SIMRT_FAULT);
    assert_contains(fault.message, "cudaErrorInvalidValue");
    reset_rig(SB_STREAM_READ, 1);
    assert_runtime(simrt_engine_run(rig.engine, &pass, &fault));
    ck_assert_uint_eq(read_sum(), sb_stream_bits(rig.host_x[0]));
    close_rig();
}
END_TEST

/* 2^31 and 2^32 bytes, and then as many elements. */
START_TEST(large_sizes_are_exact_or_refused)
{
    static const char *const lines[] = {"stream size=2147483648",
                                        "stream size=4294967304",
                                        "stream size=17179869192 kernel=copy",
                                        "stream size=34359738376 kernel=write",
                                        "stream size=34359738376 kernel=read",
                                        "latency min_size=6GiB max_size=6GiB"};
    for (size_t i = 0; i < SB_COUNT(lines); i++) {
        struct bench bench;
        bench_run(&bench, DEVICE, lines[i]);
        if (bench.ran)
            bench_assert_recorded(&bench, i < 2 ? SB_STREAM_KERNELS : 1);
        else
            assert_contains(bench.error.message, "memory");
        ck_assert(bench.ran || bench.error.kind == SB_ERROR_UNSUPPORTED);
        printf("%s: %s\n", lines[i], bench.ran ? "exact" : "refused");
        fflush(stdout);
        bench_release(&bench);
    }
}
END_TEST

void sb_test_register(TCase *tests)
{
    register_conformance(tests);
    tcase_add_test(tests, cuda_all_gives_each_gpu_a_row_that_nvml_knows);
    tcase_add_test(tests, a_rate_from_memory_is_a_share_of_a_known_ceiling_and_never_above_it);
    tcase_add_loop_test(tests, a_gpu_that_is_not_there_is_unsupported, 0, 2);
    tcase_add_test(tests, blocking_launches_end_in_an_error_or_use_the_host_clock);
    tcase_add_test(tests, events_leave_out_the_time_that_the_host_takes_to_launch);
    tcase_add_test(tests, a_failed_launch_is_a_fault_and_frees_the_stream);
    tcase_add_test(tests, large_sizes_are_exact_or_refused);
}
