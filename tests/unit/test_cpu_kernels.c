/* The CPU kernels alone, with each instruction set that this CPU has. Workers take turns. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/chase.h"
#include "kernels/cpu/access.h"
#include "kernels/cpu/stream.h"
#include "tests/support/stream_reference.h"

enum {
    MAX_COUNT = 70001,
    MAX_WORKERS = 7,
    MAX_NODES = 4096,
    NODE_BYTES = 64,
};

static _Alignas(256) double x[MAX_COUNT], y[MAX_COUNT], out[MAX_COUNT + 1];
static _Alignas(256) char nodes[MAX_NODES * NODE_BYTES];
static struct sb_kernel_tally tallies[MAX_WORKERS];

static struct sb_kernel_tally run_workers(void (*entry)(const void *, size_t, size_t),
                                          const void *job, size_t workers)
{
    struct sb_kernel_tally total = {0};
    memset(tallies, 0, sizeof tallies);
    for (size_t i = 0; i < workers; i++) {
        entry(job, i, workers);
        total.sum += tallies[i].sum;
        total.reference += tallies[i].reference;
        total.right += tallies[i].right;
        total.wrong_end = tallies[i].wrong_end ? tallies[i].wrong_end : total.wrong_end;
    }
    return total;
}

static struct sb_stream_job filled_job(int kernel, size_t count, size_t workers)
{
    struct sb_stream_job job = {
        (enum sb_stream_kernel)kernel,  x, y, out, count, .seed = 42, .tallies = tallies,
        .isa = sb_stream_isa_find(NULL)};
    run_workers(sb_cpu_stream_fill, &job, workers);
    return job;
}

static uint64_t run_pass(const struct sb_stream_job *job, size_t workers)
{
    out[job->count] = SB_STREAM_POISON;
    run_workers(sb_cpu_stream_poison, job, workers);
    return run_workers(sb_cpu_stream_run, job, workers).sum;
}

static void assert_every_loop(struct sb_stream_job job, size_t workers)
{
    for (const struct sb_stream_isa *const *isa = sb_stream_isas; *isa; isa++) {
        for (unsigned loop = 0; (*isa)->is_usable() && loop < 2 * SB_STREAM_ACCESSES; loop++) {
            job.isa = *isa;
            job.non_temporal = loop / SB_STREAM_ACCESSES;
            job.access = loop % SB_STREAM_ACCESSES;
            assert_stream_result(&job, run_pass(&job, workers));
        }
    }
}

START_TEST(every_loop_matches_the_reference_at_any_thread_count)
{
    static const size_t counts[] = {1, 15, 16, 17, 33, 2047, 2048, 2049, 8193, MAX_COUNT};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        for (size_t workers = 1; workers <= MAX_WORKERS; workers += 3)
            assert_every_loop(filled_job(_i, counts[i], workers), workers);
}
END_TEST

START_TEST(dot_is_exact_where_a_double_would_round)
{
    struct sb_stream_job job = filled_job(SB_STREAM_DOT, MAX_COUNT, 1);
    for (size_t i = 0; i < MAX_COUNT; i++)
        x[i] = y[i] = (1 << SB_STREAM_INPUT_BITS) - 1;
    assert_every_loop(job, 1);
}
END_TEST

START_TEST(the_widest_instruction_set_is_the_default)
{
    const char *expected = "portable";
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2"))
        expected = __builtin_cpu_supports("avx512f") ? "avx512" : "avx2";
    ck_assert_ptr_null(sb_stream_isa_find("neon"));
#elif defined(__aarch64__)
    expected = "neon";
    ck_assert_ptr_null(sb_stream_isa_find("avx2"));
#endif
    ck_assert_str_eq(sb_stream_isa_find(NULL)->name, expected);
    ck_assert_ptr_eq(sb_stream_isa_find("portable"), &sb_stream_portable);
    printf("CPU kernels are tested up to %s\n", expected);
    fflush(stdout);
}
END_TEST

START_TEST(inputs_vary_with_index_and_seed_within_their_range)
{
    size_t repeats = 0, outside = 0;
    filled_job(SB_STREAM_ADD, MAX_COUNT, 3);
    for (size_t i = 1; i < MAX_COUNT; i++) {
        repeats += x[i] == x[i - 1] || x[i] == y[i] || x[i] == (double)sb_stream_x(43, i) ||
                   x[i] == (double)sb_stream_x(42, i + ((uint64_t)1 << 32));
        outside += !(fmin(x[i], y[i]) >= 1 && fmax(x[i], y[i]) <= 1 << SB_STREAM_INPUT_BITS);
    }
    ck_assert_uint_le(repeats, 5);
    ck_assert_uint_eq(outside, 0);
}
END_TEST

static bool passes_check(const struct sb_stream_job *job, uint64_t sum)
{
    struct sb_kernel_tally found = run_workers(sb_cpu_stream_check, job, 3);
    return found.right == job->count && found.reference == sum;
}

START_TEST(the_check_finds_any_one_wrong_element)
{
    const struct sb_stream_job job = filled_job(_i, 203, 3);
    ck_assert(passes_check(&job, run_pass(&job, 3)));
    for (size_t i = 0; i < 2 * job.count; i++) {
        size_t at = i / 2;
        double *element = sb_stream_writes(job.kernel) ? &out[at] : &x[at], right = *element;
        *element = i % 2 ? NAN : right + 1;
        ck_assert(!passes_check(&job, sb_stream_writes(job.kernel) ? 0 : run_pass(&job, 3)));
        if (sb_stream_writes(job.kernel))
            ck_assert_uint_eq(run_workers(sb_cpu_stream_check, &job, 3).wrong_end, at + 1);
        *element = right;
    }
}
END_TEST

START_TEST(a_kernel_that_did_not_run_fails_the_check)
{
    const struct sb_stream_job job = filled_job(_i, 203, 3);
    run_pass(&job, 3);
    run_workers(sb_cpu_stream_poison, &job, 3);
    ck_assert(!passes_check(&job, 0));
}
END_TEST

START_TEST(shares_tile_any_count)
{
    static const size_t counts[] = {0, 1, 31, 32, 1000, 1ULL << 31, (1ULL << 32) + 1, 1ULL << 61};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        for (size_t workers = 1; workers < 200; workers += 13) {
            size_t end = 0;
            for (size_t worker = 0; worker < workers; worker++) {
                struct sb_share share = sb_share_of(counts[i], 32, worker, workers);
                ck_assert(share.begin == end && share.begin % 32 == 0);
                ck_assert_uint_le(share.end - share.begin, counts[i] / workers + 32);
                end = share.end;
            }
            ck_assert_uint_eq(end, counts[i]);
        }
    }
}
END_TEST

static struct sb_chase_job linked_job(size_t count, uint64_t seed)
{
    struct sb_chase_job job = {nodes, NODE_BYTES, count, seed, SB_CHASE_UNROLL, tallies};
    run_workers(sb_cpu_chase_link, &job, 1);
    return job;
}

START_TEST(the_chase_is_one_cycle_through_every_node)
{
    for (size_t count = 1; count <= MAX_NODES; count += 1 + count / 8) {
        linked_job(count, count);
        size_t length = 0;
        const char *node = nodes;
        do {
            node = *(char *const *)node;
        } while (++length <= count && node != nodes);
        ck_assert_uint_eq(length, count);
    }
}
END_TEST

/* A prefetcher would follow a stride that repeats, or steps that stay near. */
START_TEST(the_chase_has_no_pattern)
{
    const struct sb_chase_job job = linked_job(_i ? MAX_NODES : MAX_NODES / 4 * 3, 1);
    unsigned strides[2 * MAX_NODES] = {0}, most = 0, near = 0;
    for (size_t i = 0; i < job.count; i++) {
        char *node = nodes + i * NODE_BYTES;
        ptrdiff_t stride = (*(char **)node - node) / NODE_BYTES;
        near += stride >= -8 && stride <= 8;
        if (++strides[MAX_NODES + stride] > most)
            most++;
    }
    ck_assert_uint_le(most, 12);
    ck_assert_uint_le(near, 40);
}
END_TEST

