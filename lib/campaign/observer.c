#include "campaign/observer.h"

static void on_host(void *context, const struct sb_host *host, const struct sb_preflight *preflight)
{
    (void)context, (void)host, (void)preflight;
}

static void on_start(void *context, const struct sb_entry *entry)
{
    (void)context, (void)entry;
}

static void on_tick(void *context, const struct sb_sample *latest)
{
    (void)context, (void)latest;
}

static void on_output(void *context, enum sb_stream stream, const char *bytes, size_t length)
{
    (void)context, (void)stream, (void)bytes, (void)length;
}

static void on_end(void *context, const struct sb_entry *entry, enum sb_status status)
{
    (void)context, (void)entry, (void)status;
}

static void on_board(void *context, const struct sb_activity *activities, size_t count)
{
    (void)context, (void)activities, (void)count;
}

static void on_note(void *context, const struct sb_host *host, const char *text)
{
    (void)context, (void)host, (void)text;
}

struct sb_observer sb_observer_quiet(void *context)
{
    return (struct sb_observer){context,   on_host, on_start, on_tick,
                                on_output, on_end,  on_board, .on_note = on_note};
}
