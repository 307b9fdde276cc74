#include "fleet/connection.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "base/signals.h"
#include "base/units.h"
#include "core/clock.h"
#include "fleet/claim.h"
#include "fleet/local.h"
#include "fleet/replies.h"
#include "fleet/route.h"

#define SLOWEST_BYTES_PER_S 262144.0 /* for all hosts together */
#define LEAST_QUEUE_S 5.0            /* even an idle node takes a moment */
#define LONGEST_PAUSE_S 15.0
#define JOB_LOOK_S 0.5
#define PARTING_S 5.0
#define FAREWELL_S 30.0

enum {
    LARGEST_FRAME = 1 << 20,
    MOST_READS = 32, /* in one step, so that other hosts get their turn */
    MOST_FIRST_CALLS = 7,
};

static bool is_queued(const struct sb_connection *connection)
{
    return sb_connection_transport(connection)->is_queued;
}

static const struct sb_secrets *secrets_of(const struct sb_connection *connection)
{
    return &connection->fleet->executor.archive->manifest.secrets;
}

/* Returns what it showed: ssh and srun may quote a secret among their options. */
static const char *note(struct sb_connection *connection, const char *text)
{
    const struct sb_observer *observer = connection->fleet->executor.observer;
    text = sb_masks_hide(&secrets_of(connection)->masks, text, &connection->arena);
    observer->on_note(observer->context, connection->collector.work->host, text);
    return text;
}

static void enter(struct sb_connection *connection, enum sb_connection_phase phase, double for_s)
{
    connection->phase = phase;
    connection->phase_ends_s = connection->fleet->now_s + for_s;
}

static bool is_talking(const struct sb_connection *connection)
{
    return connection->phase >= SB_CONNECTION_CALLING && connection->phase <= SB_CONNECTION_WORKING;
}

static void leave(struct sb_connection *connection)
{
    if (connection->phase == SB_CONNECTION_WORKING)
        sb_reply_send(connection, SB_FRAME_STOP);
    sb_link_hang_up(&connection->link);
    if (connection->phase < SB_CONNECTION_LEAVING)
        enter(connection, SB_CONNECTION_LEAVING,
              connection->phase > SB_CONNECTION_CALLING ? PARTING_S : 0);
}

static void fail(struct sb_connection *connection, enum sb_status status, const char *reason)
{
    connection->failure = status;
    sb_text_puts(&connection->reason, reason);
    leave(connection);
}

static bool was_turned_away(const struct sb_connection *connection)
{
    return connection->phase == SB_CONNECTION_CALLING &&
           sb_route_was_turned_away(sb_connection_platform(connection),
                                    sb_text_string(&connection->link.error_tail));
}

static bool may_call_again(const struct sb_connection *connection)
{
    double now_s = connection->fleet->now_s;
    if (!sb_connection_transport(connection)->outlives_link ||
        (connection->stopping && connection->calls))
        return false;
    if (connection->may_be_working)
        return now_s < connection->due_s &&
               now_s - connection->lost_s < sb_connection_platform(connection)->reconnect_timeout_s;
    return connection->calls < MOST_FIRST_CALLS && was_turned_away(connection);
}

static void lose(struct sb_connection *connection, const char *what)
{
    struct sb_text reason = {0};
    bool is_news = connection->may_be_working && isnan(connection->lost_s);
    connection->lost_s = is_news ? connection->fleet->now_s : connection->lost_s;
    connection->fleet->is_crowded |= was_turned_away(connection);
    sb_text_puts(&reason, what);
    /* srun has more to say once it has ended. */
    if (!is_queued(connection))
        sb_link_add_last_words(&connection->link, &reason);
    if (connection->phase == SB_CONNECTION_CALLING && *connection->reader.noise.text)
        sb_text_printf(&reason, "; its output ends with: %s", connection->reader.noise.text);
    if (may_call_again(connection)) {
        sb_text_puts(&reason, "; reconnecting");
        if (is_news)
            note(connection, reason.data);
        sb_link_release(&connection->link);
        enter(connection, SB_CONNECTION_PAUSED, fmin(exp2(connection->calls) / 2, LONGEST_PAUSE_S));
    } else {
        /* No request to stop: a host that is only cut off goes on, for a resume to collect. */
        enter(connection, SB_CONNECTION_LEAVING, 0);
        /* If srun has ended, Slurm will say whether the node was to blame. */
        connection->has_vanished =
            connection->may_be_working && (!is_queued(connection) || connection->link.pid);
        fail(connection, SB_FAIL_TRANSPORT, reason.data);
    }
    sb_text_release(&reason);
}

