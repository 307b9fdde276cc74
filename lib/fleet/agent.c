#include "fleet/agent.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "archive/attempts.h"
#include "archive/preflight.h"
#include "archive/record.h"
#include "base/companion.h"
#include "base/signals.h"
#include "campaign/rendezvous.h"
#include "core/clock.h"
#include "fleet/result_transfer.h"
#include "fleet/worker.h"

#define FIRST_PATIENCE_S 600.0 /* for the job, which then sets its own */
#define LAST_PATIENCE_S 3.0
#define WORKER_END_S 15.0
#define LONGEST_BEAT_S 5.0
#define BEATS_PER_TIMEOUT 6
#define TICK_MS 1000

struct agent {
    struct sb_wire_reader reader;
    struct sb_job job;
    struct sb_worker worker;
    bool tied;      /* the worker must not outlive the connection */
    bool prepared;  /* the journal holds nothing stale */
    bool connected; /* as far as we know */
    bool stopping;
    double patience_s, beat_s, spoke_s;
    bool owes_inventory;
    size_t delivered; /* of the job's cases */
};

static bool hang_up(struct agent *agent, struct sb_error *error)
{
    agent->connected = false;
    return SB_FAIL(error, SB_ERROR_SYSTEM, "the controller has gone");
}

/* Slurm holds a cancelled job's node until we have gone. */
static bool is_out_of_patience(const struct agent *agent, double since_s)
{
    return sb_clock_now_s() - since_s > (sb_signals_stop_request()
                                             ? fmin(agent->patience_s, LAST_PATIENCE_S)
                                             : agent->patience_s);
}

static void pass_on_stop(struct agent *agent, bool requested)
{
    if (agent->worker.pid && !agent->stopping && (requested || sb_signals_stop_request()))
        agent->stopping = kill(agent->worker.pid, SIGTERM) == 0;
}

static bool send_frame(struct agent *agent, const struct sb_frame *frame, struct sb_error *error)
{
    struct sb_text out = {0};
    sb_wire_add(&out, frame->kind, frame->number, frame->bytes, frame->size);
    agent->spoke_s = sb_clock_now_s();
    for (size_t at = 0; agent->connected && at < out.length;) {
        ssize_t wrote = write(STDOUT_FILENO, out.data + at, out.length - at);
        if (wrote > 0) {
            at += (size_t)wrote;
            agent->spoke_s = sb_clock_now_s();
        } else if (errno == EAGAIN && !is_out_of_patience(agent, agent->spoke_s)) {
            poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, TICK_MS);
        } else {
            agent->connected = false;
        }
    }
    sb_text_release(&out);
    return agent->connected || hang_up(agent, error);
}

/* Sleeps for at most that long, or until there is news on stdin or on `other`. */
static bool listen_once(struct agent *agent, int other, double timeout_s, struct sb_error *error)
{
    char chunk[65536];
    struct pollfd events[] = {{STDIN_FILENO, POLLIN, 0}, {other, POLLIN, 0}};
    poll(events, SB_COUNT(events), (int)(timeout_s * 1000));
    pass_on_stop(agent, false);
    if (events[0].revents) {
        ssize_t got = read(STDIN_FILENO, chunk, sizeof chunk);
        if (got == 0 || (got < 0 && errno != EAGAIN))
            return hang_up(agent, error);
        sb_wire_feed(&agent->reader, chunk, got > 0 ? (size_t)got : 0);
    }
    return sb_clock_now_s() - agent->spoke_s < agent->beat_s ||
           send_frame(agent, &(struct sb_frame){SB_FRAME_ALIVE, agent->prepared, "", 0}, error);
}

/* The next frame that has arrived, apart from those for the worker, which are passed on. */
static enum sb_wire_result take_frame(struct agent *agent, struct sb_frame *frame)
{
    enum sb_wire_result result;
    while ((result = sb_wire_take(&agent->reader, frame)) == SB_WIRE_FRAME) {
        if (frame->kind == SB_FRAME_STOP)
            pass_on_stop(agent, true);
        else if (frame->kind != SB_FRAME_MEET)
            break;
        else if (agent->worker.pid)
            sb_channel_send(agent->worker.channel, frame->bytes);
    }
    return result;
}

static bool await(struct agent *agent, enum sb_frame_kind kind, struct sb_frame *frame,
                  struct sb_error *error)
{
    enum sb_wire_result result;
    double started_s = sb_clock_now_s();
    while ((result = take_frame(agent, frame)) == SB_WIRE_EMPTY)
        if (is_out_of_patience(agent, started_s) || !listen_once(agent, -1, agent->beat_s, error))
            return hang_up(agent, error);
    return (result == SB_WIRE_FRAME && frame->kind == kind) || hang_up(agent, error);
}

