/* What every back end must do, from the runtime up to the workloads. A test program defines DEVICE,
 * as --device takes it, includes this, and calls register_conformance. */
#ifndef SB_TESTS_CONFORMANCE_H
#define SB_TESTS_CONFORMANCE_H

#include "bench/harness.h"
#include "kernels/cpu/stream.h"
#include "tests/support/bench.h"
#include "tests/support/stream_reference.h"

enum {
    MAX_COUNT = 1000003,
    MAX_TALLIES = 4096,
};

static struct simrt_error fault;

#define assert_runtime(call) ck_assert_msg(call, "%s", fault.message)

static struct simrt_engine *open_engine(void)
{
    struct simrt_engine_options options = {.backend = sb_device_choose(DEVICE).backend};
    struct simrt_engine *engine = simrt_engine_open(&options, &fault);
    assert_runtime(engine);
    return engine;
}

START_TEST(buffers_hold_data_and_refuse_what_lies_outside)
{
    struct simrt_engine *engine = open_engine();
    struct simrt_buffer buffer;
    char text[8] = "";
    ck_assert(!simrt_buffer_allocate(&buffer, engine, (size_t)1 << 61, &fault));
    ck_assert_int_eq(fault.status, SIMRT_NO_MEMORY);
    ck_assert(!simrt_buffer_allocate(&buffer, engine, SIZE_MAX, &fault));
    ck_assert(!simrt_buffer_allocate(&buffer, engine, 0, &fault));
    simrt_buffer_release(&buffer);

    assert_runtime(simrt_buffer_allocate(&buffer, engine, 1001, &fault));
    ck_assert_uint_eq((uintptr_t)buffer.data % 256, 0);
    assert_runtime(simrt_buffer_upload(&buffer, 995, "hello", 6, &fault));
    assert_runtime(simrt_buffer_download(&buffer, 996, text, 5, &fault));
    ck_assert_str_eq(text, "ello");
    ck_assert(!simrt_buffer_upload(&buffer, 996, "hello", 6, &fault));
    ck_assert(!simrt_buffer_download(&buffer, SIZE_MAX, text, 2, &fault));
    ck_assert_int_eq(fault.status, SIMRT_INVALID);
    simrt_buffer_release(&buffer);
    simrt_engine_close(engine);
}
END_TEST

/* Arrays on the device, and room for a copy of each on the host. */
static struct {
    struct simrt_engine *engine;
    struct simrt_buffer x, y, out, tallies;
    struct sb_stream_job job;
    double host_x[MAX_COUNT + 1], host_y[MAX_COUNT + 1], host_out[MAX_COUNT + 1];
    struct sb_kernel_tally host_tallies[MAX_TALLIES];
} rig;

static struct simrt_task pass;

static struct simrt_task task_of(enum sb_kernel kernel)
{
    return sb_backend_task(sb_device_choose(DEVICE).backend, kernel, &rig.job);
}

static void reset_rig(int kernel, size_t count)
{
    struct simrt_task poison = task_of(SB_KERNEL_STREAM_POISON);
    rig.job.count = count + 1;
    assert_runtime(simrt_engine_run(rig.engine, &poison, &fault));
    memset(rig.host_tallies, 0, sizeof rig.host_tallies);
    assert_runtime(
        simrt_buffer_upload(&rig.tallies, 0, rig.host_tallies, rig.tallies.bytes, &fault));
    rig.job.kernel = (enum sb_stream_kernel)kernel;
    rig.job.count = count;
}

static void open_rig(void)
{
    rig.engine = open_engine();
    pass = task_of(SB_KERNEL_STREAM_RUN);
    assert_runtime(
        simrt_buffer_allocate(&rig.x, rig.engine, sizeof rig.host_x, &fault) &&
        simrt_buffer_allocate(&rig.y, rig.engine, sizeof rig.host_y, &fault) &&
        simrt_buffer_allocate(&rig.out, rig.engine, sizeof rig.host_out, &fault) &&
        simrt_buffer_allocate(&rig.tallies, rig.engine, sizeof rig.host_tallies, &fault));
    rig.job = (struct sb_stream_job){SB_STREAM_READ,
                                     rig.x.data,
                                     rig.y.data,
                                     rig.out.data,
                                     MAX_COUNT + 1,
                                     .seed = 9,
                                     .tallies = rig.tallies.data,
                                     .isa = sb_stream_isa_find(NULL),
                                     .shape = sb_stream_shapes[0]};
    struct simrt_task fill = task_of(SB_KERNEL_STREAM_FILL);
    assert_runtime(simrt_engine_run(rig.engine, &fill, &fault) &&
                   simrt_buffer_download(&rig.x, 0, rig.host_x, rig.x.bytes, &fault) &&
                   simrt_buffer_download(&rig.y, 0, rig.host_y, rig.y.bytes, &fault));
}

static void close_rig(void)
{
    simrt_buffer_release(&rig.x);
    simrt_buffer_release(&rig.y);
    simrt_buffer_release(&rig.out);
    simrt_buffer_release(&rig.tallies);
    simrt_engine_close(rig.engine);
}

static uint64_t read_sum(void)
{
    uint64_t sum = 0;
    assert_runtime(
        simrt_buffer_download(&rig.tallies, 0, rig.host_tallies, rig.tallies.bytes, &fault));
    for (size_t i = 0; i < MAX_TALLIES; i++)
        sum += rig.host_tallies[i].sum;
    return sum;
}

