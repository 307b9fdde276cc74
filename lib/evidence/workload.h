/* What a record says of its built-in workload, which this build need not have. */
#ifndef SB_EVIDENCE_WORKLOAD_H
#define SB_EVIDENCE_WORKLOAD_H

#include "archive/record.h"

/* By the value in force, so that "1MiB" equals 1048576 and a default equals its spelling. */
struct sb_stored_param {
    const char *name;
    const char *value; /* NULL where the workload chose for itself */
    bool is_default;   /* of the build that ran it */
    bool is_neutral;   /* see struct sb_key */
};

/* A column of its rows that is a metric. */
struct sb_stored_metric {
    const char *name, *column, *unit;
};

struct sb_stored_workload {
    const char *name;
    unsigned traits; /* a bit for each enum sb_trait */
    struct sb_stored_param *params;
    size_t param_count;
    struct sb_stored_metric *metrics; /* the headline figure first */
    size_t metric_count;
    const char *kind_column; /* the headline's first coordinate after the device, or "" */
};

/* NULL for a command. `first_release` is a place to keep what this needs for records of 4cfc16d; it
 * starts as NULL, and the caller deletes it. */
const struct sb_stored_workload *sb_stored_workload_read(const struct sb_entry *entry,
                                                         const struct sb_record *record,
                                                         cJSON **first_release,
                                                         struct sb_arena *arena);

/* Accepts NULL. */
bool sb_workload_has(const struct sb_stored_workload *workload, enum sb_trait trait);

/* The parameter that names where a built-in workload ran, before a matrix fills it in, or NULL. */
const cJSON *sb_case_device(const struct sb_case *definition);

#endif
