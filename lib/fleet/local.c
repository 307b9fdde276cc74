#include "fleet/local.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/signals.h"
#include "campaign/campaign.h"
#include "core/clock.h"

static void report(enum sb_frame_kind kind, uint64_t number, const char *text)
{
    struct sb_text out = {0};
    sb_wire_add(&out, kind, number, text, strlen(text));
    sb_file_write_all(STDOUT_FILENO, out.data, out.length);
    sb_text_release(&out);
}

static void on_host(void *context, const struct sb_host *host, const struct sb_preflight *preflight)
{
    (void)context, (void)host, (void)preflight;
    report(SB_FRAME_CLOSE, 0, "");
}

static void on_end(void *context, const struct sb_entry *entry, enum sb_status status)
{
    (void)context, (void)status;
    report(SB_FRAME_CLOSE, entry->ordinal, "");
}

static int run(void *context)
{
    const struct sb_connection *connection = context;
    struct sb_error error;
    struct sb_observer observer = sb_observer_quiet(NULL);
    observer.on_host = on_host;
    observer.on_end = on_end;
    if (sb_campaign_run_slice(connection->fleet->executor.archive, connection->collector.work,
                              &observer, &error))
        return 0;
    report(SB_FRAME_DONE, SB_ENDING_BROKEN, error.message);
    return 1;
}

static bool take_reports(struct sb_connection *connection, struct sb_error *error)
{
    char chunk[4096];
    struct sb_frame frame;
    for (size_t got; (got = sb_link_read(&connection->link, chunk, sizeof chunk)) != 0;) {
        sb_wire_feed(&connection->reader, chunk, got);
        while (sb_wire_take(&connection->reader, &frame) == SB_WIRE_FRAME) {
            if (frame.kind == SB_FRAME_DONE)
                return SB_FAIL(error, SB_ERROR_SYSTEM, "%s", frame.bytes);
            if (!sb_collector_notice(&connection->collector, frame.number, error))
                return false;
            connection->since_s = sb_clock_now_s();
        }
    }
    sb_link_flush(&connection->link);
    return true;
}

bool sb_local_step(struct sb_connection *connection, struct sb_error *error)
{
    struct sb_link *link = &connection->link;
    if (connection->failure != SB_RECORDED) {
        connection->phase = SB_CONNECTION_OVER;
        return sb_collector_settle(&connection->collector, connection->failure,
                                   connection->reason.data, false, error);
    }
    struct sb_link_child child = {
        .function = run, .context = connection, .kept = connection->fleet->executor.archive->lock};
    if (connection->phase == SB_CONNECTION_PAUSED && !sb_link_start(link, &child, error))
        return false;
    connection->phase = SB_CONNECTION_WORKING;
    if (sb_signals_stop_request() && !connection->stopping && link->pid)
        connection->stopping = kill(link->pid, sb_signals_stop_request()) == 0;
    bool ended = sb_link_has_ended(link);
    if (!take_reports(connection, error))
        return false;
    connection->phase = ended ? SB_CONNECTION_OVER : SB_CONNECTION_WORKING;
    return !ended || !link->status ||
           SB_FAIL(error, SB_ERROR_SYSTEM,
                   "the process that ran the platform '%s' was killed, or ran out of memory",
                   connection->collector.work->host->name);
}