START_TEST(stream_kernels_match_a_reference_on_the_host)
{
    static const size_t counts[] = {1, 2, 3, 255, 2047, 2048, 2049, 4096, 65537, MAX_COUNT};
    open_rig();
    for (int kernel = 0; kernel < SB_STREAM_KERNELS; kernel++) {
        for (size_t i = 0; i < SB_COUNT(counts) * SB_COUNT(sb_stream_shapes); i++) {
            size_t count = counts[i % SB_COUNT(counts)];
            rig.job.shape = sb_stream_shapes[i / SB_COUNT(counts)];
            reset_rig(kernel, count);
            bool ran = simrt_engine_run(rig.engine, &pass, &fault);
            /* Tuning passes over a shape that the device lacks, but the first must run. */
            if (!ran && fault.status == SIMRT_UNSUPPORTED && i >= SB_COUNT(counts))
                continue;
            assert_runtime(ran && simrt_buffer_download(&rig.out, 0, rig.host_out,
                                                        (count + 1) * sizeof(double), &fault));
            struct sb_stream_job on_host = {rig.job.kernel, rig.host_x, rig.host_y,
                                            rig.host_out,   count,      .seed = rig.job.seed};
            assert_stream_result(&on_host, read_sum());
        }
    }
    close_rig();
}
END_TEST

START_TEST(timing_runs_a_task_exactly_as_often_as_asked)
{
    double seconds = 0;
    open_rig();
    reset_rig(SB_STREAM_DOT, 5000);
    assert_runtime(simrt_engine_run(rig.engine, &pass, &fault));
    uint64_t once = read_sum();
    for (enum simrt_clock clock = SIMRT_CLOCK_DEVICE; clock <= SIMRT_CLOCK_HOST; clock++) {
        reset_rig(SB_STREAM_DOT, 5000);
        seconds = 0;
        assert_runtime(simrt_engine_time(rig.engine, &pass, 201, clock, &seconds, &fault));
        ck_assert(seconds > 0 && once != 0 && read_sum() == 201 * once);
        ck_assert(!simrt_engine_time(rig.engine, &pass, 0, clock, &seconds, &fault));
        ck_assert(!simrt_engine_time(rig.engine, &pass, SIZE_MAX, clock, &seconds, &fault));
        ck_assert_int_eq(fault.status, SIMRT_INVALID);
    }
    ck_assert(!simrt_engine_run(rig.engine, &(struct simrt_task){0}, &fault));
    ck_assert_int_eq(fault.status, SIMRT_UNSUPPORTED);
    close_rig();
}
END_TEST

START_TEST(workloads_meet_their_contracts)
{
    static const struct {
        const char *line;
        size_t rows;
    } runs[] = {
        {"stream size=8", 7},
        {"stream size=1000008 seed=9223372036854775807", 7},
        {"stream size=1MiB clock=host", 7},
        {"stream size=1MiB kernel=copy duration=50ms", 1},
        {"latency min_size=1KiB max_size=6KiB", 6},
        {"latency min_size=3MiB max_size=3MiB clock=host", 1},
    };
    for (size_t i = 0; i < SB_COUNT(runs); i++) {
        struct bench bench;
        bench_run(&bench, DEVICE, runs[i].line);
        bench_assert_recorded(&bench, runs[i].rows);
        bench_release(&bench);
    }
}
END_TEST

START_TEST(a_wrong_last_element_leaves_no_figure)
{
    static const char *const lines[] = {
        "stream size=80008 kernel=read", "stream size=80008 kernel=write",
        "stream size=80008 kernel=copy", "stream size=80008 kernel=scale",
        "stream size=80008 kernel=add",  "stream size=80008 kernel=triad",
        "stream size=80008 kernel=dot",  "latency min_size=6KiB max_size=6KiB",
    };
    setenv(SB_CORRUPT_VARIABLE, "1", 1);
    for (size_t i = 0; i < SB_COUNT(lines); i++) {
        struct bench bench;
        bench_run(&bench, DEVICE, lines[i]);
        ck_assert_msg(bench.ran && bench.results.failed == 1, "%s", lines[i]);
        struct sb_judgement judgement = bench_judge(&bench, &bench.results);
        ck_assert_uint_gt(judgement.violation_count, 0);
        ck_assert_uint_eq(judgement.measurement_count, 0);
        sb_judgement_release(&judgement);
        bench_release(&bench);
    }
}
END_TEST

START_TEST(a_size_beyond_memory_is_unsupported_and_never_shrunk)
{
    static const char *const lines[] = {"stream size=2EiB", "stream size=6148914691236517208",
                                        "latency max_size=2EiB"};
    for (size_t i = 0; i < SB_COUNT(lines); i++) {
        struct bench bench;
        bench_run(&bench, DEVICE, lines[i]);
        ck_assert(!bench.ran && !bench.results.rows);
        ck_assert_int_eq(bench.error.kind, SB_ERROR_UNSUPPORTED);
        assert_contains(bench.error.message, "memory");
        bench_release(&bench);
    }
}
END_TEST

static void register_conformance(TCase *tests)
{
    tcase_add_test(tests, buffers_hold_data_and_refuse_what_lies_outside);
    tcase_add_test(tests, stream_kernels_match_a_reference_on_the_host);
    tcase_add_test(tests, timing_runs_a_task_exactly_as_often_as_asked);
    tcase_add_test(tests, workloads_meet_their_contracts);
    tcase_add_test(tests, a_wrong_last_element_leaves_no_figure);
    tcase_add_test(tests, a_size_beyond_memory_is_unsupported_and_never_shrunk);
}

#endif
