/* Bindings and the workloads on them, with a real GPU. Each test starts CUDA anew. */
#define DEVICE "cuda"
#include "tests/support/sharing_conformance.h"

static bool is_hopper(const cJSON *row)
{
    const char *name = sb_json_get_text(row, "device_name");
    return (strstr(name, "H100") || strstr(name, "H200")) && !strstr(name, "GH200");
}

/* 1 MiB takes 64 blocks. The grid goes to the log, as the record of this GPU. */
START_TEST(guaranteed_policies_pass_and_a_hopper_keeps_old_data_in_l1)
{
    struct bench bench;
    run_line(&bench, "visibility seeds=1 rounds=3 budget=5ms");
    bench.workload->show(&bench.results, stdout);
    fflush(stdout);
    bench_assert_recorded(&bench, 0);
    ck_assert_uint_eq(count_rows(&bench, "classification", "INCONCLUSIVE"), 0);
    SB_JSON_EACH (row, bench.results.rows) {
        if (!holds(row, "binding", "pinned"))
            continue;
        bool stale = holds(row, "classification", "FAIL_STABLE");
        ck_assert(holds(row, "expected", "any") || holds(row, "check", "passed"));
        if (is_hopper(row) && (holds(row, "policy", "ld.ca") || holds(row, "policy", "ld.nc")))
            ck_assert_msg(stale, "%s saw the new data", sb_json_get_text(row, "policy"));
        if (is_hopper(row) && (holds(row, "policy", "ld.cg") || holds(row, "policy", "ld.cv")))
            ck_assert_msg(!stale, "%s was stale", sb_json_get_text(row, "policy"));
    }
    bench_release(&bench);
}
END_TEST

START_TEST(visibility_needs_no_asynchronous_launch)
{
    struct bench bench;
    setenv("CUDA_LAUNCH_BLOCKING", "1", 1);
    run_line(&bench, VISIBILITY " binding=pinned");
    bench_assert_recorded(&bench, 0);
    ck_assert_uint_eq(count_rows(&bench, "classification", "INCONCLUSIVE"), 0);
    bench_release(&bench);
}
END_TEST

START_TEST(registering_gives_the_gpu_the_same_pages_until_it_is_undone)
{
    struct simrt_error fault;
    struct simrt_shared shared;
    struct simrt_engine *engine =
        simrt_engine_open(&(struct simrt_engine_options){.backend = SIMRT_CUDA}, &fault);
    ck_assert(engine && simrt_shared_allocate(&shared, engine, SIMRT_PAGEABLE,
                                              SB_SHARED_GRAIN_BYTES, &fault));
    for (uint64_t key = 1; key <= 2; key++) {
        ck_assert(!simrt_shared_address(&shared, SIMRT_CUDA, &fault) ==
                  !simrt_engine_describe(engine)->reaches_pageable);
        ck_assert_msg(simrt_shared_register(&shared, &fault), "%s", fault.message);
        ck_assert(!simrt_shared_register(&shared, &fault) && fault.status == SIMRT_INVALID);
        const struct sb_access_job job = {SB_ST_WB,
                                          simrt_shared_address(&shared, SIMRT_CUDA, &fault),
                                          SB_ACCESS_GRAIN_WORDS, .key = key};
        const struct simrt_task task = {.cuda = sb_cuda_access_write, .arguments = &job};
        ck_assert_msg(simrt_engine_run(engine, &task, &fault), "%s", fault.message);
        simrt_shared_unregister(&shared);
        const uint64_t *words = simrt_shared_address(&shared, SIMRT_CPU, &fault);
        for (size_t i = 0; i < SB_ACCESS_GRAIN_WORDS; i++)
            ck_assert_uint_eq(words[i], sb_access_word(key, i));
    }
    simrt_shared_release(&shared);
    simrt_engine_close(engine);
}
END_TEST

START_TEST(managed_memory_stays_small)
{
    struct bench bench;
    run_line(&bench, "bind binding=managed min_size=1MiB max_size=16MiB max_time=1ms");
    SB_JSON_EACH (row, bench.results.rows)
        if (sb_json_get_number(row, "size_bytes") > SB_MAX_MANAGED_BYTES)
            assert_contains(sb_json_get_text(row, "reason"), "at most 4 MiB");
    bench_assert_recorded(&bench, 3);
    bench_release(&bench);
}
END_TEST

START_TEST(a_size_past_32_bits_is_exact)
{
    struct bench bench;
    run_line(&bench, _i ? "access binding=device policy=ld.cg size=4294971392 max_time=1ms"
                        : "access binding=device policy=st.wb size=4294971392 max_time=1ms");
    bench_assert_recorded(&bench, 1);
    bench_release(&bench);
}
END_TEST

void sb_test_register(TCase *tests)
{
    register_sharing(tests);
    tcase_add_test(tests, guaranteed_policies_pass_and_a_hopper_keeps_old_data_in_l1);
    tcase_add_test(tests, visibility_needs_no_asynchronous_launch);
    tcase_add_test(tests, registering_gives_the_gpu_the_same_pages_until_it_is_undone);
    tcase_add_test(tests, managed_memory_stays_small);
    tcase_add_loop_test(tests, a_size_past_32_bits_is_exact, 0, 2);
}
