/* Workloads that run for a duration, on all their devices at once, and give a time series.
 *
 * Each device has a lane: a thread that does nothing but call the workload's `step`. The caller's
 * thread reads the gauges and reports, so neither NVML nor a disk leaves a device idle. A device
 * that fails stops, and the others go on. Memory does not grow with the duration. */
#ifndef SB_BENCH_SERIES_H
#define SB_BENCH_SERIES_H

#include <stdatomic.h>

#include "bench/harness.h"
#include "bench/inject.h"
#include "device/gauges.h"

enum {
    SB_MAX_KINDS = 8,
};

/* The first member of the workload's parameters. */
struct sb_series_params {
    const char *device;
    double duration_s, interval_s, hang_timeout_s, fall_percent;
    double load_percent, pulse_s; /* see pace.h */
    int64_t threads, seed;
    const char *inject;
};

/* What a check found. */
struct sb_damage {
    const char *place; /* NULL if it cannot point at a word */
    unsigned word_bytes;
    struct sb_mismatch mismatch;
    uint64_t wrong_words;
};

/* One row in the making. */
struct sb_series_row {
    uint64_t number; /* from 1, on its device; 0 while setting up */
    int kind;        /* of work, such as a precision; the kinds take turns */
    uint64_t steps;  /* done so far */
    double start_s, end_s, busy_s;
    /* The workload sets these. */
    double work; /* that was checked, in the rate's unit times seconds */
    bool complete;
    struct sb_damage damage;
};

struct sb_lane {
    const void *params;
    void *state; /* the workload's, zero at first */
    struct sb_device device;
    struct sb_injection injection;
    struct sb_series_row span;
    unsigned lacked_kinds;  /* that `open` found this device to lack; the others get their rows */
    _Atomic uint64_t beats; /* signs of life */
    const atomic_bool *stopping;
};

/* What a workload supplies. A wrong result is an SB_ERROR_EVIDENCE. */
struct sb_series {
    const char *const *kinds, *const *places; /* their names; each list ends with NULL */
    const char *kind_column, *rate_column, *rate_unit;
    const struct sb_column *summary_columns; /* SB_SUMMARY_COLUMNS */
    size_t state_bytes;
    /* The kinds to run on that back end, as bits. None is an error. */
    bool (*choose_kinds)(const void *params, bool on_gpu, unsigned *kinds, struct sb_error *error);
    /* Allocates and touches all that it will need. For a wrong result it sets the span's kind.
     * `close` always follows. */
    bool (*open)(struct sb_lane *lane, unsigned kinds, struct sb_error *error);
    /* Works for about `budget_s`. Once the span is `over`, it completes it as soon as it can. */
    bool (*step)(struct sb_lane *lane, double budget_s, bool over, struct sb_error *error);
    /* Adds its own cells to a row. It may read only the part of the state that `open` fixed. */
    void (*describe)(const struct sb_lane *lane, const struct sb_series_row *span, cJSON *row);
    void (*close)(struct sb_lane *lane);
};

/* For a workload's `check`, `promise` and `run`. A stop request ends a run early without an error:
 * see base/signals.h. */
bool sb_series_check(const struct sb_series *series, const void *params, struct sb_error *error);
void sb_series_promise(const struct sb_series *series, const void *params,
                       struct sb_promise *promise);
bool sb_series_run(const struct sb_series *series, const void *params, struct sb_results *results,
                   struct sb_error *error);

/* The caller's thread opens the devices, reads NVML and closes them, and any of that may hang.
 * Unless it does, a run never goes this long without a call to its sink. */
double sb_series_quiet_limit_s(const struct sb_series_params *params);

/* As sb_series_run, on these devices, which have one back end. An injection goes to the last. */
bool sb_series_run_on(const struct sb_series *series, const void *params,
                      const struct sb_device_choice *devices, size_t count,
                      struct sb_results *results, struct sb_error *error);

/* Shows that a long `open` or `step` is getting on. False if the run is to stop. */
bool sb_lane_beat(struct sb_lane *lane);

/* Fails unless the total shows `words` comparisons, so that a check that did not run is no pass. */
bool sb_tally_check_count(const struct sb_kernel_tally *total, uint64_t words,
                          struct sb_error *error);

/* Records the damage in the span, words it as the error, and is false. */
bool sb_lane_fail(struct sb_lane *lane, const struct sb_damage *damage, struct sb_error *error);

/* clang-format off */
#define SB_GAUGE_COLUMNS                                                                           \
    {"power_w", SB_COLUMN_NUMBER, .help = "The GPU's mean power. NVML's reading lags by a "        \
     "second, so the row's first second is left out.", .nullable = true},                          \
    {"power_limit_w", SB_COLUMN_NUMBER, .help = "The limit in force.", .nullable = true},          \
    {"sm_clock_mhz", SB_COLUMN_NUMBER, .help = "The GPU's mean clock over the same time.",         \
     .nullable = true},                                                                            \
    {"temperature_c", SB_COLUMN_NUMBER, .help = "Its highest temperature.", .nullable = true},     \
    {"ecc_corrected", SB_COLUMN_INTEGER, .help = "Errors that its ECC has corrected since the "    \
     "run began.", .nullable = true},                                                              \
    SB_THROTTLE_COLUMNS

