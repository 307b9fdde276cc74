/* The health checks around a case, and whether a workload has left hardware untested. For
 * executor.c and case_run.c. */
#ifndef SB_CAMPAIGN_CASE_HEALTH_H
#define SB_CAMPAIGN_CASE_HEALTH_H

#include "campaign/case_run.h"

/* Checks the hardware that the case uses, if any. `starts` says whether nothing else holds the case
 * back. If so, the watch begins, unless a hung driver makes that false. */
bool sb_case_health_begin(struct sb_case_run *run, bool *starts, struct sb_error *error);

/* For a built-in workload that has exited 77: notes in the outcome if the hardware was there. */
bool sb_case_health_note_untested(struct sb_case_run *run, struct sb_error *error);

/* Checks again, and lets the findings count in the status, the reason and the warnings. */
void sb_case_health_end(struct sb_case_run *run);

#endif
