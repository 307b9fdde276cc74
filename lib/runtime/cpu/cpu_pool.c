/* Attaches rings to an engine's shifts, and detaches them: see pool.h. */
#include "runtime/cpu/pool.h"
#include "runtime/cpu/stealing.h"
#include "runtime/futex.h"

static struct simrt_cpu_pool *pool_of(const struct simrt_engine *engine)
{
    return simrt_cpu_state_of(engine)->pool;
}

struct simrt_cpu_pool *simrt_cpu_pool_open(size_t workers, struct simrt_error *error)
{
    char *memory = simrt_allocate(SIMRT_APART_BYTES + sizeof(struct simrt_cpu_pool) +
                                      workers * sizeof(struct simrt_lane),
                                  "a scheduler", error);
    if (!memory)
        return NULL;
    struct simrt_cpu_pool *pool = (void *)(memory + -(uintptr_t)memory % SIMRT_APART_BYTES);
    pool->allocation = memory;
    pool->submitter_cpu = -1;
    pthread_mutex_init(&pool->mutex, NULL);
    return pool;
}

void simrt_cpu_pool_close(struct simrt_cpu_pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_destroy(&pool->mutex);
    free(pool->allocation);
}

uint64_t simrt_cpu_pool_pulse(const struct simrt_engine *engine)
{
    uint64_t total = 0;
    for (size_t i = 0; i < engine->info.workers; i++)
        total += pool_of(engine)->lanes[i].ended;
    return total;
}

void simrt_pool_call(struct simrt_cpu_pool *pool)
{
    if (atomic_load_explicit(&pool->sleepers, memory_order_relaxed) &&
        !atomic_exchange(&pool->is_ringing, true))
        simrt_bell_ring(&pool->bell);
}

/* Of the open shift's rings: that one, or with `is_spared` all others. Takes the mutex locked, and
 * returns how many stay. */
static size_t detach_rings(struct simrt_cpu_pool *pool, const struct simrt_ring *one,
                           bool is_spared)
{
    struct simrt_shift *shift = pool->open;
    size_t staying = 0;
    simrt_lock(&pool->link_lock);
    for (size_t i = 0; i < shift->part_count; i++) {
        struct simrt_ring *ring = shift->parts[i].ring;
        if (ring->is_attached && (ring == one) != is_spared) {
            ring->is_attached = false;
            ring->handed_over = shift->parts[i].end = ring->submitted;
        }
        staying += ring->is_attached;
    }
    simrt_unlock(&pool->link_lock);
    return staying;
}

/* Takes the mutex locked. The shift may be gone as soon as it is sealed. */
static void seal(struct simrt_cpu_pool *pool)
{
    struct simrt_shift *shift = pool->open;
    if (!shift)
        return;
    detach_rings(pool, NULL, true);
    pool->open = NULL;
    pool->submitter_cpu = -1;
    shift->is_sealed = true;
    simrt_bell_ring(&pool->bell);
}

void simrt_cpu_pool_seal(const struct simrt_engine *engine)
{
    struct simrt_cpu_pool *pool = pool_of(engine);
    pthread_mutex_lock(&pool->mutex);
    seal(pool);
    pthread_mutex_unlock(&pool->mutex);
}

/* Takes the mutex locked. */
static bool join(struct simrt_shift *shift, struct simrt_ring *ring)
{
    if (!shift || shift->is_fenced || shift->part_count == SIMRT_MOST_RINGS)
        return false;
    ring->users++;
    ring->is_attached = true;
    shift->parts[shift->part_count].ring = ring;
    shift->parts[shift->part_count].end = UINT64_MAX;
    shift->part_count++;
    return true;
}

static bool attach(struct simrt_ring *ring, struct simrt_error *error)
{
    struct simrt_engine *engine = ring->engine;
    struct simrt_cpu_pool *pool = pool_of(engine);
    pthread_mutex_lock(&pool->mutex);
    bool has_joined = join(pool->open, ring);
    pthread_mutex_unlock(&pool->mutex);
    if (!has_joined) {
        struct simrt_shift *shift = simrt_allocate(sizeof *shift, "a scheduler", error);
        if (!shift)
            return false;
        shift->engine = engine;
        if (!simrt_cpu_stream_add_shift(&engine->stream, simrt_cpu_state_of(engine)->workers,
                                        &(struct simrt_task){simrt_shift_serve, .arguments = shift},
                                        error)) {
            free(shift);
            return false;
        }
        pthread_mutex_lock(&pool->mutex);
        join(pool->open = shift, ring);
        pthread_mutex_unlock(&pool->mutex);
    }
    simrt_pool_call(pool);
    return true;
}

static void announce(struct simrt_ring *ring)
{
    simrt_pool_call(pool_of(ring->engine));
}

static void step_aside(struct simrt_ring *ring, bool is_back)
{
    struct simrt_cpu_pool *pool = pool_of(ring->engine);
    int cpu = is_back ? sched_getcpu() : -1;
    if (pool->submitter_cpu == cpu)
        return;
    pool->submitter_cpu = cpu;
    if (!is_back)
        simrt_bell_ring(&pool->bell);
}

/* Another ring that gets a task is then attached anew, to a later shift. */
static void fence(struct simrt_ring *ring)
{
    struct simrt_cpu_pool *pool = pool_of(ring->engine);
    pthread_mutex_lock(&pool->mutex);
    if (ring->is_attached) {
        detach_rings(pool, ring, true);
        pool->open->is_fenced = true;
    }
    pthread_mutex_unlock(&pool->mutex);
}

static void detach(struct simrt_ring *ring)
{
    struct simrt_cpu_pool *pool = pool_of(ring->engine);
    pthread_mutex_lock(&pool->mutex);
    if (ring->is_attached && !detach_rings(pool, ring, false))
        seal(pool);
    pthread_mutex_unlock(&pool->mutex);
}

const struct simrt_ring_operations simrt_cpu_rings = {attach, announce, step_aside, fence, detach};
