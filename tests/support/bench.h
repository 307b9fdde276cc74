/* Runs a workload inside the test's process, and judges its rows as a campaign would. */
#ifndef SB_TESTS_BENCH_H
#define SB_TESTS_BENCH_H

#include <stdlib.h>

#include "bench/results.h"
#include "contract/contract.h"
#include "tests/support/suite.h"
#include "workloads/list.h"

struct bench {
    const struct sb_workload *workload;
    void *params;
    bool ran;
    struct sb_error error; /* unless it ran */
    struct sb_results results;
    struct sb_arena arena;
};

/* Takes "WORKLOAD KEY=VALUE...", which must be valid. */
static inline void bench_prepare(struct bench *bench, const char *line)
{
    *bench = (struct bench){0};
    char *rest = sb_arena_strdup(&bench->arena, line);
    bench->workload = sb_workload_find(strsep(&rest, " "), &bench->error);
    if (!bench->workload)
        abort();
    bench->results.columns = bench->workload->columns;
    bench->params = sb_arena_alloc(&bench->arena, 1, bench->workload->params_size);
    sb_keys_set_defaults(bench->workload->params, bench->params, &bench->arena);
    while (rest) {
        char *value = strsep(&rest, " ");
        const struct sb_key *key = sb_keys_find(bench->workload->params, strsep(&value, "="));
        ck_assert(key && sb_key_set(key, value, bench->params, &bench->arena, &bench->error));
    }
    ck_assert(sb_workload_check(bench->workload, bench->params, &bench->error));
}

/* The same, and runs it on `device`, briefly. */
static inline void bench_run(struct bench *bench, const char *device, const char *line)
{
    char whole[256];
    snprintf(whole, sizeof whole, "%s device=%s max_time=2ms", line, device);
    bench_prepare(bench, whole);
    bench->ran = bench->workload->run(bench->params, &bench->results, &bench->error);
}

static inline void bench_release(struct bench *bench)
{
    sb_results_release(&bench->results);
    sb_arena_release(&bench->arena);
}

/* Judges `results` by the contract of the bench's parameters. */
static inline struct sb_judgement bench_judge(const struct bench *bench,
                                              const struct sb_results *results)
{
    sb_test_write("work/" SB_WORKLOAD_CSV, "");
    FILE *stream = fopen("work/" SB_WORKLOAD_CSV, "we");
    ck_assert_ptr_nonnull(stream);
    sb_results_write_csv(results, stream);
    ck_assert_int_eq(fclose(stream), 0);

    struct sb_faults faults = {0};
    struct sb_judgement judgement = {0};
    cJSON *definition = sb_workload_describe(bench->workload, bench->params);
    struct sb_contract *contract = sb_contract_read(definition, &faults);
    ck_assert_msg(contract, "%s", faults.messages.items[0]);
    sb_contract_judge(contract, &(struct sb_scene){.case_folder = "."}, &judgement);
    sb_contract_free(contract);
    cJSON_Delete(definition);
    sb_faults_release(&faults);
    return judgement;
}

/* Asserts that it ran, passed, and met its contract with a measurement for each of `rows`. */
static inline void bench_assert_recorded(const struct bench *bench, size_t rows)
{
    ck_assert_msg(bench->ran, "%s", bench->error.message);
    ck_assert_msg(!bench->results.failed, "%s", bench->results.failure.message);
    struct sb_judgement judgement = bench_judge(bench, &bench->results);
    ck_assert_msg(!judgement.violation_count, "%s", judgement.violations[0].message);
    ck_assert_uint_eq(judgement.measurement_count, rows);
    sb_judgement_release(&judgement);
}

static inline void bench_assert_rejected(const struct bench *bench, const char *cause)
{
    struct sb_judgement judgement = bench_judge(bench, &bench->results);
    ck_assert_msg(judgement.violation_count, "the contract accepts a wrong %s", cause);
    assert_contains(judgement.violations[0].message, cause);
    sb_judgement_release(&judgement);
}

#endif
