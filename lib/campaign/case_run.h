/* One try of a case, from its command's start to its status. For executor.c. */
#ifndef SB_CAMPAIGN_CASE_RUN_H
#define SB_CAMPAIGN_CASE_RUN_H

#include "campaign/executor.h"
#include "campaign/gauges.h"
#include "campaign/log.h"
#include "campaign/room.h"
#include "campaign/server.h"
#include "health/health.h"
#include "soak/monitor.h"

/* See campaign/joint.h. */
struct sb_joint {
    bool is_on;
    struct sb_rendezvous post, answer; /* the latest */
    double told_s;                     /* to start, by sb_clock_now_s; or 0 */
    bool was_cut_short;                /* a process of this host, for another's sake */
    bool is_cut_off;                   /* from its group, so that no result of it could count */
};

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
    struct sb_log step_logs[SB_STEP_COUNT]; /* each of both streams */
    size_t hidden;                          /* secrets in what it printed and wrote */
    struct sb_room room;
    uint64_t tag;                 /* see campaign/strays.h */
    struct sb_monitor monitor;    /* of a soak */
    struct sb_case_gauges gauges; /* of any other case */
    struct sb_case_server server;
    struct sb_case_server_end server_end; /* once it was stopped */
    bool is_server_unjudged;
    struct sb_joint joint;
    struct sb_health health;
    struct sb_arena arena;
};

/* Runs the command with its steps, and gives the status, the reason and the outcome. An error is
 * simbench's own trouble, and leaves no verdict. */
bool sb_case_run_execute(struct sb_case_run *run, struct sb_error *error);

/* The part of that which comes once the command's files are collected. `status` is what its end
 * gives. */
bool sb_case_run_judge(struct sb_case_run *run, const struct sb_process *process,
                       const struct sb_process_result *result, struct sb_error *error);

/* The rest is what the command and its steps (campaign/steps.h) have in common. */

/* With the case's folder, environment and limits, and without callbacks. */
struct sb_process sb_case_run_process(struct sb_case_run *run, const struct sb_strings *words);

/* After a process: fails if the disk was full. `logs` are of its two streams. */
bool sb_case_run_check_room(struct sb_case_run *run, const struct sb_log *logs,
                            struct sb_error *error);

/* After a process: if there is a stop signal, that is how it and the try ended. `continued` is
 * whether simbench was meanwhile. */
bool sb_case_run_notice_stop(struct sb_case_run *run, struct sb_process_result *result,
                             bool continued);

/* Adds how a process that got this status ended, and what to do or what its stderr says. */
void sb_case_run_explain(enum sb_status status, const struct sb_process *process,
                         const struct sb_process_result *result, const struct sb_log *errors,
                         struct sb_text *reason);

void sb_case_run_warn(struct sb_case_run *run, const char *text);

/* How many the campaign gives the case. */
int64_t sb_case_run_repetitions(const struct sb_case_run *run);

#endif
