#include "campaign/server.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "campaign/strays.h"

/* Short, because nobody would see a daemon crash, or a server whose workers outlive it. */
#define EXIT_GRACE_S 0.1
#define STOP_TIMEOUT_S 30.0

struct sb_case_server_desk {
    struct sb_case_server_end end;
    struct sb_error trouble; /* if it has a message */
    _Atomic bool has_ended;
};

struct serving {
    const struct sb_case_server *server;
    int channel;
    pid_t companion;
    struct sb_mask_filter filters[2];
    struct sb_log log;
};

/* No bytes end the stream. */
static bool on_output(void *context, enum sb_stream stream, const char *bytes, size_t length,
                      struct sb_error *error)
{
    struct serving *serving = context;
    return sb_log_write_masked(&serving->log, &serving->filters[stream], bytes, length, error);
}

static bool on_tick(void *context)
{
    return sb_channel_wait(((const struct serving *)context)->channel, 0) != SB_CHANNEL_CLOSED;
}

static void on_birth(void *context)
{
    sb_strays_wear(((const struct serving *)context)->server->tag);
}

/* The companion dies with simbench, so the host has then outlived that. */
static void on_death(void *context)
{
    const struct serving *serving = context;
    if (getppid() != serving->companion)
        sb_flight_end(serving->server->flight, SB_CAUSE_KILLED, NULL);
}

static void serve(void *context, int channel)
{
    const struct sb_case_server *server = context;
    struct sb_case_server_desk *desk = server->desk;
    struct serving serving = {server, channel, getpid(),
                              .filters = {{.masks = server->masks}, {.masks = server->masks}}};
    struct sb_process process = server->process;
    struct sb_error error;
    process.timeout_s = INFINITY;
    process.term_grace_s = process.exit_grace_s;
    process.exit_grace_s = EXIT_GRACE_S;
    process.on_output = on_output;
    process.on_tick = on_tick;
    process.on_birth = on_birth;
    process.on_death = on_death;
    process.context = &serving;
    unlink(server->log_path);
    if (!sb_log_open(&serving.log, server->log_path, &error) ||
        !sb_process_run(&process, &desk->end.result, &error) ||
        !on_output(&serving, SB_STDOUT, NULL, 0, &error) ||
        !on_output(&serving, SB_STDERR, NULL, 0, &error) || !sb_log_finish(&serving.log, &error))
        desk->trouble = error;
    desk->end.tail = serving.log;
    desk->has_ended = true;
}

bool sb_case_server_start(struct sb_case_server *server, struct sb_error *error)
{
    return (server->desk = sb_companion_share(sizeof *server->desk, error)) &&
           sb_companion_start(&server->companion, "sb-server", serve, server, error);
}

bool sb_case_server_has_ended(const struct sb_case_server *server)
{
    return server->desk && server->desk->has_ended;
}

bool sb_case_server_has_failed(const struct sb_case_server *server)
{
    return sb_case_server_has_ended(server) &&
           (*server->desk->trouble.message || !sb_process_succeeded(&server->desk->end.result));
}

bool sb_case_server_stop(struct sb_case_server *server, struct sb_case_server_end *end,
                         struct sb_error *error)
{
    struct sb_case_server_desk *desk = server->desk;
    if (!desk)
        return true;
    bool has_returned =
        sb_companion_finish(&server->companion, server->process.exit_grace_s + STOP_TIMEOUT_S);
    *end = desk->end;
    if (!has_returned)
        end->result = (struct sb_process_result){.end = SB_PROCESS_LOST};
    bool ok =
        !*desk->trouble.message || SB_FAIL(error, SB_ERROR_SYSTEM, "%s", desk->trouble.message);
    munmap(desk, sizeof *desk);
    server->desk = NULL;
    return ok;
}
