/* Bindings and the workloads on them, on the CPU. */
#include <math.h>
#include <sys/prctl.h>

#include "workloads/sharing/competitors.h"

#define DEVICE "cpu"
#include "tests/support/sharing_conformance.h"

START_TEST(huge_pages_that_the_kernel_withholds_are_not_passed_off_as_huge)
{
    struct bench bench;
    /* Advice still succeeds then, so only the look at smaps can tell. */
    ck_assert_int_eq(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0), 0);
    run_line(&bench, sharing_runs[_i].line);
    SB_JSON_EACH (row, bench.results.rows) {
        if (!holds(row, "binding", "thp"))
            continue;
        ck_assert(holds(row, "status", "unsupported") || holds(row, "classification", "SKIP"));
        assert_contains(sb_json_get_text(row, "reason"), "huge pages");
    }
    bench_release(&bench);
}
END_TEST

START_TEST(the_cpu_engine_has_nothing_of_a_gpu)
{
    struct simrt_error fault;
    struct simrt_shared shared;
    struct simrt_engine *engine = simrt_engine_open(&(struct simrt_engine_options){0}, &fault);
    ck_assert(!simrt_shared_allocate(&shared, engine, SIMRT_ALL_BINDINGS, 1, &fault));
    ck_assert_int_eq(fault.status, SIMRT_INVALID);
    ck_assert(!simrt_shared_allocate(&shared, engine, SIMRT_PAGEABLE, (size_t)1 << 61, &fault));
    ck_assert_int_eq(fault.status, SIMRT_NO_MEMORY);
    ck_assert(simrt_shared_allocate(&shared, engine, SIMRT_PAGEABLE, 1, &fault));
    assert_refused(simrt_shared_address(&shared, SIMRT_CUDA, &fault), &fault);
    assert_refused(simrt_shared_register(&shared, &fault) ? &shared : NULL, &fault);
    simrt_shared_release(&shared);
    simrt_engine_close(engine);
}
END_TEST

START_TEST(an_engine_leaves_reserved_cpus_to_another)
{
    struct simrt_error fault;
    setenv("HWLOC_SYNTHETIC", "core:5 pu:1", 1);
    struct simrt_engine *first =
        simrt_engine_open(&(struct simrt_engine_options){.workers = 2}, &fault);
    struct simrt_engine *rest =
        simrt_engine_open(&(struct simrt_engine_options){.reserved_cpus = 2}, &fault);
    const struct simrt_engine_info *infos[] = {simrt_engine_describe(first),
                                               simrt_engine_describe(rest)};
    unsigned taken = 0;
    for (size_t i = 0; i < 2; i++)
        for (size_t worker = 0; worker < infos[i]->workers; worker++)
            taken += 1U << infos[i]->cpus[worker];
    ck_assert_uint_eq(taken, 31);
    assert_refused(simrt_engine_open(&(struct simrt_engine_options){.reserved_cpus = 5}, &fault),
                   &fault);
    assert_refused(
        simrt_engine_open(&(struct simrt_engine_options){.workers = 4, .reserved_cpus = 2}, &fault),
        &fault);
    simrt_engine_close(first);
    simrt_engine_close(rest);
}
END_TEST

/* Two readers are busy in random ticks of a window. */
START_TEST(the_overlap_is_never_more_than_the_truth)
{
    uint64_t state = 3;
    size_t exact = 0;
    for (int trial = 0; trial < 2000; trial++) {
        uint64_t busy[2] = {0, 0};
        struct sb_effort efforts[2];
        for (size_t i = 0; i < 2; i++) {
            for (int draws = trial % 5; draws >= 0; draws--)
                busy[i] |= sb_test_random(&state);
            efforts[i] =
                (struct sb_effort){100 + __builtin_ctzll(busy[i]), 164 - __builtin_clzll(busy[i]),
                                   .busy_s = __builtin_popcountll(busy[i])};
        }
        uint64_t either = busy[0] | busy[1];
        double ticks = 64 - __builtin_ctzll(either) - __builtin_clzll(either);
        double truth = __builtin_popcountll(busy[0] & busy[1]) / ticks;
        double bound = sb_efforts_overlap(efforts, 2);
        ck_assert(bound >= 0 && bound <= truth + 1e-12);
        exact += fabs(bound - truth) < 1e-12;
    }
    ck_assert_uint_gt(exact, 400);
    ck_assert(sb_efforts_overlap((struct sb_effort[]){{0, 1, 1, 0}, {1, 2, 1, 0}}, 2) == 0);
    ck_assert(sb_efforts_overlap((struct sb_effort[]){{0, 4, 3, 0}}, 1) == 0.75);
    ck_assert(sb_efforts_overlap((struct sb_effort[]){{0, 1, NAN, 0}}, 1) == 0);
}
END_TEST

