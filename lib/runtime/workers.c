#include "runtime/workers.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "core/clock.h"
#include "runtime/engine.h"

#define LINGER_S 0.01

struct worker {
    struct simrt_workers *team;
    pthread_t thread;
    double start_s, end_s;
};

struct simrt_workers {
    const struct sb_topology *topology;
    const unsigned *cpus;
    atomic_size_t ready; /* how many have woken for this round */
    atomic_bool resting;

    /* Changed under the mutex, as is all below. Lingering workers read them without it. */
    _Atomic uint64_t round;
    atomic_size_t busy; /* while it is not zero, the task does not change */
    atomic_bool stopping;

    pthread_mutex_t mutex;
    pthread_cond_t wake, done;
    struct simrt_task task;
    size_t repeats;
    struct simrt_error pin_error;

    size_t count;
    struct worker members[];
};

static void run_round(struct worker *worker, size_t index)
{
    struct simrt_workers *team = worker->team;
    const struct simrt_task task = team->task;
    const size_t repeats = team->repeats, count = team->count;

    /* Threads wake tens of microseconds apart, which must stay out of the time. */
    atomic_fetch_add(&team->ready, 1);
    while (atomic_load(&team->ready) < count)
        sched_yield();

    double start_s = sb_clock_now_s();
    for (size_t i = 0; i < repeats; i++)
        task.cpu(task.arguments, index, count);
    worker->end_s = sb_clock_now_s();
    worker->start_s = start_s;
}

/* Stays awake for a next round that follows at once. A hypervisor wakes a sleeping virtual CPU near
 * the one that woke it, and so soon has them all share one path to memory. Takes the mutex locked,
 * and leaves it so. */
static void linger(struct simrt_workers *team, uint64_t round)
{
    pthread_mutex_unlock(&team->mutex);
    double end_s = sb_clock_now_s() + LINGER_S;
    while (team->round == round && !team->stopping && !team->resting) {
        if (team->busy)
            end_s = sb_clock_now_s() + LINGER_S;
        else if (sb_clock_now_s() >= end_s)
            break;
        sched_yield();
    }
    while (pthread_mutex_trylock(&team->mutex) != 0)
        sched_yield();
}

static void *serve(void *argument)
{
    struct worker *worker = argument;
    struct simrt_workers *team = worker->team;
    size_t index = (size_t)(worker - team->members);
    struct sb_error cause;
    bool pinned = team->cpus ? sb_topology_pin(team->topology, team->cpus[index], &cause)
                             : sb_topology_unpin(team->topology, &cause);

    pthread_mutex_lock(&team->mutex);
    if (!pinned)
        simrt_error_set(&team->pin_error, SIMRT_FAULT, "%s", cause.message);
    for (uint64_t round = 0;; round++) {
        if (--team->busy == 0)
            pthread_cond_signal(&team->done);
        linger(team, round);
        while (team->round == round && !team->stopping)
            pthread_cond_wait(&team->wake, &team->mutex);
        if (team->stopping)
            break;
        pthread_mutex_unlock(&team->mutex);
        run_round(worker, index);
        pthread_mutex_lock(&team->mutex);
    }
    pthread_mutex_unlock(&team->mutex);
    return NULL;
}

/* Takes the mutex locked and leaves it unlocked. */
static void wait_until_idle(struct simrt_workers *team)
{
    while (team->busy)
        pthread_cond_wait(&team->done, &team->mutex);
    pthread_mutex_unlock(&team->mutex);
}

struct simrt_workers *simrt_workers_start(const struct sb_topology *topology, const unsigned *cpus,
                                          size_t count, struct simrt_error *error)
{
    struct simrt_workers *team =
        simrt_allocate(sizeof *team + count * sizeof *team->members, "workers", error);
    if (!team)
        return NULL;
    team->topology = topology;
    team->cpus = cpus;
    pthread_mutex_init(&team->mutex, NULL);
    pthread_cond_init(&team->wake, NULL);
    pthread_cond_init(&team->done, NULL);

    int cause = 0;
    pthread_mutex_lock(&team->mutex);
    while (team->count < count && !cause) {
        struct worker *worker = &team->members[team->count];
        worker->team = team;
        cause = pthread_create(&worker->thread, NULL, serve, worker);
        team->count += cause == 0;
    }
    team->busy = team->count;
    wait_until_idle(team);

    if (!cause && team->pin_error.status == SIMRT_OK)
        return team;
    if (cause)
        simrt_error_set(error, SIMRT_FAULT, "cannot start worker %zu of %zu: %s", team->count + 1,
                        count, strerror(cause));
    else
        *error = team->pin_error;
    simrt_workers_stop(team);
    return NULL;
}

void simrt_workers_begin(struct simrt_workers *workers, const struct simrt_task *task,
                         size_t repeats)
{
    pthread_mutex_lock(&workers->mutex);
    atomic_store(&workers->ready, 0);
    workers->resting = false;
    workers->task = *task;
    workers->repeats = repeats;
    workers->busy = workers->count;
    workers->round++;
    pthread_cond_broadcast(&workers->wake);
    pthread_mutex_unlock(&workers->mutex);
}

double simrt_workers_finish(struct simrt_workers *workers)
{
    pthread_mutex_lock(&workers->mutex);
    wait_until_idle(workers);

    double start_s = INFINITY, end_s = -INFINITY;
    for (size_t i = 0; i < workers->count; i++) {
        start_s = fmin(start_s, workers->members[i].start_s);
        end_s = fmax(end_s, workers->members[i].end_s);
    }
    return end_s - start_s;
}

void simrt_workers_rest(struct simrt_workers *workers)
{
    workers->resting = true;
}

void simrt_workers_stop(struct simrt_workers *workers)
{
    if (!workers)
        return;
    pthread_mutex_lock(&workers->mutex);
    workers->stopping = true;
    pthread_cond_broadcast(&workers->wake);
    pthread_mutex_unlock(&workers->mutex);
    for (size_t i = 0; i < workers->count; i++)
        pthread_join(workers->members[i].thread, NULL);
    pthread_cond_destroy(&workers->done);
    pthread_cond_destroy(&workers->wake);
    pthread_mutex_destroy(&workers->mutex);
    free(workers);
}
