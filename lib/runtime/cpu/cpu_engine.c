/* The CPU back end. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/cpu/workers.h"

#define HUGE_PAGE_BYTES ((size_t)2 << 20)

struct cpu_state {
    struct sb_topology topology;
    struct simrt_workers *workers;
};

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
    info->max_repeats = UINT32_MAX;
    info->workers = workers;
    info->cpus = cpus;
    info->cores = topology->core_count;
    info->cpu_quota = topology->cpu_quota;
}

static bool open_engine(struct simrt_engine *engine, const struct simrt_engine_options *options,
                        struct simrt_error *error)
{
    struct cpu_state *state = engine->state;
    struct sb_error cause;
    if (!sb_topology_load(&state->topology, &cause))
        return SIMRT_FAIL(error, SIMRT_FAULT, "%s", cause.message);
    size_t reserved = options->reserved_cpus, all = sb_topology_default_threads(&state->topology);
    size_t count = options->workers ? options->workers : all > reserved ? all - reserved : 1;
    if (!check_workers(&state->topology, reserved, count, error))
        return false;
    const unsigned *cpus = state->topology.cpus + reserved;
    describe(&state->topology, cpus, count, &engine->info);
    state->workers = simrt_workers_start(&state->topology, cpus, count, error);
    return state->workers != NULL;
}

static void close_engine(struct simrt_engine *engine)
{
    struct cpu_state *state = engine->state;
    simrt_workers_stop(state->workers);
    sb_topology_release(&state->topology);
}

static bool time_task(struct simrt_engine *engine, const struct simrt_task *task, size_t repeats,
                      double *seconds, struct simrt_error *error)
{
    const struct cpu_state *state = engine->state;
    (void)error;
    simrt_workers_begin(state->workers, task, repeats);
    *seconds = simrt_workers_finish(state->workers);
    return true;
}

static bool start_task(struct simrt_engine *engine, const struct simrt_task *task,
                       struct simrt_error *error)
{
    const struct cpu_state *state = engine->state;
    (void)error;
    simrt_workers_begin(state->workers, task, 1);
    return true;
}

static bool wait_for_task(struct simrt_engine *engine, struct simrt_error *error)
{
    const struct cpu_state *state = engine->state;
    (void)error;
    simrt_workers_finish(state->workers);
    return true;
}

static void rest(struct simrt_engine *engine)
{
    const struct cpu_state *state = engine->state;
    simrt_workers_rest(state->workers);
}

static size_t whole_huge_pages(size_t bytes)
{
    return (bytes + HUGE_PAGE_BYTES - 1) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
}

static void *allocate(struct simrt_engine *engine, size_t bytes, struct simrt_error *error)
{
    (void)engine;
    size_t length = whole_huge_pages(bytes);
    char *mapping = mmap(NULL, length + HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) {
        simrt_error_set(error, SIMRT_NO_MEMORY, "cannot allocate %zu bytes of memory: %s", bytes,
                        strerror(errno));
        return NULL;
    }
    size_t head = whole_huge_pages((uintptr_t)mapping) - (uintptr_t)mapping;
    if (head)
        munmap(mapping, head);
    munmap(mapping + head + length, HUGE_PAGE_BYTES - head);
    /* Only advice: a kernel without huge pages refuses it, and the memory works all the same. */
    madvise(mapping + head, length, MADV_HUGEPAGE);
    return mapping + head;
}

static void release(const struct simrt_buffer *buffer)
{
    munmap(buffer->data, whole_huge_pages(buffer->bytes));
}

static bool copy(struct simrt_engine *engine, void *target, const void *source, size_t bytes,
                 struct simrt_error *error)
{
    (void)engine;
    (void)error;
    memcpy(target, source, bytes);
    return true;
}

const struct simrt_operations simrt_cpu_operations = {
    .state_bytes = sizeof(struct cpu_state),
    .count = count_devices,
    .open = open_engine,
    .close = close_engine,
    .start = start_task,
    .wait = wait_for_task,
    .time = time_task,
    .allocate = allocate,
    .release = release,
    .copy = copy,
    .rest = rest,
};
