/* An engine's slots, each of which owns the buffers of one copy until it is proven done.
 *
 * A copy keeps its slot when it is dropped. The dropped ones are the retirement queue: it cannot
 * overflow, and so dropping needs neither a lock nor memory. */
#include <stdatomic.h>
#include <stdlib.h>

#include "runtime/engine.h"

enum state {
    FREE,
    HELD,
    DROPPED,
    RETAINED,
    STATES,
};

struct slot {
    /* The copy's serial number times STATES, plus its state: a stale handle cannot drop a later
     * copy. All else belongs to whoever has entered the engine. */
    _Atomic uint64_t tag;
    struct simrt_transfer transfer;
    struct simrt_event *done;  /* stays for the slot's next copy */
    struct simrt_event *ready; /* of `transfer.published` */
    bool unmarked;             /* `done` could not be recorded behind the copy */
};

struct simrt_slots {
    uint64_t serial;
    size_t occupied, next;
    struct slot items[];
};

static enum state state_of(const struct slot *slot)
{
    return (enum state)(slot->tag % STATES);
}

static void retain(struct slot *slot)
{
    slot->tag = RETAINED;
}

/* What it owned has been released, or has passed to another. */
static void vacate(struct simrt_slots *slots, struct slot *slot)
{
    simrt_event_release(slot->ready);
    slot->ready = NULL;
    slot->tag = FREE;
    slots->occupied--;
}

/* An engine with a fault skips its await, so its being done says nothing of the producer. */
static bool producer_is_done(const struct slot *slot)
{
    struct simrt_error error;
    return !slot->ready || simrt_event_wait(slot->ready, 0, &error) ||
           error.status != SIMRT_TIMEOUT;
}

static void retire(struct simrt_slots *slots, struct slot *slot)
{
    if (!producer_is_done(slot))
        return;
    simrt_transfer_release(&slot->transfer);
    vacate(slots, slot);
}

bool simrt_slots_open(struct simrt_engine *engine, struct simrt_error *error)
{
    size_t bytes = sizeof *engine->slots + engine->info.pending_slots * sizeof(struct slot);
    engine->slots = simrt_allocate(bytes, "an engine", error);
    return engine->slots != NULL;
}

void simrt_slots_retire(struct simrt_engine *engine)
{
    struct simrt_slots *slots = engine->slots;
    for (size_t i = 0; slots->occupied && i < engine->info.pending_slots; i++)
        if (state_of(&slots->items[i]) >= DROPPED)
            retire(slots, &slots->items[i]);
}

void simrt_slots_close(struct simrt_engine *engine, bool proven)
{
    for (size_t i = 0; engine->slots && i < engine->info.pending_slots; i++) {
        struct slot *slot = &engine->slots->items[i];
        if (proven && state_of(slot) != FREE)
            retire(engine->slots, slot);
        simrt_event_release(slot->ready);
        simrt_event_release(slot->done);
    }
    free(engine->slots);
}

/* Fails with SIMRT_TIMEOUT, or with the engine's fault. */
static bool prove(struct simrt_engine *engine, const struct slot *slot, double timeout_s,
                  struct simrt_error *error)
{
    if (slot->unmarked)
        simrt_engine_raise(engine, "a copy was begun, but the event that marks its end was not");
    if (simrt_engine_fault(engine, error))
        return false;
    bool done = engine->operations->events->wait(slot->done, timeout_s, error) &&
                simrt_check_alarm(slot->ready, error);
    if (!done && error->status != SIMRT_TIMEOUT)
        simrt_fault_keep(engine, error);
    return simrt_sound(engine, done, error);
}

/* Releasing memory makes CUDA wait for the whole device, so this retires no more than it must. */
static struct slot *find_room(struct simrt_engine *engine, struct simrt_error *error)
{
    struct simrt_slots *slots = engine->slots;
    size_t count = engine->info.pending_slots;
    for (size_t tried = 0; tried < count; tried++) {
        struct slot *slot = &slots->items[slots->next];
        slots->next = (slots->next + 1) % count;
        if (slots->occupied == count && state_of(slot) == DROPPED) {
            if (prove(engine, slot, 0, error)) {
                retire(slots, slot);
            } else if (error->status != SIMRT_TIMEOUT) {
                retain(slot);
                return NULL;
            }
        }
        if (state_of(slot) == FREE)
            return slot;
    }
    struct simrt_census census = simrt_engine_census(engine);
    simrt_error_set(error, SIMRT_FULL,
                    "all %zu slots are taken, by %zu held, %zu dropped and %zu retained copies: "
                    "wait for some, or raise pending_slots",
                    count, census.held, census.dropped, census.retained);
    return NULL;
}

bool simrt_slots_begin(struct simrt_pending *pending, struct simrt_transfer *transfer,
                       struct simrt_publication *publication, const struct simrt_copy *copy,
                       struct simrt_error *error)
{
    struct simrt_engine *engine = transfer->buffer.engine;
    const struct simrt_stream_operations *streams = engine->operations->streams;
    struct slot *slot = find_room(engine, error);
    if (slot && !slot->done)
        slot->done = simrt_event_make(engine, false, NULL, error);
    if (!slot || !slot->done ||
        (publication && !streams->await(&engine->stream, publication->ready, error)) ||
        !streams->copy(&engine->stream, copy, error))
        return false;

    /* The copy is under way, so it is too late to refuse. */
    slot->unmarked = !streams->record(&engine->stream, slot->done, error);
    slot->transfer = *transfer;
    *transfer = (struct simrt_transfer){0};
    if (publication) {
        slot->transfer.published = publication->buffer;
        slot->transfer.published.engine = engine;
        slot->ready = publication->ready;
        free(publication);
    }
    struct simrt_slots *slots = engine->slots;
    *pending = (struct simrt_pending){engine, (size_t)(slot - slots->items), ++slots->serial};
    slot->tag = pending->serial * STATES + HELD;
    slots->occupied++;
    return true;
}

bool simrt_pending_wait(struct simrt_pending *pending, double timeout_s,
                        struct simrt_transfer *transfer, struct simrt_error *error)
{
    struct simrt_engine *engine = pending->engine;
    struct slot *slot = engine ? &engine->slots->items[pending->slot] : NULL;
    if (!slot || slot->tag != pending->serial * STATES + HELD)
        return SIMRT_FAIL(error, SIMRT_INVALID,
                          "the handle has no copy: it was waited for, dropped or never begun");
    if (!simrt_check_timeout(timeout_s, error) || !simrt_enter_to_wait(engine, false, error))
        return false;
    bool done = prove(engine, slot, timeout_s, error);
    if (!done && error->status == SIMRT_TIMEOUT)
        return simrt_leave(engine, false);
    if (done) {
        *transfer = slot->transfer;
        vacate(engine->slots, slot);
    } else {
        retain(slot);
    }
    *pending = (struct simrt_pending){0};
    return simrt_leave(engine, done);
}

void simrt_pending_drop(struct simrt_pending *pending)
{
    uint64_t held = pending->serial * STATES + HELD;
    if (pending->engine)
        atomic_compare_exchange_strong(&pending->engine->slots->items[pending->slot].tag, &held,
                                       DROPPED);
    *pending = (struct simrt_pending){0};
}

struct simrt_census simrt_engine_census(const struct simrt_engine *engine)
{
    size_t counts[STATES] = {0};
    for (size_t i = 0; i < engine->info.pending_slots; i++)
        counts[state_of(&engine->slots->items[i])]++;
    return (struct simrt_census){counts[HELD], counts[DROPPED], counts[RETAINED]};
}
