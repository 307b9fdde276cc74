/* A flow: flow.c holds it and sends its batches, and submit.c takes its tasks. One that is
 * `live` has no batches. */
#ifndef SIMRT_GRAPH_FLOW_H
#define SIMRT_GRAPH_FLOW_H

#include "runtime/graph/batch.h"
#include "runtime/graph/heap.h"
#include "runtime/graph/live.h"

enum {
    /* That have been sent, and are not known to be done. */
    SIMRT_MAX_BATCHES = 3,
    /* A streaming batch that has so many bytes of host values is full. */
    SIMRT_BATCH_COPY_BYTES = 256 << 10,
};

struct simrt_flow {
    struct simrt_engine *engine;
    struct simrt_flow_options options; /* with its defaults filled in */
    size_t batch_tasks, batch_dependencies;
    struct simrt_flow_totals totals; /* without the draft's tasks and dependencies */
    struct simrt_flow_peaks peaks;   /* without the draft, and the heap */
    struct simrt_trace *trace;       /* or NULL */

    struct simrt_live live;
    struct simrt_draft draft;
    struct simrt_layout layout;
    struct simrt_batch batches[SIMRT_MAX_BATCHES];
    size_t batch_count, sent;
    double looked_s; /* when it last sent a batch, or found the device busy */

    struct simrt_heap heap;
    struct simrt_buffer heap_memory;

    uint64_t faults; /* of the engine, when it was opened */
    bool broken;
};

/* The one that was sent last. */
static inline struct simrt_batch *simrt_flow_newest(struct simrt_flow *flow)
{
    return &flow->batches[(flow->sent + flow->batch_count - 1) % flow->batch_count];
}

static inline void simrt_flow_note_peaks(struct simrt_flow *flow, size_t tasks, size_t dependencies)
{
    struct simrt_flow_peaks *peaks = &flow->peaks;
    peaks->task_window = tasks > peaks->task_window ? tasks : peaks->task_window;
    peaks->dep_pool = dependencies > peaks->dep_pool ? dependencies : peaks->dep_pool;
}

/* Sends the draft if the device has been idle for a while. A failure is left for a later call. */
void simrt_flow_feed(struct simrt_flow *flow);

/* Fails unless the flow has such a task. */
bool simrt_flow_check_id(const struct simrt_flow *flow, simrt_task_id id,
                         struct simrt_error *error);

/* Waits for the tasks that this one would, without adding it. */
bool simrt_flow_wait_before(struct simrt_flow *flow, const struct simrt_submission *task,
                            struct simrt_error *error);

/* Fails if a fault may have cost it a task. */
bool simrt_flow_check(const struct simrt_flow *flow, struct simrt_error *error);

#endif
