/* An engine on an OpenCL device: one queue, and what it takes to time it. */
#include <stdarg.h>
#include <stdio.h>

#include "core/clock.h"
#include "runtime/opencl/opencl.h"

/* How far the device's clock may run ahead of the host's. */
#define CLOCK_SLACK 1.05
/* No device gets through a launch faster. */
#define LEAST_LAUNCH_S 1e-7

enum {
    REFUSED = 1, /* OpenCL's own errors are negative */
};

static _Thread_local struct simrt_error refusal;

int simrt_cl_refuse(enum simrt_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    refusal.status = status;
    vsnprintf(refusal.message, sizeof refusal.message, format, arguments);
    va_end(arguments);
    return REFUSED;
}

/* OpenCL tells of one cache, and drivers disagree on which. So a CPU's are taken from the host. */
static void add_cpu_caches(struct simrt_engine *engine)
{
    struct sb_cache caches[SB_CACHE_LEVELS];
    struct simrt_engine_info *info = &engine->info;
    info->cache_count = sb_topology_caches(&engine->topology, engine->topology.cpus[0], caches);
    for (size_t i = 0; i < info->cache_count; i++)
        info->caches[i] = (struct simrt_cache){caches[i].level, caches[i].bytes};
}

static cl_mem *pad_of(const struct simrt_engine *engine)
{
    return engine->state;
}

static bool open_engine(struct simrt_engine *engine, const struct simrt_engine_options *options,
                        struct simrt_error *error)
{
    const struct sb_topology *topology = &engine->topology;
    struct simrt_engine_info *info = &engine->info;
    uint64_t hosts_bytes = 0;
    if (!simrt_cl_open(simrt_cl_device(options->device), info, error))
        return false;
    if (info->is_cpu)
        add_cpu_caches(engine);
    /* An integrated GPU may use the CPU's last level too. */
    if (info->uses_host_memory &&
        sb_topology_last_level_bytes(topology, topology->cpus, topology->cpu_count, &hosts_bytes))
        info->last_level_bytes += hosts_bytes;
    return (*pad_of(engine) = simrt_cl_create_pad(options->device, error));
}

static void close_engine(struct simrt_engine *engine)
{
    if (*pad_of(engine))
        simrt_cl.ReleaseMemObject(*pad_of(engine));
}

static bool launch(const struct simrt_engine *engine, const struct simrt_task *task,
                   struct simrt_error *error)
{
    refusal.status = SIMRT_OK;
    int code = task->cuda(task->arguments, engine->stream.state);
    if (code != REFUSED || !refusal.status)
        return simrt_cl_check(code, "launch a kernel", error);
    *error = refusal;
    return false;
}

static bool enqueue_task(struct simrt_engine *engine, const struct simrt_task *task,
                         struct simrt_error *error)
{
    return launch(engine, task, error) &&
           simrt_cl_check(simrt_cl.Flush(engine->stream.state), "launch a kernel", error);
}

static bool finish(struct simrt_engine *engine, struct simrt_error *error)
{
    return simrt_cl_streams.finish(&engine->stream, error);
}

/* Waits for the engine even if `ok` is false, and then keeps that error. */
static bool finish_after(struct simrt_engine *engine, bool ok, struct simrt_error *error)
{
    return finish(engine, ok ? error : &(struct simrt_error){0}) && ok;
}

static bool stamp(const struct simrt_engine *engine, cl_event *event, struct simrt_error *error)
{
    return simrt_cl_check(simrt_cl_stamp(engine->stream.state, *pad_of(engine), event),
                          "record an event", error);
}

/* The queue is held until all of it is enqueued, so the stamps see no gap that the host made. */
static bool time_task(struct simrt_engine *engine, const struct simrt_task *task, size_t repeats,
                      double *seconds, struct simrt_error *error)
{
    cl_int code = CL_SUCCESS;
    cl_event gate = simrt_cl.CreateUserEvent(simrt_cl_device(engine->info.device)->context, &code);
    cl_event stamps[2] = {NULL, NULL};
    if (!simrt_cl_check(code, "create an event", error))
        return false;
    bool ok =
        simrt_cl_check(simrt_cl.EnqueueBarrierWithWaitList(engine->stream.state, 1, &gate, NULL),
                       "hold the queue", error) &&
        stamp(engine, &stamps[0], error);
    for (size_t i = 0; ok && i < repeats; i++)
        ok = launch(engine, task, error);
    ok = ok && stamp(engine, &stamps[1], error);
    double start_s = sb_clock_now_s();
    simrt_cl.SetUserEventStatus(gate, CL_COMPLETE);
    ok = finish_after(engine, ok, error);
    double hosts_s = sb_clock_now_s() - start_s;
    ok = ok && simrt_cl_elapsed(stamps[0], stamps[1], CL_PROFILING_COMMAND_START, seconds, error) &&
         ((*seconds >= (double)repeats * LEAST_LAUNCH_S && *seconds <= hosts_s * CLOCK_SLACK) ||
          SIMRT_FAIL(error, SIMRT_UNSUPPORTED,
                     "the OpenCL driver's clock gives %g s for work that the host saw done in %g s",
                     *seconds, hosts_s));
    for (size_t i = 0; i < 2 && stamps[i]; i++)
        simrt_cl.ReleaseEvent(stamps[i]);
    simrt_cl.ReleaseEvent(gate);
    return ok;
}

static bool copy_and_finish(struct simrt_engine *engine, const struct simrt_copy *copy,
                            struct simrt_error *error)
{
    return finish_after(engine, simrt_cl_streams.copy(&engine->stream, copy, error), error);
}

static bool connect(struct simrt_engine *engine, unsigned other_device, struct simrt_error *error)
{
    return SIMRT_FAIL(error, SIMRT_UNSUPPORTED, "OpenCL has no direct link from device %u to %u",
                      engine->info.device, other_device);
}

const struct simrt_operations simrt_opencl_operations = {
    .state_bytes = sizeof(cl_mem),
    .streams = &simrt_cl_streams,
    .events = &simrt_cl_events,
    .memory = &simrt_cl_memory,
    .count = simrt_cl_count,
    .open = open_engine,
    .close = close_engine,
    .enqueue = enqueue_task,
    .start = enqueue_task,
    .wait = finish,
    .time = time_task,
    .copy = copy_and_finish,
    .connect = connect,
    .launch_copy = simrt_cl_launch_copy,
};
