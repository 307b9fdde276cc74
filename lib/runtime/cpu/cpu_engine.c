/* An engine on the CPU: pinned workers. */
#include <string.h>

#include "runtime/cpu/cpu.h"

static bool count_devices(unsigned *count, struct simrt_error *error)
{
    (void)error;
    *count = 1;
    return true;
}

static bool check_workers(const struct sb_topology *topology, size_t reserved, size_t count,
                          struct simrt_error *error)
{
    if (reserved >= topology->cpu_count || count > topology->cpu_count - reserved)
        return SIMRT_FAIL(error, SIMRT_UNSUPPORTED,
                          "%zu threads need as many CPUs, and this process may use %zu",
                          reserved + count, topology->cpu_count);
    if (count > 1 && (double)count > topology->cpu_quota)
        return SIMRT_FAIL(error, SIMRT_UNSUPPORTED,
                          "%zu threads would be throttled: the cgroup's quota is %g CPUs", count,
                          topology->cpu_quota);
    return true;
}

static void describe(const struct sb_topology *topology, const unsigned *cpus, size_t workers,
                     struct simrt_engine_info *info)
{
    _Static_assert((int)SB_CACHE_LEVELS <= (int)SIMRT_CACHE_LEVELS, "every level has a place");
    struct sb_cache caches[SB_CACHE_LEVELS];
    info->cache_count = sb_topology_caches(topology, cpus[0], caches);
    info->line_bytes = 64;
    for (size_t i = 0; i < info->cache_count; i++) {
        info->caches[i] = (struct simrt_cache){caches[i].level, caches[i].bytes};
        if (caches[i].line_bytes > info->line_bytes)
            info->line_bytes = caches[i].line_bytes;
    }
    if (!sb_topology_last_level_bytes(topology, cpus, workers, &info->last_level_bytes))
        info->last_level_bytes = 0;
    info->uses_host_memory = true;
    info->pending_binding = SIMRT_PAGEABLE;
    info->max_repeats = UINT32_MAX;
    info->workers = workers;
    info->cpus = cpus;
    info->cores = topology->core_count;
    info->cpu_quota = topology->cpu_quota;
}

static bool open_engine(struct simrt_engine *engine, const struct simrt_engine_options *options,
                        struct simrt_error *error)
{
    struct simrt_cpu_state *state = engine->state;
    const struct sb_topology *topology = &engine->topology;
    size_t reserved = options->reserved_cpus, all = sb_topology_default_threads(topology);
    size_t count = options->workers ? options->workers : all > reserved ? all - reserved : 1;
    if (!check_workers(topology, reserved, count, error) ||
        !simrt_placement_take(&engine->placement, topology, options, count, error))
        return false;
    const unsigned *cpus = engine->placement.cpus;
    describe(topology, cpus, count, &engine->info);
    engine->info.kinds = engine->placement.kinds;
    return (state->scheduler = simrt_cpu_scheduler_open(count, error)) &&
           (state->pool = simrt_cpu_pool_open(count, error)) &&
           (state->workers = simrt_workers_start(topology, cpus, count, error));
}

static void close_engine(struct simrt_engine *engine)
{
    struct simrt_cpu_state *state = engine->state;
    simrt_workers_stop(state->workers);
    simrt_cpu_scheduler_close(state->scheduler);
    simrt_cpu_pool_close(state->pool);
    simrt_placement_release(&engine->placement);
}

static bool time_task(struct simrt_engine *engine, const struct simrt_task *task, size_t repeats,
                      double *seconds, struct simrt_error *error)
{
    const struct simrt_cpu_state *state = engine->state;
    (void)error;
    simrt_workers_begin(state->workers, task, repeats);
    *seconds = simrt_workers_finish(state->workers);
    return true;
}

static bool enqueue_task(struct simrt_engine *engine, const struct simrt_task *task,
                         struct simrt_error *error)
{
    const struct simrt_cpu_state *state = engine->state;
    return simrt_cpu_stream_run(&engine->stream, state->workers, task, error);
}

static bool start_task(struct simrt_engine *engine, const struct simrt_task *task,
                       struct simrt_error *error)
{
    const struct simrt_cpu_state *state = engine->state;
    if (!simrt_cpu_stream_is_idle(&engine->stream))
        return enqueue_task(engine, task, error);
    /* The stream may have met a fault since the engine was entered. */
    if (simrt_engine_fault(engine, error))
        return false;
    simrt_workers_begin(state->workers, task, 1);
    return true;
}

static bool wait_for_all(struct simrt_engine *engine, struct simrt_error *error)
{
    const struct simrt_cpu_state *state = engine->state;
    simrt_cpu_streams.finish(&engine->stream, error);
    simrt_workers_finish(state->workers);
    return true;
}

static void rest(struct simrt_engine *engine)
{
    const struct simrt_cpu_state *state = engine->state;
    simrt_workers_rest(state->workers);
}

static bool copy_here(struct simrt_engine *engine, const struct simrt_copy *copy,
                      struct simrt_error *error)
{
    if (!simrt_sound(engine, simrt_cpu_streams.finish(&engine->stream, error), error))
        return false;
    memcpy(copy->target, copy->source, copy->bytes);
    return true;
}

const struct simrt_operations simrt_cpu_operations = {
    .state_bytes = sizeof(struct simrt_cpu_state),
    .streams = &simrt_cpu_streams,
    .events = &simrt_cpu_events,
    .memory = &simrt_cpu_memory,
    .count = count_devices,
    .open = open_engine,
    .close = close_engine,
    .enqueue = enqueue_task,
    .start = start_task,
    .wait = wait_for_all,
    .time = time_task,
    .copy = copy_here,
    .rest = rest,
    .graphs = &simrt_cpu_graphs,
};
