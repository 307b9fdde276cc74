#include "workloads/pipeline/child.h"

#include <string.h>

#include "device/find.h"

#define WORD_BYTES sizeof(uint64_t)

static size_t batch_words(const struct sb_pipeline_params *params)
{
    return SB_PIPELINE_HEADER_WORDS + SB_PIPELINE_ROWS * (size_t)params->envs;
}

/* NULL in a buffer that this process does not have. */
static uint64_t *word_at(const struct simrt_buffer *buffer, size_t index)
{
    return buffer->data ? (uint64_t *)buffer->data + index : NULL;
}

struct sb_pipeline_job sb_child_job(const struct sb_child *child, uint64_t batch)
{
    const struct sb_pipeline_params *params = &child->board->params;
    const struct sb_flow *flow = &child->board->flow;
    size_t envs = (size_t)params->envs, group = batch % flow->ring;
    return (struct sb_pipeline_job){
        .envs = envs,
        .epochs = (size_t)params->epochs,
        .seed = (uint64_t)params->seed,
        .sequence = batch,
        .state = word_at(&child->state, 2 * group * envs),
        .observations = word_at(&child->ring, 2 * group * envs),
        .actions = word_at(&child->ring, (2 * group + 1) * envs),
        .batch = word_at(&child->ingress, batch % flow->ingress * batch_words(params)),
        .findings = child->findings.data,
    };
}

uint64_t *sb_child_report(struct sb_child *child, uint64_t batch, const struct sb_device *user)
{
    uint64_t *first =
        user ? simrt_shared_address(&child->reports, user->info->backend, &child->fault)
             : sb_host_address(&child->reports, &child->fault);
    size_t slot = batch % child->board->flow.ingress;
    return first ? first + slot * (child->findings.bytes / WORD_BYTES) : NULL;
}

bool sb_child_fail(const struct sb_child *child, struct sb_error *error)
{
    return sb_device_fail(&(struct sb_device){.fault = child->fault}, error);
}

/* The learner takes other cores than the collector's if there are enough, and else the same. */
static bool open_device(struct sb_child *child, enum sb_stage stage, struct sb_error *error)
{
    const struct sb_pipeline_params *params = &child->board->params;
    struct sb_device *device = &child->devices[stage];
    size_t threads = (size_t)params->threads;
    unsigned count;
    if (child->role == SB_LEARNER && child->board->seats[SB_COLLECTOR].info.cores >= 2 * threads)
        device->reserved_cpus = threads;
    return sb_devices_find(params->device, "", &device->choice, &count, error) &&
           sb_device_open(device, threads, error);
}

static void describe(const struct sb_device *device, struct sb_seat *seat)
{
    seat->info = *device->info;
    seat->info.cpus = seat->info.kinds = NULL;
    seat->first_cpu = device->info->workers ? device->info->cpus[0] : 0;
    snprintf(seat->info.name, sizeof seat->info.name, "%s", device->name ? device->name : "");
}

/* Nobody awaits the learning: a slot is released only after the host has checked it. */
static bool create_events(struct sb_child *child, enum sb_stage stage)
{
    struct simrt_engine *engine = child->devices[stage].engine;
    for (uint64_t i = 0; i < sb_flow_events(&child->board->flow); i++) {
        child->events[stage][i] =
            stage == SB_STAGE_LEARN
                ? simrt_event_create(engine, false, &child->fault)
                : simrt_event_export(engine, &child->board->events[stage][i], &child->fault);
        if (!child->events[stage][i])
            return false;
    }
    return true;
}

/* Or a batch that an earlier run left there could pass for one that this run lost. */
static bool empty_ingress(struct sb_child *child)
{
    const uint64_t none = 0;
    size_t batch_bytes = batch_words(&child->board->params) * WORD_BYTES;
    for (size_t at = 0; at < child->ingress.bytes; at += batch_bytes)
        if (!simrt_buffer_upload(&child->ingress, at, &none, sizeof none, &child->fault))
            return false;
    return true;
}

