/* What bindings, and the workloads on them, must do with every back end. A test program defines
 * DEVICE, as --device takes it, includes this, and calls register_sharing. */
#ifndef SB_TESTS_SHARING_CONFORMANCE_H
#define SB_TESTS_SHARING_CONFORMANCE_H

#include "tests/support/device_bench.h"
#include "workloads/sharing/sharing.h"

/* Brief runs of each workload. Whatever the host's load, each gives figures. */
#define PROBE "probe"
#define VISIBILITY "visibility max_size=4KiB seeds=1 rounds=2 budget=1ms"
#define BIND "bind max_size=64KiB max_time=1ms"
#define ACCESS "access size=68KiB threads=1 max_time=1ms"
#define CONTENTION "contention size=68KiB threads=1 window=1ms rounds=6 min_overlap=0"

static void assert_refused(const void *result, const struct simrt_error *fault)
{
    ck_assert_msg(!result && fault->status == SIMRT_UNSUPPORTED, "%s", fault->message);
    ck_assert_uint_gt(strlen(fault->message), 10);
}

static bool is_offered(enum simrt_binding binding)
{
    return sb_binding_is_chosen(sb_device_backend(DEVICE), SB_ALL_BINDINGS, binding);
}

/* One that every device of the back end has. */
static const char *usual_binding(void)
{
    return !ON_GPU ? "pageable" : is_offered(SIMRT_PINNED) ? "pinned" : "host_pointer";
}

START_TEST(a_binding_holds_data_or_is_unsupported_with_a_reason)
{
    const enum simrt_binding binding = (enum simrt_binding)_i;
    const size_t bytes = (2 << 20) + 1;
    struct simrt_error fault = {0};
    struct simrt_shared shared;
    struct simrt_engine *engine = simrt_engine_open(
        &(struct simrt_engine_options){.backend = sb_device_choose(DEVICE).backend}, &fault);
    ck_assert_msg(engine, "%s", fault.message);
    ck_assert(!simrt_shared_allocate(&shared, engine, binding, 0, &fault));
    ck_assert_int_eq(fault.status, SIMRT_INVALID);
    ck_assert(!simrt_shared_allocate(&shared, engine, binding, SIZE_MAX, &fault));

    bool is_certain = binding == SIMRT_PAGEABLE || (ON_GPU && binding == SIMRT_PINNED) ||
                      (ON_GPU && binding == SIMRT_DEVICE && is_offered(binding));
    if (!simrt_shared_allocate(&shared, engine, binding, bytes, &fault) ||
        !simrt_shared_confirm(&shared, &fault)) {
        ck_assert_msg(!is_certain, "%s", fault.message);
        assert_refused(NULL, &fault);
    } else if (binding == SIMRT_DEVICE || binding == SIMRT_USM_DEVICE) {
        assert_refused(simrt_shared_address(&shared, SIMRT_CPU, &fault), &fault);
        ck_assert(ON_GPU &&
                  simrt_shared_address(&shared, sb_device_choose(DEVICE).backend, &fault));
    } else {
        volatile char *host = simrt_shared_address(&shared, SIMRT_CPU, &fault);
        ck_assert((ON_GPU || binding < SIMRT_PINNED) && (uintptr_t)host % 256 == 0);
        host[bytes - 1] = 'x';
        ck_assert(simrt_shared_confirm(&shared, &fault) && host[bytes - 1] == 'x');
    }
    simrt_shared_release(&shared);
    simrt_shared_release(&shared);
    simrt_engine_close(engine);
}
END_TEST

/* With the rows for each binding: on the CPU, with CUDA's 16 policies and with OpenCL's 8. */
static const struct {
    const char *line;
    size_t rows[3];
    bool has_metric;
} sharing_runs[] = {
    {PROBE, {3, 19, 11}, false}, {VISIBILITY, {4, 28, 20}, false}, {BIND, {10, 10, 10}, true},
    {ACCESS, {6, 22, 14}, true}, {CONTENTION, {2, 2, 2}, true},
};

START_TEST(each_workload_has_a_row_for_every_pair_and_meets_its_contract)
{
    struct bench bench;
    run_line(&bench, sharing_runs[_i].line);
    size_t supported = count_rows(&bench, "status", "supported");
    bench_assert_recorded(&bench, sharing_runs[_i].has_metric ? supported : 0);
    for (enum simrt_binding binding = 0; binding < SIMRT_ALL_BINDINGS; binding++)
        ck_assert_uint_eq(
            count_rows(&bench, "binding", sb_binding_names[binding]),
            is_offered(binding) ? sharing_runs[_i].rows[ON_GPU + is_offered(SIMRT_USM_HOST)] : 0);
    size_t checked = 0;
    SB_JSON_EACH (row, bench.results.rows)
        checked += holds(row, "check", "passed") && holds(row, "binding", usual_binding());
    ck_assert_uint_ge(checked, 2);
    bench_release(&bench);
}
END_TEST