START_TEST(a_chase_goes_on_where_it_stopped)
{
    const struct sb_chase_job job = linked_job(1000, 7);
    const char *first = sb_chase_node(&job, 0), *node = first;
    for (uint64_t steps = job.steps; steps < 3 * job.count; steps += job.steps) {
        sb_cpu_chase_run(&job, 0, 1);
        for (uint64_t i = 0; i < job.steps; i++)
            node = *(char *const *)node;
        ck_assert_uint_eq(tallies[0].sum, (uint64_t)(node - first));
        ck_assert_uint_eq(tallies[0].sum, sb_chase_place(&job, steps));
    }
    ck_assert_uint_eq(run_workers(sb_cpu_chase_check, &job, 1).right, job.count);
    *(char **)nodes = nodes;
    ck_assert_uint_eq(run_workers(sb_cpu_chase_check, &job, 1).right, job.count - 1);
}
END_TEST

/* Or the trial of variants would be served by the caches. */
START_TEST(slices_take_turns_through_the_share)
{
    const size_t slice = ((size_t)8 << 20) / sizeof(double);
    struct sb_kernel_tally tally = {0};
    struct sb_stream_job job = {SB_STREAM_WRITE, .count = 3 * slice + 64, .tallies = &tally,
                                .isa = sb_stream_isa_find(NULL)};
    job.out = aligned_alloc(256, job.count * sizeof(double));
    ck_assert_ptr_nonnull(job.out);
    for (size_t call = 0; call < 4; call++) {
        size_t written = 0;
        sb_cpu_stream_poison(&job, 0, 1);
        sb_cpu_stream_run_slice(&job, 0, 1);
        for (size_t i = 0; i < job.count; i++)
            written += job.out[i] != SB_STREAM_POISON && i / slice == call % 3;
        ck_assert_uint_eq(written, slice);
        ck_assert(job.out[(call + 1) % 3 * slice] == SB_STREAM_POISON);
    }
    free(job.out);
}
END_TEST

