/* Copies of pageable memory through pinned slots.
 *
 * One thread's memcpy is several times slower than a GPU's link. So each of a team of threads has a
 * lane: a stream and a few slots, one for it to copy while the device copies the others. */
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/engine.h"
#include "runtime/workers.h"

enum {
    /* With two, a download from an H200 is a quarter slower. */
    SLOTS = 4,
    /* Large enough to hide the cost of a step, and small enough to stay in a core's share of the
     * caches. */
    SLOT_BYTES = 2 << 20,
    LEAST_PIECE_BYTES = 128 << 10,
    /* A copy of this size would not stay in the caches anyway. */
    UNCACHED_BYTES = 32 << 20,
};

struct slot {
    char *memory;
    struct simrt_event *copied;
    size_t offset, bytes; /* of the piece that the device is copying; 0 bytes for none */
};

struct lane {
    struct simrt_stream stream;
    struct simrt_shared memory;
    struct slot slots[SLOTS];
    bool failed;
    struct simrt_error error;
};

struct simrt_staging {
    struct simrt_engine *engine;
    struct simrt_workers *team;

    /* The copy in hand. */
    struct simrt_copy whole;
    bool uploads;
    size_t piece_bytes;
    atomic_size_t next_offset;

    struct lane lanes[];
};

/* A lane's own thread opens it, so that its slots lie on the node where it runs. */
static void open_lane(const void *arguments, size_t worker, size_t workers)
{
    struct simrt_staging *staging = (struct simrt_staging *)arguments;
    struct simrt_engine *engine = staging->engine;
    struct lane *lane = &staging->lanes[worker];
    (void)workers;
    /* From another node the copy is only slower. */
    simrt_engine_bind_thread(engine, &lane->error);
    lane->stream.engine = engine;
    bool ok = engine->operations->streams->open(&lane->stream, &lane->error) &&
              simrt_shared_take(&lane->memory, engine, engine->info.pending_binding,
                                (size_t)SLOTS * SLOT_BYTES, &lane->error);
    for (size_t i = 0; ok && i < SLOTS; i++) {
        lane->slots[i].memory = (char *)lane->memory.host + i * SLOT_BYTES;
        lane->slots[i].copied = simrt_event_make(engine, false, NULL, &lane->error);
        ok = lane->slots[i].copied != NULL;
    }
    lane->failed = !ok;
}

static void close_lane(struct lane *lane)
{
    if (!lane->stream.state)
        return;
    const struct simrt_stream_operations *streams = lane->stream.engine->operations->streams;
    if (streams->finish(&lane->stream, &lane->error))
        simrt_shared_release(&lane->memory);
    for (size_t i = 0; i < SLOTS; i++)
        simrt_event_release(lane->slots[i].copied);
    streams->close(&lane->stream);
}

static void copy_on_host(const struct simrt_staging *staging, struct simrt_copy piece)
{
    if (staging->whole.bytes >= UNCACHED_BYTES)
        simrt_stream_copy(&piece);
    else
        memcpy(piece.target, piece.source, piece.bytes);
}

/* Waits until the device is done with the slot's piece, and delivers one that it has downloaded. */
static bool empty_slot(const struct simrt_staging *staging, struct slot *slot,
                       struct simrt_error *error)
{
    if (!slot->bytes)
        return true;
    if (!slot->copied->operations->events->wait(slot->copied, INFINITY, error))
        return simrt_fault_keep(staging->engine, error);
    if (!staging->uploads)
        copy_on_host(staging, (struct simrt_copy){(char *)staging->whole.target + slot->offset,
                                                  slot->memory, slot->bytes});
    slot->bytes = 0;
    return true;
}

/* Leaves it empty if no piece is left. */
static bool fill_slot(struct simrt_staging *staging, struct lane *lane, struct slot *slot)
{
    const struct simrt_copy *whole = &staging->whole;
    slot->offset = atomic_fetch_add(&staging->next_offset, staging->piece_bytes);
    if (slot->offset >= whole->bytes)
        return true;
    size_t left = whole->bytes - slot->offset;
    slot->bytes = left < staging->piece_bytes ? left : staging->piece_bytes;
    struct simrt_copy piece = {slot->memory, (const char *)whole->source + slot->offset,
                               slot->bytes};
    if (staging->uploads) {
        copy_on_host(staging, piece);
        piece.source = slot->memory;
        piece.target = (char *)whole->target + slot->offset;
    }
    const struct simrt_stream_operations *streams = staging->engine->operations->streams;
    return streams->copy(&lane->stream, &piece, &lane->error) &&
           streams->record(&lane->stream, slot->copied, &lane->error);
}

