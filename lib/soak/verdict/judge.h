/* The verdict of a soak, soak.json, from its samples and from what else was found of its run.
 *
 * `verify` judges the samples of a stored soak again, so a change that gives other verdicts or
 * slopes raises SB_RULES. */
#ifndef SB_SOAK_VERDICT_JUDGE_H
#define SB_SOAK_VERDICT_JUDGE_H

#include "soak/options.h"
#include "soak/verdict/samples.h"

#define SB_SOAK_FILE "soak.json"

enum {
    SB_SOAK_VERSION = 1,
};

/* Why a soak does not pass. Of several, the first is its classification. */
enum sb_soak_cause {
    SB_SOAK_INTERRUPTED,
    SB_SOAK_DEVICE_FAULT,
    SB_SOAK_GPU_PROGRAM_FAULT,
    SB_SOAK_OUT_OF_MEMORY,
    SB_SOAK_STARTUP_TIMEOUT,
    SB_SOAK_STALL,
    SB_SOAK_OVERRAN,
    SB_SOAK_COMMAND_FAILED,
    SB_SOAK_CHILD_KILLED,
    SB_SOAK_RESIDUAL_PROCESSES,
    SB_SOAK_TOO_SHORT,
    SB_SOAK_SUMMARY_CONTRACT,
    SB_SOAK_OVER_LIMIT,
    SB_SOAK_RESOURCE_GROWTH,
    SB_SOAK_SLOWDOWN,
    SB_SOAK_TRAFFIC_FAILED,
    SB_SOAK_UNOBSERVED,
    SB_SOAK_IDLE,
    SB_SOAK_MAYBE_STALLED,
    SB_SOAK_TOO_FEW_SAMPLES,
    SB_SOAK_UNSETTLED,
    SB_SOAK_CAUSE_COUNT,
};

/* Set the first four, and leave the rest zero. */
struct sb_soak_trial {
    const struct sb_soak_options *options;
    double duration_s;
    const cJSON *observed; /* by sb_monitor_finish; NULL for samples alone */
    bool ended_by_itself;
    struct sb_text reasons[SB_SOAK_CAUSE_COUNT];
};

void sb_soak_charge(struct sb_soak_trial *trial, enum sb_soak_cause cause, const char *format, ...)
    SB_PRINTF(3, 4);

/* Adds the charges that the samples give, and releases the trial. The caller deletes the result. */
cJSON *sb_soak_judge(struct sb_soak_trial *trial, const struct sb_soak_samples *samples);

bool sb_soak_has_passed(const cJSON *verdict);

/* Whether two verdicts agree in all but their wording. */
bool sb_soak_verdicts_agree(const cJSON *a, const cJSON *b);

#endif
