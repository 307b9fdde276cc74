#include "kernels/pipeline.h"

#include "kernels/cuda/launch.cuh"

namespace
{

/* Few, because the warps of a row take turns at its sum. The rows fill the GPU. */
constexpr unsigned BLOCKS_PER_ROW = 32;

__global__ void reset(sb_pipeline_job job)
{
    for (size_t env = sb_first_index(); env < job.envs; env += sb_index_stride())
        sb_pipeline_reset_env(&job, env);
}

__global__ void infer(sb_pipeline_job job)
{
    for (size_t env = sb_first_index(); env < job.envs; env += sb_index_stride())
        sb_pipeline_infer_env(&job, env);
}

__global__ void simulate(sb_pipeline_job job)
{
    for (size_t env = sb_first_index(); env < job.envs; env += sb_index_stride()) {
        sb_pipeline_body body = sb_pipeline_load(&job, env);
        for (unsigned step = 0; step < SB_PIPELINE_STEPS; step++) {
            uint64_t wind = sb_pipeline_wind(&job, step);
#pragma unroll 16
            for (unsigned substep = 0; substep < SB_PIPELINE_SUBSTEPS; substep++)
                sb_pipeline_substep(&body, wind);
            sb_pipeline_store(&job, env, step, body);
        }
    }
}

/* The grid's y is the epoch and the row. */
static_assert(SB_PIPELINE_MAX_EPOCHS * SB_PIPELINE_ROWS <= 65535, "CUDA's limit on y");

__global__ void learn(sb_pipeline_job job)
{
    const uint64_t *row = sb_pipeline_row(&job, blockIdx.y % SB_PIPELINE_ROWS);
    uint64_t sum = 0;
#pragma unroll 8
    for (size_t env = sb_first_index(); env < job.envs; env += BLOCKS_PER_ROW * SB_WALK_THREADS)
        sum += sb_pipeline_weight(env) * row[env];
    sb_warp_add(&job.findings[1 + blockIdx.y], sum);
    if (blockIdx.y == 0 && sb_first_index() == 0)
        job.findings[0] = job.batch[0];
}

} // namespace

int sb_cuda_pipeline_reset(const void *job, void *stream)
{
    return sb_launch_walk(reset, job, stream);
}

int sb_cuda_pipeline_infer(const void *job, void *stream)
{
    return sb_launch_walk(infer, job, stream);
}

int sb_cuda_pipeline_simulate(const void *job, void *stream)
{
    return sb_launch_walk(simulate, job, stream);
}

int sb_cuda_pipeline_learn(const void *job, void *stream)
{
    const sb_pipeline_job *own = static_cast<const sb_pipeline_job *>(job);
    dim3 grid(BLOCKS_PER_ROW, static_cast<unsigned>(own->epochs * SB_PIPELINE_ROWS));
    learn<<<grid, SB_WALK_THREADS, 0, static_cast<cudaStream_t>(stream)>>>(*own);
    return cudaGetLastError();
}
