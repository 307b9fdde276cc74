/* The loop of the collector and of the learner. It never waits for an engine that may be waiting
 * for the other process: it looks, and sleeps if nothing has changed. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/harness.h"
#include "core/clock.h"
#include "workloads/pipeline/child.h"

/* A nap is this share of the time since the last change, so it is short beside a batch. */
#define NAP_SHARE 0.125
#define LEAST_NAP_S 20e-6
#define LONGEST_NAP_S 2e-3

static const enum sb_kernel kernels[SB_STAGES] = {
    [SB_STAGE_INFER] = SB_KERNEL_PIPELINE_INFER,
    [SB_STAGE_SIMULATE] = SB_KERNEL_PIPELINE_SIMULATE,
    [SB_STAGE_LEARN] = SB_KERNEL_PIPELINE_LEARN,
};

static size_t event_of(const struct sb_child *child, uint64_t batch)
{
    return batch % sb_flow_events(&child->board->flow);
}

/* The first batch warms up, and has CUDA load the kernels. */
static bool is_timed(const struct sb_child *child, uint64_t batch)
{
    return child->board->params.probe && batch > 0;
}

/* The test seam damages the very last batch: "lose" never writes it, and all else flips a bit. */
static bool enqueue_work(struct sb_child *child, enum sb_stage stage, uint64_t batch)
{
    const struct sb_flow *flow = &child->board->flow;
    struct simrt_engine *engine = child->devices[stage].engine;
    struct sb_pipeline_job *job = &child->jobs[stage][event_of(child, batch)];
    const struct simrt_task task = sb_device_task(&child->devices[stage], kernels[stage], job);
    bool is_last = stage == SB_STAGE_SIMULATE && flow->closed && batch + 1 == flow->requested;
    const char *damage = is_last ? getenv(SB_CORRUPT_VARIABLE) : NULL;
    double seconds;
    *job = sb_child_job(child, batch);
    job->damage = damage ? (uint64_t)1 << 63 : 0;
    if (damage && strcmp(damage, "lose") == 0)
        return true;
    if (!is_timed(child, batch))
        return simrt_engine_enqueue(engine, &task, &child->fault);
    if (!simrt_engine_time(engine, &task, 1, SIMRT_CLOCK_DEVICE, &seconds, &child->fault))
        return false;
    sb_samples_add(&child->board->phase_s[stage], seconds);
    return true;
}

static bool enqueue_report(struct sb_child *child, uint64_t batch)
{
    const struct sb_device *device = &child->devices[SB_STAGE_LEARN];
    struct simrt_copy *copy = &child->copies[event_of(child, batch)];
    *copy = (struct simrt_copy){sb_child_report(child, batch, device), child->findings.data,
                                child->findings.bytes};
    const struct simrt_task task = simrt_copy_task(copy);
    return copy->target && simrt_engine_enqueue(device->engine, &task, &child->fault);
}

static bool issue(struct sb_child *child, enum sb_stage stage, struct sb_error *error)
{
    struct sb_flow *flow = &child->board->flow;
    struct simrt_engine *engine = child->devices[stage].engine;
    uint64_t batch = flow->issued[stage], source_batch;
    enum sb_stage source;
    if (sb_flow_source(flow, stage, batch, &source, &source_batch) &&
        !simrt_engine_await(engine, child->events[source][event_of(child, source_batch)],
                            &child->fault))
        return sb_child_fail(child, error);
    if (!enqueue_work(child, stage, batch) ||
        (stage == SB_STAGE_LEARN && !enqueue_report(child, batch)) ||
        !simrt_event_record(child->events[stage][event_of(child, batch)], &child->fault))
        return sb_child_fail(child, error);
    sb_flow_note_issued(flow, stage);
    return true;
}

static bool check(struct sb_child *child, uint64_t batch, struct sb_error *error)
{
    const uint64_t *findings = sb_child_report(child, batch, NULL);
    if (!findings)
        return sb_child_fail(child, error);
    double start_s = sb_clock_now_s();
    bool ok = sb_reference_check(&child->reference, findings, error);
    if (is_timed(child, batch))
        sb_samples_add(&child->board->phase_s[SB_PHASE_CHECK], sb_clock_now_s() - start_s);
    child->board->dropped = child->reference.dropped;
    return ok;
}