static void run_lane(const void *arguments, size_t worker, size_t workers)
{
    struct simrt_staging *staging = (struct simrt_staging *)arguments;
    struct lane *lane = &staging->lanes[worker];
    (void)workers;
    bool ok = true;
    for (size_t turn = 0, idle = 0; ok && idle < SLOTS; turn++) {
        struct slot *slot = &lane->slots[turn % SLOTS];
        ok = empty_slot(staging, slot, &lane->error) && fill_slot(staging, lane, slot);
        idle += !slot->bytes;
    }
    lane->failed = !ok;
    if (ok)
        return;
    staging->next_offset = staging->whole.bytes;
    staging->engine->operations->streams->finish(&lane->stream, &(struct simrt_error){0});
    for (size_t i = 0; i < SLOTS; i++)
        lane->slots[i].bytes = 0;
}

/* On every lane, or on the first alone in the calling thread. */
static bool run_lanes(struct simrt_staging *staging, const struct simrt_task *task, bool alone,
                      struct simrt_error *error)
{
    size_t count = alone ? 1 : staging->engine->info.staging_threads;
    if (alone) {
        task->cpu(task->arguments, 0, 1);
    } else {
        simrt_workers_begin(staging->team, task, 1);
        simrt_workers_finish(staging->team);
    }
    for (size_t i = 0; i < count; i++) {
        if (staging->lanes[i].failed) {
            *error = staging->lanes[i].error;
            return false;
        }
    }
    return true;
}

static bool open_staging(struct simrt_engine *engine, struct simrt_error *error)
{
    size_t count = engine->info.staging_threads;
    struct simrt_staging *staging =
        simrt_allocate(sizeof *staging + count * sizeof(struct lane), "staging", error);
    if (!staging)
        return false;
    engine->staging = staging;
    staging->engine = engine;
    staging->team = simrt_workers_start(&engine->topology, NULL, count, error);
    const struct simrt_task task = {.cpu = open_lane, .arguments = staging};
    if (staging->team && run_lanes(staging, &task, false, error))
        return true;
    simrt_staging_close(engine);
    return false;
}

void simrt_staging_rest(struct simrt_engine *engine)
{
    if (engine->staging)
        simrt_workers_rest(engine->staging->team);
}

void simrt_staging_close(struct simrt_engine *engine)
{
    if (!engine->staging)
        return;
    simrt_workers_stop(engine->staging->team);
    for (size_t i = 0; i < engine->info.staging_threads; i++)
        close_lane(&engine->staging->lanes[i]);
    free(engine->staging);
    engine->staging = NULL;
}

static bool stage(struct simrt_engine *engine, struct simrt_copy whole, bool uploads,
                  struct simrt_error *error)
{
    if (!simrt_sound(engine, engine->operations->wait(engine, error), error) ||
        (!engine->staging && !open_staging(engine, error)))
        return false;
    struct simrt_staging *staging = engine->staging;
    /* A smaller copy still has two pieces for every lane, where it can. */
    size_t steps = whole.bytes / (2 * engine->info.staging_threads * LEAST_PIECE_BYTES);
    size_t piece_bytes = (steps ? steps : 1) * LEAST_PIECE_BYTES;
    staging->piece_bytes = piece_bytes < SLOT_BYTES ? piece_bytes : SLOT_BYTES;
    staging->whole = whole;
    staging->uploads = uploads;
    staging->next_offset = 0;
    const struct simrt_task task = {.cpu = run_lane, .arguments = staging};
    bool ok = run_lanes(staging, &task, whole.bytes <= LEAST_PIECE_BYTES, error);
    return simrt_sound(engine, ok, error);
}

bool simrt_buffer_upload_staged(const struct simrt_buffer *buffer, size_t offset,
                                const void *source, size_t bytes, struct simrt_error *error)
{
    if (!simrt_check_range(buffer->data, buffer->bytes, offset, bytes, error) ||
        !simrt_enter(buffer->engine, error))
        return false;
    struct simrt_copy whole = {(char *)buffer->data + offset, source, bytes};
    return simrt_leave(buffer->engine, stage(buffer->engine, whole, true, error));
}

bool simrt_buffer_download_staged(const struct simrt_buffer *buffer, size_t offset, void *target,
                                  size_t bytes, struct simrt_error *error)
{
    if (!simrt_check_range(buffer->data, buffer->bytes, offset, bytes, error) ||
        !simrt_enter(buffer->engine, error))
        return false;
    struct simrt_copy whole = {target, (char *)buffer->data + offset, bytes};
    return simrt_leave(buffer->engine, stage(buffer->engine, whole, false, error));
}
