/* How a streaming flow hands single tasks to a CPU's workers.
 *
 * The submitter only writes a task and counts it. The workers link it to those that it waits for,
 * many at a time, so that a submission touches no memory that they are writing. */
#ifndef SIMRT_GRAPH_RING_H
#define SIMRT_GRAPH_RING_H

#include <stdatomic.h>
#include <stdlib.h>

#include "runtime/engine.h"

enum {
    SIMRT_APART_BYTES = 128, /* lines are fetched in pairs */
};

/* Its tensors follow it, then its edges, and then its copies of host values. */
struct __attribute__((may_alias)) simrt_ring_task {
    struct simrt_ring *ring;
    struct simrt_ring_task *next, *child; /* the workers' to use */
    simrt_task_id id;
    _Atomic uint32_t waits; /* at first, how many edges it has */
    int priority;
    uint32_t kernel, count;
};

struct __attribute__((may_alias)) simrt_ring_edge {
    /* How far back the task is that it waits for. Once it is in that one's list, the next's word.
     */
    uint32_t link;
    uint32_t task; /* the word at which its own begins */
};

struct simrt_ring {
    struct simrt_engine *engine;
    simrt_kernel *const *kernels;
    uint64_t *words;
    /* These two have an item for each task of the window, at its number & `mask`. */
    uint32_t *places;         /* its word */
    _Atomic uint32_t *states; /* the word of the first edge that waits for it, or 0; or its end */
    uint64_t mask;
    struct simrt_span *spans; /* by a task's number, for the first so many */
    uint64_t span_count;
    atomic_bool is_attached, has_priorities;
    _Atomic uint64_t handed_over; /* the tasks that it had when it was last detached */
    atomic_size_t users;
    void *allocation;

    _Alignas(SIMRT_APART_BYTES) _Atomic uint64_t submitted;
    _Alignas(SIMRT_APART_BYTES) _Atomic uint64_t linked;  /* by the workers */
    _Alignas(SIMRT_APART_BYTES) _Atomic uint64_t awaited; /* one past the task whose end rings */
    _Atomic uint32_t bell;
};

static inline struct simrt_tensor *simrt_ring_tensors(struct simrt_ring_task *task)
{
    return (struct simrt_tensor *)(task + 1);
}

static inline struct simrt_ring_edge *simrt_ring_edges(struct simrt_ring_task *task)
{
    return (struct simrt_ring_edge *)(simrt_ring_tensors(task) + task->count);
}

/* The state of that task once it is done. No word is so high, and no neighbour in the window has
 * it.
 */
static inline uint32_t simrt_ring_end_of(simrt_task_id id)
{
    return (uint32_t)id | 1U << 31;
}

/* For x86-64 in general, the compiler would fetch it only to be read. CPUs that lack the
 * instruction ignore it. */
static inline void simrt_fetch_to_write(const void *line)
{
#ifdef __x86_64__
    __asm__("prefetchw (%0)" ::"r"(line));
#else
    __builtin_prefetch(line, 1);
#endif
}

/* It goes with its last user. */
static inline void simrt_ring_release(struct simrt_ring *ring)
{
    if (!--ring->users)
        free(ring->allocation);
}

#endif