/* The row is the first in which `key` is `value`. */
static const struct {
    const char *line, *key, *value, *column, *text;
} damage[] = {
    {PROBE, "status", "supported", "check", ""},
    {PROBE, "status", "unsupported", "check", "passed"},
    {PROBE, "status", "unsupported", "reason", ""},
    {PROBE, "status", "supported", "status", "maybe"},
    {PROBE, "policy", "plain", "policy", "flushed"},
    {PROBE, "policy", "plain", "policy", "ld.ca"},
    {VISIBILITY, "policy", "plain", "classification", "FAIL_STABLE"},
    {VISIBILITY, "policy", "control", "classification", "PASS_IMMEDIATE"},
    {VISIBILITY, "policy", "plain", "classification", "PASS"},
    {VISIBILITY, "policy", "plain", "classification", "PASS_CONVERGED"},
    {VISIBILITY, "classification", "SKIP", "reason", ""},
    {VISIBILITY, "policy", "plain", "direction", "cpu_to_gpu"},
    {VISIBILITY, "policy", "plain", "seed", "2"},
    {BIND, "status", "supported", "time_us", ""},
    {BIND, "status", "unsupported", "time_us", "1"},
    {BIND, "status", "supported", "size_bytes", "8192"},
    {ACCESS, "status", "supported", "gb_per_s", "nan"},
    {ACCESS, "status", "supported", "size_bytes", "4096"},
    {CONTENTION, "status", "supported", "overlap_percent", "101"},
    {CONTENTION, "status", "supported", "samples", "5"},
    {CONTENTION, "reader", "other_cores", "reader", "gpu"},
};

START_TEST(the_contract_rejects_a_row_that_is_not_what_it_claims)
{
    struct bench bench;
    run_line(&bench, damage[_i].line);
    cJSON *row = bench.results.rows->child;
    while (!holds(row, damage[_i].key, damage[_i].value))
        row = row->next;
    cJSON_DeleteItemFromObjectCaseSensitive(row, damage[_i].column);
    sb_json_add_string(row, damage[_i].column, damage[_i].text);
    struct sb_judgement judgement = bench_judge(&bench, &bench.results);
    ck_assert_msg(judgement.violation_count, "it accepts a wrong %s", damage[_i].column);
    sb_judgement_release(&judgement);
    bench_release(&bench);
}
END_TEST

START_TEST(a_control_alone_does_not_meet_the_contract_of_visibility)
{
    struct bench bench;
    setenv("HWLOC_SYNTHETIC", "core:1 pu:1", 1);
    bench_prepare(&bench, VISIBILITY " binding=pageable");
    ck_assert(!bench.workload->run(bench.params, &bench.results, &bench.error));
    ck_assert_uint_eq(count_rows(&bench, "check", "passed"), 1);
    struct sb_judgement judgement = bench_judge(&bench, &bench.results);
    ck_assert_uint_eq(judgement.violation_count, 1);
    sb_judgement_release(&judgement);
    bench_release(&bench);
}
END_TEST

static const char *default_binding;

WRAP(cJSON *, sb_platform_policies, const struct sb_device_identity *identity)
{
    if (!default_binding)
        return __real_sb_platform_policies(identity);
    cJSON *platform = sb_json_object();
    cJSON *stated = sb_json_add_object(sb_json_add_array(platform, "policies"), NULL);
    const char *const members[][2] = {{"backend", "cpu"},           {"direction", "cpu_to_cpu"},
                                      {"binding", default_binding}, {"write_policy", "flushed"},
                                      {"read_policy", "plain"},     {"source", "Made up."}};
    for (size_t i = 0; i < SB_COUNT(members); i++)
        sb_json_add_string(stated, members[i][0], members[i][1]);
    return platform;
}

/* The CPU has no pinned memory. */
START_TEST(a_platforms_default_stands_beside_the_choice_and_never_in_its_place)
{
    struct bench bench;
    char *shown = NULL;
    size_t length = 0;
    default_binding = _i ? "pinned" : "pageable";
    run_line(&bench, POLICY);
    bench_assert_recorded(&bench, count_rows(&bench, "status", "supported"));
    ck_assert_uint_eq(count_rows(&bench, "default_source", "Made up."), 1);
    ck_assert_uint_eq(count_rows(&bench, "binding", "pinned"), 0);
    const cJSON *row = sb_json_first(bench.results.rows);
    double gb_per_s = sb_json_get_number(row, "default_gb_per_s");
    ck_assert(isnan(gb_per_s) || (!_i && gb_per_s <= sb_json_get_number(row, "gb_per_s")));

    FILE *stream = open_memstream(&shown, &length);
    bench.workload->show(&bench.results, stream);
    fclose(stream);
    assert_contains(shown, ", written with flushed and read with plain.\n  Made up.\n");
    assert_contains(shown, isnan(gb_per_s) ? "does not confirm it" : "was correct here");
    free(shown);
    bench_release(&bench);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_loop_test(tests, a_platforms_default_stands_beside_the_choice_and_never_in_its_place,
                        0, 2);
    tcase_add_test(tests, a_control_alone_does_not_meet_the_contract_of_visibility);
    register_sharing(tests);
    tcase_add_loop_test(tests, huge_pages_that_the_kernel_withholds_are_not_passed_off_as_huge, 0,
                        SB_COUNT(sharing_runs));
    tcase_add_test(tests, the_cpu_engine_has_nothing_of_a_gpu);
    tcase_add_test(tests, an_engine_leaves_reserved_cpus_to_another);
    tcase_add_test(tests, the_overlap_is_never_more_than_the_truth);
    tcase_add_loop_test(tests, the_contract_rejects_a_row_that_is_not_what_it_claims, 0,
                        SB_COUNT(damage));
}
