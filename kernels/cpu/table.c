#include "kernels/table.h"

#include "kernels/access.h"
#include "kernels/attention.h"
#include "kernels/bgemm.h"
#include "kernels/chase.h"
#include "kernels/dispatch.h"
#include "kernels/gemm.h"
#include "kernels/pattern.h"
#include "kernels/pipeline.h"
#include "kernels/stream.h"
#include "kernels/transfer.h"
#include "kernels/visibility.h"

const struct sb_kernel_table sb_cpu_kernels = {
    .tasks =
        {
            [SB_KERNEL_ACCESS_READ] = {.cpu = sb_cpu_access_read},
            [SB_KERNEL_ACCESS_WRITE] = {.cpu = sb_cpu_access_write},
            [SB_KERNEL_CHASE_LINK] = {.cpu = sb_cpu_chase_link},
            [SB_KERNEL_CHASE_RUN] = {.cpu = sb_cpu_chase_run},
            [SB_KERNEL_CHASE_CHECK] = {.cpu = sb_cpu_chase_check},
            [SB_KERNEL_CHURN] = {.cpu = sb_cpu_churn},
            [SB_KERNEL_GEMM_FILL] = {.cpu = sb_cpu_gemm_fill},
            [SB_KERNEL_GEMM_RECHECK] = {.cpu = sb_cpu_gemm_recheck},
            [SB_KERNEL_GEMM_WEIGH] = {.cpu = sb_cpu_gemm_weigh},
            [SB_KERNEL_GEMM_AUDIT] = {.cpu = sb_cpu_gemm_audit},
            [SB_KERNEL_GEMM_LOCATE] = {.cpu = sb_cpu_gemm_locate},
            [SB_KERNEL_GEMM_COMPARE] = {.cpu = sb_cpu_gemm_compare},
            [SB_KERNEL_PATTERN_WRITE] = {.cpu = sb_cpu_pattern_write},
            [SB_KERNEL_PATTERN_CHECK] = {.cpu = sb_cpu_pattern_check},
            [SB_KERNEL_PIPELINE_RESET] = {.cpu = sb_cpu_pipeline_reset},
            [SB_KERNEL_PIPELINE_INFER] = {.cpu = sb_cpu_pipeline_infer},
            [SB_KERNEL_PIPELINE_SIMULATE] = {.cpu = sb_cpu_pipeline_simulate},
            [SB_KERNEL_PIPELINE_LEARN] = {.cpu = sb_cpu_pipeline_learn},
            [SB_KERNEL_STREAM_FILL] = {.cpu = sb_cpu_stream_fill},
            [SB_KERNEL_STREAM_POISON] = {.cpu = sb_cpu_stream_poison},
            [SB_KERNEL_STREAM_RUN] = {.cpu = sb_cpu_stream_run},
            [SB_KERNEL_STREAM_CHECK] = {.cpu = sb_cpu_stream_check},
            [SB_KERNEL_VISIBILITY] = {.cpu = sb_cpu_visibility},
        },
    .graphs =
        {
            [SB_GRAPH_ATTENTION] = {SB_ATTENTION_KERNELS, .cpu = sb_cpu_attention_kernels},
            [SB_GRAPH_BGEMM] = {SB_BGEMM_KERNELS, .cpu = sb_cpu_bgemm_kernels},
            [SB_GRAPH_DISPATCH] = {1, .cpu = sb_cpu_dispatch_kernels},
        },
};