/* A request to stop must not wait for the end of a large file. */
static bool send_part(void *context, const struct sb_frame *frame, struct sb_error *error)
{
    struct sb_frame unasked;
    bool listening = listen_once(context, -1, 0, error);
    return take_frame(context, &unasked) == SB_WIRE_EMPTY && listening
               ? send_frame(context, frame, error)
               : hang_up(context, error);
}

/* `entry` is NULL for the inventory. */
static bool deliver(struct agent *agent, const struct sb_entry *entry, struct sb_error *error)
{
    struct sb_arena arena = {0};
    struct sb_frame answer;
    const char *folder =
        sb_result_transfer_folder(agent->job.archive.path, agent->job.left.host, entry, &arena);
    bool ok =
        sb_result_transfer_send(folder, entry ? entry->ordinal : 0, send_part, agent, error) &&
        await(agent, SB_FRAME_KEPT, &answer, error);
    sb_arena_release(&arena);
    return ok;
}

/* The controller records the cases that did not run. */
static bool has_news(const struct sb_archive *archive, const struct sb_entry *entry)
{
    struct sb_record record = {0};
    bool news = sb_record_exists(archive, entry) &&
                !(sb_record_read(&record, archive, entry, &(struct sb_error){0}) &&
                  record.status == SB_NOT_RUN);
    sb_record_release(&record);
    return news;
}

static bool deliver_news(struct agent *agent, struct sb_error *error)
{
    const struct sb_job *job = &agent->job;
    if (agent->owes_inventory) {
        struct sb_preflight preflight;
        bool ok = sb_preflight_read(&preflight, &job->archive, job->left.host, error);
        agent->owes_inventory = preflight.state == SB_PREFLIGHT_PENDING;
        sb_preflight_release(&preflight);
        if (!ok || (!agent->owes_inventory && !deliver(agent, NULL, error)))
            return false;
    }
    for (; !agent->owes_inventory && agent->delivered < job->left.count; agent->delivered++) {
        const struct sb_entry *entry = &job->left.entries[agent->delivered];
        if (!has_news(&job->archive, entry))
            break;
        if (!deliver(agent, entry, error))
            return false;
    }
    return true;
}

/* Returns once the worker has ended. */
static bool follow_worker(struct agent *agent, struct sb_error *error)
{
    struct sb_frame frame;
    char post[SB_RENDEZVOUS_BYTES];
    for (;;) {
        if (take_frame(agent, &frame) != SB_WIRE_EMPTY)
            return hang_up(agent, error);
        enum sb_channel_event event =
            sb_channel_receive(agent->worker.channel, 0, post, sizeof post);
        if (event == SB_CHANNEL_CLOSED)
            break;
        if (event == SB_CHANNEL_QUIET) {
            if (!listen_once(agent, agent->worker.channel, agent->beat_s, error))
                return false;
            continue;
        }
        if (*post) {
            if (!send_frame(agent, &(struct sb_frame){SB_FRAME_MEET, 0, post, strlen(post)}, error))
                return false;
            continue;
        }
        agent->prepared = true;
        if (!send_frame(agent, &(struct sb_frame){SB_FRAME_ALIVE, true, "", 0}, error) ||
            !deliver_news(agent, error))
            return false;
        sb_channel_nudge(agent->worker.channel);
    }
    waitpid(agent->worker.pid, NULL, 0);
    agent->worker.pid = 0;
    return true;
}

static bool take_job(struct agent *agent, struct sb_error *error)
{
    struct sb_frame frame;
    struct sb_text snapshot = {0};
    bool ok = await(agent, SB_FRAME_SNAPSHOT, &frame, error);
    if (ok)
        sb_text_add(&snapshot, frame.bytes, frame.size);
    ok = ok && await(agent, SB_FRAME_JOB, &frame, error) &&
         sb_job_open(&agent->job, ".", &snapshot, frame.bytes, error);
    sb_text_release(&snapshot);
    if (!ok)
        return false;
    const struct sb_platform *platform = agent->job.left.host->platform;
    agent->tied = !sb_platform_transport(platform)->outlives_link;
    agent->patience_s = agent->tied ? INFINITY : platform->host_timeout_s;
    agent->beat_s = fmin(platform->host_timeout_s / BEATS_PER_TIMEOUT, LONGEST_BEAT_S);
    agent->owes_inventory = !agent->job.inventory;
    return true;
}

