#include "kernels/pipeline.h"

#include "kernels/cpu/share.h"

enum {
    /* Environments that are stepped together: a cache line of each row, and enough to keep the
     * multiplier busy. */
    LANES = 8,
};

static void visit_envs(const struct sb_pipeline_job *job, size_t worker, size_t workers,
                       void (*visit)(const struct sb_pipeline_job *job, size_t env))
{
    struct sb_share share = sb_share_of(job->envs, LANES, worker, workers);
    for (size_t env = share.begin; env < share.end; env++)
        visit(job, env);
}

void sb_cpu_pipeline_reset(const void *job, size_t worker, size_t workers)
{
    visit_envs(job, worker, workers, sb_pipeline_reset_env);
}

void sb_cpu_pipeline_infer(const void *job, size_t worker, size_t workers)
{
    visit_envs(job, worker, workers, sb_pipeline_infer_env);
}

static void simulate_lanes(const struct sb_pipeline_job *job, size_t first, size_t count)
{
    struct sb_pipeline_body bodies[LANES] = {{0}};
    for (size_t lane = 0; lane < count; lane++)
        bodies[lane] = sb_pipeline_load(job, first + lane);
    for (unsigned step = 0; step < SB_PIPELINE_STEPS; step++) {
        uint64_t wind = sb_pipeline_wind(job, step);
        for (unsigned substep = 0; substep < SB_PIPELINE_SUBSTEPS; substep++)
#pragma GCC unroll 8
            for (size_t lane = 0; lane < LANES; lane++)
                sb_pipeline_substep(&bodies[lane], wind);
        for (size_t lane = 0; lane < count; lane++)
            sb_pipeline_store(job, first + lane, step, bodies[lane]);
    }
}

void sb_cpu_pipeline_simulate(const void *job, size_t worker, size_t workers)
{
    const struct sb_pipeline_job own = *(const struct sb_pipeline_job *)job;
    struct sb_share share = sb_share_of(own.envs, LANES, worker, workers);
    for (size_t env = share.begin; env < share.end; env += LANES)
        simulate_lanes(&own, env, share.end - env < LANES ? share.end - env : LANES);
}

void sb_cpu_pipeline_learn(const void *job, size_t worker, size_t workers)
{
    const struct sb_pipeline_job own = *(const struct sb_pipeline_job *)job;
    struct sb_share share = sb_share_of(own.epochs * SB_PIPELINE_ROWS, 1, worker, workers);
    if (worker == 0)
        own.findings[0] = own.batch[0];
    for (size_t pass = share.begin; pass < share.end; pass++) {
        const uint64_t *row = sb_pipeline_row(&own, pass % SB_PIPELINE_ROWS);
        uint64_t sum = 0;
        for (size_t env = 0; env < own.envs; env++)
            sum += sb_pipeline_weight(env) * row[env];
        own.findings[1 + pass] += sum;
    }
}