#define SB_SERIES_KEYS(inject_help)                                                                \
    {"device", SB_KEY_TEXT, offsetof(struct sb_series_params, device), .neutral = true,            \
     .help = "Where to run: cpu, cuda (the first GPU), cuda:N, or cuda:all for all GPUs at once; " \
             "auto is cuda:all, or cpu on a host that has no NVIDIA GPU. opencl goes as cuda does.",                         \
     .value_name = "DEVICE", .fallback = "auto", .check = sb_device_check_or_auto},                \
    {"duration", SB_KEY_DURATION, offsetof(struct sb_series_params, duration_s), .neutral = true,  \
     .help = "How long to run, after setting up.", .fallback = "1m", .min = 0.001, .max = 0x1p63}, \
    {"interval", SB_KEY_DURATION, offsetof(struct sb_series_params, interval_s), .neutral = true,  \
     .help = "About how long a row lasts.", .fallback = "2s", .min = 0.001, .max = 3600},          \
    {"threads", SB_KEY_INTEGER, offsetof(struct sb_series_params, threads),                        \
     .help = "For the device cpu. Without it, one for each core that the affinity mask and the "   \
             "cgroup's quota allow.", .min = 1, .max = 65536},                                     \
    {"fall", SB_KEY_NUMBER, offsetof(struct sb_series_params, fall_percent), .neutral = true,      \
     .help = "Report a rate that stays this far below its best for five rows.",                    \
     .value_name = "PERCENT", .fallback = "10", .min = 0.1, .max = 100},                           \
    {"hang_timeout", SB_KEY_DURATION, offsetof(struct sb_series_params, hang_timeout_s),           \
     .neutral = true,                                                                              \
     .help = "Give up on a device that finishes no work for this long.", .fallback = "2m",         \
     .min = 1, .max = 0x1p63},                                                                     \
    {"seed", SB_KEY_INTEGER, offsetof(struct sb_series_params, seed), .neutral = true,             \
     .help = "Selects the data.", .fallback = "1", .min = 0, .max = 0x1p63},                       \
    {"inject", SB_KEY_TEXT, offsetof(struct sb_series_params, inject),                             \
     .help = "Flip one bit on the last device, to show that the run then fails. OFFSET is in "     \
             "bytes, or last; BIT is 0 to 7. " inject_help,                                        \
     .value_name = "PLACE:OFFSET:BIT[:ROW]"}

#define SB_SPAN_COLUMNS                                                                            \
    SB_DEVICE_COLUMNS,                                                                             \
    {"row", SB_COLUMN_INTEGER, .help = "Counts each device's rows, from 1; 0 is a check that "     \
     "failed while setting up."},                                                                  \
    {"elapsed_s", SB_COLUMN_NUMBER, .help = "When the row ended, since all devices started."},     \
    {"span_s", SB_COLUMN_NUMBER, .help = "How long it lasted."},                                   \
    {"threads", SB_COLUMN_INTEGER, .help = "CPU threads.", .nullable = true}

#define SB_SERIES_COLUMNS                                                                          \
    {"busy_percent", SB_COLUMN_NUMBER, .help = "The share of the span spent working."},            \
    {"fall_percent", SB_COLUMN_NUMBER, .help = "How far the rate while working has stayed below "  \
     "its best, if that is --fall or more.", .nullable = true},                                    \
    SB_GAUGE_COLUMNS,                                                                              \
    SB_SCOPE_COLUMN,                                                                               \
    SB_CHECK_COLUMN,                                                                               \
    {"wrong_in", SB_COLUMN_TEXT, .help = "The place that holds a wrong word.", .nullable = true},  \
    {"offset_bytes", SB_COLUMN_INTEGER, .help = "Where that word starts.", .nullable = true},      \
    {"expected", SB_COLUMN_TEXT, .help = "What it should hold, in hex.", .nullable = true},        \
    {"actual", SB_COLUMN_TEXT, .help = "What was read.", .nullable = true},                        \
    {"wrong_words", SB_COLUMN_INTEGER, .help = "How many wrong 64-bit words were seen before the " \
     "device stopped.", .nullable = true}

#define SB_SUMMARY_COLUMNS(kind_column, rate_unit)                                                 \
    {"device", SB_COLUMN_TEXT, .heading = "device"},                                               \
    {kind_column, SB_COLUMN_TEXT, .heading = (kind_column), .coordinate = true},                   \
    {"rows", SB_COLUMN_INTEGER, .heading = "rows"},                                                \
    {"rate", SB_COLUMN_NUMBER, .heading = (rate_unit)},                                            \
    {"least", SB_COLUMN_NUMBER, .heading = "least"},                                               \
    {"ceiling_percent", SB_COLUMN_NUMBER, .heading = "% peak"},                                    \
    SB_CEILING_BASIS_COLUMN,                                                                       \
    {"fall_percent", SB_COLUMN_NUMBER, .heading = "% fall"},                                       \
    {"power_w", SB_COLUMN_NUMBER, .heading = "W"},                                                 \
    {"temperature_c", SB_COLUMN_INTEGER, .heading = "max C"},                                      \
    {"ecc_corrected", SB_COLUMN_INTEGER, .heading = "ECC"},                                        \
    {"throttle_reasons", SB_COLUMN_TEXT, .heading = "throttled by"},                               \
    {"check", SB_COLUMN_TEXT, .heading = "check"}
/* clang-format on */

#endif
