/* The pipeline's rules of order: which stage may take on its next batch.
 *
 * Each batch passes the three stages in turn. A stage has issued a batch once its engine has the
 * work and an event is recorded behind it, and only then may another stage await that event. Each
 * counter has one writer and there is no lock, so a process that dies or stops holds nothing. */
#ifndef SB_WORKLOADS_PIPELINE_FLOW_H
#define SB_WORKLOADS_PIPELINE_FLOW_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum sb_stage {
    SB_STAGE_INFER,    /* the learner answers a request in the ring */
    SB_STAGE_SIMULATE, /* the collector publishes a batch, and its group's next request */
    SB_STAGE_LEARN,    /* the learner reads the batch; it is released when it is done */
    SB_STAGES,
};

enum {
    SB_FLOW_MAX_SLOTS = 64,
};

/* Set the first three, and `requested` to `ring`. Batch N has slot N modulo each of the sizes. */
struct sb_flow {
    uint64_t ring, ingress;
    bool lockstep; /* one stage works at a time */
    _Atomic uint64_t issued[SB_STAGES], done[SB_STAGES];
    /* The collector writes these. */
    _Atomic uint64_t requested;
    atomic_bool closed;          /* no more is requested */
    _Atomic uint64_t high_water; /* the most slots of the ingress in use */
    _Atomic uint64_t blocked;    /* batches that have had to wait for one */
    uint64_t last_blocked;       /* the latest of them, plus one */
};

/* How many events each stage needs, so that none is recorded again while it is still wanted. */
uint64_t sb_flow_events(const struct sb_flow *flow);

/* Whether the batch's work in this stage awaits another's, and if so, which. */
bool sb_flow_source(const struct sb_flow *flow, enum sb_stage stage, uint64_t batch,
                    enum sb_stage *source, uint64_t *source_batch);

/* Whether the stage may issue batch number `issued[stage]`. Only its own process calls these two.
 */
bool sb_flow_admit(struct sb_flow *flow, enum sb_stage stage);
void sb_flow_note_issued(struct sb_flow *flow, enum sb_stage stage);

/* Whether it has issued work that waits for no other stage, so that a delay is its own. */
bool sb_flow_is_due(const struct sb_flow *flow, enum sb_stage stage);

/* Whether all that will ever be requested has passed every stage. */
bool sb_flow_is_drained(const struct sb_flow *flow);

#endif
