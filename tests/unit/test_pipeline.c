/* The pipeline's rules of order and its check, without its processes. */
#include "tests/support/suite.h"
#include "workloads/pipeline/reference.h"

/* Engines that finish their oldest work at random moments, once what it awaits is finished. */
struct model {
    struct sb_flow flow;
    uint64_t finished[SB_STAGES], random, deepest;
};

static bool source_has(const struct model *model, enum sb_stage stage, uint64_t batch,
                       const uint64_t *counts)
{
    enum sb_stage source;
    uint64_t source_batch;
    return !sb_flow_source(&model->flow, stage, batch, &source, &source_batch) ||
           source_batch < counts[source];
}

static void assert_safe_to_issue(struct model *model, enum sb_stage stage)
{
    const struct sb_flow *flow = &model->flow;
    const uint64_t issued[] = {flow->issued[0], flow->issued[1], flow->issued[2]};
    uint64_t batch = issued[stage], events = sb_flow_events(flow);
    ck_assert_msg(source_has(model, stage, batch, issued), "it awaits an event not yet recorded");
    /* The event that it records again is wanted by nobody any more. */
    ck_assert(batch < flow->done[stage] + events);
    if (stage == SB_STAGE_INFER)
        ck_assert(batch < issued[SB_STAGE_SIMULATE] + events);
    if (stage == SB_STAGE_SIMULATE) {
        ck_assert(batch + flow->ring < issued[SB_STAGE_INFER] + events);
        uint64_t depth = batch + 1 - flow->done[SB_STAGE_LEARN];
        ck_assert(depth <= flow->ingress);
        model->deepest = depth > model->deepest ? depth : model->deepest;
    }
    for (enum sb_stage other = 0; flow->lockstep && other < SB_STAGES; other++)
        ck_assert(model->finished[other] == issued[other]);
}

/* Returns whether anything changed. */
static bool move(struct model *model, enum sb_stage stage, uint64_t kind)
{
    struct sb_flow *flow = &model->flow;
    if (kind == 0 && sb_flow_admit(flow, stage)) {
        assert_safe_to_issue(model, stage);
        sb_flow_note_issued(flow, stage);
    } else if (kind == 1 && model->finished[stage] < flow->issued[stage] &&
               source_has(model, stage, model->finished[stage], model->finished)) {
        model->finished[stage]++;
    } else if (kind == 2 && flow->done[stage] < model->finished[stage]) {
        flow->done[stage]++;
    } else {
        return false;
    }
    return true;
}

/* Until nothing more can happen without the stage `frozen`, whose engine finishes nothing. */
static void settle(struct model *model, enum sb_stage frozen)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (enum sb_stage stage = 0; stage < SB_STAGES; stage++)
            for (uint64_t kind = 0; kind < 3; kind++)
                changed |= (stage != frozen || kind != 1) && move(model, stage, kind);
    }
}

static void wander(struct model *model, uint64_t seed)
{
    *model = (struct model){.random = seed};
    model->flow.requested = model->flow.ring = 1 + sb_test_random(&model->random) % 5;
    model->flow.ingress = 1 + sb_test_random(&model->random) % 7;
    model->flow.lockstep = seed % 4 == 0;
    for (uint64_t moves = sb_test_random(&model->random) % 1000; moves; moves--) {
        uint64_t choice = sb_test_random(&model->random);
        move(model, (enum sb_stage)(choice % SB_STAGES), choice / SB_STAGES % 3);
    }
}

START_TEST(any_order_of_events_is_safe_and_drains)
{
    struct model model;
    for (uint64_t seed = 1; seed <= 200; seed++) {
        wander(&model, seed);
        model.flow.closed = true;
        uint64_t requested = model.flow.requested;
        ck_assert(!sb_flow_is_drained(&model.flow));
        settle(&model, SB_STAGES);
        ck_assert(sb_flow_is_drained(&model.flow));
        ck_assert_uint_eq(model.finished[SB_STAGE_LEARN], requested);
        ck_assert_uint_eq(model.flow.high_water, model.deepest);
    }
}
END_TEST

START_TEST(only_the_stage_whose_engine_hangs_is_due)
{
    struct model model;
    for (uint64_t seed = 1; seed <= 60; seed++) {
        wander(&model, seed);
        settle(&model, (enum sb_stage)_i);
        for (enum sb_stage stage = 0; stage < SB_STAGES; stage++)
            ck_assert(sb_flow_is_due(&model.flow, stage) == ((int)stage == _i));
    }
}
END_TEST

START_TEST(a_full_ingress_blocks_the_collector_and_counts_that_once)
{
    struct model model = {.flow = {.ring = 2, .ingress = 5, .requested = 2}};
    settle(&model, SB_STAGE_LEARN);
    settle(&model, SB_STAGE_LEARN);
    ck_assert_uint_eq(model.flow.issued[SB_STAGE_SIMULATE], 5);
    ck_assert_uint_eq(model.flow.high_water, 5);
    ck_assert_uint_eq(model.flow.blocked, 1);
}
END_TEST

enum {
    ENVS = 19,
    GROUPS = 2,
    EPOCHS = 2,
    BATCHES = 4,
    BATCH_WORDS = SB_PIPELINE_HEADER_WORDS + SB_PIPELINE_ROWS * ENVS,
    DAMAGED = 2, /* the batch */
};

enum fault {
    NONE,
    LOST,
    REPEATED,
    REORDERED,
    TORN,
    SWAPPED,
    WORD,
    OBSERVATION,
    ACTION,
    FAULTS,
};

static struct {
    uint64_t state[GROUPS][2 * ENVS], observations[GROUPS][ENVS], actions[GROUPS][ENVS];
    uint64_t batches[BATCHES][BATCH_WORDS], findings[1 + EPOCHS * SB_PIPELINE_ROWS];
} memory;

