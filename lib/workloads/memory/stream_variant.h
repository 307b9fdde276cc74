/* Picks the form of a STREAM kernel by trial. Which is fastest depends on the device, the thread
 * count and the size: AVX2 beats AVX-512 on Zen 4, and GPUs differ in their best block. */
#ifndef SB_WORKLOADS_MEMORY_STREAM_VARIANT_H
#define SB_WORKLOADS_MEMORY_STREAM_VARIANT_H

#include "bench/harness.h"
#include "kernels/stream.h"

enum {
    SB_STORES_CACHED,
    SB_STORES_NON_TEMPORAL,
    SB_STORES_AUTO,
};

enum {
    SB_ACCESS_AUTO = SB_STREAM_ACCESSES,
};

/* What the user has fixed for the CPU. */
struct sb_stream_wishes {
    bool keeps_isa; /* the job's own */
    int stores;
    int access; /* an enum sb_stream_access, or SB_ACCESS_AUTO */
};

/* Sets the variant of a job whose arrays have been touched. Spoils its output and its tallies. */
bool sb_stream_choose(struct sb_stream_job *job, const struct sb_stream_wishes *wishes,
                      struct sb_device *device, const struct sb_sampling *sampling,
                      struct sb_error *error);

#endif
