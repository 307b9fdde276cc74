/* An event on the CPU: counters of its records, in memory that another process may map. */
#include <stdlib.h>

#include "core/clock.h"
#include "runtime/cpu/cpu.h"
#include "runtime/futex.h"

/* Only the recorder and its stream write here. No lock, since a process may die at any time. */
struct progress {
    _Atomic uint64_t recorded, reached;
    _Atomic uint64_t failed; /* the last record that had a fault before it */
    _Atomic uint32_t futex;
    _Atomic double time_s;
    /* Written before `failed` leaves zero, and never again. */
    uint64_t first_failed;
    struct simrt_error first_fault;
};

struct simrt_cpu_event {
    atomic_size_t users;
    struct progress *progress, own;
    struct simrt_buffer mapping; /* where it is shared */
};

struct simrt_cpu_mark simrt_cpu_mark_take(const struct simrt_event *event, bool is_new)
{
    struct simrt_cpu_event *state = event->state;
    state->users++;
    return (struct simrt_cpu_mark){state, is_new ? ++state->progress->recorded
                                                 : state->progress->recorded};
}

void simrt_cpu_mark_release(struct simrt_cpu_mark mark)
{
    if (--mark.event->users)
        return;
    if (mark.event->mapping.data)
        simrt_cpu_memory.release(0, &mark.event->mapping);
    free(mark.event);
}

void simrt_cpu_mark_reach(struct simrt_cpu_mark mark, const struct simrt_error *fault)
{
    struct progress *progress = mark.event->progress;
    if (fault && !progress->failed) {
        progress->first_failed = mark.number;
        progress->first_fault = *fault;
    }
    if (fault)
        progress->failed = mark.number;
    progress->time_s = sb_clock_now_s();
    progress->reached = mark.number;
    simrt_bell_ring(&progress->futex);
}

bool simrt_cpu_mark_wait(struct simrt_cpu_mark mark, double timeout_s, struct simrt_error *error)
{
    struct progress *progress = mark.event->progress;
    double end_s = sb_clock_now_s() + timeout_s;
    for (uint32_t seen = progress->futex; progress->reached < mark.number; seen = progress->futex) {
        double left_s = end_s - sb_clock_now_s();
        if (left_s <= 0)
            return SIMRT_FAIL(error, SIMRT_TIMEOUT, "the work is not done after %g s", timeout_s);
        simrt_bell_wait(&progress->futex, seen, left_s);
    }
    /* A later record's failure counts too, since it may hide this one's. */
    return !mark.number || progress->failed < mark.number ||
           SIMRT_FAIL(error, SIMRT_FAULT, "the work that was waited for failed%s: %.*s",
                      mark.number > progress->first_failed ? "; this event's first fault was" : "",
                      (int)sizeof progress->first_fault.message, progress->first_fault.message);
}

static struct simrt_cpu_event *make(struct simrt_event *event, int origin,
                                    struct simrt_error *error)
{
    struct simrt_cpu_event *state = simrt_allocate(sizeof *state, "an event", error);
    if (!state)
        return NULL;
    state->users = 1;
    state->progress = &state->own;
    state->mapping = (struct simrt_buffer){.bytes = sizeof state->own, .origin = origin};
    event->state = state;
    return state;
}

static bool create(struct simrt_event *event, struct simrt_handle *handle,
                   struct simrt_error *error)
{
    struct simrt_cpu_event *state = make(event, SIMRT_EXPORTED, error);
    if (!state || (handle && !simrt_cpu_memory.lend(&state->mapping, handle, error)))
        return false;
    if (handle)
        state->progress = state->mapping.data;
    return true;
}

static bool import(struct simrt_event *event, const struct simrt_handle *handle,
                   struct simrt_error *error)
{
    struct simrt_cpu_event *state = make(event, SIMRT_IMPORTED, error);
    if (!state || !simrt_cpu_memory.borrow(&state->mapping, handle, error))
        return false;
    state->progress = state->mapping.data;
    return true;
}

static void release(const struct simrt_event *event)
{
    simrt_cpu_mark_release((struct simrt_cpu_mark){.event = event->state});
}

static bool wait_for_event(const struct simrt_event *event, double timeout_s,
                           struct simrt_error *error)
{
    struct simrt_cpu_event *state = event->state;
    return simrt_cpu_mark_wait((struct simrt_cpu_mark){state, state->progress->recorded}, timeout_s,
                               error);
}

static bool elapsed(const struct simrt_event *from, const struct simrt_event *to, double *seconds,
                    struct simrt_error *error)
{
    const struct simrt_cpu_event *first = from->state, *second = to->state;
    (void)error;
    *seconds = second->progress->time_s - first->progress->time_s;
    return true;
}

const struct simrt_event_operations simrt_cpu_events = {
    .create = create,
    .import = import,
    .release = release,
    .wait = wait_for_event,
    .elapsed = elapsed,
};
