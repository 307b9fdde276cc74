#include "workloads/pipeline/reference.h"

#include <inttypes.h>

void sb_reference_init(struct sb_reference *reference, const struct sb_pipeline_job *job,
                       uint64_t groups)
{
    *reference = (struct sb_reference){.seed = job->seed, .groups = groups, .epochs = job->epochs};
    for (size_t env = 0; env < job->envs; env++) {
        uint64_t weight = sb_pipeline_weight(env);
        reference->total_weight += weight;
        for (uint64_t group = 0; group < groups; group++) {
            struct sb_pipeline_body *sum = &reference->sums[group];
            uint64_t index = group * job->envs + env;
            sum->position += weight * sb_pipeline_draw(job->seed, SB_DRAW_POSITION, index);
            sum->velocity += weight * sb_pipeline_draw(job->seed, SB_DRAW_VELOCITY, index);
        }
    }
}

static void advance(struct sb_reference *reference, uint64_t batch)
{
    struct sb_pipeline_body *sum = &reference->sums[batch % reference->groups];
    uint64_t position = sum->position, velocity = sum->velocity;
    velocity += (sb_pipeline_draw(reference->seed, SB_DRAW_GAIN, batch) | 1) * position;
    for (size_t step = 0; step < SB_PIPELINE_STEPS; step++) {
        uint64_t wind =
            sb_pipeline_draw(reference->seed, SB_DRAW_WIND, batch * SB_PIPELINE_STEPS + step);
        for (int substep = 0; substep < SB_PIPELINE_SUBSTEPS; substep++) {
            velocity += reference->total_weight * wind - SB_PIPELINE_STIFFNESS * position;
            position += velocity;
        }
        reference->totals[2 * step] += position;
        reference->totals[2 * step + 1] += velocity;
    }
    *sum = (struct sb_pipeline_body){position, velocity};
}

bool sb_reference_check(struct sb_reference *reference, const uint64_t *findings,
                        struct sb_error *error)
{
    uint64_t batch = reference->sequence++;
    if (findings[0] != batch + 1) {
        reference->dropped++;
        if (!findings[0])
            return SB_FAIL(error, SB_ERROR_EVIDENCE, "batch %" PRIu64 " is lost: its slot is empty",
                           batch);
        return SB_FAIL(error, SB_ERROR_EVIDENCE,
                       "batch %" PRIu64 " is lost: its slot holds batch %" PRIu64, batch,
                       findings[0] - 1);
    }
    advance(reference, batch);
    for (size_t pass = 0; pass < reference->epochs * SB_PIPELINE_ROWS; pass++) {
        size_t row = pass % SB_PIPELINE_ROWS;
        if (findings[1 + pass] != reference->totals[row])
            return SB_FAIL(error, SB_ERROR_EVIDENCE,
                           "batch %" PRIu64 ", epoch %zu, step %zu: the sum of the %s is "
                           "0x%016" PRIx64 ", not 0x%016" PRIx64,
                           batch, pass / SB_PIPELINE_ROWS, row / 2,
                           row % 2 ? "velocities" : "positions", findings[1 + pass],
                           reference->totals[row]);
    }
    return true;
}
