/* The public calls: each checks its arguments and hands over to a back end. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/clock.h"
#include "runtime/backend.h"

void simrt_error_set(struct simrt_error *error, enum simrt_status status, const char *format, ...)
{
    va_list arguments;
    error->status = status;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

static const struct simrt_operations *find_operations(enum simrt_backend backend,
                                                      struct simrt_error *error)
{
    switch (backend) {
    case SIMRT_CPU:
        return &simrt_cpu_operations;
    case SIMRT_CUDA:
#ifdef SB_HAVE_CUDA
        return &simrt_cuda_operations;
#else
        simrt_error_set(error, SIMRT_UNSUPPORTED,
                        "this build has no CUDA code: build again with nvcc on PATH");
        return NULL;
#endif
    }
    simrt_error_set(error, SIMRT_INVALID, "unknown back end %d", (int)backend);
    return NULL;
}

bool simrt_device_count(enum simrt_backend backend, unsigned *count, struct simrt_error *error)
{
    const struct simrt_operations *operations = find_operations(backend, error);
    return operations && operations->count(count, error);
}

struct simrt_engine *simrt_engine_open(const struct simrt_engine_options *options,
                                       struct simrt_error *error)
{
    const struct simrt_operations *operations = find_operations(options->backend, error);
    unsigned count = 0;
    if (!operations || !operations->count(&count, error))
        return NULL;
    if (options->backend != SIMRT_CPU && (options->workers || options->reserved_cpus)) {
        simrt_error_set(error, SIMRT_INVALID, "a CUDA engine has no workers");
        return NULL;
    }
    if (options->device >= count) {
        simrt_error_set(error, SIMRT_UNSUPPORTED,
                        "there is no device %u: this process sees %u, numbered from 0",
                        options->device, count);
        return NULL;
    }
    struct simrt_engine *engine = calloc(1, sizeof *engine);
    if (!engine || !(engine->state = calloc(1, operations->state_bytes))) {
        free(engine);
        simrt_error_set(error, SIMRT_NO_MEMORY, "no memory for an engine");
        return NULL;
    }
    engine->operations = operations;
    engine->info.backend = options->backend;
    if (operations->open(engine, options, error))
        return engine;
    simrt_engine_close(engine);
    return NULL;
}

void simrt_engine_close(struct simrt_engine *engine)
{
    if (!engine)
        return;
    engine->operations->close(engine);
    free(engine->state);
    free(engine);
}

const struct simrt_engine_info *simrt_engine_describe(const struct simrt_engine *engine)
{
    return &engine->info;
}

static bool check_task(const struct simrt_engine *engine, const struct simrt_task *task,
                       struct simrt_error *error)
{
    bool served = engine->info.backend == SIMRT_CPU ? task->cpu != NULL : task->cuda != NULL;
    return served || SIMRT_FAIL(error, SIMRT_UNSUPPORTED, "the task has no code for this back end");
}

bool simrt_engine_start(struct simrt_engine *engine, const struct simrt_task *task,
                        struct simrt_error *error)
{
    return check_task(engine, task, error) && engine->operations->start(engine, task, error);
}

bool simrt_engine_wait(struct simrt_engine *engine, struct simrt_error *error)
{
    return engine->operations->wait(engine, error);
}

bool simrt_engine_run(struct simrt_engine *engine, const struct simrt_task *task,
                      struct simrt_error *error)
{
    return simrt_engine_start(engine, task, error) && simrt_engine_wait(engine, error);
}

void simrt_engine_rest(struct simrt_engine *engine)
{
    if (engine->operations->rest)
        engine->operations->rest(engine);
}

bool simrt_engine_time(struct simrt_engine *engine, const struct simrt_task *task, size_t repeats,
                       enum simrt_clock clock, double *seconds, struct simrt_error *error)
{
    if (!check_task(engine, task, error))
        return false;
    if (repeats < 1 || repeats > engine->info.max_repeats)
        return SIMRT_FAIL(error, SIMRT_INVALID, "repeats must be 1..%zu, got %zu",
                          engine->info.max_repeats, repeats);
    if (clock == SIMRT_CLOCK_DEVICE)
        return engine->operations->time(engine, task, repeats, seconds, error);

    double start_s = sb_clock_now_s();
    for (size_t i = 0; i < repeats; i++)
        if (!simrt_engine_run(engine, task, error))
            return false;
    *seconds = sb_clock_now_s() - start_s;
    return true;
}

bool simrt_buffer_allocate(struct simrt_buffer *buffer, struct simrt_engine *engine, size_t bytes,
                           struct simrt_error *error)
{
    *buffer = (struct simrt_buffer){0};
    if (bytes < 1 || bytes > PTRDIFF_MAX)
        return SIMRT_FAIL(error, SIMRT_INVALID, "a buffer cannot have %zu bytes", bytes);
    void *data = engine->operations->allocate(engine, bytes, error);
    if (data)
        *buffer = (struct simrt_buffer){data, bytes, engine};
    return data != NULL;
}

bool simrt_engine_free_bytes(struct simrt_engine *engine, size_t *bytes, struct simrt_error *error)
{
    if (!engine->operations->free_bytes)
        return SIMRT_FAIL(error, SIMRT_UNSUPPORTED, "only a GPU tells its free memory");
    return engine->operations->free_bytes(engine, bytes, error);
}

void simrt_buffer_release(struct simrt_buffer *buffer)
{
    if (buffer->data)
        buffer->engine->operations->release(buffer);
    *buffer = (struct simrt_buffer){0};
}

static bool check_range(const struct simrt_buffer *buffer, size_t offset, size_t bytes,
                        struct simrt_error *error)
{
    return (buffer->data && offset <= buffer->bytes && bytes <= buffer->bytes - offset) ||
           SIMRT_FAIL(error, SIMRT_INVALID, "%zu bytes at offset %zu lie outside a buffer of %zu",
                      bytes, offset, buffer->bytes);
}

bool simrt_buffer_upload(const struct simrt_buffer *buffer, size_t offset, const void *source,
                         size_t bytes, struct simrt_error *error)
{
    return check_range(buffer, offset, bytes, error) &&
           buffer->engine->operations->copy(buffer->engine, (char *)buffer->data + offset, source,
                                            bytes, error);
}

bool simrt_buffer_download(const struct simrt_buffer *buffer, size_t offset, void *target,
                           size_t bytes, struct simrt_error *error)
{
    return check_range(buffer, offset, bytes, error) &&
           buffer->engine->operations->copy(buffer->engine, target, (char *)buffer->data + offset,
                                            bytes, error);
}
