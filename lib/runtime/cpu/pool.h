/* The workers of an engine while they serve rings. cpu_pool.c opens and seals their shifts, and
 * cpu_shift.c does the work.
 *
 * A shift is one step of the engine's stream. It takes tasks as they come, until other work is to
 * follow. Then it is sealed, and ends with the tasks that its rings had by then. */
#ifndef SIMRT_CPU_POOL_H
#define SIMRT_CPU_POOL_H

#include <pthread.h>

#include "runtime/cpu/cpu.h"
#include "runtime/graph/ring.h"

enum {
    SIMRT_MOST_RINGS = 32, /* of a shift */
};

struct simrt_shift {
    struct simrt_engine *engine;
    struct {
        struct simrt_ring *ring;
        _Atomic uint64_t end; /* of its tasks, once it is detached */
    } parts[SIMRT_MOST_RINGS];
    atomic_size_t part_count;
    bool is_fenced; /* no further ring may join */
    atomic_bool is_sealed;
    atomic_size_t departed;
};

/* A worker's tasks that are ready, oldest first. */
struct simrt_lane {
    _Alignas(SIMRT_APART_BYTES) atomic_bool lock;
    _Atomic(struct simrt_ring_task *) head; /* changed under the lock, as is the tail */
    struct simrt_ring_task *tail;
    _Alignas(SIMRT_APART_BYTES) _Atomic uint64_t ended; /* on this worker, ever */
};

struct simrt_cpu_pool {
    void *allocation;
    pthread_mutex_t mutex; /* for `open`, and what it has */
    struct simrt_shift *open;

    _Alignas(SIMRT_APART_BYTES) _Atomic uint32_t bell; /* ends each pause and sleep */
    atomic_size_t sleepers;
    atomic_bool is_ringing;   /* and no sleeper has heard it yet */
    atomic_int submitter_cpu; /* while that is at work; else -1 */

    _Alignas(SIMRT_APART_BYTES) atomic_bool link_lock; /* also for a shift's `end` */
    _Atomic uint64_t linked;                           /* of all rings, ever */

    /* The tasks that are ready and have a priority, as a skew heap. */
    _Alignas(SIMRT_APART_BYTES) atomic_bool heap_lock;
    _Atomic(struct simrt_ring_task *) heap;

    struct simrt_lane lanes[];
};

/* Wakes the sleepers, if there are any. */
void simrt_pool_call(struct simrt_cpu_pool *pool);

/* A worker's part in a shift. The last to leave releases it. */
void simrt_shift_serve(const void *shift, size_t worker, size_t workers);

#endif
