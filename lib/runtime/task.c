/* Runs and times tasks. */
#include <string.h>

#include "core/clock.h"
#include "runtime/backends.h"
#include "runtime/engine.h"

enum {
    COPY_SHARE_STEP_BYTES = 4096,
};

static void copy_share(const void *arguments, size_t worker, size_t workers)
{
    const struct simrt_copy *copy = arguments;
    size_t share = (copy->bytes / workers / COPY_SHARE_STEP_BYTES + 1) * COPY_SHARE_STEP_BYTES;
    size_t begin = worker * share;
    if (begin < copy->bytes)
        memcpy((char *)copy->target + begin, (const char *)copy->source + begin,
               copy->bytes - begin < share ? copy->bytes - begin : share);
}

struct simrt_task simrt_copy_task(const struct simrt_copy *copy)
{
    const struct simrt_operations *cuda = simrt_backend_find(SIMRT_CUDA, &(struct simrt_error){0});
    return (struct simrt_task){copy_share, cuda ? cuda->launch_copy : NULL, copy};
}

/* Gives the task to run, or NULL. A copy becomes the back end's own, in `spare`. */
static const struct simrt_task *enter_with(struct simrt_engine *engine,
                                           const struct simrt_task *task, struct simrt_task *spare,
                                           struct simrt_error *error)
{
    if (task->cpu == copy_share && engine->operations->launch_copy) {
        *spare = (struct simrt_task){.cuda = engine->operations->launch_copy,
                                     .arguments = task->arguments};
        task = spare;
    }
    if (engine->info.backend == SIMRT_CPU ? !task->cpu : !task->cuda) {
        simrt_error_set(error, SIMRT_UNSUPPORTED, "the task has no code for this back end");
        return NULL;
    }
    return simrt_enter(engine, error) ? task : NULL;
}

static bool wait_for_all(struct simrt_engine *engine, struct simrt_error *error)
{
    if (!simrt_sound(engine, engine->operations->wait(engine, error), error))
        return false;
    simrt_slots_retire(engine);
    return true;
}

static bool run(struct simrt_engine *engine, const struct simrt_task *task,
                struct simrt_error *error)
{
    return engine->operations->start(engine, task, error) && wait_for_all(engine, error);
}

bool simrt_engine_run(struct simrt_engine *engine, const struct simrt_task *task,
                      struct simrt_error *error)
{
    struct simrt_task spare;
    return (task = enter_with(engine, task, &spare, error)) &&
           simrt_leave(engine, run(engine, task, error));
}

bool simrt_engine_start(struct simrt_engine *engine, const struct simrt_task *task,
                        struct simrt_error *error)
{
    struct simrt_task spare;
    return (task = enter_with(engine, task, &spare, error)) &&
           simrt_leave_started(engine, engine->operations->start(engine, task, error));
}

bool simrt_engine_enqueue(struct simrt_engine *engine, const struct simrt_task *task,
                          struct simrt_error *error)
{
    struct simrt_task spare;
    return (task = enter_with(engine, task, &spare, error)) &&
           simrt_leave(engine, engine->operations->enqueue(engine, task, error));
}

bool simrt_engine_wait(struct simrt_engine *engine, struct simrt_error *error)
{
    return simrt_enter_to_wait(engine, true, error) &&
           simrt_leave(engine, wait_for_all(engine, error));
}

void simrt_engine_rest(struct simrt_engine *engine)
{
    if (engine->operations->rest)
        engine->operations->rest(engine);
    simrt_staging_rest(engine);
}

static bool time_task(struct simrt_engine *engine, const struct simrt_task *task, size_t repeats,
                      enum simrt_clock clock, double *seconds, struct simrt_error *error)
{
    if (!wait_for_all(engine, error))
        return false;
    if (clock == SIMRT_CLOCK_DEVICE)
        return simrt_sound(engine, engine->operations->time(engine, task, repeats, seconds, error),
                           error);
    double start_s = sb_clock_now_s();
    for (size_t i = 0; i < repeats; i++)
        if (!run(engine, task, error))
            return false;
    *seconds = sb_clock_now_s() - start_s;
    return true;
}

bool simrt_engine_time(struct simrt_engine *engine, const struct simrt_task *task, size_t repeats,
                       enum simrt_clock clock, double *seconds, struct simrt_error *error)
{
    if (repeats < 1 || repeats > engine->info.max_repeats)
        return SIMRT_FAIL(error, SIMRT_INVALID, "repeats must be 1..%zu, got %zu",
                          engine->info.max_repeats, repeats);
    struct simrt_task spare;
    return (task = enter_with(engine, task, &spare, error)) &&
           simrt_leave(engine, time_task(engine, task, repeats, clock, seconds, error));
}
