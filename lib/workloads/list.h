/* All built-in workloads. */
#ifndef SB_WORKLOADS_LIST_H
#define SB_WORKLOADS_LIST_H

#include "base/json.h"
#include "bench/workload.h"

/* Ends with NULL. */
extern const struct sb_workload *const sb_workloads[];

const struct sb_workload *sb_workload_find(const char *name, struct sb_error *error);

/* The document that results-schema/bench-list.schema.json describes. The caller deletes it. */
cJSON *sb_workloads_list(void);

#endif
