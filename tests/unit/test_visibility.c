/* The rounds of `visibility` against a scripted other side, on a clock of ticks; and the judge. */
#include "tests/support/suite.h"
#include "workloads/sharing/visibility_cell.h"

enum {
    ROUNDS = 4,
    BUDGET = 100,
    PATIENCE = 1000,
    NEVER = 1 << 30,
};

/* Each read and each look at the flags takes a tick. */
static struct script {
    uint64_t now, flag_delay;
    uint64_t data_delays[ROUNDS + 1]; /* after the flag, by round */
    uint64_t nap_at, nap;             /* the lane loses its CPU once */
    uint32_t last_answered;           /* the other side falls silent after this flag */
    uint32_t raised, written;
    uint64_t raised_at;
} script;

#define LANE static

static uint64_t now_ns(void)
{
    return script.now;
}

static bool tick(bool answer)
{
    script.now += 1 + (script.now == script.nap_at ? script.nap : 0);
    return answer;
}

static bool has_passed(uint64_t time_ns)
{
    return script.now >= time_ns;
}

static bool are_raised(const struct sb_visibility_job *job, uint32_t value)
{
    (void)job;
    return tick(value <= script.last_answered &&
                script.now >= script.raised_at + script.flag_delay);
}

static void raise_flag(const struct sb_visibility_job *job, uint32_t value)
{
    ck_assert(!job->writes || value == script.written);
    script.raised = value;
    script.raised_at = script.now;
}

static bool words_match(const struct sb_visibility_job *job, uint64_t key)
{
    uint32_t round = script.raised;
    bool arrived = script.now >= script.raised_at + script.flag_delay + script.data_delays[round];
    return tick(key == sb_visibility_key(job->seed, round - (round && !arrived)));
}

static void write_words(const struct sb_visibility_job *job, uint64_t key)
{
    ck_assert_uint_eq(key, sb_visibility_key(job->seed, ++script.written));
}

#include "kernels/visibility_rounds.h"

static struct sb_visibility_lane play(bool writes, struct script chosen)
{
    struct sb_visibility_lane lane = {0};
    script = chosen;
    run_lane(&(struct sb_visibility_job){writes, .seed = 9, .rounds = ROUNDS, .budget_ns = BUDGET,
                                         .patience_ns = PATIENCE},
             &lane);
    return lane;
}

START_TEST(a_reader_tells_immediate_from_late_from_stale)
{
    struct sb_visibility_lane lane =
        play(false, (struct script){.flag_delay = 7, .last_answered = ROUNDS});
    ck_assert(lane.end == SB_LANE_DONE && lane.rounds == ROUNDS && !lane.late_rounds);
    ck_assert_uint_eq(script.raised, FINISHED);

    lane = play(false, (struct script){.data_delays = {0, 0, 60, 20}, .last_answered = ROUNDS});
    ck_assert(lane.end == SB_LANE_DONE && lane.rounds == ROUNDS && lane.late_rounds == 2);
    ck_assert_uint_eq(lane.longest_ns, 60);

    lane =
        play(false, (struct script){.data_delays = {0, 0, 0, BUDGET + 5}, .last_answered = ROUNDS});
    ck_assert(lane.end == SB_LANE_STALE && lane.rounds == 2 && script.raised == FINISHED);
}
END_TEST

START_TEST(a_reader_that_loses_its_cpu_at_any_moment_still_passes)
{
    for (uint64_t moment = 0; moment < 200; moment++) {
        struct sb_visibility_lane lane =
            play(false, (struct script){.flag_delay = 10,
                                        .data_delays = {0, 30, 30, 30, 30},
                                        .nap_at = moment,
                                        .nap = NEVER,
                                        .last_answered = ROUNDS});
        ck_assert_uint_eq(lane.end, SB_LANE_DONE);
    }
}
END_TEST

START_TEST(a_side_that_is_left_alone_gives_up_and_claims_nothing)
{
    for (uint32_t last = 0; last <= ROUNDS; last++) {
        struct sb_visibility_lane lane = play(true, (struct script){.last_answered = last});
        ck_assert(lane.end == SB_LANE_ALONE && script.raised == last);
        ck_assert_uint_lt(script.now, PATIENCE + 20);
        lane = play(false, (struct script){.last_answered = last});
        ck_assert(lane.end == (last < ROUNDS ? SB_LANE_ALONE : SB_LANE_DONE) &&
                  lane.rounds == last);
    }
    ck_assert_uint_eq(play(true, (struct script){.last_answered = FINISHED}).end, SB_LANE_DONE);
    ck_assert_uint_eq(script.written, ROUNDS);
}
END_TEST