/* Returns whether to submit the job. */
static bool follow(struct sb_connection *connection, struct sb_slurm_advice advice)
{
    connection->was_withdrawn = advice.what == SB_SLURM_GIVE_UP;
    if (connection->was_withdrawn)
        fail(connection, SB_FAIL_TRANSPORT, advice.text);
    else if (advice.text)
        note(connection, advice.text);
    return advice.what == SB_SLURM_SUBMIT;
}

static bool prepare_for_slurm(struct sb_connection *connection)
{
    struct sb_fleet *fleet = connection->fleet;
    if (!follow(connection, sb_joint_jobs_admit(&fleet->jobs, &connection->ticket, fleet->now_s))) {
        if (connection->phase == SB_CONNECTION_PAUSED)
            enter(connection, SB_CONNECTION_PAUSED, JOB_LOOK_S);
        return false;
    }
    connection->slurm_id.is_step |= connection->ticket.request.job != NULL;
    return follow(connection, sb_slurm_prepare(&connection->ticket));
}

static void call(struct sb_connection *connection)
{
    if (is_queued(connection) && !prepare_for_slurm(connection))
        return;
    const struct sb_platform *platform = sb_connection_platform(connection);
    struct sb_arena arena = {0};
    struct sb_error error;
    struct sb_strings words = sb_route_command(connection->collector.work, connection->tag,
                                               &connection->ticket.request, &arena);
    for (size_t i = 0; i < words.count; i++)
        words.items[i] = sb_secrets_reveal(secrets_of(connection), words.items[i], &arena);
    struct sb_link_child child = {
        .argv = words.items, .env = sb_route_environment(connection->collector.work->host, &arena)};
    sb_wire_release(&connection->reader);
    sb_result_transfer_release(&connection->collector.transfer);
    connection->fleet->calls_left--;
    connection->calls++;
    connection->called_s = connection->fleet->now_s;
    connection->credit_s = 0;
    connection->files_sent = 0;
    enter(connection, SB_CONNECTION_CALLING,
          is_queued(connection) ? fmax(platform->queue_timeout_s, LEAST_QUEUE_S)
                                : platform->host_timeout_s);
    if (sb_link_start(&connection->link, &child, &error))
        sb_bootstrap_add_script(platform, connection->folder, &connection->fleet->program,
                                sb_link_outbox(&connection->link));
    else
        fail(connection, SB_FAIL_TRANSPORT, error.message);
    sb_arena_release(&arena);
}

static void count_bytes(struct sb_connection *connection, size_t bytes)
{
    connection->credit_s +=
        (double)bytes * fmax((double)connection->fleet->transfers, 1) / SLOWEST_BYTES_PER_S;
    connection->heard_s = connection->fleet->now_s;
}

static void take_frames(struct sb_connection *connection)
{
    struct sb_frame frame;
    struct sb_error error;
    enum sb_wire_result result;
    while (is_talking(connection) &&
           (result = sb_wire_take(&connection->reader, &frame)) != SB_WIRE_EMPTY) {
        if (result == SB_WIRE_GARBLED) {
            fail(connection, SB_FAIL_TRANSPORT,
                 "the host's answer is garbled; does a start-up file leave something printing?");
            return;
        }
        count_bytes(connection, frame.kind == SB_FRAME_DATA ? frame.size : 0);
        if (!sb_reply_to_frame(connection, &frame, &error))
            fail(connection,
                 error.kind == SB_ERROR_UNSUPPORTED ? SB_FAIL_PREFLIGHT : SB_FAIL_TRANSPORT,
                 error.message);
    }
}

