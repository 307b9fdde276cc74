/* What a built-in workload is: its parameters, the columns of its rows, and the contract that those
 * rows meet. Only `run` looks at the host; nothing else here does, or touches CUDA.
 *
 * `params` is `params_size` zeroed bytes, filled by sb_keys_set_defaults and sb_key_set. */
#ifndef SB_BENCH_WORKLOAD_H
#define SB_BENCH_WORKLOAD_H

#include "base/keys.h"
#include "bench/traits.h"
#include "device/backend.h"

/* Where a case's rows go, in its work folder. */
#define SB_WORKLOAD_CSV "results.csv"

enum sb_column_type {
    SB_COLUMN_TEXT,
    SB_COLUMN_INTEGER, /* not negative */
    SB_COLUMN_NUMBER,  /* above zero */
    SB_COLUMN_SIZE,    /* an integer, shown to people in KiB, MiB and so on */
};

struct sb_column {
    const char *name;
    enum sb_column_type type;
    const char *help;           /* one sentence */
    const char *heading;        /* in the table for people; NULL keeps it to the CSV */
    const char *const *allowed; /* ends with NULL */
    bool nullable;              /* may be empty in a row that passed its check */
    bool coordinate;            /* together, these tell one device's figures apart */
    /* Set where the column is a metric. The first is the headline figure. */
    const char *metric, *unit, *better;
};

/* As a contract spells it: "string", "integer" or "number". */
const char *sb_column_type_name(const struct sb_column *column);

struct sb_promise;
struct sb_results;
struct sb_series;

struct sb_workload {
    const char *name;
    const char *summary; /* one line */
    const char *example; /* one command a line */
    unsigned traits;     /* a bit for each that `series` and `streams` do not imply */
    const struct sb_key *params;
    size_t params_size;
    const struct sb_column *columns; /* ends with a NULL name */
    /* Checks that span parameters. */
    bool (*check)(const void *params, struct sb_error *error);
    /* States what the parameters fix about the rows: see promise.h. */
    void (*promise)(const void *params, struct sb_promise *promise);
    /* Adds rows: see results.h. A failed check is a row, not an error. A host that cannot run it as
     * asked is an SB_ERROR_UNSUPPORTED. */
    bool (*run)(const void *params, struct sb_results *results, struct sb_error *error);
    /* Set where the rows are a time series, of any length: see series.h. */
    const struct sb_series *series;
    /* Set where it has no `series`, but gives its rows to the sink and obeys a stop request. */
    bool streams;
    /* Set where it is a test of the hardware, which is untested if it cannot run on the CPU. */
    bool looks_for_faults;
    /* Set where the hosts of a case's `group` run it together: how many there may be. The first
     * gives the rows. Each other gives none, and fails only for trouble of its own. */
    size_t most_hosts;
    unsigned needs; /* of a back end's capabilities */
    /* The text parameter, if any, that names a second file for the contract. It has a default. */
    const char *artifact_param;
    /* Writes the rows for people, where sb_results_write_table does not suit them. */
    void (*show)(const struct sb_results *results, FILE *stream);
};

/* Whether the parameters fit together. The calls below need parameters that do. */
bool sb_workload_check(const struct sb_workload *workload, const void *params,
                       struct sb_error *error);

/* That of its device, with auto as the CPU. */
const struct sb_backend *sb_workload_backend(const struct sb_workload *workload,
                                             const void *params);

/* An SB_ERROR_UNSUPPORTED if that back end cannot run it on any device. */
bool sb_workload_check_backend(const struct sb_workload *workload, const void *params,
                               struct sb_error *error);

/* The longest that the parameters say it will sample for, or 0 if they state none. Setting up and
 * checking come on top. */
double sb_workload_duration_s(const struct sb_workload *workload, const void *params);

/* {"artifacts", "metrics", "performance_metadata"} for SB_WORKLOAD_CSV, as a manifest's case has
 * them. The caller deletes it. */
cJSON *sb_workload_describe(const struct sb_workload *workload, const void *params);

/* Adds `effective_params` and `workload_traits` to a case's record. `given` has the parameters that
 * the manifest sets, or is NULL. */
void sb_workload_add_traits(cJSON *record, const struct sb_workload *workload, const void *params,
                            const cJSON *given);

/* Checks that 'min_size' is not above 'max_size'. */
bool sb_check_size_order(uint64_t min_bytes, uint64_t max_bytes, struct sb_error *error);

#endif
