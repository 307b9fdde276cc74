/* Findings as JSON, which is how they are printed and stored, and in words. */
#ifndef SB_HEALTH_FINDINGS_H
#define SB_HEALTH_FINDINGS_H

#include "health/health.h"

/* {"status", "counts", "checks"}, with the findings from that status up. The caller deletes it. */
cJSON *sb_health_describe(const struct sb_health *health, enum sb_health_status least);

/* Adds one of its `checks`: "GPU 3 (serial 1654, bus 0000:3b:00.0): 2 uncorrected ECC errors;
 * reset the GPU ...". */
void sb_health_add_finding(const cJSON *finding, struct sb_text *text);

/* Adds all of its `checks` that have that status, on one line. Returns how many. */
size_t sb_health_add_findings(const cJSON *described, enum sb_health_status status,
                              struct sb_text *text);

/* Whether a finding, or the whole, has that status. */
bool sb_health_is(const cJSON *described, enum sb_health_status status);

/* Whether a failed check says only that something could not be tested. */
bool sb_health_leaves_untested(const cJSON *finding);

#endif
