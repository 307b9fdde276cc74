/* What the learner must find in each batch. It follows each group's weighted sum as if that were
 * one environment, so a batch costs the same at any size and age, and nothing is kept of it. */
#ifndef SB_WORKLOADS_PIPELINE_REFERENCE_H
#define SB_WORKLOADS_PIPELINE_REFERENCE_H

#include "core/error.h"
#include "kernels/pipeline.h"
#include "workloads/pipeline/flow.h"

struct sb_reference {
    uint64_t seed, groups, epochs, total_weight;
    struct sb_pipeline_body sums[SB_FLOW_MAX_SLOTS]; /* by group */
    uint64_t totals[SB_PIPELINE_ROWS];               /* over the batches so far */
    uint64_t sequence;                               /* of the next one */
    uint64_t dropped;                                /* that were not in their slot */
};

/* Takes the sizes and the seed from the job. */
void sb_reference_init(struct sb_reference *reference, const struct sb_pipeline_job *job,
                       uint64_t groups);

/* Of the next batch. Anything wrong is an SB_ERROR_EVIDENCE, and ends the reference's use. */
bool sb_reference_check(struct sb_reference *reference, const uint64_t *findings,
                        struct sb_error *error);

#endif
