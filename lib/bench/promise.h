/* What a workload's parameters fix about its rows, before it runs. With the table of columns, this
 * becomes the case's contract. */
#ifndef SB_BENCH_PROMISE_H
#define SB_BENCH_PROMISE_H

#include "bench/workload.h"

struct sb_promise {
    const char *device; /* as --device takes it */
    size_t rows_per_device;
    bool is_series; /* there may be more rows, and their coordinates repeat */
    /* The rows have SB_SUPPORT_COLUMNS, and only supported ones have the columns after those. */
    bool may_skip;
    double duration_s; /* see sb_workload_duration_s */
    const char *direction, *result_scope, *timing_boundary;
    cJSON *rules; /* by column; filled by the calls below */
    /* Appends the contract's entries for files other than the rows. May be NULL. */
    void (*add_artifacts)(const void *params, cJSON *artifacts);
};

/* The column holds only the texts that are named by such calls, once or more. */
void sb_promise_text(struct sb_promise *promise, const char *column, const char *text);

/* The same for integers. */
void sb_promise_integer(struct sb_promise *promise, const char *column, uint64_t value);

/* The column holds integers within these bounds. */
void sb_promise_range(struct sb_promise *promise, const char *column, uint64_t min, uint64_t max);

/* The columns from `first` to `last` are empty, and so are no metrics. */
void sb_promise_absent(struct sb_promise *promise, const struct sb_column *columns,
                       const char *first, const char *last);

/* The column may be empty too. */
void sb_promise_nullable(struct sb_promise *promise, const char *column);

/* Adds an entry to a contract's artifacts, for the rows in which `column` is one of `texts`, which
 * ends with NULL. There may be none. Returns the entry's rules by column, to be filled. */
cJSON *sb_promise_where(cJSON *artifacts, const char *column, const char *const *texts);

/* The same, for those of them that are supported. */
cJSON *sb_promise_supported(cJSON *artifacts, const char *column, const char *const *texts);

/* Like sb_promise_where, but there must be such a row. */
cJSON *sb_promise_some(cJSON *artifacts, const char *column, const char *const *texts);

/* For `add_artifacts`: a JSON file that a case writes to its own folder, under the last part of
 * `path`. Returns the entry's rules by pointer, to be filled. */
cJSON *sb_promise_sidecar(cJSON *artifacts, const char *path);

#endif
