/* The timing harness: warms a task up, samples it, has its results checked, and fills the row. A
 * workload gets a figure only from here, and only if the check passed. */
#ifndef SB_BENCH_HARNESS_H
#define SB_BENCH_HARNESS_H

#include "base/stats.h"
#include "bench/devices.h"
#include "bench/promise.h"

/* While this variable is set, every trial's data is damaged, to show that the checks can fail. */
#define SB_CORRUPT_VARIABLE "SIMBENCH_TEST_CORRUPT"

struct sb_sampling {
    double precision_percent;
    double max_time_s;
    double duration_s; /* if above zero, sample for this long whatever the precision */
    int clock;         /* an enum simrt_clock */
};

struct sb_trial {
    struct simrt_task pass; /* what is timed */
    /* If set, runs and times that many passes in its place: for one that is not one task. */
    bool (*time)(void *context, size_t repeats, double *seconds, struct sb_error *error);
    size_t max_batch;        /* of passes that are timed as one; 0 for the engine's limit */
    uint64_t warm_up_passes; /* at least so many */
    void *context;
    /* Wipes out what passes have produced, so that `verify` judges only timed ones. May be NULL. */
    bool (*reset)(void *context, struct sb_error *error);
    /* Checks all that `passes` passes produced since the start or the last reset. A wrong result is
     * an SB_ERROR_EVIDENCE. */
    bool (*verify)(void *context, uint64_t passes, struct sb_error *error);
    /* Damages the last element. Called before the timed passes and again after them. */
    bool (*corrupt)(void *context, struct sb_error *error);
};

struct sb_timing {
    const struct sb_sampling *sampling;
    const char *scope; /* may be set, where the clock does not tell the row's result_scope */
    bool passed;
    struct sb_error failure;  /* unless it passed */
    struct sb_summary pass_s; /* NaN unless it passed */
    size_t samples;
    const char *stop;
};

/* A failed check is a timing that has not passed, and no error. */
bool sb_harness_measure(struct sb_device *device, const struct sb_sampling *sampling,
                        const struct sb_trial *trial, struct sb_timing *timing,
                        struct sb_error *error);

enum {
    SB_MAX_VARIANTS = 8,
};

/* Times variants of one pass in turn, and gives the index of the fastest. These times are unchecked
 * and chosen among many, so they are never reported. */
bool sb_harness_choose(struct sb_device *device, const struct sb_sampling *sampling,
                       const struct simrt_task *variants, size_t count, size_t *fastest,
                       struct sb_error *error);

/* Fills SB_HARNESS_COLUMNS of a row that has its coordinates, before the device is timed again. */
void sb_harness_report(const struct sb_device *device, const struct sb_timing *timing,
                       struct sb_results *results, cJSON *row);

/* Fill `column` and its SB_SPREAD_COLUMNS: with `work` for each second, or seconds times `scale`.
 */
void sb_harness_report_rate(const struct sb_timing *timing, double work, cJSON *row,
                            const char *column);
void sb_harness_report_time(const struct sb_timing *timing, double scale, cJSON *row,
                            const char *column);

/* States the scope, the timing boundary and the duration. Set the promise's device first. */
void sb_harness_promise(const struct sb_sampling *sampling, struct sb_promise *promise);

extern const char *const sb_clock_names[], *const sb_stop_names[], *const sb_scope_names[],
                                                                       *const sb_throttled_names[],
                                                                           *const sb_check_names[];

/* clang-format off */
#define SB_STOPPING_KEYS(params_type, default_max_time)                                            \
    {"precision", SB_KEY_NUMBER, offsetof(params_type, sampling.precision_percent),                \
     .neutral = true,                                                                              \
     .help = "Stop sampling a row when the median's 95% interval lies within this much of it.",    \
     .value_name = "PERCENT", .fallback = "0.5", .min = 0, .max = 100},                            \
    {"max_time", SB_KEY_DURATION, offsetof(params_type, sampling.max_time_s), .neutral = true,     \
     .help = "Stop sampling a row after this long, once it has six samples.",                      \
     .fallback = (default_max_time), .min = 0.001, .max = 60}

#define SB_SEED_KEY(params_type)                                                                   \
    {"seed", SB_KEY_INTEGER, offsetof(params_type, seed), .neutral = true,                         \
     .help = "Selects the input data.",                                                            \
     .fallback = "1", .min = 0, .max = 0x1p63}

#define SB_SAMPLING_KEYS(params_type, default_max_time)                                            \
    SB_STOPPING_KEYS(params_type, default_max_time),                                               \
    {"clock", SB_KEY_CHOICE, offsetof(params_type, sampling.clock),                                \
     .help = "Time the kernel alone, or on the host with its launch and the wait for it.",         \
     .fallback = "device", .choices = sb_clock_names},                                             \
    SB_SEED_KEY(params_type)

#define SB_SPREAD_COLUMNS(name)                                                                    \
    {name "_low", SB_COLUMN_NUMBER, .help = "The lower end of the median's 95% interval.",         \
     .heading = "low"},                                                                            \
    {name "_high", SB_COLUMN_NUMBER, .help = "Its upper end.", .heading = "high"},                 \
    {name "_min", SB_COLUMN_NUMBER, .help = "The least sample."},                                  \
    {name "_max", SB_COLUMN_NUMBER, .help = "The greatest sample."}

#define SB_HARNESS_COLUMNS                                                                         \
    SB_SAMPLING_COLUMNS,                                                                           \
    SB_SCOPE_COLUMN,                                                                               \
    SB_THROTTLE_COLUMNS,                                                                           \
    SB_CHECK_COLUMN

#define SB_SAMPLING_COLUMNS                                                                        \
    {"samples", SB_COLUMN_INTEGER, .help = "How many were taken.", .heading = "samples"},          \
    {"stop", SB_COLUMN_TEXT, .help = "What ended the sampling.", .heading = "stop",                \
     .allowed = sb_stop_names}

#define SB_SCOPE_COLUMN                                                                            \
    {"result_scope", SB_COLUMN_TEXT, .help = "What was timed.", .allowed = sb_scope_names}

#define SB_THROTTLE_COLUMNS                                                                        \
    {"throttled", SB_COLUMN_TEXT, .help = "Whether the device was held back meanwhile.",           \
     .heading = "throttled", .allowed = sb_throttled_names},                                       \
    {"throttle_reasons", SB_COLUMN_TEXT, .help = "By what, separated by spaces.",                  \
     .nullable = true}

#define SB_CHECK_COLUMN                                                                            \
    {"check", SB_COLUMN_TEXT, .help = "Whether the results were right. If not, the row has no "    \
     "figure.", .heading = "check", .allowed = sb_check_names}
/* clang-format on */

#endif
