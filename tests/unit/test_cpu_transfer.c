/* The `transfer` workload on the CPU, and its parts. */
#define DEVICE "cpu"
#include "tests/support/transfer_conformance.h"
#include "workloads/transfer/trial.h"

START_TEST(the_reference_of_the_arithmetic_is_what_repeating_it_gives)
{
    uint64_t state = 1, words[5];
    for (uint64_t rounds = 0; rounds < 300; rounds++) {
        const struct sb_churn_job job = {
            words, SB_COUNT(words), {sb_test_random(&state), sb_test_random(&state)}, rounds};
        for (size_t worker = 0; worker < 3; worker++)
            sb_cpu_churn(&job, worker, 3);
        for (size_t i = 0; i < SB_COUNT(words); i++)
            ck_assert_uint_eq(words[i], sb_progression_at(sb_churn_reference(&job), i));
    }
}
END_TEST

static const struct {
    struct sb_busy_time first, second;
    double whole_s, shared_s;
} spans[] = {
    {{0, 4}, {0, 4}, 4, 4}, {{0, 4}, {1, 2}, 4, 1}, {{0, 4}, {-1, 3}, 5, 3},
    {{0, 4}, {4, 8}, 8, 0}, {{0, 1}, {7, 8}, 8, 0}, {{0, 4}, {0, 8}, 8, 4},
};

START_TEST(a_batch_lasts_from_the_first_start_to_the_last_end)
{
    const struct sb_busy_time orders[] = {spans[_i].first, spans[_i].second, spans[_i].first};
    for (size_t i = 0; i < 2; i++) {
        ck_assert_double_eq(sb_spans_whole_s(orders + i), spans[_i].whole_s);
        ck_assert_double_eq(sb_spans_shared_s(orders + i), spans[_i].shared_s);
    }
}
END_TEST

static void assert_wrong(const struct sb_end *end, struct sb_progression words, const char *place)
{
    struct sb_error error;
    ck_assert(!sb_end_check(end, words, &error));
    ck_assert_int_eq(error.kind, SB_ERROR_EVIDENCE);
    assert_contains(error.message, place);
}

START_TEST(a_check_finds_a_wrong_bit_anywhere_and_a_copy_that_runs_on)
{
    const size_t count = (1 << 19) + 2, places[] = {0, 77, count - 3, count - 2, count - 1};
    const struct sb_progression words = {0, 3};
    struct sb_device device = {0};
    struct sb_error error;
    struct sb_end end;
    ck_assert(sb_device_open(&device, 1, &error) &&
              sb_end_allocate(&end, &device, _i ? SIMRT_DEVICE : SIMRT_PAGEABLE,
                              count * sizeof(uint64_t), &error) &&
              sb_end_poison(&end, words, &error));
    assert_wrong(&end, words, "at offset 0:");
    uint64_t *memory = end.address;
    for (size_t i = 0; i < count; i++)
        memory[i] = 3 * i;
    for (size_t i = 0; i < SB_COUNT(places); i++) {
        char place[32];
        ck_assert_msg(sb_end_check(&end, words, &error), "%s", error.message);
        memory[places[i]] ^= 1ULL << 15 * i;
        snprintf(place, sizeof place, "at offset %zu:", places[i] * sizeof *memory);
        assert_wrong(&end, words, place);
        memory[places[i]] = 3 * places[i];
    }
    memory[count] = 3 * count;
    assert_wrong(&end, words, "past the end");
    sb_end_release(&end);
    sb_device_release(&device);
}
END_TEST

/* With a word of the contract's complaint. */
static const char *const damage[][3] = {
    {"overlap_percent", "", "overlap_percent"},
    {"overlap_percent", "101", "overlap_percent"},
    {"speedup", "", "speedup"},
    {"result_scope", "kernel", "result_scope"},
    {"size_bytes", "32", "size_bytes"},
    {"route", "to_peer", "route"},
    {"method", "kernel", "method"},
    {"status", "inconclusive", "found 0 rows"},
};

START_TEST(the_contract_rejects_a_row_without_its_proof_or_in_the_wrong_place)
{
    for (size_t i = 0; i < SB_COUNT(damage); i++) {
        struct bench bench;
        run_line(&bench, _i ? TRANSFER " route=host_both_ways method=copy_engine max_size=16"
                            : TRANSFER " route=device_to_host method=overlapped max_size=16");
        bench_assert_recorded(&bench, 1);
        cJSON *row = bench.results.rows->child;
        cJSON_DeleteItemFromObjectCaseSensitive(row, damage[i][0]);
        sb_json_add_string(row, damage[i][0], damage[i][1]);
        bench_assert_rejected(&bench, damage[i][2]);
        bench_release(&bench);
    }
}
END_TEST

/* A device that computes and then copies is slow, and must not go without a figure for that. */
START_TEST(engines_that_take_turns_overlap_enough_by_default)
{
    const struct sb_busy_time turns[] = {{0, 1.9}, {0, 0.9}};
    struct bench bench;
    bench_prepare(&bench, "transfer");
    const struct sb_key *key = bench.workload->params;
    while (strcmp(key->name, "min_overlap") != 0)
        key++;
    ck_assert_double_lt(strtod(key->fallback, NULL),
                        100 * sb_spans_shared_s(turns) / sb_spans_whole_s(turns));
    bench_release(&bench);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, engines_that_take_turns_overlap_enough_by_default);
    register_transfer(tests);
    tcase_add_test(tests, the_reference_of_the_arithmetic_is_what_repeating_it_gives);
    tcase_add_loop_test(tests, a_batch_lasts_from_the_first_start_to_the_last_end, 0,
                        SB_COUNT(spans));
    tcase_add_loop_test(tests, a_check_finds_a_wrong_bit_anywhere_and_a_copy_that_runs_on, 0, 2);
    tcase_add_loop_test(tests, the_contract_rejects_a_row_without_its_proof_or_in_the_wrong_place,
                        0, 2);
}
