/* Opens and closes engines, and says where they are. */
#include "runtime/engine.h"

#include <stdlib.h>

#include "core/topology_numa.h"
#include "runtime/backends.h"

enum {
    DEFAULT_PENDING_SLOTS = 64,
    MAX_PENDING_SLOTS = 4096,
    /* So many copy about as fast as a PCIe 5 link. */
    DEFAULT_STAGING_THREADS = 8,
    MAX_STAGING_THREADS = 64,
};

static bool check_options(const struct simrt_engine_options *options, struct simrt_error *error)
{
    if (options->pending_slots > MAX_PENDING_SLOTS)
        return SIMRT_FAIL(error, SIMRT_INVALID, "pending_slots must be at most %d, got %zu",
                          MAX_PENDING_SLOTS, options->pending_slots);
    if (options->staging_threads > MAX_STAGING_THREADS)
        return SIMRT_FAIL(error, SIMRT_INVALID, "staging_threads must be at most %d, got %zu",
                          MAX_STAGING_THREADS, options->staging_threads);
    unsigned count = 0;
    if (!simrt_device_count(options->backend, &count, error))
        return false;
    if (options->backend != SIMRT_CPU && (options->workers || options->reserved_cpus))
        return SIMRT_FAIL(error, SIMRT_INVALID, "only a CPU engine has workers");
    return options->device < count ||
           SIMRT_FAIL(error, SIMRT_UNSUPPORTED,
                      "there is no device %u: this process sees %u, numbered from 0",
                      options->device, count);
}

static bool open_parts(struct simrt_engine *engine, const struct simrt_engine_options *options,
                       struct simrt_error *error)
{
    struct sb_error cause;
    if (!sb_topology_load(&engine->topology, &cause))
        return SIMRT_FAIL(error, SIMRT_FAULT, "%s", cause.message);
    size_t threads = sb_topology_default_threads(&engine->topology);
    threads = threads < DEFAULT_STAGING_THREADS ? threads : DEFAULT_STAGING_THREADS;
    engine->info = (struct simrt_engine_info){
        .backend = options->backend,
        .device = options->device,
        .numa_node = -1,
        .pending_slots = options->pending_slots ? options->pending_slots : DEFAULT_PENDING_SLOTS,
        .staging_threads = options->staging_threads ? options->staging_threads : threads,
    };
    if (!simrt_guard_open(engine, error) || !simrt_slots_open(engine, error))
        return false;
    engine->state = simrt_allocate(engine->operations->state_bytes, "an engine", error);
    engine->stream.engine = engine;
    return engine->state && engine->operations->open(engine, options, error) &&
           engine->operations->streams->open(&engine->stream, error);
}

struct simrt_engine *simrt_engine_open(const struct simrt_engine_options *options,
                                       struct simrt_error *error)
{
    if (!check_options(options, error))
        return NULL;
    struct simrt_engine *engine = simrt_allocate(sizeof *engine, "an engine", error);
    if (!engine)
        return NULL;
    engine->operations = simrt_backend_find(options->backend, error);
    if (open_parts(engine, options, error))
        return engine;
    simrt_engine_close(engine);
    return NULL;
}

void simrt_engine_close(struct simrt_engine *engine)
{
    if (!engine)
        return;
    struct simrt_error unused;
    bool proven = !engine->stream.state || engine->operations->wait(engine, &unused);
    simrt_slots_close(engine, proven);
    simrt_staging_close(engine);
    if (engine->stream.state)
        engine->operations->streams->close(&engine->stream);
    if (engine->state) {
        simrt_guard_end(engine->guard);
        engine->operations->close(engine);
    }
    simrt_guard_release(engine->guard);
    sb_topology_release(&engine->topology);
    free(engine->state);
    free(engine);
}

const struct simrt_engine_info *simrt_engine_describe(const struct simrt_engine *engine)
{
    return &engine->info;
}

bool simrt_engine_bind_thread(struct simrt_engine *engine, struct simrt_error *error)
{
    struct sb_error cause;
    return sb_topology_move_to_node(&engine->topology, engine->info.numa_node, &cause) ||
           SIMRT_FAIL(error, SIMRT_UNSUPPORTED, "%s", cause.message);
}

int simrt_engine_locate(const struct simrt_engine *engine, const void *memory, size_t bytes)
{
    return sb_topology_node_of(&engine->topology, memory, bytes);
}

bool simrt_engine_connect(struct simrt_engine *engine, const struct simrt_engine *peer,
                          struct simrt_error *error)
{
    if (engine->info.backend != peer->info.backend)
        return SIMRT_FAIL(error, SIMRT_UNSUPPORTED,
                          "no route joins the buffers of two back ends: upload or download them");
    return engine->info.device == peer->info.device ||
           (simrt_enter(engine, error) &&
            simrt_leave(engine, engine->operations->connect(engine, peer->info.device, error)));
}
