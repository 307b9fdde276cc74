/* A flow: flow.c holds it and sends its batches, and submit.c takes its tasks. */
#ifndef SIMRT_GRAPH_FLOW_H
#define SIMRT_GRAPH_FLOW_H

#include "runtime/graph/batch.h"
#include "runtime/graph/heap.h"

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

/* Sends the draft if the device has been idle for a while. A failure is left for a later call. */
void simrt_flow_feed(struct simrt_flow *flow);

/* Fails if a fault may have cost it a task. */
bool simrt_flow_check(const struct simrt_flow *flow, struct simrt_error *error);

#endif
