/* The pipeline's toy simulation: in each environment, one mass on a spring, in a wind.
 *
 * Positions and velocities are integers modulo 2^64, so results are exact and never overflow. Each
 * update can be undone, so environments that differ stay different. Each is also affine, and the
 * same for all environments, so a weighted sum of them moves as one does: that is the check. */
#ifndef SB_KERNELS_PIPELINE_H
#define SB_KERNELS_PIPELINE_H

#include "kernels/common.h"

enum {
    SB_PIPELINE_STEPS = 32,     /* of each environment in one batch */
    SB_PIPELINE_SUBSTEPS = 256, /* in one step */
    /* A batch is a header that starts with its sequence number plus one, and then for each step a
     * row of positions and a row of velocities. */
    SB_PIPELINE_HEADER_WORDS = 32,
    SB_PIPELINE_ROWS = 2 * SB_PIPELINE_STEPS,
    SB_PIPELINE_MAX_EPOCHS = 1000,
};

#define SB_PIPELINE_STIFFNESS 0xd1342543de82ef95U

/* The arguments of every entry point, for one batch of one group of environments. */
struct sb_pipeline_job {
    size_t envs, epochs;
    uint64_t seed, sequence;
    uint64_t *state;                  /* the group's positions, and then its velocities */
    uint64_t *observations, *actions; /* its slot of the inference ring */
    uint64_t *batch;                  /* a slot of the ingress */
    /* The header's first word, and then for each epoch and row its weighted sums so far. */
    uint64_t *findings;
    uint64_t damage; /* bits to flip in the batch's last word */
};

enum sb_pipeline_draw {
    SB_DRAW_POSITION, /* at the start, by the group's number times `envs` plus the environment's */
    SB_DRAW_VELOCITY,
    SB_DRAW_GAIN, /* by batch */
    SB_DRAW_WIND, /* by step, counted over all batches */
};

SB_ANYWHERE uint64_t sb_pipeline_draw(uint64_t seed, enum sb_pipeline_draw what, uint64_t index)
{
    return sb_random_at(sb_random_at(seed, what), index);
}

/* Odd, so that any one wrong word changes the sum. Scattered, because regular weights add up to a
 * multiple of a high power of two, which hides the top bits of an error that they share. */
SB_ANYWHERE uint64_t sb_pipeline_weight(size_t env)
{
    return sb_random_at(0, env) | 1;
}

/* A group has the number of its first batch. */
SB_ANYWHERE void sb_pipeline_reset_env(const struct sb_pipeline_job *job, size_t env)
{
    uint64_t index = job->sequence * job->envs + env;
    job->observations[env] = job->state[env] = sb_pipeline_draw(job->seed, SB_DRAW_POSITION, index);
    job->state[job->envs + env] = sb_pipeline_draw(job->seed, SB_DRAW_VELOCITY, index);
}

SB_ANYWHERE void sb_pipeline_infer_env(const struct sb_pipeline_job *job, size_t env)
{
    uint64_t gain = sb_pipeline_draw(job->seed, SB_DRAW_GAIN, job->sequence) | 1;
    job->actions[env] = gain * job->observations[env];
}

struct sb_pipeline_body {
    uint64_t position, velocity;
};

/* The action is a kick before the batch's first step. */
SB_ANYWHERE struct sb_pipeline_body sb_pipeline_load(const struct sb_pipeline_job *job, size_t env)
{
    struct sb_pipeline_body body = {job->state[env],
                                    job->state[job->envs + env] + job->actions[env]};
    return body;
}

SB_ANYWHERE uint64_t sb_pipeline_wind(const struct sb_pipeline_job *job, unsigned step)
{
    return sb_pipeline_draw(job->seed, SB_DRAW_WIND, job->sequence * SB_PIPELINE_STEPS + step);
}

SB_ANYWHERE void sb_pipeline_substep(struct sb_pipeline_body *body, uint64_t wind)
{
    body->velocity += wind - SB_PIPELINE_STIFFNESS * body->position;
    body->position += body->velocity;
}

SB_ANYWHERE uint64_t *sb_pipeline_row(const struct sb_pipeline_job *job, size_t row)
{
    return job->batch + SB_PIPELINE_HEADER_WORDS + row * job->envs;
}

/* Keeps the outcome of a step. That of the last is also the next observation. */
SB_ANYWHERE void sb_pipeline_store(const struct sb_pipeline_job *job, size_t env, size_t step,
                                   struct sb_pipeline_body body)
{
    sb_pipeline_row(job, 2 * step)[env] = body.position;
    sb_pipeline_row(job, 2 * step + 1)[env] = body.velocity;
    if (step + 1 < SB_PIPELINE_STEPS)
        return;
    job->observations[env] = job->state[env] = body.position;
    job->state[job->envs + env] = body.velocity;
    if (env + 1 < job->envs)
        return;
    job->batch[0] = job->sequence + 1;
    sb_pipeline_row(job, 2 * step + 1)[env] = body.velocity ^ job->damage;
}

/* Each takes a struct sb_pipeline_job. `reset` fills the state and the observations, `infer` the
 * actions, and `simulate` the batch. `learn` reads the batch once an epoch, into the findings. */
void sb_cpu_pipeline_reset(const void *job, size_t worker, size_t workers);
void sb_cpu_pipeline_infer(const void *job, size_t worker, size_t workers);
void sb_cpu_pipeline_simulate(const void *job, size_t worker, size_t workers);
void sb_cpu_pipeline_learn(const void *job, size_t worker, size_t workers);

SB_C_LINKAGE int sb_cuda_pipeline_reset(const void *job, void *stream);
SB_C_LINKAGE int sb_cuda_pipeline_infer(const void *job, void *stream);
SB_C_LINKAGE int sb_cuda_pipeline_simulate(const void *job, void *stream);
SB_C_LINKAGE int sb_cuda_pipeline_learn(const void *job, void *stream);

#endif
