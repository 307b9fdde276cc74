/* Finds the earlier tasks that a new one has to wait for. */
#ifndef SIMRT_GRAPH_INFERENCE_H
#define SIMRT_GRAPH_INFERENCE_H

#include "runtime/graph/regions.h"

/* A task whose views and options have been checked. */
struct simrt_submission {
    unsigned kernel;
    const struct simrt_view *views;
    struct simrt_use uses[SIMRT_MAX_VIEWS];
    size_t count;
    struct simrt_submit_options options;
    size_t copy_offsets[SIMRT_MAX_VIEWS]; /* of its host views, once it is added */
};

/* Starts as zeroes. It counts its tasks from 1, and so number N is the flow's `first` + N - 1. */
struct simrt_inference {
    simrt_task_id first;
    uint32_t horizon;            /* the tasks up to this are done; the user may raise it */
    SIMRT_ARRAY(uint32_t) found; /* by the last search, each once */

    struct simrt_regions regions, spare;
    SIMRT_ARRAY(uint32_t) marks; /* one for each task: the last search that found it */
    uint32_t search;
    uint32_t numbers[SIMRT_MAX_VIEWS]; /* of that search's regions */
    size_t tasks_before, size_before;  /* that were left when it last forgot some */
};

/* Fills `found`, and makes room for the task. */
bool simrt_inference_search(struct simrt_inference *inference, const struct simrt_submission *task,
                            struct simrt_error *error);

/* Adds the task of the last search. */
void simrt_inference_add(struct simrt_inference *inference, const struct simrt_submission *task);

/* Whether so many views meet that inference costs more than the tasks are allowed. */
bool simrt_inference_is_tangled(const struct simrt_inference *inference);

/* Forgets all tasks, for a caller who keeps later ones behind them. */
void simrt_inference_clear(struct simrt_inference *inference);

/* Forgets those up to the horizon, once there is enough to forget. That renumbers the rest. */
void simrt_inference_prune(struct simrt_inference *inference);

/* Forgets the views that meet many others, and keeps all tasks. What it finds from then on is true,
 * but may not be all. False if it lacks the memory. */
bool simrt_inference_untangle(struct simrt_inference *inference);

void simrt_inference_release(struct simrt_inference *inference);

#endif