START_TEST(damaged_data_fails_every_check_and_leaves_no_figure)
{
    struct bench bench;
    char line[200];
    /* A stale cell that is bound to pass keeps a GPU for seconds. Here only the control fails. */
    bool is_slow = ON_GPU && strcmp(sharing_runs[_i].line, VISIBILITY) == 0;
    snprintf(line, sizeof line, "%s%s", sharing_runs[_i].line,
             !is_slow                           ? ""
             : is_offered(SIMRT_WRITE_COMBINED) ? " binding=write_combined"
                                                : " binding=host_pointer");
    setenv(SB_CORRUPT_VARIABLE, "1", 1);
    run_line(&bench, line);
    ck_assert(bench.results.failed);
    SB_JSON_EACH (row, bench.results.rows) {
        /* On a GPU with a copy of its own, the control is stale whichever buffer it reads. */
        ck_assert(!holds(row, "check", "passed") ||
                  (is_slow && holds(row, "classification", "FAIL_STABLE")));
        for (const struct sb_column *column = bench.results.columns; column->name; column++)
            ck_assert(!column->metric || !sb_json_scalar_text(sb_json_get(row, column->name)));
    }
    struct sb_judgement judgement = bench_judge(&bench, &bench.results);
    ck_assert_uint_gt(judgement.violation_count, 0);
    sb_judgement_release(&judgement);
    bench_release(&bench);
}
END_TEST

#define POLICY "policy size=64KiB rounds=2 max_time=1ms"

START_TEST(policy_names_a_pair_for_each_direction_or_fails_with_its_parts)
{
    struct bench bench;
    if (_i)
        setenv(SB_CORRUPT_VARIABLE, "1", 1);
    run_line(&bench, POLICY);
    ck_assert_int_eq(cJSON_GetArraySize(bench.results.rows), ON_GPU ? 6 : 2);
    ck_assert_uint_eq(bench.results.failed, _i ? count_rows(&bench, "status", "supported") : 0);
    if (!_i)
        bench_assert_recorded(&bench, count_rows(&bench, "status", "supported"));
    SB_JSON_EACH (row, bench.results.rows) {
        double write = sb_json_get_number(row, "write_gb_per_s"),
               read = sb_json_get_number(row, "read_gb_per_s");
        if (holds(row, "check", "passed"))
            ck_assert_double_eq_tol(sb_json_get_number(row, "gb_per_s") * (1 / write + 1 / read), 1,
                                    1e-4);
        else
            ck_assert(holds(row, "binding", ""));
        if (holds(row, "basis", "guaranteed") && !holds(row, "direction", "cpu_to_cpu"))
            ck_assert(!holds(row, "binding", "write_combined") &&
                      !holds(row, "binding", "svm_coarse") &&
                      !strstr(sb_json_get_text(row, "read_policy"), "relaxed"));
    }
    bench_release(&bench);
}
END_TEST

/* A host may lack io_uring or a fit file system, and nothing else may stop it. */
START_TEST(a_file_loads_into_the_devices_memory)
{
    struct bench bench;
    bench_run(&bench, DEVICE, "storage path=file size=5MiB block_size=1MiB depth=2 mode=direct");
    if (bench.ran) {
        ck_assert_msg(!bench.results.failed, "%s", bench.results.failure.message);
        ck_assert_uint_eq(count_rows(&bench, "check", "passed"), 2);
    } else {
        ck_assert_msg(bench.error.kind == SB_ERROR_UNSUPPORTED, "%s", bench.error.message);
        printf("storage was not tried: %s\n", bench.error.message);
    }
    bench_release(&bench);
}
END_TEST

static void register_sharing(TCase *tests)
{
    /* With damage, a GPU would wait for seconds in each cell that is bound to pass. */
    tcase_add_loop_test(tests, policy_names_a_pair_for_each_direction_or_fails_with_its_parts, 0,
                        ON_GPU ? 1 : 2);
    tcase_add_test(tests, a_file_loads_into_the_devices_memory);
    tcase_add_loop_test(tests, a_binding_holds_data_or_is_unsupported_with_a_reason, 0,
                        SIMRT_ALL_BINDINGS);
    tcase_add_loop_test(tests, each_workload_has_a_row_for_every_pair_and_meets_its_contract, 0,
                        SB_COUNT(sharing_runs));
    tcase_add_loop_test(tests, damaged_data_fails_every_check_and_leaves_no_figure, 0,
                        SB_COUNT(sharing_runs));
}

#endif
