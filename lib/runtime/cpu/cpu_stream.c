/* A stream on the CPU: a thread, started by the first step, that takes steps from a ring. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/cpu/cpu.h"

/* How soon an await notices that its own engine has a fault. */
#define AWAIT_SLICE_S 0.02

enum {
    LEAST_RING_STEPS = 1024,
    STEPS_PER_SLOT = 4, /* a pending copy takes up to three, and its publication one */
};

struct step {
    enum {
        COPY,
        RUN,
        SHIFT,
        RECORD,
        AWAIT,
    } kind;
    union {
        struct simrt_copy copy;
        struct {
            struct simrt_workers *workers;
            struct simrt_task task;
        } run;
        struct simrt_cpu_mark mark;
    };
};

struct queue {
    struct simrt_engine *engine;
    pthread_t thread;
    bool has_thread;
    bool has_had_shift; /* of its engine's pool */

    pthread_mutex_t mutex;
    pthread_cond_t was_added, was_done;
    _Atomic uint64_t added, done; /* changed under the mutex, as is `stopping` */
    bool stopping;
    size_t ring_steps;
    struct step ring[];
};

static void await_mark(struct simrt_engine *engine, struct simrt_cpu_mark mark)
{
    struct simrt_error error;
    while (!simrt_engine_fault(engine, &error) && !simrt_cpu_mark_wait(mark, AWAIT_SLICE_S, &error))
        if (error.status == SIMRT_FAULT)
            simrt_fault_keep(engine, &error);
}

static void take_step(struct simrt_engine *engine, const struct step *step)
{
    struct simrt_error fault;
    bool sound = !simrt_engine_fault(engine, &fault);
    switch (step->kind) {
    case COPY:
        if (sound)
            memcpy(step->copy.target, step->copy.source, step->copy.bytes);
        return;
    case RUN:
    case SHIFT:
        if (sound || step->kind == SHIFT) {
            simrt_workers_begin(step->run.workers, &step->run.task, 1);
            simrt_workers_finish(step->run.workers);
        }
        return;
    case RECORD:
        simrt_cpu_mark_reach(step->mark, sound ? NULL : &fault);
        break;
    case AWAIT:
        await_mark(engine, step->mark);
        break;
    }
    simrt_cpu_mark_release(step->mark);
}

static void *serve(void *argument)
{
    struct queue *queue = argument;
    /* OpenMP may have bound the thread that started this one. If that stays, it only costs time. */
    sb_topology_unpin(&queue->engine->topology, &(struct sb_error){0});
    pthread_mutex_lock(&queue->mutex);
    while (!queue->stopping) {
        if (queue->done == queue->added) {
            pthread_cond_wait(&queue->was_added, &queue->mutex);
            continue;
        }
        pthread_mutex_unlock(&queue->mutex);
        take_step(queue->engine, &queue->ring[queue->done % queue->ring_steps]);
        pthread_mutex_lock(&queue->mutex);
        queue->done++;
        pthread_cond_signal(&queue->was_done);
    }
    pthread_mutex_unlock(&queue->mutex);
    return NULL;
}

static bool has_thread(struct queue *queue, struct simrt_error *error)
{
    int cause = queue->has_thread ? 0 : pthread_create(&queue->thread, NULL, serve, queue);
    queue->has_thread = !cause;
    return !cause || SIMRT_FAIL(error, SIMRT_FAULT, "cannot start a thread: %s", strerror(cause));
}

/* Before anything waits for the steps so far, or follows them. */
static void seal(const struct queue *queue)
{
    if (queue->has_had_shift)
        simrt_cpu_pool_seal(queue->engine);
}

static bool add(struct queue *queue, struct step step)
{
    seal(queue);
    pthread_mutex_lock(&queue->mutex);
    while (queue->added - queue->done == queue->ring_steps)
        pthread_cond_wait(&queue->was_done, &queue->mutex);
    queue->ring[queue->added % queue->ring_steps] = step;
    queue->added++;
    pthread_mutex_unlock(&queue->mutex);
    pthread_cond_signal(&queue->was_added);
    return true;
}

static bool add_copy(const struct simrt_stream *stream, const struct simrt_copy *copy,
                     struct simrt_error *error)
{
    return has_thread(stream->state, error) &&
           add(stream->state, (struct step){COPY, .copy = *copy});
}

static bool add_record(const struct simrt_stream *stream, const struct simrt_event *event,
                       struct simrt_error *error)
{
    return has_thread(stream->state, error) &&
           add(stream->state, (struct step){RECORD, .mark = simrt_cpu_mark_take(event, true)});
}

static bool add_await(const struct simrt_stream *stream, const struct simrt_event *event,
                      struct simrt_error *error)
{
    return has_thread(stream->state, error) &&
           add(stream->state, (struct step){AWAIT, .mark = simrt_cpu_mark_take(event, false)});
}

bool simrt_cpu_stream_run(const struct simrt_stream *stream, struct simrt_workers *workers,
                          const struct simrt_task *task, struct simrt_error *error)
{
    return has_thread(stream->state, error) &&
           add(stream->state, (struct step){RUN, .run = {workers, *task}});
}

bool simrt_cpu_stream_add_shift(const struct simrt_stream *stream, struct simrt_workers *workers,
                                const struct simrt_task *task, struct simrt_error *error)
{
    struct queue *queue = stream->state;
    queue->has_had_shift = true;
    return has_thread(queue, error) && add(queue, (struct step){SHIFT, .run = {workers, *task}});
}

bool simrt_cpu_stream_is_idle(const struct simrt_stream *stream)
{
    const struct queue *queue = stream->state;
    return queue->done == queue->added;
}

static bool finish(const struct simrt_stream *stream, struct simrt_error *error)
{
    struct queue *queue = stream->state;
    (void)error;
    seal(queue);
    pthread_mutex_lock(&queue->mutex);
    while (!simrt_cpu_stream_is_idle(stream))
        pthread_cond_wait(&queue->was_done, &queue->mutex);
    pthread_mutex_unlock(&queue->mutex);
    return true;
}

static bool open_stream(struct simrt_stream *stream, struct simrt_error *error)
{
    size_t steps = stream->engine->info.pending_slots * STEPS_PER_SLOT;
    steps = steps > LEAST_RING_STEPS ? steps : LEAST_RING_STEPS;
    struct queue *queue =
        simrt_allocate(sizeof *queue + steps * sizeof *queue->ring, "a stream", error);
    if (!queue)
        return false;
    queue->ring_steps = steps;
    queue->engine = stream->engine;
    pthread_mutex_init(&queue->mutex, NULL);
    pthread_cond_init(&queue->was_added, NULL);
    pthread_cond_init(&queue->was_done, NULL);
    stream->state = queue;
    return true;
}

static void close_stream(const struct simrt_stream *stream)
{
    struct queue *queue = stream->state;
    pthread_mutex_lock(&queue->mutex);
    queue->stopping = true;
    pthread_cond_signal(&queue->was_added);
    pthread_mutex_unlock(&queue->mutex);
    if (queue->has_thread)
        pthread_join(queue->thread, NULL);
    pthread_cond_destroy(&queue->was_done);
    pthread_cond_destroy(&queue->was_added);
    pthread_mutex_destroy(&queue->mutex);
    free(queue);
}

const struct simrt_stream_operations simrt_cpu_streams = {
    .open = open_stream,
    .close = close_stream,
    .copy = add_copy,
    .record = add_record,
    .await = add_await,
    .finish = finish,
};
