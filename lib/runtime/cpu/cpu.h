/* What the files of the CPU back end share. */
#ifndef SIMRT_CPU_CPU_H
#define SIMRT_CPU_CPU_H

#include "runtime/engine.h"
#include "runtime/workers.h"

extern const struct simrt_stream_operations simrt_cpu_streams;
extern const struct simrt_event_operations simrt_cpu_events;
extern const struct simrt_memory_operations simrt_cpu_memory;
extern const struct simrt_graph_operations simrt_cpu_graphs;
extern const struct simrt_ring_operations simrt_cpu_rings;

struct simrt_cpu_state {
    struct simrt_workers *workers;
    struct simrt_cpu_scheduler *scheduler; /* of plans */
    struct simrt_cpu_pool *pool;           /* of rings */
};

static inline const struct simrt_cpu_state *simrt_cpu_state_of(const struct simrt_engine *engine)
{
    return engine->state;
}

/* The second accepts NULL. */
struct simrt_cpu_scheduler *simrt_cpu_scheduler_open(size_t workers, struct simrt_error *error);
void simrt_cpu_scheduler_close(struct simrt_cpu_scheduler *scheduler);

/* The same for a pool. */
struct simrt_cpu_pool *simrt_cpu_pool_open(size_t workers, struct simrt_error *error);
void simrt_cpu_pool_close(struct simrt_cpu_pool *pool);

/* Detaches the rings, so that the step which serves them ends with the tasks that they have. */
void simrt_cpu_pool_seal(const struct simrt_engine *engine);
uint64_t simrt_cpu_pool_pulse(const struct simrt_engine *engine);

/* Adds a step that runs the task on those workers. A shift of the pool runs even after a fault. */
bool simrt_cpu_stream_run(const struct simrt_stream *stream, struct simrt_workers *workers,
                          const struct simrt_task *task, struct simrt_error *error);
bool simrt_cpu_stream_add_shift(const struct simrt_stream *stream, struct simrt_workers *workers,
                                const struct simrt_task *task, struct simrt_error *error);
bool simrt_cpu_stream_is_idle(const struct simrt_stream *stream);

/* One record of an event. It keeps the event's state alive until it is released. */
struct simrt_cpu_mark {
    struct simrt_cpu_event *event;
    uint64_t number;
};

/* Of a new record, or of the last. */
struct simrt_cpu_mark simrt_cpu_mark_take(const struct simrt_event *event, bool is_new);
void simrt_cpu_mark_release(struct simrt_cpu_mark mark);

/* `fault` is NULL if all the work before it was done. */
void simrt_cpu_mark_reach(struct simrt_cpu_mark mark, const struct simrt_error *fault);
bool simrt_cpu_mark_wait(struct simrt_cpu_mark mark, double timeout_s, struct simrt_error *error);

#endif
