/* A back end's kernels. Each takes the job that the header of its name describes, and one that the
 * back end lacks is zero. */
#ifndef SB_KERNELS_TABLE_H
#define SB_KERNELS_TABLE_H

#include "runtime/simrt.h"

enum sb_kernel {
    SB_KERNEL_ACCESS_READ,
    SB_KERNEL_ACCESS_WRITE,
    SB_KERNEL_CHASE_LINK,
    SB_KERNEL_CHASE_RUN,
    SB_KERNEL_CHASE_CHECK,
    SB_KERNEL_CHURN,
    SB_KERNEL_GEMM_FILL,
    SB_KERNEL_GEMM_RECHECK,
    SB_KERNEL_GEMM_WEIGH,
    SB_KERNEL_GEMM_AUDIT,
    SB_KERNEL_GEMM_LOCATE,
    SB_KERNEL_GEMM_COMPARE,
    SB_KERNEL_PATTERN_WRITE,
    SB_KERNEL_PATTERN_CHECK,
    SB_KERNEL_PIPELINE_RESET,
    SB_KERNEL_PIPELINE_INFER,
    SB_KERNEL_PIPELINE_SIMULATE,
    SB_KERNEL_PIPELINE_LEARN,
    SB_KERNEL_STREAM_FILL,
    SB_KERNEL_STREAM_POISON,
    SB_KERNEL_STREAM_RUN,
    SB_KERNEL_STREAM_CHECK,
    SB_KERNEL_VISIBILITY,
    /* Only a GPU has these. */
    SB_KERNEL_COLLECTIVE_FILL,
    SB_KERNEL_COLLECTIVE_CHECK,
    SB_KERNEL_COPY,
    SB_KERNEL_LAYERS_LAUNCH,
    SB_KERNEL_LAYERS_INSTANTIATE,
    SB_KERNEL_LAYERS_REPLAY,
    SB_KERNEL_LAYERS_DESTROY,
    SB_KERNELS,
};

/* The kernels of each task graph. */
enum sb_graph_kernels {
    SB_GRAPH_ATTENTION,
    SB_GRAPH_BGEMM,
    SB_GRAPH_DISPATCH,
    SB_GRAPHS,
};

struct sb_kernel_table {
    struct simrt_task tasks[SB_KERNELS];    /* without their arguments */
    struct simrt_kernels graphs[SB_GRAPHS]; /* only the CPU's have their count */
};

extern const struct sb_kernel_table sb_cpu_kernels, sb_cuda_kernels, sb_opencl_kernels;

#endif
