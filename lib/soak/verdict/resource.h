/* One resource's entry in soak.json: its growth, in figures and in words. */
#ifndef SB_SOAK_VERDICT_RESOURCE_H
#define SB_SOAK_VERDICT_RESOURCE_H

#include "soak/verdict/growth.h"
#include "soak/verdict/judge.h"

/* Fills `entry`, an empty object. */
void sb_soak_describe_resource(const struct sb_soak_trial *trial,
                               const struct sb_soak_samples *samples, enum sb_soak_column resource,
                               const struct sb_growth *growth, cJSON *entry);

/* Adds "92% of it is in process 7 (nginx)", for one of an entry's `culprits`. */
void sb_soak_describe_culprit(const cJSON *culprit, struct sb_text *text);

#endif
