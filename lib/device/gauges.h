/* A device's power, clock, temperature and throttling over one row of a time series. */
#ifndef SB_DEVICE_GAUGES_H
#define SB_DEVICE_GAUGES_H

#include "device/throttle.h"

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

/* Fills the SB_GAUGE_COLUMNS of bench/series.h, after at least one poll. What is unknown stays
 * empty. */
void sb_gauges_report(const struct sb_gauges *gauges, cJSON *row);

#endif
