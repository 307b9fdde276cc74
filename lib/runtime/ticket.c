/* Buffers and events that two processes share. */
#include <string.h>
#include <unistd.h>

#include "runtime/engine.h"

#define TICKET_MARK "simrt 1"

struct contents {
    char mark[sizeof TICKET_MARK];
    uint64_t bytes; /* 0 for an event */
    uint32_t backend;
    struct simrt_handle handle;
};

_Static_assert(sizeof(struct contents) <= sizeof(struct simrt_ticket), "a ticket holds it");

static bool check_tickets(const struct simrt_engine *engine, struct simrt_error *error)
{
    return engine->operations->memory->lend ||
           SIMRT_FAIL(error, SIMRT_UNSUPPORTED, "this back end shares nothing between processes");
}

static struct contents draft(const struct simrt_engine *engine, size_t bytes)
{
    return (struct contents){TICKET_MARK, bytes, engine->info.backend, {.exporter = getpid()}};
}

static void write_ticket(const struct contents *contents, struct simrt_ticket *ticket)
{
    *ticket = (struct simrt_ticket){0};
    memcpy(ticket->bytes, contents, sizeof *contents);
}

static bool read_ticket(const struct simrt_engine *engine, const struct simrt_ticket *ticket,
                        bool of_buffer, struct contents *contents, struct simrt_error *error)
{
    memcpy(contents, ticket->bytes, sizeof *contents);
    if (memcmp(contents->mark, TICKET_MARK, sizeof contents->mark) != 0 ||
        (contents->bytes > 0) != of_buffer || contents->bytes > PTRDIFF_MAX)
        return SIMRT_FAIL(error, SIMRT_INVALID, "that is not the ticket of %s",
                          of_buffer ? "a buffer" : "an event");
    if (contents->backend != engine->info.backend)
        return SIMRT_FAIL(error, SIMRT_UNSUPPORTED, "the ticket is from another back end");
    return contents->handle.exporter != getpid() ||
           SIMRT_FAIL(error, SIMRT_INVALID, "a process cannot import its own ticket");
}

bool simrt_buffer_export(struct simrt_buffer *buffer, struct simrt_engine *engine, size_t bytes,
                         struct simrt_ticket *ticket, struct simrt_error *error)
{
    struct simrt_buffer own = {.bytes = bytes, .engine = engine, .origin = SIMRT_EXPORTED};
    struct contents contents = draft(engine, bytes);
    bool ok = check_tickets(engine, error) && simrt_check_size(bytes, error) &&
              simrt_enter(engine, error) &&
              simrt_leave(engine, simrt_buffer_take(&own, &contents.handle, error));
    *buffer = ok ? own : (struct simrt_buffer){0};
    if (ok)
        write_ticket(&contents, ticket);
    return ok;
}

bool simrt_buffer_import(struct simrt_buffer *buffer, struct simrt_engine *engine,
                         const struct simrt_ticket *ticket, struct simrt_error *error)
{
    struct contents contents;
    *buffer = (struct simrt_buffer){0};
    if (!read_ticket(engine, ticket, true, &contents, error) || !simrt_enter(engine, error))
        return false;
    *buffer =
        (struct simrt_buffer){.bytes = contents.bytes, .engine = engine, .origin = SIMRT_IMPORTED};
    return simrt_leave(engine, simrt_buffer_take(buffer, &contents.handle, error));
}

struct simrt_event *simrt_event_export(struct simrt_engine *engine, struct simrt_ticket *ticket,
                                       struct simrt_error *error)
{
    struct contents contents = draft(engine, 0);
    if (!check_tickets(engine, error) || !simrt_enter(engine, error))
        return NULL;
    struct simrt_event *event = simrt_event_make(engine, false, &contents.handle, error);
    if (simrt_leave(engine, event != NULL))
        write_ticket(&contents, ticket);
    return event;
}

struct simrt_event *simrt_event_import(struct simrt_engine *engine,
                                       const struct simrt_ticket *ticket, struct simrt_error *error)
{
    struct contents contents;
    if (!read_ticket(engine, ticket, false, &contents, error) || !simrt_enter(engine, error))
        return NULL;
    struct simrt_event *event = simrt_event_blank(engine, error);
    if (simrt_leave(engine,
                    event && engine->operations->events->import(event, &contents.handle, error)))
        return event;
    simrt_event_release(event);
    return NULL;
}
