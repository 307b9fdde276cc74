/* Which resources of a soak are judged, and what is found of each in the light of the others. */
#ifndef SB_SOAK_VERDICT_ASSESSMENT_H
#define SB_SOAK_VERDICT_ASSESSMENT_H

#include "soak/verdict/growth.h"
#include "soak/verdict/judge.h"

struct sb_assessment {
    bool is_judged[SB_SOAK_COLUMN_COUNT];
    struct sb_growth growths[SB_SOAK_COLUMN_COUNT];
};

/* Adds to `warnings` what is left out, and what is judged in place of another. */
void sb_soak_assess(const struct sb_soak_trial *trial, const struct sb_soak_samples *samples,
                    struct sb_assessment *assessment, cJSON *warnings);

/* What a resource may grow by over a run, however small it is. */
double sb_soak_least_allowance(const struct sb_soak_samples *samples, enum sb_soak_column resource);

#endif
