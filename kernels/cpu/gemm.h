/* The CPU's matrix product: fp32 and fp64, with A stored column by column. Each worker has its own
 * columns of B and of the result, few enough to stay in its core's caches. */
#ifndef SB_KERNELS_CPU_GEMM_H
#define SB_KERNELS_CPU_GEMM_H

#include "kernels/gemm.h"

enum {
    SB_CPU_GEMM_ROWS = 64,          /* m */
    SB_CPU_GEMM_COLUMNS = 96,       /* n, for each worker */
    SB_CPU_GEMM_DEPTH_BYTES = 1024, /* of a column of B */
};

struct sb_gemm_isa {
    const char *name;
    bool (*is_usable)(void);
    /* Each multiplies A by one worker's columns. */
    void (*fp32)(const void *a, const void *b, void *result);
    void (*fp64)(const void *a, const void *b, void *result);
};

/* Those of this build, widest first; ends with a NULL name. The last is usable everywhere. */
extern const struct sb_gemm_isa sb_gemm_isas[];

/* The widest that this CPU can run, which sb_cpu_gemm_multiply uses. */
const struct sb_gemm_isa *sb_gemm_isa_best(void);

#endif