/* Workers take their turns in any order, and one may be passes ahead of another. */
START_TEST(a_balanced_pass_reads_each_element_once)
{
    enum {
        WORKERS = 3,
        PASSES = 4,
    };
    struct sb_kernel_tally sums[WORKERS] = {{0}};
    struct sb_stream_claims claims[WORKERS] = {{0}};
    uint64_t state = (uint64_t)_i, expected = 0;
    struct sb_stream_job job = {SB_STREAM_READ, .tallies = sums, .isa = sb_stream_isa_find(NULL),
                                .count = 1 + sb_test_random(&state) % (_i ? 3 << 20 : 40)};
    job.x = aligned_alloc(256, (job.count / 32 + 1) * 256);
    ck_assert_ptr_nonnull(job.x);
    sb_cpu_stream_fill(&job, 0, 1);
    for (size_t i = 0; i < job.count; i++)
        expected += sb_stream_expected(job.kernel, job.seed, i);
    for (uint64_t turns = 0, ahead = 0; turns < (uint64_t)WORKERS * PASSES;) {
        size_t worker = sb_test_random(&state) % WORKERS;
        if (claims[worker].passes == PASSES)
            continue;
        sb_cpu_stream_run_balanced(&(struct sb_stream_team){&job, claims}, worker, WORKERS);
        turns++;
        ahead = claims[worker].passes > ahead ? claims[worker].passes : ahead;
        ck_assert_uint_eq(sums[0].sum + sums[1].sum + sums[2].sum, ahead * expected);
    }
    free(job.x);
}
END_TEST

