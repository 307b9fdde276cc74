/* The pipeline's rows: a time series, or a probe's phases. */
#ifndef SB_WORKLOADS_PIPELINE_ROWS_H
#define SB_WORKLOADS_PIPELINE_ROWS_H

#include "workloads/pipeline/board.h"

extern const struct sb_column sb_pipeline_columns[];

/* Set the first two, and leave the rest zero. */
struct sb_pipeline_rows {
    const struct sb_board *board;
    struct sb_results *results;
    /* At the end of the last row: */
    double elapsed_s;
    uint64_t released;
};

/* Ends a row of the series if one is due. These two are false if the sink refuses a row. */
bool sb_pipeline_rows_poll(struct sb_pipeline_rows *rows, double elapsed_s, struct sb_error *error);

/* Gives the sink the last rows, and the results those of the table. */
bool sb_pipeline_rows_finish(struct sb_pipeline_rows *rows, const struct sb_pipeline_ending *ending,
                             struct sb_error *error);

void sb_pipeline_rows_promise(const struct sb_pipeline_params *params, struct sb_promise *promise);

const char *sb_pipeline_scope(const struct sb_pipeline_params *params);

/* Of all environments, in so many batches. */
uint64_t sb_pipeline_steps(const struct sb_pipeline_params *params, uint64_t batches);

/* Adds SB_DEVICE_COLUMNS, as that child found them. It must have come to SB_EXPORTED. */
void sb_pipeline_describe(const struct sb_seat *seat, cJSON *row);

#endif
