/* What is read around a command beside its own end: the host's state, and the counters that its
 * case measures. */
#ifndef SB_CAMPAIGN_GAUGES_H
#define SB_CAMPAIGN_GAUGES_H

#include "host/counters.h"
#include "host/host_state.h"

struct sb_case_gauges {
    struct sb_counters counters;
    struct sb_host_watch watch;
    unsigned wanted; /* a set of measures */
    double values[SB_MEASURE_COUNT];
    struct sb_host_state state;
};

void sb_case_gauges_start(struct sb_case_gauges *gauges, unsigned wanted);
void sb_case_gauges_follow(struct sb_case_gauges *gauges);

/* Releases them too. `result` is NULL after an error. */
void sb_case_gauges_stop(struct sb_case_gauges *gauges, const struct sb_process_result *result);

/* Adds the readings to an outcome that has its process, and the measures that are missing to
 * `warnings`. */
void sb_case_gauges_write(const struct sb_case_gauges *gauges, cJSON *outcome,
                          struct sb_strings *warnings, struct sb_arena *arena);

#endif
