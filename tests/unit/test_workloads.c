/* The workloads' tables, and the contracts that are made from them. */
#include "tests/support/bench.h"

START_TEST(every_default_parses_and_every_row_has_help)
{
    struct sb_arena arena = {0};
    struct sb_error error;
    for (const struct sb_workload *const *each = sb_workloads; *each; each++) {
        void *params = sb_arena_alloc(&arena, 1, (*each)->params_size);
        for (const struct sb_key *key = (*each)->params; key->name; key++) {
            ck_assert_ptr_nonnull(key->help);
            ck_assert(!key->fallback || sb_key_set(key, key->fallback, params, &arena, &error));
        }
        for (const struct sb_column *column = (*each)->columns; column->name; column++)
            ck_assert_ptr_nonnull(column->help);
        ck_assert(sb_workload_check(*each, params, &error));
        ck_assert(sb_workload_backend(*each, params)->is_gpu == !!((*each)->needs & SB_HAS_NCCL));
        double timed_s = strcmp((*each)->name, "network") == 0 ? 10 : 0;
        ck_assert_double_eq(sb_workload_duration_s(*each, params),
                            (*each)->series || (*each)->streams ? 60 : timed_s);
    }
    sb_arena_release(&arena);
}
END_TEST

START_TEST(a_gpu_case_is_described_without_a_gpu)
{
    struct bench bench;
    struct sb_text text = {0};
    bench_prepare(&bench, "stream device=cuda:all duration=90s clock=host");
    ck_assert(sb_workload_backend(bench.workload, bench.params)->is_gpu);
    ck_assert_double_eq(sb_workload_duration_s(bench.workload, bench.params), 90);
    cJSON *description = sb_workload_describe(bench.workload, bench.params);
    const cJSON *metric = sb_json_first(sb_json_get(description, "metrics"));
    sb_json_print_compact(sb_json_get(metric, "by"), &text);
    ck_assert(strstr(text.data, "\"device\"") && strstr(text.data, "\"kernel\""));
    ck_assert_str_eq(
        sb_json_get_string(sb_json_get(description, "performance_metadata"), "result_scope"),
        "end_to_end");
    cJSON_Delete(description);
    sb_text_release(&text);
    bench_release(&bench);
}
END_TEST

static const char *const damage[][2] = {
    {"check", "failed"},    {"gb_per_s", "0"},    {"gb_per_s", ""},
    {"gb_per_s", "inf"},    {"gb_per_s_low", ""}, {"size_bytes", "4088"},
    {"kernel", "triad"},    {"kernel", "all"},    {"device", "cuda:0"},
    {"threads", "2"},       {"isa", "avx2"},      {"result_scope", "end_to_end"},
    {"throttled", "maybe"},
};

START_TEST(the_contract_rejects_a_row_that_is_not_what_was_asked)
{
    struct bench bench;
    bench_run(&bench, "cpu", "stream size=4KiB threads=1 isa=portable");
    bench_assert_recorded(&bench, 7);
    cJSON *row = bench.results.rows->child;
    cJSON_DeleteItemFromObjectCaseSensitive(row, damage[_i][0]);
    sb_json_add_string(row, damage[_i][0], damage[_i][1]);
    bench_assert_rejected(&bench, damage[_i][0]);
    bench_release(&bench);
}
END_TEST

START_TEST(the_contract_counts_rows)
{
    struct bench bench;
    bench_run(&bench, "cpu", _i ? "stream size=4KiB" : "latency max_size=16KiB");
    cJSON_DeleteItemFromArray(bench.results.rows, 2);
    bench_assert_rejected(&bench, "rows");
    bench_release(&bench);
}
END_TEST

START_TEST(a_row_of_network_needs_the_figure_of_its_direction)
{
    struct bench bench;
    const char *figure = _i ? "gbit_per_s" : "latency_us";
    bench_prepare(&bench, "network duration=2ms warm_up=0");
    bench.ran = bench.workload->run(bench.params, &bench.results, &bench.error);
    bench_assert_recorded(&bench, 5);
    cJSON_DeleteItemFromObjectCaseSensitive(cJSON_GetArrayItem(bench.results.rows, _i), figure);
    bench_assert_rejected(&bench, figure);
    bench_release(&bench);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, every_default_parses_and_every_row_has_help);
    tcase_add_test(tests, a_gpu_case_is_described_without_a_gpu);
    tcase_add_loop_test(tests, the_contract_rejects_a_row_that_is_not_what_was_asked, 0,
                        SB_COUNT(damage));
    tcase_add_loop_test(tests, the_contract_counts_rows, 0, 2);
    tcase_add_loop_test(tests, a_row_of_network_needs_the_figure_of_its_direction, 0, 4);
}
