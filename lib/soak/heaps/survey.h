/* Follows the heaps of a census's processes from sample to sample, and sums them. */
#ifndef SB_SOAK_HEAPS_SURVEY_H
#define SB_SOAK_HEAPS_SURVEY_H

#include "soak/heaps/access.h"
#include "soak/heaps/gaps.h"
#include "soak/probes/probe.h"

/* It lives as long as the sampler. */
struct sb_heap_survey *sb_heap_survey_create(const struct sb_memory_access *access,
                                             struct sb_heap_gaps *gaps);

void sb_heap_survey_read(struct sb_heap_survey *survey, struct sb_soak_reading *reading);

#endif