static bool fill_collector(struct sb_child *child, struct sb_error *error)
{
    struct sb_board *board = child->board;
    struct sb_device *device = &child->devices[SB_STAGE_SIMULATE];
    size_t ring_bytes = board->flow.ring * 2 * (size_t)board->params.envs * WORD_BYTES;
    size_t ingress_bytes = board->flow.ingress * batch_words(&board->params) * WORD_BYTES;
    if (!sb_device_check_room(device, (double)(2 * ring_bytes + ingress_bytes), error))
        return false;
    if (!simrt_buffer_allocate(&child->state, device->engine, ring_bytes, &child->fault) ||
        !simrt_buffer_export(&child->ring, device->engine, ring_bytes, &board->ring,
                             &child->fault) ||
        !simrt_buffer_export(&child->ingress, device->engine, ingress_bytes, &board->ingress,
                             &child->fault) ||
        !empty_ingress(child))
        return sb_child_fail(child, error);
    for (uint64_t group = 0; group < board->flow.ring; group++) {
        const struct sb_pipeline_job job = sb_child_job(child, group);
        if (!sb_device_run_kernel(device, SB_KERNEL_PIPELINE_RESET, &job, error))
            return false;
    }
    return true;
}

static bool fill_learner(struct sb_child *child, struct sb_error *error)
{
    const struct sb_flow *flow = &child->board->flow;
    const struct sb_device *device = &child->devices[SB_STAGE_LEARN];
    const struct sb_pipeline_job job = sb_child_job(child, 0);
    size_t bytes = (1 + job.epochs * SB_PIPELINE_ROWS) * WORD_BYTES;
    sb_reference_init(&child->reference, &job, flow->ring);
    if (!simrt_buffer_allocate(&child->findings, device->engine, bytes, &child->fault) ||
        !simrt_shared_allocate(&child->reports, device->engine, device->info->pending_binding,
                               flow->ingress * bytes, &child->fault))
        return sb_child_fail(child, error);
    uint64_t *zeroes = sb_child_report(child, 0, NULL);
    return (zeroes && simrt_buffer_upload(&child->findings, 0, memset(zeroes, 0, bytes), bytes,
                                          &child->fault)) ||
           sb_child_fail(child, error);
}

bool sb_child_open(struct sb_child *child, struct sb_error *error)
{
    for (enum sb_stage stage = 0; stage < SB_STAGES; stage++) {
        if (sb_stage_role(stage) != child->role)
            continue;
        if (!open_device(child, stage, error))
            return false;
        if (!create_events(child, stage))
            return sb_child_fail(child, error);
        describe(&child->devices[stage], &child->board->seats[child->role]);
    }
    return child->role == SB_COLLECTOR ? fill_collector(child, error) : fill_learner(child, error);
}

static enum sb_stage imported_stage(const struct sb_child *child)
{
    return child->role == SB_COLLECTOR ? SB_STAGE_INFER : SB_STAGE_SIMULATE;
}

bool sb_child_import(struct sb_child *child, struct sb_error *error)
{
    const struct sb_board *board = child->board;
    enum sb_stage source = imported_stage(child);
    struct simrt_engine *engine = child->devices[source + 1].engine;
    for (uint64_t i = 0; i < sb_flow_events(&board->flow); i++) {
        child->events[source][i] =
            simrt_event_import(engine, &board->events[source][i], &child->fault);
        if (!child->events[source][i])
            return sb_child_fail(child, error);
    }
    return child->role == SB_COLLECTOR ||
           (simrt_buffer_import(&child->ring, child->devices[SB_STAGE_INFER].engine, &board->ring,
                                &child->fault) &&
            simrt_buffer_import(&child->ingress, engine, &board->ingress, &child->fault)) ||
           sb_child_fail(child, error);
}

static void release_events(struct sb_child *child, enum sb_stage stage)
{
    for (size_t i = 0; i < SB_FLOW_MAX_SLOTS; i++) {
        simrt_event_release(child->events[stage][i]);
        child->events[stage][i] = NULL;
    }
}

void sb_child_detach(struct sb_child *child)
{
    release_events(child, imported_stage(child));
    if (child->role == SB_LEARNER) {
        simrt_buffer_release(&child->ring);
        simrt_buffer_release(&child->ingress);
    }
}

void sb_child_close(struct sb_child *child)
{
    if (child->role == SB_COLLECTOR) {
        simrt_buffer_release(&child->ring);
        simrt_buffer_release(&child->ingress);
    }
    simrt_buffer_release(&child->state);
    simrt_buffer_release(&child->findings);
    simrt_shared_release(&child->reports);
    for (enum sb_stage stage = 0; stage < SB_STAGES; stage++) {
        release_events(child, stage);
        if (sb_stage_role(stage) == child->role)
            sb_device_release(&child->devices[stage]);
    }
}