/* A worker holds the lock from its birth, but admits no agent while it checks the host. */
static bool attach_or_lock(struct agent *agent, struct sb_error *error)
{
    while (!sb_worker_attach(&agent->worker) && !sb_archive_lock(&agent->job.archive, error)) {
        sb_archive_unlock(&agent->job.archive);
        if (error->kind != SB_ERROR_INPUT || sb_signals_stop_request() ||
            !listen_once(agent, -1, 0, error))
            return false;
    }
    return true;
}

static bool see_through(struct agent *agent, struct sb_error *error)
{
    if (!attach_or_lock(agent, error))
        return false;
    agent->prepared = agent->worker.pid || agent->job.aim != SB_JOB_RUN;
    bool ok = agent->prepared || sb_worker_start(&agent->worker, &agent->job, agent->tied, error);
    sb_archive_unlock(&agent->job.archive);
    if (!ok)
        return false;
    pass_on_stop(agent, agent->job.aim == SB_JOB_STOP);
    return (!agent->prepared || deliver_news(agent, error)) &&
           (!agent->worker.pid || follow_worker(agent, error));
}

/* The next platform on this host must find it idle. */
static void end_worker(struct agent *agent)
{
    pass_on_stop(agent, true);
    for (double deadline_s = sb_clock_now_s() + WORKER_END_S; sb_clock_now_s() < deadline_s;)
        if (sb_channel_wait(agent->worker.channel, agent->beat_s) == SB_CHANNEL_CLOSED)
            return;
}

/* They travel with their case's result, so a later resume must find them here. */
static bool holds_attempts(const struct agent *agent)
{
    const struct sb_job *job = &agent->job;
    bool found = false;
    for (size_t i = agent->delivered; !found && i < job->left.count; i++) {
        struct sb_arena arena = {0};
        found = sb_attempts_count(sb_case_folder(job->archive.path, &job->left.entries[i], &arena));
        sb_arena_release(&arena);
    }
    return found;
}

/* Returns whether the controller then asks to remove the folder. */
static bool conclude(struct agent *agent, bool ok, struct sb_error *error)
{
    struct sb_text why = {0};
    struct sb_frame frame;
    enum sb_ending ending = ok ? sb_worker_ending(&why) : SB_ENDING_BROKEN;
    /* A host that has changed may still hold cases that it finished before. */
    if (!ok || ((agent->prepared || ending == SB_ENDING_REFUSED) && !deliver_news(agent, error))) {
        ending = SB_ENDING_BROKEN;
        sb_text_truncate(&why, 0);
        sb_text_puts(&why, error->message);
    }
    if (agent->worker.pid && (agent->connected || agent->tied))
        end_worker(agent);
    frame = (struct sb_frame){SB_FRAME_DONE, ending, sb_text_string(&why), why.length};
    ok = send_frame(agent, &frame, error) && await(agent, SB_FRAME_REMOVE, &frame, error);
    sb_text_release(&why);
    return ok && !agent->worker.pid && !holds_attempts(agent);
}

bool sb_agent_serve(const char *folder)
{
    struct sb_error error;
    struct agent agent = {.reader.limit_bytes = 2 * (size_t)SB_MANIFEST_MAX_BYTES,
                          .connected = true,
                          .patience_s = FIRST_PATIENCE_S,
                          .beat_s = 1,
                          .spoke_s = sb_clock_now_s()};
    signal(SIGHUP, SIG_IGN); /* a lost connection is no request to stop */
    signal(SIGCHLD, SIG_DFL);
    sb_signals_catch();
    fcntl(STDOUT_FILENO, F_SETFL, fcntl(STDOUT_FILENO, F_GETFL) | O_NONBLOCK);
    bool inside =
        chdir(folder) == 0 || SB_FAIL_ERRNO(&error, SB_ERROR_SYSTEM, "cannot enter '%s'", folder);
    bool ok = inside && take_job(&agent, &error) && see_through(&agent, &error);
    /* By its full path: while we waited on a dead connection, a resume may have made it anew. */
    bool unneeded = conclude(&agent, ok, &error) ||
                    (inside && !sb_path_exists(sb_path_join(folder, SB_CAMPAIGN_FILE,
                                                            &agent.job.archive.arena)));
    sb_job_release(&agent.job);
    sb_wire_release(&agent.reader);
    return unneeded;
}
