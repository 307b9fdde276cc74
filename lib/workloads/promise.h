/* What a workload's parameters fix about its rows, before it runs. With the table of columns, this
 * becomes the case's contract. */
#ifndef SB_WORKLOADS_PROMISE_H
#define SB_WORKLOADS_PROMISE_H

#include "workloads/workload.h"

struct sb_promise {
    const char *device; /* as --device takes it */
    size_t rows_per_device;
    bool may_skip;     /* a row may have nothing to check, and say why */
    double duration_s; /* see sb_workload_duration_s */
    const char *direction, *result_scope, *timing_boundary;
    cJSON *rules; /* by column; filled by the calls below */
    /* Appends the contract's entries for files other than the rows. May be NULL. */
    void (*add_artifacts)(const void *params, cJSON *artifacts);
};

/* The column holds only the texts that are named by such calls. */
void sb_promise_text(struct sb_promise *promise, const char *column, const char *text);

/* The same for integers. */
void sb_promise_integer(struct sb_promise *promise, const char *column, uint64_t value);

/* The column holds integers within these bounds. */
void sb_promise_range(struct sb_promise *promise, const char *column, uint64_t min, uint64_t max);

#endif
