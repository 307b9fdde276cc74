#include "runtime/graph/flow.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/clock.h"

#define DEFAULT_STALL_S 10.0
#define LEAST_STALL_S 0.05
#define LONGEST_STALL_S 1e9
/* Sending a batch costs about a twentieth of this. */
#define FEED_PERIOD_S 300e-6

enum {
    DEFAULT_STREAMING_WINDOW = 1 << 14,
    DEFAULT_WHOLE_WINDOW = 1 << 20,
    DEFAULT_DEPENDENCIES = 8, /* for each task of the window */
    DEFAULT_HEAP_BYTES = 64 << 20,
    /* A plan counts its words and links in 32 bits. */
    MAX_WINDOW = 1 << 26,
    MAX_POOL = 1 << 30,
};

/* Leaves `calls` NULL unless the engine is to make some. */
static bool check_kernels(struct simrt_flow_options *options, enum simrt_backend backend,
                          struct simrt_error *error)
{
    const struct simrt_kernels *kernels = &options->kernels;
    if (kernels->count < 1 || kernels->count > SIMRT_NO_KERNEL)
        return SIMRT_FAIL(error, SIMRT_INVALID, "a flow needs 1..%d kernels, got %u",
                          SIMRT_NO_KERNEL, kernels->count);
    const unsigned first_call = simrt_first_call(options);
    for (unsigned i = 0; options->calls && i < first_call; i++)
        if (options->calls[i])
            return SIMRT_FAIL(error, SIMRT_INVALID,
                              "kernel %u is a call and kernel %u is none: calls come last", i,
                              first_call - 1);
    if (backend == SIMRT_CPU || first_call == kernels->count)
        options->calls = NULL;
    if (backend == SIMRT_CPU ? !kernels->cpu : first_call && !kernels->cuda)
        return SIMRT_FAIL(error, SIMRT_UNSUPPORTED, "the kernels have no code for this back end");
    for (unsigned i = 0; backend == SIMRT_CPU && i < kernels->count; i++)
        if (!kernels->cpu[i])
            return SIMRT_FAIL(error, SIMRT_INVALID, "kernel %u is NULL", i);
    return true;
}

static bool settle(struct simrt_flow_options *options, struct simrt_error *error)
{
    if (options->mode != SIMRT_STREAMING && options->mode != SIMRT_WHOLE)
        return SIMRT_FAIL(error, SIMRT_INVALID, "unknown mode %d", (int)options->mode);
    if (options->task_window > MAX_WINDOW)
        return SIMRT_FAIL(error, SIMRT_INVALID, "task_window must be at most %d, got %zu",
                          MAX_WINDOW, options->task_window);
    if (options->dep_pool > MAX_POOL)
        return SIMRT_FAIL(error, SIMRT_INVALID, "dep_pool must be at most %d, got %zu", MAX_POOL,
                          options->dep_pool);
    if (options->heap_bytes > PTRDIFF_MAX)
        return SIMRT_FAIL(error, SIMRT_INVALID, "heap_bytes must be at most %td, got %zu",
                          PTRDIFF_MAX, options->heap_bytes);
    if (!options->task_window)
        options->task_window =
            options->mode == SIMRT_WHOLE ? DEFAULT_WHOLE_WINDOW : DEFAULT_STREAMING_WINDOW;
    if (!options->dep_pool)
        options->dep_pool = DEFAULT_DEPENDENCIES * options->task_window;
    if (!options->heap_bytes)
        options->heap_bytes = DEFAULT_HEAP_BYTES;
    if (options->stall_timeout_s == 0)
        options->stall_timeout_s = DEFAULT_STALL_S;
    return (options->stall_timeout_s >= LEAST_STALL_S &&
            options->stall_timeout_s <= LONGEST_STALL_S) ||
           SIMRT_FAIL(error, SIMRT_INVALID, "stall_timeout_s must be %g..%g, got %g", LEAST_STALL_S,
                      LONGEST_STALL_S, options->stall_timeout_s);
}

struct simrt_flow *simrt_flow_open(struct simrt_engine *engine,
                                   const struct simrt_flow_options *options,
                                   struct simrt_error *error)
{
    struct simrt_flow_options own = *options;
    uint64_t faults = simrt_count_faults(engine);
    if (!engine->operations->graphs) {
        simrt_error_set(error, SIMRT_UNSUPPORTED, "this back end runs no task graphs");
        return NULL;
    }
    if (!check_kernels(&own, engine->info.backend, error) || !settle(&own, error) ||
        !simrt_sound(engine, true, error))
        return NULL;
    struct simrt_flow *flow = simrt_allocate(sizeof *flow, "a flow", error);
    if (!flow)
        return NULL;
    /* When streaming, the draft has a share of the window beside the batches that were sent. */
    size_t shares = own.mode == SIMRT_WHOLE                ? 1
                    : own.task_window <= SIMRT_MAX_BATCHES ? own.task_window
                                                           : SIMRT_MAX_BATCHES + 1;
    flow->engine = engine;
    flow->options = own;
    flow->batch_count = shares > 1 ? shares - 1 : 1;
    flow->batch_tasks = own.task_window / shares;
    flow->batch_dependencies = own.dep_pool / shares;
    flow->heap.bytes = own.heap_bytes;
    flow->faults = faults;
    for (size_t i = 0; i < flow->batch_count; i++)
        flow->batches[i] = simrt_batch_blank(engine, &own);
    int saved = 0;
    simrt_relax(engine, &saved);
    bool ok = simrt_trace_open(&flow->trace, engine, &own, error);
    simrt_relax(engine, &saved);
    if (ok && (own.mode == SIMRT_WHOLE || !engine->operations->graphs->rings ||
               simrt_live_open(flow, error)))
        return flow;
    simrt_flow_close(flow);
    return NULL;
}

