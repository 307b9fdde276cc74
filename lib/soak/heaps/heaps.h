/* The live memory inside the heaps that a job's runtimes hold.
 *
 * Each is read from outside its process, so nothing is added to the job: see soak/heaps/reader.h.
 */
#ifndef SB_SOAK_HEAPS_HEAPS_H
#define SB_SOAK_HEAPS_HEAPS_H

#include "base/json.h"
#include "base/process.h"
#include "soak/heaps/access.h"
#include "soak/options.h"

/* Zero is stopped. It is the state of sb_heaps_probe, which works on a copy in the sampler. */
struct sb_heaps {
    struct sb_memory_access access;
    struct sb_heap_gaps *gaps;     /* shared with the sampler */
    struct sb_heap_survey *survey; /* the sampler's own */
};

/* Call before the sampler and the command start. */
bool sb_heaps_start(struct sb_heaps *heaps, const struct sb_soak_options *options,
                    struct sb_process *process, struct sb_error *error);

/* Call in the supervisor, a few times a second. */
void sb_heaps_on_tick(const struct sb_heaps *heaps);

/* Once the sampler has ended: adds each heap that could not be read to the `warnings` of
 * `observed`. */
void sb_heaps_finish(struct sb_heaps *heaps, cJSON *observed);

void sb_heaps_release(struct sb_heaps *heaps);

#endif
