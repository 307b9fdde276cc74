/* The submitter's side of a ring: a streaming flow without batches. */
#ifndef SIMRT_GRAPH_LIVE_H
#define SIMRT_GRAPH_LIVE_H

#include "runtime/graph/inference.h"
#include "runtime/graph/kept.h"
#include "runtime/graph/ring.h"

struct simrt_flow;

/* Zero is closed. */
struct simrt_live {
    struct simrt_ring *ring;
    struct simrt_inference inference;
    size_t ring_words, next_word;
    simrt_task_id oldest; /* all before it are known to be done */
    uint32_t *edges;      /* like the ring's places: how many each task has */
    size_t edge_count;    /* of those from the oldest on */
    size_t until_look;    /* tasks to submit before the oldest is looked for again */
    /* The first is added to. The second goes once all tasks before `kept_until` are done. */
    simrt_kept_buffers kept[2];
    simrt_task_id kept_until;
    uint64_t left_behind; /* that count of buffers, at the last look */
};

/* Close it either way. */
bool simrt_live_open(struct simrt_flow *flow, struct simrt_error *error);
void simrt_live_close(struct simrt_flow *flow);

/* Waits for room. A task's `copy_offsets` count from the ring's words. */
bool simrt_live_add(struct simrt_flow *flow, struct simrt_submission *task,
                    struct simrt_error *error);

/* Takes back the room of the oldest tasks that are done. */
void simrt_live_retire(struct simrt_flow *flow);

/* Attaches the ring, if other work of the engine has detached it or kept it from that. */
bool simrt_live_send(struct simrt_flow *flow, struct simrt_error *error);

/* For the tasks from `first` to before `end`, and for those that such a task would wait for. */
bool simrt_live_wait(struct simrt_flow *flow, simrt_task_id first, simrt_task_id end,
                     struct simrt_error *error);
bool simrt_live_wait_before(struct simrt_flow *flow, const struct simrt_submission *task,
                            struct simrt_error *error);

#endif