static struct sb_pipeline_job job_of(uint64_t seed, uint64_t batch)
{
    size_t group = batch % GROUPS;
    return (struct sb_pipeline_job){ENVS,
                                    EPOCHS,
                                    seed,
                                    batch,
                                    memory.state[group],
                                    memory.observations[group],
                                    memory.actions[group],
                                    memory.batches[batch],
                                    .findings = memory.findings};
}

static void run(void (*kernel)(const void *, size_t, size_t), struct sb_pipeline_job job)
{
    size_t workers = 1 + job.seed % 4;
    for (size_t worker = 0; worker < workers; worker++)
        kernel(&job, worker, workers);
}

static void collect(uint64_t seed, enum fault fault)
{
    uint64_t bit = (uint64_t)1 << seed % 64;
    memset(&memory, 0, sizeof memory);
    for (uint64_t batch = 0; batch < BATCHES; batch++) {
        struct sb_pipeline_job job = job_of(seed, batch);
        if (batch < GROUPS)
            run(sb_cpu_pipeline_reset, job);
        job.observations[seed % ENVS] ^= batch == DAMAGED && fault == OBSERVATION ? bit : 0;
        run(sb_cpu_pipeline_infer, job);
        job.actions[seed % ENVS] ^= batch == DAMAGED && fault == ACTION ? bit : 0;
        run(sb_cpu_pipeline_simulate, job);
    }
    uint64_t *words = memory.batches[DAMAGED], random = seed;
    size_t at = SB_PIPELINE_HEADER_WORDS + sb_test_random(&random) % (SB_PIPELINE_ROWS * ENVS - 1);
    uint64_t word = words[at];
    if (fault == LOST)
        memset(words, 0, sizeof memory.batches[0]);
    if (fault == REPEATED || fault == REORDERED)
        memcpy(words, memory.batches[DAMAGED + (fault == REPEATED ? -1 : 1)],
               sizeof *memory.batches);
    if (fault == TORN)
        memcpy(words + at, memory.batches[0] + at, (BATCH_WORDS - at) * sizeof *words);
    if (fault == SWAPPED) {
        words[at] = words[at + 1];
        words[at + 1] = word;
    }
    words[at] ^= fault == WORD ? bit : 0;
}

START_TEST(each_fault_fails_the_batch_that_has_it)
{
    for (uint64_t seed = 0; seed < 64; seed++) {
        const struct sb_pipeline_job first = job_of(seed, 0);
        struct sb_reference reference;
        struct sb_error error;
        uint64_t passed = 0;
        collect(seed, (enum fault)_i);
        sb_reference_init(&reference, &first, GROUPS);
        for (; passed < BATCHES; passed++) {
            run(sb_cpu_pipeline_learn, job_of(seed, passed));
            if (!sb_reference_check(&reference, memory.findings, &error))
                break;
        }
        ck_assert_uint_eq(passed, _i == NONE ? BATCHES : DAMAGED);
        ck_assert(_i == NONE || error.kind == SB_ERROR_EVIDENCE);
        ck_assert_uint_eq(reference.dropped, _i >= LOST && _i <= REORDERED);
    }
}
END_TEST

START_TEST(every_epoch_is_checked)
{
    const struct sb_pipeline_job job = job_of(1, 0);
    struct sb_reference reference;
    struct sb_error error;
    collect(1, NONE);
    sb_reference_init(&reference, &job, GROUPS);
    run(sb_cpu_pipeline_learn, job);
    memory.findings[SB_COUNT(memory.findings) - 1]++;
    ck_assert(!sb_reference_check(&reference, memory.findings, &error));
    assert_contains(error.message, "batch 0, epoch 1, step 31: the sum of the velocities");
}
END_TEST

/* With an even number of environments, bit 63 always cancels. */
START_TEST(an_error_that_environments_share_shows_in_its_top_bits)
{
    const size_t envs = (size_t)1 << _i, warp = 32;
    uint64_t total = 0, of_warp = 0;
    size_t blind_warps = 0;
    for (size_t env = 0; env < envs; env++) {
        total += sb_pipeline_weight(env);
        of_warp += sb_pipeline_weight(env);
        if (env % warp == warp - 1) {
            blind_warps += of_warp << 56 == 0;
            of_warp = 0;
        }
    }
    ck_assert_uint_ne(total << 56, 0);
    ck_assert_uint_le(blind_warps, 1 + envs / warp / 32);
}
END_TEST

/* Or after hours the check would no longer see one environment's data in another's place. */
START_TEST(environments_never_grow_alike)
{
    collect(1, NONE);
    struct sb_pipeline_job job = job_of(1, 0);
    for (job.sequence = BATCHES; job.sequence < 200; job.sequence++) {
        run(sb_cpu_pipeline_infer, job);
        run(sb_cpu_pipeline_simulate, job);
    }
    uint64_t differences = 0;
    for (size_t env = 1; env < ENVS; env++)
        differences |= (job.state[env] ^ job.state[0]) | (job.state[ENVS + env] ^ job.state[ENVS]);
    ck_assert_uint_eq(differences, UINT64_MAX);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, any_order_of_events_is_safe_and_drains);
    tcase_add_loop_test(tests, only_the_stage_whose_engine_hangs_is_due, 0, SB_STAGES);
    tcase_add_test(tests, a_full_ingress_blocks_the_collector_and_counts_that_once);
    tcase_add_loop_test(tests, each_fault_fails_the_batch_that_has_it, NONE, FAULTS);
    tcase_add_test(tests, every_epoch_is_checked);
    tcase_add_loop_test(tests, an_error_that_environments_share_shows_in_its_top_bits, 1, 21);
    tcase_add_test(tests, environments_never_grow_alike);
}
