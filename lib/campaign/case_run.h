/* One try of a case, from its command's start to its status. For executor.c. */
#ifndef SB_CAMPAIGN_CASE_RUN_H
#define SB_CAMPAIGN_CASE_RUN_H

#include "campaign/executor.h"
#include "campaign/gauges.h"
#include "campaign/log.h"
#include "campaign/room.h"
#include "soak/monitor.h"

struct sb_case_run {
    struct sb_executor *executor;
    struct sb_resolved shown; /* as the record has it */
    struct sb_resolved real;  /* with its secrets: only to look at the host and to start it */
    struct sb_masks masks;
    const char *folder;
    cJSON *described, *outcome;
    enum sb_status status;
    struct sb_text reason;

    struct sb_mask_filter filters[2];
    struct sb_log logs[2];
    size_t hidden; /* secrets in what it printed and wrote */
    struct sb_room room;
    uint64_t tag;              /* see campaign/strays.h */
    struct sb_monitor monitor; /* of a soak */
    struct sb_gauges gauges;   /* of any other case */
    struct sb_arena arena;
};

/* Runs the command, and gives the status, the reason and the outcome. An error is simbench's own
 * trouble, and leaves no verdict. */
bool sb_case_run_execute(struct sb_case_run *run, struct sb_error *error);

/* The part of that which comes once the command's files are collected. `status` is what its end
 * gives. */
bool sb_case_run_judge(struct sb_case_run *run, const struct sb_process *process,
                       const struct sb_process_result *result, struct sb_error *error);

#endif
