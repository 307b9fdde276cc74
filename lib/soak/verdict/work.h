/* Whether the job of a soak was seen, was working, and kept its pace and its workers. */
#ifndef SB_SOAK_VERDICT_WORK_H
#define SB_SOAK_VERDICT_WORK_H

#include "soak/verdict/judge.h"

/* Charges the trial, which must have been observed, and adds to `warnings`. */
void sb_soak_judge_work(struct sb_soak_trial *trial, const struct sb_soak_samples *samples,
                        cJSON *warnings);

#endif
