/* One run of a step. For steps.c and server_step.c. */
#ifndef SB_CAMPAIGN_STEP_RUN_H
#define SB_CAMPAIGN_STEP_RUN_H

#include "campaign/case_run.h"

struct sb_step_run {
    struct sb_case_run *run;
    enum sb_step step;
    bool is_in_try;   /* else it has no log, and no note in flight */
    double timeout_s; /* 0 for the case's */
    struct sb_mask_filter filters[2];
    struct sb_log tails[2];
    double deadline_s; /* once there is a stop signal */

    enum sb_status status;
    cJSON *end; /* as `failed_step` has it */
    const char *reason;
};

/* Gives the step's status, and unless that is RECORDED, its reason and its end. */
bool sb_step_run(struct sb_step_run *step, struct sb_error *error);

/* Makes those three the case's. */
void sb_step_fail_case(struct sb_step_run *step);

#endif
