/* The instruction sets that the CPU's STREAM kernels come in. */
#ifndef SB_KERNELS_CPU_STREAM_H
#define SB_KERNELS_CPU_STREAM_H

#include "kernels/cpu/share.h"
#include "kernels/stream.h"

enum {
    /* Shares start at multiples of this many elements, which keeps every vector aligned. */
    SB_STREAM_GRAIN = 32,
};

struct sb_stream_isa {
    const char *name;
    bool (*is_usable)(void);
    bool has_non_temporal; /* stores that bypass the caches; without them `non_temporal` is void */
    /* One pass over a share. Returns what it adds to the sum. */
    uint64_t (*run)(const struct sb_stream_job *job, struct sb_share share);
};

/* Those of this build, widest first; ends with NULL. The last is usable everywhere. */
extern const struct sb_stream_isa *const sb_stream_isas[];
extern const struct sb_stream_isa sb_stream_avx512, sb_stream_avx2, sb_stream_neon,
    sb_stream_portable;

/* The one of that name, or for NULL the widest, if this CPU can run it; else NULL. */
const struct sb_stream_isa *sb_stream_isa_find(const char *name);

/* One worker's part of sb_cpu_stream_run, for any share. */
void sb_cpu_stream_run_share(const void *job, size_t worker, struct sb_share share);

/* Zero at first. */
struct sb_stream_claims {
    _Atomic uint64_t taken; /* chunks of the worker's share, by anyone, over all passes */
    uint64_t passes;        /* that the worker has begun */
    uint64_t padding[14];
};

struct sb_stream_team {
    const struct sb_stream_job *job;
    struct sb_stream_claims *claims; /* one for each worker */
};

/* Like sb_cpu_stream_run, for a struct sb_stream_team. A worker that has finished its share takes
 * over what the others have not reached, so memory stays busy however unequal the cores are. */
void sb_cpu_stream_run_balanced(const void *team, size_t worker, size_t workers);

#endif
