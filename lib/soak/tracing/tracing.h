/* --trace-allocations: puts the samplers of injected/ into a job, and names the call stacks whose
 * memory keeps growing. Without the option, none of these calls does anything. */
#ifndef SB_SOAK_TRACING_TRACING_H
#define SB_SOAK_TRACING_TRACING_H

#include "base/companion.h"
#include "base/json.h"
#include "base/process.h"
#include "soak/sampler.h"

/* Zero is stopped. It must not move once started. */
struct sb_tracing {
    const struct sb_sampler *sampler;
    /* Nobody else may list `root`, so only the job knows `folder`, where any user may write. */
    const char *root, *folder;
    struct sb_companion watch; /* notes untraced processes, and clears away needless logs */
    struct sb_heap_gaps *gaps; /* shared with it */
    struct sb_arena arena;
};

/* Adds to the environment of `process`. Call once the sampler has started. */
bool sb_tracing_start(struct sb_tracing *tracing, const struct sb_sampler *sampler,
                      struct sb_process *process, struct sb_error *error);

/* Once the job is gone: adds `allocation_sites` to `observed`, and to its `warnings`. What came
 * later than `end_s` into the run does not count. */
void sb_tracing_finish(struct sb_tracing *tracing, double end_s, cJSON *observed);

void sb_tracing_release(struct sb_tracing *tracing);

#endif
