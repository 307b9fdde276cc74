/* One of the pipeline's two working processes: its engines and memory, and its stages' work. */
#ifndef SB_WORKLOADS_PIPELINE_CHILD_H
#define SB_WORKLOADS_PIPELINE_CHILD_H

#include "workloads/pipeline/board.h"
#include "workloads/pipeline/reference.h"

/* Set the first two, and leave the rest zero. */
struct sb_child {
    struct sb_board *board;
    enum sb_role role;
    struct simrt_error fault;
    /* An engine for each of its stages, so that inference does not queue behind learning. */
    struct sb_device devices[SB_STAGES];
    struct simrt_event *events[SB_STAGES][SB_FLOW_MAX_SLOTS]; /* its own, and imported ones */
    struct sb_pipeline_job jobs[SB_STAGES][SB_FLOW_MAX_SLOTS];
    struct simrt_buffer ring, ingress; /* the collector's, which the learner imports */
    struct simrt_buffer state;         /* the collector's alone */
    /* The learner's alone. */
    struct simrt_buffer findings;
    struct simrt_shared reports; /* on the host: the findings after each batch in the ingress */
    struct simrt_copy copies[SB_FLOW_MAX_SLOTS];
    struct sb_reference reference;
};

/* The steps of its life, in order. The learner opens after the collector has, each imports after
 * the other has opened, and closes after the other has detached. After a failure it must take none
 * of them: its engines may be waiting for ever on an event of the other. */
bool sb_child_open(struct sb_child *child, struct sb_error *error);
bool sb_child_import(struct sb_child *child, struct sb_error *error);
void sb_child_detach(struct sb_child *child);
void sb_child_close(struct sb_child *child);

/* The batch's sizes, and its places in the memory that this process has. */
struct sb_pipeline_job sb_child_job(const struct sb_child *child, uint64_t batch);

/* Where that device, or for NULL the host, finds the batch's report. NULL after a fault. */
uint64_t *sb_child_report(struct sb_child *child, uint64_t batch, const struct sb_device *user);

/* Turns `fault` into the error, and is false. */
bool sb_child_fail(const struct sb_child *child, struct sb_error *error);

#endif
