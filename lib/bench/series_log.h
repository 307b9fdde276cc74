/* Turns one device's spans into rows, lines of progress and a summary. Private to series.c. */
#ifndef SB_BENCH_SERIES_LOG_H
#define SB_BENCH_SERIES_LOG_H

#include "bench/fall.h"
#include "bench/series.h"

/* The rows of one kind. */
struct sb_kind_totals {
    uint64_t rows, power_rows;
    double work, seconds, least_rate, ceiling_percent_s;
    double power_sum_w, temperature_c, ecc_corrected;
    struct sb_strings reasons; /* for throttling, each once */
    struct sb_fall fall;
    bool is_fallen;
    double deepest_fall_percent;
};

/* Set the first three and open the gauges; leave the rest zero. */
struct sb_series_log {
    const struct sb_series *series;
    const struct sb_lane *lane;
    struct sb_results *results;
    struct sb_gauges gauges;
    struct sb_kind_totals totals[SB_MAX_KINDS];
    int failed_kind;
    struct sb_error failure; /* of a check, unless its kind is SB_ERROR_NONE */
    struct sb_text latest;   /* the last row's figures */
    struct sb_arena arena;
};

/* Says a line about the device. */
void sb_series_log_say(const struct sb_series_log *log, const char *format, ...) SB_PRINTF(2, 3);

/* `failure` is NULL if the span passed its checks. False if the sink refuses the row. */
bool sb_series_log_add(struct sb_series_log *log, const struct sb_series_row *span,
                       const struct sb_error *failure, struct sb_error *error);

void sb_series_log_progress(const struct sb_series_log *log, double elapsed_s);

/* Adds a row to the results for each kind that ran or is `due`, as bits, and releases the log. No
 * kind passes on a device that failed a check, or is `faulty` for another reason. */
void sb_series_log_close(struct sb_series_log *log, unsigned due, bool faulty);

#endif