/* Notes the stage's oldest batch as done, if it is. */
static bool retire(struct sb_child *child, enum sb_stage stage, struct sb_error *error)
{
    struct sb_flow *flow = &child->board->flow;
    uint64_t batch = flow->done[stage];
    if (batch == flow->issued[stage])
        return true;
    if (!simrt_event_wait(child->events[stage][event_of(child, batch)], 0, &child->fault))
        return child->fault.status == SIMRT_TIMEOUT || sb_child_fail(child, error);
    /* Engines may share a core, which one that stays awake would take from one that works. */
    simrt_engine_rest(child->devices[stage].engine);
    if (stage == SB_STAGE_LEARN && !check(child, batch, error))
        return false;
    flow->done[stage]++;
    return true;
}

static bool tend(struct sb_child *child, enum sb_stage stage, bool *changed, struct sb_error *error)
{
    struct sb_flow *flow = &child->board->flow;
    uint64_t done = flow->done[stage], issued = flow->issued[stage];
    if (!retire(child, stage, error) || (sb_flow_admit(flow, stage) && !issue(child, stage, error)))
        return false;
    if (flow->done[stage] != done || !sb_flow_is_due(flow, stage))
        child->board->beats[stage]++;
    *changed |= flow->done[stage] != done || flow->issued[stage] != issued;
    return true;
}

static bool is_over(const struct sb_board *board, double now_s)
{
    return (board->stopping || now_s >= board->start_s + board->params.duration_s) &&
           (!board->params.probe || board->flow.requested > SB_SAMPLES_FOR_INTERVAL);
}

static bool work(struct sb_child *child, struct sb_error *error)
{
    struct sb_board *board = child->board;
    double changed_s = sb_clock_now_s();
    while (!sb_flow_is_drained(&board->flow)) {
        double now_s = sb_clock_now_s();
        bool changed = false;
        if (child->role == SB_COLLECTOR && is_over(board, now_s))
            board->flow.closed = true;
        for (enum sb_stage stage = 0; stage < SB_STAGES; stage++)
            if (sb_stage_role(stage) == child->role && !tend(child, stage, &changed, error))
                return false;
        if (changed)
            changed_s = now_s;
        else
            sb_clock_sleep(fmin(LEAST_NAP_S + NAP_SHARE * (now_s - changed_s), LONGEST_NAP_S));
    }
    if (child->role == SB_LEARNER)
        board->drained_s = sb_clock_now_s();
    return true;
}

/* While it waits for another process. The supervisor sets the limit, and knows whom to blame. */
static void idle(const struct sb_child *child)
{
    for (enum sb_stage stage = 0; stage < SB_STAGES; stage++)
        if (sb_stage_role(stage) == child->role)
            child->board->beats[stage]++;
    sb_clock_sleep(LONGEST_NAP_S);
}

static void wait_for_other(const struct sb_child *child, enum sb_milestone milestone)
{
    const struct sb_seat *other = &child->board->seats[sb_role_other(child->role)];
    do
        idle(child);
    while (other->milestone < (int)milestone);
}

static bool live(struct sb_child *child, struct sb_seat *seat, struct sb_error *error)
{
    if (child->role == SB_LEARNER)
        wait_for_other(child, SB_EXPORTED);
    if (!sb_child_open(child, error))
        return false;
    seat->milestone = SB_EXPORTED;
    wait_for_other(child, SB_EXPORTED);
    if (!sb_child_import(child, error))
        return false;
    seat->milestone = SB_READY;
    while (child->board->start_s == 0)
        idle(child);
    if (!work(child, error))
        return false;
    sb_child_detach(child);
    seat->milestone = SB_DETACHED;
    wait_for_other(child, SB_DETACHED);
    sb_child_close(child);
    seat->milestone = SB_CLOSED;
    return true;
}

void sb_pipeline_serve(struct sb_board *board, enum sb_role role)
{
    struct sb_child child = {.board = board, .role = role};
    struct sb_seat *seat = &board->seats[role];
    /* Not a companion's _exit: CUDA's exit handlers must run, and a leak checker's. */
    if (live(&child, seat, &seat->error))
        exit(EXIT_SUCCESS);
    seat->failed = true;
    /* The other may still use what this one exported, and the supervisor ends both. */
    for (;;)
        idle(&child);
}
