/* The pipeline's summary, to results-schema/pipeline.schema.json. */
#ifndef SB_WORKLOADS_PIPELINE_SUMMARY_H
#define SB_WORKLOADS_PIPELINE_SUMMARY_H

#include "workloads/pipeline/board.h"

/* Once neither child is left. The caller deletes it. */
cJSON *sb_pipeline_summary(const struct sb_board *board, const struct sb_pipeline_ending *ending);

/* Appends its contract: the whole duration, drained, and with nothing dropped. */
void sb_pipeline_summary_promise(const struct sb_pipeline_params *params, cJSON *artifacts);

#endif
