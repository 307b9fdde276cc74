#include "kernels/table.h"

#include "kernels/access.h"
#include "kernels/attention.h"
#include "kernels/bgemm.h"
#include "kernels/chase.h"
#include "kernels/collective.h"
#include "kernels/dispatch.h"
#include "kernels/gemm.h"
#include "kernels/pattern.h"
#include "kernels/pipeline.h"
#include "kernels/stream.h"
#include "kernels/transfer.h"
#include "kernels/visibility.h"

const struct sb_kernel_table sb_cuda_kernels = {
    .tasks =
        {
            [SB_KERNEL_ACCESS_READ] = {.cuda = sb_cuda_access_read},
            [SB_KERNEL_ACCESS_WRITE] = {.cuda = sb_cuda_access_write},
            [SB_KERNEL_CHASE_LINK] = {.cuda = sb_cuda_chase_link},
            [SB_KERNEL_CHASE_RUN] = {.cuda = sb_cuda_chase_run},
            [SB_KERNEL_CHASE_CHECK] = {.cuda = sb_cuda_chase_check},
            [SB_KERNEL_CHURN] = {.cuda = sb_cuda_churn},
            [SB_KERNEL_GEMM_FILL] = {.cuda = sb_cuda_gemm_fill},
            [SB_KERNEL_GEMM_RECHECK] = {.cuda = sb_cuda_gemm_recheck},
            [SB_KERNEL_GEMM_WEIGH] = {.cuda = sb_cuda_gemm_weigh},
            [SB_KERNEL_GEMM_AUDIT] = {.cuda = sb_cuda_gemm_audit},
            [SB_KERNEL_GEMM_LOCATE] = {.cuda = sb_cuda_gemm_locate},
            [SB_KERNEL_GEMM_COMPARE] = {.cuda = sb_cuda_gemm_compare},
            [SB_KERNEL_PATTERN_WRITE] = {.cuda = sb_cuda_pattern_write},
            [SB_KERNEL_PATTERN_CHECK] = {.cuda = sb_cuda_pattern_check},
            [SB_KERNEL_PIPELINE_RESET] = {.cuda = sb_cuda_pipeline_reset},
            [SB_KERNEL_PIPELINE_INFER] = {.cuda = sb_cuda_pipeline_infer},
            [SB_KERNEL_PIPELINE_SIMULATE] = {.cuda = sb_cuda_pipeline_simulate},
            [SB_KERNEL_PIPELINE_LEARN] = {.cuda = sb_cuda_pipeline_learn},
            [SB_KERNEL_STREAM_FILL] = {.cuda = sb_cuda_stream_fill},
            [SB_KERNEL_STREAM_POISON] = {.cuda = sb_cuda_stream_poison},
            [SB_KERNEL_STREAM_RUN] = {.cuda = sb_cuda_stream_run},
            [SB_KERNEL_STREAM_CHECK] = {.cuda = sb_cuda_stream_check},
            [SB_KERNEL_VISIBILITY] = {.cuda = sb_cuda_visibility},
            [SB_KERNEL_COLLECTIVE_FILL] = {.cuda = sb_cuda_collective_fill},
            [SB_KERNEL_COLLECTIVE_CHECK] = {.cuda = sb_cuda_collective_check},
            [SB_KERNEL_COPY] = {.cuda = sb_cuda_copy},
            [SB_KERNEL_LAYERS_LAUNCH] = {.cuda = sb_cuda_layers_launch},
            [SB_KERNEL_LAYERS_INSTANTIATE] = {.cuda = sb_cuda_layers_instantiate},
            [SB_KERNEL_LAYERS_REPLAY] = {.cuda = sb_cuda_layers_replay},
            [SB_KERNEL_LAYERS_DESTROY] = {.cuda = sb_cuda_layers_destroy},
        },
    .graphs =
        {
            [SB_GRAPH_ATTENTION] = {.cuda = sb_cuda_attention_kernels},
            [SB_GRAPH_BGEMM] = {.cuda = sb_cuda_bgemm_kernels},
            [SB_GRAPH_DISPATCH] = {.cuda = sb_cuda_dispatch_kernels},
        },
};
