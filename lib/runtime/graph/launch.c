/* Puts a run on a GPU's stream: one plan, or stages with their calls. */
#include "runtime/graph/stages.h"

struct run {
    const struct simrt_launch *launch;
    const struct simrt_launch_steps *steps;
    void *stream;
    bool has_begun;
};

static bool make_call(struct run *run, const uint64_t *word, struct simrt_error *error)
{
    const struct simrt_launch *launch = run->launch;
    const struct simrt_record record = *(const struct simrt_record *)word;
    struct simrt_span *span =
        record.task < launch->plan.span_count ? &launch->plan.spans[record.task] : NULL;
    if (!run->steps->begin_call(span, run->stream, error))
        return false;
    run->has_begun = true;
    if (launch->calls[record.kernel]((const struct simrt_tensor *)(word + 1), record.count,
                                     run->stream))
        return run->steps->end_call(launch->engine, span, run->stream, error);
    simrt_raise_alarm(launch->engine,
                      simrt_failure_alarm(record.kernel, launch->plan.first_task + record.task));
    return simrt_sound(launch->engine, false, error);
}

static bool start_stages(struct run *run, struct simrt_error *error)
{
    const struct simrt_launch *launch = run->launch;
    const struct simrt_stages *stages = launch->stages;
    for (size_t stage = 0, at = 0; stage < stages->plans.count; stage++) {
        struct simrt_plan plan = stages->plans.items[stage];
        plan.traps = launch->plan.traps;
        if (plan.strand_count && !run->steps->start(launch, &plan, run->stream, error))
            return false;
        run->has_begun |= plan.strand_count > 0;
        for (; at < stages->calls_end.items[stage];
             at += simrt_record_words(&stages->calls.items[at]))
            if (!make_call(run, &stages->calls.items[at], error))
                return false;
    }
    return true;
}

/* A run that has begun must not simply be tried again. */
bool simrt_launch_start(const struct simrt_launch *launch, const struct simrt_launch_steps *steps,
                        void *stream, struct simrt_error *error)
{
    struct run run = {launch, steps, stream, false};
    if (!launch->stages)
        return steps->start(launch, &launch->plan, stream, error);
    return start_stages(&run, error) || (run.has_begun && simrt_fault_keep(launch->engine, error));
}
