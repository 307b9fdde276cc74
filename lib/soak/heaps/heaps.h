/* The live memory inside the heaps that a job's runtimes hold. */
#ifndef SB_SOAK_HEAPS_HEAPS_H
#define SB_SOAK_HEAPS_HEAPS_H

#include "base/json.h"
#include "base/process.h"
#include "soak/options.h"

/* Zero is stopped. It is the state of sb_heaps_probe, which works on a copy in the sampler. */
struct sb_heaps {
    const struct sb_soak_options *options;
};

/* Call before the sampler and the command start. It may add to the command's environment. */
bool sb_heaps_start(struct sb_heaps *heaps, const struct sb_soak_options *options,
                    struct sb_process *process, struct sb_error *error);

/* Once the sampler has ended: adds each heap that could not be read to the `warnings` of
 * `observed`. */
void sb_heaps_finish(struct sb_heaps *heaps, cJSON *observed);

void sb_heaps_release(struct sb_heaps *heaps);

#endif