enum {
    /* Not a whole number of the pieces that are flushed at a time. */
    ACCESS_WORDS = 19 * SB_ACCESS_GRAIN_WORDS,
};

static _Alignas(256) uint64_t words[ACCESS_WORDS + 1];

START_TEST(each_policy_writes_every_word_and_no_more_and_reads_them_back)
{
    struct sb_access_job job = {(enum sb_policy)_i, words, ACCESS_WORDS, .tallies = tallies};
    if (sb_cpu_policy_lack(job.policy)) {
        ck_assert_int_ne(job.policy, SB_PLAIN);
        return;
    }
    for (size_t workers = 1; workers <= MAX_WORKERS; workers++) {
        job.key = sb_random_at(7, workers);
        run_workers(sb_cpu_access_write, &job, workers);
        size_t right = 0, compared = 0;
        for (size_t i = 0; i < ACCESS_WORDS; i++)
            right += words[i] == sb_access_word(job.key, i);
        ck_assert(right == ACCESS_WORDS && words[ACCESS_WORDS] == 0);
        run_workers(sb_cpu_access_read, &job, workers);
        for (size_t i = 0; i < workers; i++)
            compared += tallies[i].mismatched ? 0 : tallies[i].compared;
        ck_assert_uint_eq(compared, ACCESS_WORDS);
    }
}
END_TEST

START_TEST(each_policy_notices_a_wrong_bit_and_any_run_of_old_words)
{
    const enum sb_policy policy =
        sb_cpu_policy_lack((enum sb_policy)_i) ? SB_PLAIN : (enum sb_policy)_i;
    const struct sb_share all = {0, ACCESS_WORDS};
    uint64_t state = 5;
    for (size_t trial = 0; trial < 200; trial++) {
        uint64_t key = sb_test_random(&state), old_key = sb_test_random(&state);
        size_t at =
            trial < 4 ? trial / 2 * (ACCESS_WORDS - 1) : sb_test_random(&state) % ACCESS_WORDS;
        sb_cpu_words_write(policy, words, all, key);
        ck_assert(sb_cpu_words_match(policy, words, all, key));
        if (trial % 2)
            words[at] ^= (uint64_t)1 << sb_test_random(&state) % 64;
        for (size_t i = at; trial % 2 == 0 && i < ACCESS_WORDS; i++)
            words[i] = sb_access_word(old_key, i);
        ck_assert(!sb_cpu_words_match(policy, words, all, key));
    }
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_loop_test(tests, every_loop_matches_the_reference_at_any_thread_count, 0,
                        SB_STREAM_KERNELS);
    tcase_add_test(tests, dot_is_exact_where_a_double_would_round);
    tcase_add_test(tests, the_widest_instruction_set_is_the_default);
    tcase_add_test(tests, inputs_vary_with_index_and_seed_within_their_range);
    tcase_add_loop_test(tests, the_check_finds_any_one_wrong_element, 0, SB_STREAM_KERNELS);
    tcase_add_loop_test(tests, a_kernel_that_did_not_run_fails_the_check, 0, SB_STREAM_KERNELS);
    tcase_add_test(tests, shares_tile_any_count);
    tcase_add_test(tests, the_chase_is_one_cycle_through_every_node);
    tcase_add_loop_test(tests, the_chase_has_no_pattern, 0, 2);
    tcase_add_test(tests, a_chase_goes_on_where_it_stopped);
    tcase_add_test(tests, slices_take_turns_through_the_share);
    tcase_add_loop_test(tests, a_balanced_pass_reads_each_element_once, 0, 4);
    tcase_add_loop_test(tests, each_policy_writes_every_word_and_no_more_and_reads_them_back, 0,
                        SB_FLUSHED + 1);
    tcase_add_loop_test(tests, each_policy_notices_a_wrong_bit_and_any_run_of_old_words, 0,
                        SB_FLUSHED + 1);
}