void simrt_flow_close(struct simrt_flow *flow)
{
    if (!flow)
        return;
    int saved = 0;
    bool is_idle = true;
    simrt_relax(flow->engine, &saved);
    for (size_t i = 0; i < flow->batch_count; i++) {
        struct simrt_error error = {.status = SIMRT_TIMEOUT};
        bool finished = false;
        while (!finished && error.status == SIMRT_TIMEOUT)
            finished = simrt_batch_finish(&flow->batches[i], &error);
        simrt_batch_release(&flow->batches[i], finished);
        is_idle &= finished;
    }
    simrt_live_close(flow);
    simrt_trace_close(flow->trace, simrt_flow_high_water(flow), is_idle);
    simrt_draft_release(&flow->draft);
    simrt_layout_release(&flow->layout);
    simrt_heap_release(&flow->heap);
    simrt_buffer_release(&flow->heap_memory);
    simrt_relax(flow->engine, &saved);
    free(flow);
}

bool simrt_flow_check(const struct simrt_flow *flow, struct simrt_error *error)
{
    if (!simrt_sound(flow->engine, true, error))
        return false;
    if (!flow->broken && flow->faults == simrt_count_faults(flow->engine))
        return true;
    /* A task may have failed since the first look. Its fault says more than this. */
    simrt_error_set(error, SIMRT_FAULT, "an earlier fault has cost this flow some of its work");
    return simrt_sound(flow->engine, false, error);
}

/* A fault explains a stall better than the stall does. */
static bool finish(struct simrt_flow *flow, struct simrt_batch *batch, struct simrt_error *error)
{
    bool finished = simrt_batch_finish(batch, error);
    if (finished) {
        simrt_kept_buffers_clear(&batch->kept);
        batch->tasks = 0;
    }
    return simrt_flow_check(flow, error) && finished;
}

static void note_peaks(struct simrt_flow *flow)
{
    size_t tasks = flow->draft.tasks, dependencies = flow->draft.dependencies;
    for (size_t i = 0; i < flow->batch_count; i++) {
        const struct simrt_batch *batch = &flow->batches[i];
        if (batch->tasks && !simrt_batch_is_done(batch)) {
            tasks += batch->tasks;
            dependencies += batch->dependencies;
        }
    }
    simrt_flow_note_peaks(flow, tasks, dependencies);
}

static bool send(struct simrt_flow *flow, struct simrt_error *error)
{
    struct simrt_engine *engine = flow->engine;
    struct simrt_draft *draft = &flow->draft;
    struct simrt_batch *batch = &flow->batches[flow->sent % flow->batch_count];
    size_t lasting_bytes =
        flow->options.mode == SIMRT_WHOLE
            ? 0
            : simrt_layout_bound(flow->batch_tasks, flow->batch_dependencies,
                                 SIMRT_BATCH_COPY_BYTES + 2 * SIMRT_MAX_HOST_BYTES) +
                  (flow->options.calls ? simrt_stages_bound(flow->batch_tasks) : 0);
    if (!draft->tasks)
        return simrt_flow_check(flow, error);
    note_peaks(flow);
    if (!finish(flow, batch, error) || !simrt_enter(engine, error))
        return false;
    simrt_batch_trace(batch, flow->trace, flow->totals.tasks);
    batch->launch.plan.first_task = flow->totals.tasks;
    batch->launch.plan.heeds_alarm = true;
    bool sent = simrt_batch_load(batch, &flow->layout, draft, lasting_bytes, error) &&
                engine->operations->graphs->run(&batch->launch, NULL, error);
    simrt_leave(engine, sent);
    flow->broken = batch->launch.lost;
    if (!sent && !flow->broken)
        return false;
    flow->totals.tasks += draft->tasks;
    flow->totals.dependencies += draft->dependencies;
    flow->totals.barriers++;
    flow->sent++;
    flow->looked_s = sb_clock_now_s();
    simrt_batch_adopt(batch, draft);
    return sent;
}

static bool send_if_idle(struct simrt_flow *flow, struct simrt_error *error)
{
    return !simrt_batch_is_done(simrt_flow_newest(flow)) || send(flow, error);
}

static bool take_heap(struct simrt_flow *flow, struct simrt_error *error)
{
    return simrt_buffer_allocate(&flow->heap_memory, flow->engine, flow->heap.bytes, error);
}

