/* The workloads that are task graphs, on DEVICE. */
#ifndef SB_TESTS_GRAPH_WORKLOADS_H
#define SB_TESTS_GRAPH_WORKLOADS_H

#include "bench/harness.h"
#include "tests/support/bench.h"

/* The rows on the CPU, and the baselines that a GPU adds. */
static const struct {
    const char *line;
    size_t rows, baselines;
} graph_runs[] = {
    {"dispatch tasks=300", 9, 6},
    {"dispatch tasks=101 width=7 method=streaming task_window=5 dep_pool=1", 1, 0},
    {"dispatch tasks=5 width=2 method=replay", 1, 0},
    {"bgemm order=512 batch=2", 3, 1},
    {"bgemm order=256 batch=3 method=replay heap_bytes=64KiB", 1, 0},
    {"paged-attention sequences=5 context=700", 3, 0},
    {"paged-attention sequences=3 context=1 method=whole", 1, 0},
    {"paged-attention sequences=4 context=400 method=replay heap_bytes=60KiB", 1, 0},
};

static size_t count_graph_rows(int run)
{
    return graph_runs[run].rows + (strcmp(DEVICE, "cpu") == 0 ? 0 : graph_runs[run].baselines);
}

START_TEST(a_graph_workload_meets_its_reference_and_its_contract)
{
    struct bench bench;
    bench_run(&bench, DEVICE, graph_runs[_i].line);
    bench_assert_recorded(&bench, count_graph_rows(_i));
    bench_release(&bench);
}
END_TEST

START_TEST(a_damaged_result_fails_each_of_its_rows)
{
    struct bench bench;
    setenv(SB_CORRUPT_VARIABLE, "1", 1);
    bench_run(&bench, DEVICE, graph_runs[_i].line);
    ck_assert_msg(bench.ran, "%s", bench.error.message);
    ck_assert_uint_eq(bench.results.failed, count_graph_rows(_i));
    bench_release(&bench);
}
END_TEST

static void register_graph_workloads(TCase *tests)
{
    tcase_add_loop_test(tests, a_graph_workload_meets_its_reference_and_its_contract, 0,
                        SB_COUNT(graph_runs));
    tcase_add_loop_test(tests, a_damaged_result_fails_each_of_its_rows, 0, SB_COUNT(graph_runs));
}

#endif
