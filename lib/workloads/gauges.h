/* A device's power, clock, temperature and throttling over one row of a time series. */
#ifndef SB_WORKLOADS_GAUGES_H
#define SB_WORKLOADS_GAUGES_H

#include "workloads/harness.h"

struct sb_gauges {
    struct sb_throttle *throttle;
    double first_ecc_corrected;
    /* Since the row's start: */
    double start_s, power_sum_w, clock_sum_mhz, temperature_c;
    size_t summed;
};

void sb_gauges_open(struct sb_gauges *gauges, struct sb_throttle *throttle);
void sb_gauges_start_row(struct sb_gauges *gauges, double now_s);
void sb_gauges_poll(struct sb_gauges *gauges, double now_s);

/* Fills SB_GAUGE_COLUMNS, after at least one poll. What is unknown stays empty. */
void sb_gauges_report(const struct sb_gauges *gauges, cJSON *row);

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
/* clang-format on */

#endif
