/* What `pipeline` must do on each back end. Define DEVICE first. The test's own process must not
 * touch CUDA, since the workload forks it. */
#ifndef SB_TESTS_PIPELINE_CONFORMANCE_H
#define SB_TESTS_PIPELINE_CONFORMANCE_H

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process_tree.h"
#include "base/signals.h"
#include "tests/support/series_bench.h"

#define SUMMARY "work/summary.json"

static struct bench bench;
static struct capture capture;

static void prepare_pipeline(const char *options)
{
    char line[256];
    snprintf(line, sizeof line, "pipeline device=" DEVICE " summary=" SUMMARY " %s", options);
    sb_test_write(SUMMARY, "");
    bench_prepare(&bench, line);
    capture_attach(&capture, &bench);
}

static void run_pipeline(const char *shutdown, const char *failed_process)
{
    struct sb_error error;
    bench.ran = bench.workload->run(bench.params, &bench.results, &bench.error);
    ck_assert_msg(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD, "a process is left");
    cJSON *summary = sb_json_read_file(SUMMARY, 1 << 20, &error);
    ck_assert_msg(strcmp(sb_json_get_text(summary, "shutdown"), shutdown) == 0, "%s%s",
                  bench.error.message, bench.results.failure.message);
    ck_assert_str_eq(sb_json_get_text(summary, "failed_process"), failed_process);
    cJSON_Delete(summary);
}

static void assert_pipeline_recorded(size_t measurements)
{
    struct bench series = bench;
    series.results = capture.series;
    bench_assert_recorded(&series, measurements);
}

START_TEST(any_shape_drains_and_meets_its_contract)
{
    static const char *const shapes[] = {
        "duration=100ms interval=20ms envs=37 ring=3 ingress=2",
        "duration=1ms envs=1 ring=1 ingress=1 epochs=1",
        "duration=1ms envs=37 probe=true",
    };
    prepare_pipeline(shapes[_i]);
    run_pipeline("normal", "");
    assert_pipeline_recorded(_i == 2 ? 4 : 1);
    capture_release(&capture, &bench);
}
END_TEST

START_TEST(a_damaged_or_lost_batch_fails)
{
    setenv(SB_CORRUPT_VARIABLE, _i ? "lose" : "1", 1);
    prepare_pipeline("duration=1ms envs=37");
    run_pipeline("failed_check", "");
    assert_contains(bench.results.failure.message, _i ? "is lost" : "step 31");
    ck_assert_ptr_null(sb_json_get(capture_last_row(&capture), "steps_per_s"));
    capture_release(&capture, &bench);
}
END_TEST

static bool stop_once_blocked(void *context, const cJSON *row, struct sb_error *error)
{
    if (sb_json_get(row, "blocked")->valuedouble > 0)
        raise(SIGTERM);
    return capture_row(context, row, error);
}

START_TEST(a_full_ingress_blocks_and_loses_nothing)
{
    sb_signals_catch();
    prepare_pipeline("duration=1h interval=10ms envs=37 ring=4 ingress=2 epochs=1000");
    bench.results.sink.put_row = stop_once_blocked;
    run_pipeline("signal", "");
    const cJSON *whole = bench.results.rows->child;
    ck_assert_double_eq(sb_json_get(whole, "high_water")->valuedouble, 2);
    ck_assert_double_eq(sb_json_get(whole, "released")->valuedouble,
                        sb_json_get(whole, "published")->valuedouble);
    ck_assert_str_eq(sb_json_get_text(whole, "check"), "passed");
    capture_release(&capture, &bench);
}
END_TEST

static const char *victim;
static int blow;

static bool strike(void *context, const cJSON *row, struct sb_error *error)
{
    (void)context, (void)row, (void)error;
    struct sb_process_tree tree = sb_process_tree_list(getpid(), &bench.arena);
    for (size_t i = 0; i < tree.count; i++)
        if (strcmp(tree.members[i].name, victim) == 0)
            kill(tree.members[i].pid, blow);
    return true;
}

static void assert_blow_is_blamed(int role, int number, const char *options)
{
    victim = role ? "learner" : "collector";
    blow = number;
    prepare_pipeline(options);
    bench.results.sink.put_row = strike;
    run_pipeline(number == SIGKILL ? "process_died" : "process_stalled", victim);
    ck_assert(!bench.ran && bench.error.kind == SB_ERROR_SYSTEM);
    capture_release(&capture, &bench);
}

START_TEST(a_death_ends_both)
{
    assert_blow_is_blamed(_i, SIGKILL, "duration=1h interval=10ms envs=37");
}
END_TEST

static void register_pipeline_conformance(TCase *tests)
{
    tcase_add_loop_test(tests, any_shape_drains_and_meets_its_contract, 0, 3);
    tcase_add_loop_test(tests, a_damaged_or_lost_batch_fails, 0, 2);
    tcase_add_test(tests, a_full_ingress_blocks_and_loses_nothing);
    tcase_add_loop_test(tests, a_death_ends_both, 0, 2);
}

#endif