enum {
    DONE = SB_LANE_DONE,
    STALE = SB_LANE_STALE,
    UNPRIMED = SB_LANE_UNPRIMED,
    ALONE = SB_LANE_ALONE,
    LATE, /* done, but not at once */
};

/* `reader` is how the last of three lanes ends. `check` is p for passed, f for failed, or -. */
static const struct {
    enum sb_direction direction;
    enum simrt_binding binding;
    enum sb_policy policy;
    uint32_t writer, reader;
    bool crowded;
    enum sb_classification classification;
    char check;
} verdicts[] = {
    {SB_CPU_TO_CPU, SIMRT_PAGEABLE, SB_PLAIN, DONE, DONE, false, SB_PASS_IMMEDIATE, 'p'},
    {SB_CPU_TO_CPU, SIMRT_PAGEABLE, SB_PLAIN, DONE, DONE, true, SB_INCONCLUSIVE, '-'},
    {SB_CPU_TO_CPU, SIMRT_PAGEABLE, SB_FLUSHED, DONE, STALE, true, SB_FAIL_STABLE, 'f'},
    {SB_CPU_TO_CPU, SIMRT_PAGEABLE, SB_PLAIN, ALONE, STALE, false, SB_INCONCLUSIVE, '-'},
    {SB_CPU_TO_CPU, SIMRT_PAGEABLE, SB_PLAIN, DONE, UNPRIMED, false, SB_INCONCLUSIVE, 'f'},
    {SB_CPU_TO_CPU, SIMRT_THP, SB_CONTROL, DONE, STALE, true, SB_FAIL_STABLE, 'p'},
    {SB_CPU_TO_CPU, SIMRT_THP, SB_CONTROL, DONE, DONE, true, SB_PASS_IMMEDIATE, 'f'},
    {SB_CPU_TO_CPU, SIMRT_THP, SB_CONTROL, DONE, ALONE, false, SB_INCONCLUSIVE, '-'},
    {SB_CPU_TO_GPU, SIMRT_PINNED, SB_LD_CA, DONE, STALE, false, SB_FAIL_STABLE, '-'},
    {SB_CPU_TO_GPU, SIMRT_PINNED, SB_LD_NC, DONE, LATE, false, SB_PASS_CONVERGED, '-'},
    {SB_CPU_TO_GPU, SIMRT_PINNED, SB_LD_NC, DONE, LATE, true, SB_INCONCLUSIVE, '-'},
    {SB_CPU_TO_GPU, SIMRT_PINNED, SB_LD_NC, DONE, STALE, true, SB_FAIL_STABLE, '-'},
    {SB_CPU_TO_GPU, SIMRT_PINNED, SB_LD_ACQUIRE_SYS, DONE, DONE, true, SB_PASS_IMMEDIATE, 'p'},
    {SB_CPU_TO_GPU, SIMRT_PINNED, SB_LD_VOLATILE, DONE, STALE, false, SB_FAIL_STABLE, 'f'},
    {SB_CPU_TO_GPU, SIMRT_MANAGED, SB_LD_RELAXED_SYS, DONE, LATE, false, SB_PASS_CONVERGED, 'p'},
    {SB_CPU_TO_GPU, SIMRT_PINNED, SB_LD_ACQUIRE_SYS, DONE, 0, false, SB_INCONCLUSIVE, 'f'},
    {SB_CPU_TO_GPU, SIMRT_WRITE_COMBINED, SB_PLAIN, DONE, STALE, false, SB_FAIL_STABLE, '-'},
    {SB_GPU_TO_CPU, SIMRT_PINNED, SB_ST_WT, DONE, STALE, false, SB_FAIL_STABLE, '-'},
    {SB_GPU_TO_CPU, SIMRT_PINNED, SB_ST_WB, ALONE, DONE, false, SB_INCONCLUSIVE, '-'},
    {SB_GPU_TO_CPU, SIMRT_REGISTERED, SB_ST_RELEASE_SYS, DONE, STALE, false, SB_FAIL_STABLE, 'f'},
    {SB_CPU_TO_CPU, SIMRT_PAGEABLE, SB_PLAIN, DONE, LATE, true, SB_PASS_CONVERGED, 'f'},
    {SB_CPU_TO_GPU, SIMRT_PINNED, SB_NON_TEMPORAL, DONE, LATE, false, SB_PASS_CONVERGED, 'f'},
    {SB_CPU_TO_GPU, SIMRT_MANAGED, SB_LD_ACQUIRE_SYS, DONE, LATE, false, SB_PASS_CONVERGED, 'f'},
    {SB_GPU_TO_CPU, SIMRT_PINNED, SB_ST_RELEASE_SYS, DONE, LATE, false, SB_PASS_CONVERGED, 'f'},
    {SB_GPU_TO_CPU, SIMRT_PINNED, SB_ST_VOLATILE, DONE, LATE, false, SB_PASS_CONVERGED, 'p'},
    {SB_GPU_TO_CPU, SIMRT_WRITE_COMBINED, SB_PLAIN, DONE, LATE, false, SB_PASS_CONVERGED, '-'},
};