/* Returns whether the link has ended, and all that it said has been heard. */
static bool exchange(struct sb_connection *connection)
{
    char chunk[32768];
    bool ended = sb_link_has_ended(&connection->link);
    size_t got = 1;
    for (int i = 0; i < MOST_READS && (got = sb_link_read(&connection->link, chunk, sizeof chunk));
         i++) {
        if (is_talking(connection))
            sb_wire_feed(&connection->reader, chunk, got);
        take_frames(connection);
    }
    size_t sent = sb_link_flush(&connection->link);
    if (sent)
        count_bytes(connection, sent);
    if (is_queued(connection))
        sb_slurm_id_from_srun(&connection->slurm_id, sb_text_string(&connection->link.error_tail));
    return ended && (!got || !is_talking(connection));
}

static const char *say_how_it_ended(struct sb_connection *connection, struct sb_arena *arena)
{
    int status = connection->link.status;
    return sb_arena_printf(arena, "%s%s %s %d",
                           connection->may_be_working ? "the host was lost: " : "",
                           sb_connection_transport(connection)->program,
                           WIFEXITED(status) ? "exited with status" : "died of signal",
                           WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
}

static const char *say_what_is_late(const struct sb_connection *connection, struct sb_arena *arena)
{
    const struct sb_entry *entry = sb_collector_next(&connection->collector);
    if (connection->stopping)
        return "the host did not stop in time";
    if (sb_connection_is_transferring(connection))
        return "a result came too slowly; raise 'host_timeout' for this link";
    return sb_arena_printf(
        arena,
        "the host did not deliver %s within its time limit and the "
        "host_timeout of %s",
        entry ? entry->variant->id : "its inventory",
        sb_format_duration(sb_connection_platform(connection)->host_timeout_s).text);
}

static void talk(struct sb_connection *connection)
{
    const struct sb_platform *platform = sb_connection_platform(connection);
    struct sb_arena arena = {0};
    bool ended = exchange(connection), working = connection->phase == SB_CONNECTION_WORKING;
    if (!is_talking(connection))
        return;
    double now_s = connection->fleet->now_s, charged_s = now_s - connection->credit_s;
    bool silent = working ? now_s - connection->heard_s > platform->host_timeout_s
                          : charged_s > connection->phase_ends_s ||
                                (connection->may_be_working && charged_s > connection->due_s);
    bool queued = is_queued(connection) && connection->phase == SB_CONNECTION_CALLING;
    const char *errors = sb_text_string(&connection->link.error_tail);
    if (ended && queued)
        sb_slurm_hear_refusal(&connection->ticket, errors, now_s);
    if (ended)
        lose(connection, say_how_it_ended(connection, &arena));
    else if (silent && queued)
        lose(connection, sb_arena_printf(&arena, "no node within the queue_timeout of %s",
                                         sb_format_duration(platform->queue_timeout_s).text));
    else if (silent && !working && sb_connection_is_transferring(connection))
        lose(connection,
             "the deployed program did not arrive and start in time; raise 'host_timeout' "
             "for a slow link");
    else if (silent)
        lose(connection,
             sb_arena_printf(&arena, "the host did not answer within the host_timeout of %s",
                             sb_format_duration(platform->host_timeout_s).text));
    else if (working && charged_s > connection->due_s)
        fail(connection, SB_FAIL_TRANSPORT, say_what_is_late(connection, &arena));
    else if (queued)
        follow(connection, sb_slurm_watch(&connection->ticket, &connection->slurm_id, errors,
                                          connection->called_s, now_s));
    sb_arena_release(&arena);
}

/* A host that is cut off gets one more call. */
static void stop(struct sb_connection *connection)
{
    connection->stopping = true;
    connection->calls = 0;
    connection->due_s =
        connection->fleet->now_s + sb_connection_platform(connection)->host_timeout_s;
    if (!connection->may_be_working && !connection->left_working)
        leave(connection);
    else if (connection->phase == SB_CONNECTION_WORKING)
        sb_reply_send(connection, SB_FRAME_STOP);
    else if (connection->phase == SB_CONNECTION_PAUSED)
        enter(connection, SB_CONNECTION_PAUSED, 0);
}

static void start_ending(struct sb_connection *connection)
{
    if (connection->link.pid)
        kill(connection->link.pid, SIGTERM);
    enter(connection, SB_CONNECTION_ENDING, PARTING_S);
}

static void start_farewell(struct sb_connection *connection)
{
    struct sb_link_child child = {
        .argv = sb_slurm_farewell(&connection->slurm_id, connection->tag, &connection->arena).items,
        .env = sb_slurm_environment(&connection->arena)};
    bool needed =
        is_queued(connection) && !sb_slurm_is_elsewhere(sb_connection_platform(connection)) &&
        !isnan(connection->called_s) &&
        (connection->link.pid || connection->link.status || connection->failure != SB_RECORDED);
    if (needed && sb_link_start(&connection->farewell, &child, &(struct sb_error){0}))
        enter(connection, SB_CONNECTION_FAREWELL, FAREWELL_S);
    else
        start_ending(connection);
}

static void hear_farewell(struct sb_connection *connection)
{
    char state[256];
    sb_link_flush(&connection->farewell);
    if (!sb_link_has_ended(&connection->farewell) &&
        connection->fleet->now_s < connection->phase_ends_s)
        return;
    size_t length = sb_link_read(&connection->farewell, state, sizeof state);
    if (length)
        sb_text_printf(&connection->reason, "; %s", sb_excerpt_bytes(state, length).text);
    sb_link_release(&connection->farewell);
    start_ending(connection);
}

/* Slurm has refused the job's time, and the job is gone. */
static void start_over(struct sb_connection *connection)
{
    sb_link_release(&connection->link);
    sb_text_truncate(&connection->reason, 0);
    connection->failure = SB_RECORDED;
    connection->slurm_id = sb_slurm_id_unknown(sb_connection_platform(connection));
    connection->called_s = NAN;
    connection->stopping = false; /* so that the next step takes up a request to stop */
    enter(connection, SB_CONNECTION_PAUSED, 0);
}

static bool settle(struct sb_connection *connection, struct sb_error *error)
{
    struct sb_text *reason = &connection->reason;
    if (connection->ticket.too_long && connection->failure != SB_RECORDED) {
        start_over(connection);
        return true;
    }
    connection->phase = SB_CONNECTION_OVER;
    if (!sb_connection_was_abandoned(connection) &&
        !sb_claim_set(connection->fleet->executor.archive, connection->collector.work->host, NULL,
                      error))
        return false;
    if (sb_collector_is_complete(&connection->collector)) {
        if (connection->leaves_scratch || connection->link.status)
            note(connection, sb_arena_printf(&connection->arena,
                                             "all results are here, but %s may be left there",
                                             connection->folder));
        return true;
    }
    if (connection->failure == SB_RECORDED) {
        sb_text_truncate(reason, 0);
        sb_executor_explain_stop(reason);
        return sb_collector_settle(&connection->collector, SB_NOT_RUN, reason->data, false, error);
    }
    if (is_queued(connection) && connection->failure == SB_FAIL_TRANSPORT &&
        !connection->was_withdrawn)
        sb_link_add_last_words(&connection->link, reason);
    if (connection->leaves_scratch)
        sb_text_printf(reason, "; %s in %s, and run --resume takes up from there",
                       sb_connection_was_abandoned(connection) ? "it may still be at work"
                                                               : "its files are",
                       connection->folder);
    bool has_vanished =
        connection->has_worker && connection->failure == SB_FAIL_TRANSPORT &&
        (connection->has_vanished || (is_queued(connection) && sb_slurm_blames_node(reason->data)));
    return sb_collector_settle(&connection->collector, connection->failure,
                               note(connection, reason->data), has_vanished, error);
}

bool sb_connection_step(struct sb_connection *connection, struct sb_error *error)
{
    if (sb_platform_is_local(sb_connection_platform(connection)))
        return sb_local_step(connection, error);
    unsigned mark = sb_trouble_mark();
    if (sb_signals_stop_request() && !connection->stopping)
        stop(connection);
    if (connection->phase == SB_CONNECTION_PAUSED && connection->fleet->calls_left &&
        connection->fleet->now_s >= connection->phase_ends_s)
        call(connection);
    if (is_talking(connection))
        talk(connection);
    if (!sb_trouble_check(mark, error))
        return false;
    if (connection->phase < SB_CONNECTION_LEAVING)
        return true;
    bool ended = exchange(connection);
    if (connection->phase == SB_CONNECTION_LEAVING &&
        (ended || connection->fleet->now_s >= connection->phase_ends_s))
        start_farewell(connection);
    if (connection->phase == SB_CONNECTION_FAREWELL)
        hear_farewell(connection);
    return connection->phase != SB_CONNECTION_ENDING ||
           (!ended && connection->fleet->now_s < connection->phase_ends_s) ||
           settle(connection, error);
}

void sb_connection_init(struct sb_connection *connection, struct sb_fleet *fleet,
                        const struct sb_slice *work)
{
    *connection = (struct sb_connection){.fleet = fleet,
                                         .collector = {.executor = &fleet->executor, .work = work},
                                         .reader.limit_bytes = LARGEST_FRAME,
                                         .slurm_id = sb_slurm_id_unknown(work->host->platform),
                                         .called_s = NAN,
                                         .lost_s = NAN,
                                         .since_s = sb_clock_now_s()};
    connection->tag = sb_route_tag(fleet->executor.archive, work->host, &connection->arena);
    connection->folder =
        sb_bootstrap_folder(work->host->platform, connection->tag, &connection->arena);
    if (is_queued(connection))
        sb_slurm_ticket_init(&connection->ticket, &fleet->cluster, work, fleet->now_s,
                             &connection->arena);
    connection->left_working = connection->leaves_scratch =
        sb_claim_exists(fleet->executor.archive, work->host);
}

void sb_connection_forbid(struct sb_connection *connection, const char *reason)
{
    fail(connection, SB_FAIL_TRANSPORT, reason);
}

bool sb_connection_is_transferring(const struct sb_connection *connection)
{
    return connection->phase == SB_CONNECTION_GREETING
               ? connection->files_sent > 0
               : connection->phase == SB_CONNECTION_WORKING &&
                     connection->collector.transfer.folder;
}

bool sb_connection_was_abandoned(const struct sb_connection *connection)
{
    return (connection->may_be_working || connection->left_working) &&
           sb_connection_transport(connection)->outlives_link &&
           !sb_collector_is_complete(&connection->collector);
}

struct sb_activity sb_connection_activity(const struct sb_connection *connection)
{
    const struct sb_collector *collector = &connection->collector;
    const struct sb_entry *entry = sb_collector_next(collector);
    const char *doing = entry ? entry->variant->id : "taking its inventory";
    if (connection->phase < SB_CONNECTION_WORKING)
        doing = connection->may_be_working ? "reconnecting"
                : connection->files_sent   ? "receiving the program"
                : connection->phase <= SB_CONNECTION_CALLING && is_queued(connection)
                    ? "queued"
                    : "connecting";
    else if (connection->stopping)
        doing = "stopping";
    else if (connection->is_waiting && connection->phase == SB_CONNECTION_WORKING)
        doing = "waiting for other hosts";
    else if (connection->phase > SB_CONNECTION_WORKING || sb_collector_is_complete(collector))
        doing = "finishing";
    return (struct sb_activity){collector->work->host, doing, connection->since_s, collector->taken,
                                collector->work->count};
}

void sb_connection_release(struct sb_connection *connection)
{
    /* After an error: srun cancels its job, if it is given a moment. */
    if (connection->link.pid && is_queued(connection) && kill(connection->link.pid, SIGTERM) == 0)
        connection->link.pid = 0;
    sb_link_release(&connection->link);
    sb_link_release(&connection->farewell);
    sb_wire_release(&connection->reader);
    sb_result_transfer_release(&connection->collector.transfer);
    sb_text_release(&connection->reason);
    sb_arena_release(&connection->arena);
}