static bool relaxed(bool (*action)(struct simrt_flow *, struct simrt_error *),
                    struct simrt_flow *flow, struct simrt_error *error)
{
    int saved = 0;
    simrt_relax(flow->engine, &saved);
    bool ok = action(flow, error);
    simrt_relax(flow->engine, &saved);
    return ok;
}

bool simrt_flow_send(struct simrt_flow *flow, struct simrt_error *error)
{
    if (!flow->live.ring)
        return relaxed(send, flow, error);
    if (!simrt_live_send(flow, error))
        return false;
    simrt_live_retire(flow);
    flow->engine->operations->graphs->rings->fence(flow->live.ring);
    return true;
}

/* For those that have any task before `end`. */
static bool wait_for_batches(struct simrt_flow *flow, simrt_task_id end, struct simrt_error *error)
{
    int saved = 0;
    simrt_relax(flow->engine, &saved);
    bool ok = end > flow->totals.tasks ? send(flow, error) : simrt_flow_check(flow, error);
    for (size_t i = 0; ok && i < flow->batch_count; i++) {
        struct simrt_batch *batch = &flow->batches[(flow->sent + i) % flow->batch_count];
        ok = batch->launch.plan.first_task >= end || finish(flow, batch, error);
    }
    simrt_relax(flow->engine, &saved);
    return ok;
}

bool simrt_flow_wait(struct simrt_flow *flow, struct simrt_error *error)
{
    return flow->live.ring ? simrt_live_wait(flow, 0, flow->totals.tasks, error)
                           : wait_for_batches(flow, UINT64_MAX, error);
}

bool simrt_flow_check_id(const struct simrt_flow *flow, simrt_task_id id, struct simrt_error *error)
{
    uint64_t tasks = flow->totals.tasks + flow->draft.tasks;
    return id < tasks ||
           SIMRT_FAIL(error, SIMRT_INVALID,
                      "there is no task %" PRIu64 ": the flow has %" PRIu64 ", from 0", id, tasks);
}

bool simrt_flow_wait_task(struct simrt_flow *flow, simrt_task_id id, struct simrt_error *error)
{
    return simrt_flow_check_id(flow, id, error) &&
           (flow->live.ring ? simrt_live_wait(flow, id, id + 1, error)
                            : wait_for_batches(flow, id + 1, error));
}

/* What a batch that was sent uses is forgotten, so each may matter. */
bool simrt_flow_wait_before(struct simrt_flow *flow, const struct simrt_submission *task,
                            struct simrt_error *error)
{
    struct simrt_draft *draft = &flow->draft;
    if (flow->live.ring)
        return simrt_live_wait_before(flow, task, error);
    return simrt_inference_search(&draft->inference, task, error) &&
           wait_for_batches(
               flow, flow->totals.tasks + (draft->barrier || draft->inference.found.count), error);
}

void simrt_flow_feed(struct simrt_flow *flow)
{
    double now_s = sb_clock_now_s();
    if (now_s - flow->looked_s < FEED_PERIOD_S)
        return;
    flow->looked_s = now_s;
    relaxed(send_if_idle, flow, &(struct simrt_error){0});
}

struct simrt_flow_totals simrt_flow_count(const struct simrt_flow *flow)
{
    struct simrt_flow_totals totals = flow->totals;
    totals.tasks += flow->draft.tasks;
    totals.dependencies += flow->draft.dependencies;
    return totals;
}

struct simrt_flow_peaks simrt_flow_high_water(const struct simrt_flow *flow)
{
    struct simrt_flow_peaks peaks = flow->peaks;
    const struct simrt_draft *draft = &flow->draft;
    return (struct simrt_flow_peaks){
        draft->tasks > peaks.task_window ? draft->tasks : peaks.task_window,
        draft->dependencies > peaks.dep_pool ? draft->dependencies : peaks.dep_pool,
        flow->heap.most_held};
}

bool simrt_scope_begin(struct simrt_flow *flow, struct simrt_error *error)
{
    return simrt_heap_begin(&flow->heap, error);
}

bool simrt_scope_end(struct simrt_flow *flow, struct simrt_error *error)
{
    return simrt_heap_end(&flow->heap, error);
}

bool simrt_temporary_allocate(struct simrt_buffer *temporary, struct simrt_flow *flow, size_t bytes,
                              struct simrt_error *error)
{
    size_t offset = 0;
    *temporary = (struct simrt_buffer){0};
    if (!simrt_check_size(bytes, error) ||
        (!flow->heap_memory.data && !relaxed(take_heap, flow, error)) ||
        !simrt_heap_take(&flow->heap, bytes, &offset, error))
        return false;
    *temporary = (struct simrt_buffer){
        .data = (char *)flow->heap_memory.data + offset,
        .bytes = bytes,
        .engine = flow->engine,
        .origin = SIMRT_TEMPORARY,
        .owners = flow->heap_memory.owners,
        .scope = simrt_heap_scope(&flow->heap),
    };
    return true;
}