START_TEST(a_cell_is_as_bad_as_its_worst_lane_and_fails_only_against_a_guarantee)
{
    static struct sb_visibility_lanes lanes;
    const struct sb_visibility_cell cell = {verdicts[_i].direction, verdicts[_i].binding,
                                            .policy = verdicts[_i].policy};
    bool late = verdicts[_i].reader == LATE;
    lanes.writers[0].end = verdicts[_i].writer;
    lanes.readers[0] = lanes.readers[1] =
        (struct sb_visibility_lane){.end = DONE, .rounds = ROUNDS};
    lanes.readers[2] = (struct sb_visibility_lane){.end = late ? DONE : verdicts[_i].reader,
                                                   .rounds = 1,
                                                   .late_rounds = late,
                                                   .longest_ns = late ? 77 : 0};
    struct sb_visibility_outcome outcome =
        sb_visibility_judge(&cell, &lanes, 1, 3, verdicts[_i].crowded);
    ck_assert_int_eq(outcome.classification, verdicts[_i].classification);
    ck_assert_int_eq(outcome.failed ? 'f' : outcome.checked ? 'p' : '-', verdicts[_i].check);
    ck_assert(outcome.rounds == 1 && outcome.converged_ns == (late ? 77 : 0));
    ck_assert(!outcome.reason == !(outcome.failed || outcome.classification == SB_INCONCLUSIVE));
}
END_TEST

START_TEST(a_guarantee_that_is_never_tried_on_a_gpu_is_not_met)
{
    struct sb_visibility_cell cell = {SB_CPU_TO_GPU, SIMRT_MANAGED, .policy = SB_LD_ACQUIRE_SYS};
    struct sb_visibility_outcome outcome = sb_visibility_forgo(&cell);
    ck_assert(outcome.classification == SB_INCONCLUSIVE && outcome.failed && !outcome.rounds);
    cell.policy = SB_LD_CA;
    ck_assert(!sb_visibility_forgo(&cell).checked);
    cell = (struct sb_visibility_cell){SB_CPU_TO_CPU, .policy = SB_PLAIN};
    ck_assert(!sb_visibility_forgo(&cell).checked);
}
END_TEST

START_TEST(each_side_gets_a_policy_that_it_has_and_one_side_the_cells)
{
    const struct sb_backend *backend = sb_backend_of(_i ? SIMRT_OPENCL : SIMRT_CUDA);
    for (enum sb_direction direction = 0; direction < SB_DIRECTIONS; direction++) {
        for (enum sb_policy policy = 0; policy <= SB_CONTROL; policy++) {
            const struct sb_visibility_cell cell = {direction, .policy = policy};
            if (!sb_direction_has(backend, direction, policy))
                continue;
            enum sb_policy writer = sb_visibility_policy(backend, &cell, true),
                           reader = sb_visibility_policy(backend, &cell, false);
            ck_assert(sb_policy_stores(writer) && sb_policy_loads(reader));
            ck_assert(sb_policy_is_cpu(writer) == (direction != SB_GPU_TO_CPU));
            ck_assert(sb_policy_is_cpu(reader) == (direction != SB_CPU_TO_GPU));
            ck_assert((policy == writer || policy == reader) == (policy != SB_CONTROL));
        }
    }
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, a_reader_tells_immediate_from_late_from_stale);
    tcase_add_test(tests, a_reader_that_loses_its_cpu_at_any_moment_still_passes);
    tcase_add_test(tests, a_side_that_is_left_alone_gives_up_and_claims_nothing);
    tcase_add_loop_test(tests,
                        a_cell_is_as_bad_as_its_worst_lane_and_fails_only_against_a_guarantee, 0,
                        sizeof verdicts / sizeof *verdicts);
    tcase_add_test(tests, a_guarantee_that_is_never_tried_on_a_gpu_is_not_met);
    tcase_add_loop_test(tests, each_side_gets_a_policy_that_it_has_and_one_side_the_cells, 0, 2);
}
