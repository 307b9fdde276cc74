/* One resource's entry in soak.json: its growth, in figures and in words. */
#ifndef SB_SOAK_RESOURCE_H
#define SB_SOAK_RESOURCE_H

#include "soak/growth.h"
#include "soak/judge.h"

/* Fills `entry`, an empty object. */
struct sb_growth sb_soak_judge_resource(const struct sb_soak_trial *trial,
                                        const struct sb_soak_samples *samples,
                                        enum sb_soak_column resource, cJSON *entry);

#endif
