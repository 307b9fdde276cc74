#include "fleet/visit.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "base/signals.h"
#include "base/units.h"
#include "core/clock.h"
#include "fleet/claim.h"
#include "fleet/local.h"
#include "fleet/route.h"
#include "fleet/ssh.h"
#include "fleet/talk.h"

#define SLOWEST_BYTES_PER_S 262144.0 /* for all hosts together */
#define LEAST_QUEUE_S 5.0            /* even an idle node takes a moment */
#define LONGEST_PAUSE_S 15.0
#define PARTING_S 5.0
#define FAREWELL_S 30.0

enum {
    LARGEST_FRAME = 1 << 20,
    MOST_READS = 32, /* in one step, so that other hosts get their turn */
    MOST_FIRST_CALLS = 7,
    ERROR_LINES = 3,
};

static bool is_slurm(const struct sb_visit *visit)
{
    return sb_visit_platform(visit)->transport == SB_TRANSPORT_SLURM;
}

static const struct sb_secrets *secrets_of(const struct sb_visit *visit)
{
    return &visit->fleet->executor.archive->manifest.secrets;
}

/* Returns what it showed: ssh and srun may quote a secret among their options. */
static const char *note(struct sb_visit *visit, const char *text)
{
    const struct sb_observer *observer = visit->fleet->executor.observer;
    text = sb_masks_hide(&secrets_of(visit)->masks, text, &visit->arena);
    observer->on_note(observer->context, visit->intake.work->host, text);
    return text;
}

static void enter(struct sb_visit *visit, enum sb_visit_phase phase, double for_s)
{
    visit->phase = phase;
    visit->phase_ends_s = visit->fleet->now_s + for_s;
}

static bool is_talking(const struct sb_visit *visit)
{
    return visit->phase >= SB_VISIT_CALLING && visit->phase <= SB_VISIT_WORKING;
}

static void leave(struct sb_visit *visit)
{
    if (visit->phase == SB_VISIT_WORKING)
        sb_talk_say(visit, SB_FRAME_STOP);
    sb_link_hang_up(&visit->link);
    if (visit->phase < SB_VISIT_LEAVING)
        enter(visit, SB_VISIT_LEAVING, visit->phase > SB_VISIT_CALLING ? PARTING_S : 0);
}

static void fail(struct sb_visit *visit, enum sb_status status, const char *reason)
{
    visit->failure = status;
    sb_text_puts(&visit->reason, reason);
    leave(visit);
}

/* The last lines of stderr, where a banner would be the first. */
static void add_last_words(const struct sb_link *link, struct sb_text *text)
{
    struct sb_arena arena = {0};
    struct sb_strings lines = {0};
    char *rest = sb_arena_strdup(&arena, sb_text_string(&link->error_tail));
    for (const char *line; (line = strsep(&rest, "\r\n")) != NULL;)
        if (line[strspn(line, " \t")])
            sb_strings_add(&lines, line, &arena);
    size_t first = lines.count > ERROR_LINES ? lines.count - ERROR_LINES : 0;
    for (size_t i = first; i < lines.count; i++)
        sb_text_printf(text, "%s%s", i == first ? ": " : " | ", sb_excerpt(lines.items[i]).text);
    sb_arena_release(&arena);
}

static bool was_turned_away(const struct sb_visit *visit)
{
    return !is_slurm(visit) && visit->phase == SB_VISIT_CALLING &&
           sb_ssh_was_turned_away(sb_text_string(&visit->link.error_tail));
}

static bool may_call_again(const struct sb_visit *visit)
{
    double now_s = visit->fleet->now_s;
    if (is_slurm(visit) || (visit->stopping && visit->calls))
        return false;
    if (visit->may_be_working)
        return now_s < visit->due_s &&
               now_s - visit->lost_s < sb_visit_platform(visit)->reconnect_timeout_s;
    return visit->calls < MOST_FIRST_CALLS && was_turned_away(visit);
}

static void lose(struct sb_visit *visit, const char *what)
{
    struct sb_text reason = {0};
    bool is_news = visit->may_be_working && isnan(visit->lost_s);
    visit->lost_s = is_news ? visit->fleet->now_s : visit->lost_s;
    visit->fleet->is_crowded |= was_turned_away(visit);
    sb_text_puts(&reason, what);
    /* srun has more to say once it has ended. */
    if (!is_slurm(visit))
        add_last_words(&visit->link, &reason);
    if (visit->phase == SB_VISIT_CALLING && *visit->reader.noise.text)
        sb_text_printf(&reason, "; its output ends with: %s", visit->reader.noise.text);
    if (may_call_again(visit)) {
        sb_text_puts(&reason, "; reconnecting");
        if (is_news)
            note(visit, reason.data);
        sb_link_release(&visit->link);
        enter(visit, SB_VISIT_PAUSED, fmin(exp2(visit->calls) / 2, LONGEST_PAUSE_S));
    } else {
        /* No request to stop: a host that is only cut off goes on, for a resume to collect. */
        enter(visit, SB_VISIT_LEAVING, 0);
        /* If srun has ended, Slurm will say whether the node was to blame. */
        visit->has_vanished = visit->may_be_working && (!is_slurm(visit) || visit->link.pid);
        fail(visit, SB_FAIL_TRANSPORT, reason.data);
    }
    sb_text_release(&reason);
}

/* Returns whether to submit the job. */
static bool follow(struct sb_visit *visit, struct sb_slurm_advice advice)
{
    visit->was_withdrawn = advice.what == SB_SLURM_GIVE_UP;
    if (visit->was_withdrawn)
        fail(visit, SB_FAIL_TRANSPORT, advice.text);
    else if (advice.text)
        note(visit, advice.text);
    return advice.what == SB_SLURM_SUBMIT;
}

static void call(struct sb_visit *visit)
{
    if (is_slurm(visit) && !follow(visit, sb_slurm_prepare(&visit->ticket)))
        return;
    const struct sb_platform *platform = sb_visit_platform(visit);
    struct sb_arena arena = {0};
    struct sb_error error;
    struct sb_strings words =
        sb_route_command(visit->intake.work, visit->tag, &visit->ticket.request, &arena);
    for (size_t i = 0; i < words.count; i++)
        words.items[i] = sb_secrets_reveal(secrets_of(visit), words.items[i], &arena);
    struct sb_link_child child = {.argv = words.items,
                                  .env = sb_route_environment(visit->intake.work->host, &arena)};
    sb_wire_release(&visit->reader);
    sb_parcel_release(&visit->intake.parcel);
    visit->fleet->calls_left--;
    visit->calls++;
    visit->called_s = visit->fleet->now_s;
    visit->credit_s = 0;
    visit->files_sent = 0;
    enter(visit, SB_VISIT_CALLING,
          is_slurm(visit) ? fmax(platform->queue_timeout_s, LEAST_QUEUE_S)
                          : platform->host_timeout_s);
    if (sb_link_start(&visit->link, &child, &error))
        sb_bootstrap_add_script(platform, visit->folder, &visit->fleet->program,
                                sb_link_outbox(&visit->link));
    else
        fail(visit, SB_FAIL_TRANSPORT, error.message);
    sb_arena_release(&arena);
}

static void count_bytes(struct sb_visit *visit, size_t bytes)
{
    visit->credit_s +=
        (double)bytes * fmax((double)visit->fleet->transfers, 1) / SLOWEST_BYTES_PER_S;
    visit->heard_s = visit->fleet->now_s;
}

static void take_frames(struct sb_visit *visit)
{
    struct sb_frame frame;
    struct sb_error error;
    enum sb_wire_result result;
    while (is_talking(visit) && (result = sb_wire_take(&visit->reader, &frame)) != SB_WIRE_EMPTY) {
        if (result == SB_WIRE_GARBLED) {
            fail(visit, SB_FAIL_TRANSPORT,
                 "the host's answer is garbled; does a start-up file leave something printing?");
            return;
        }
        count_bytes(visit, frame.kind == SB_FRAME_DATA ? frame.size : 0);
        if (!sb_talk_answer(visit, &frame, &error))
            fail(visit, error.kind == SB_ERROR_UNSUPPORTED ? SB_FAIL_PREFLIGHT : SB_FAIL_TRANSPORT,
                 error.message);
    }
}

/* Returns whether the link has ended, and all that it said has been heard. */
static bool exchange(struct sb_visit *visit)
{
    char chunk[32768];
    bool ended = sb_link_has_ended(&visit->link);
    size_t got = 1;
    for (int i = 0; i < MOST_READS && (got = sb_link_read(&visit->link, chunk, sizeof chunk));
         i++) {
        if (is_talking(visit))
            sb_wire_feed(&visit->reader, chunk, got);
        take_frames(visit);
    }
    size_t sent = sb_link_flush(&visit->link);
    if (sent)
        count_bytes(visit, sent);
    if (is_slurm(visit))
        sb_slurm_id_from_srun(&visit->slurm_id, sb_text_string(&visit->link.error_tail));
    return ended && (!got || !is_talking(visit));
}

static const char *say_how_it_ended(struct sb_visit *visit, struct sb_arena *arena)
{
    int status = visit->link.status;
    return sb_arena_printf(arena, "%s%s %s %d", visit->may_be_working ? "the host was lost: " : "",
                           is_slurm(visit) ? "srun" : "ssh",
                           WIFEXITED(status) ? "exited with status" : "died of signal",
                           WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
}

static const char *say_what_is_late(const struct sb_visit *visit, struct sb_arena *arena)
{
    const struct sb_entry *entry = sb_intake_next(&visit->intake);
    if (visit->stopping)
        return "the host did not stop in time";
    if (sb_visit_is_transferring(visit))
        return "a result came too slowly; raise 'host_timeout' for this link";
    return sb_arena_printf(arena,
                           "the host did not deliver %s within its time limit and the "
                           "host_timeout of %s",
                           entry ? entry->variant->id : "its inventory",
                           sb_format_duration(sb_visit_platform(visit)->host_timeout_s).text);
}

static void talk(struct sb_visit *visit)
{
    const struct sb_platform *platform = sb_visit_platform(visit);
    struct sb_arena arena = {0};
    bool ended = exchange(visit), working = visit->phase == SB_VISIT_WORKING;
    if (!is_talking(visit))
        return;
    double now_s = visit->fleet->now_s, charged_s = now_s - visit->credit_s;
    bool silent = working ? now_s - visit->heard_s > platform->host_timeout_s
                          : charged_s > visit->phase_ends_s ||
                                (visit->may_be_working && charged_s > visit->due_s);
    bool queued = is_slurm(visit) && visit->phase == SB_VISIT_CALLING;
    const char *errors = sb_text_string(&visit->link.error_tail);
    if (ended && queued)
        sb_slurm_hear_refusal(&visit->ticket, errors, now_s);
    if (ended)
        lose(visit, say_how_it_ended(visit, &arena));
    else if (silent && queued)
        lose(visit, sb_arena_printf(&arena, "no node within the queue_timeout of %s",
                                    sb_format_duration(platform->queue_timeout_s).text));
    else if (silent && !working && sb_visit_is_transferring(visit))
        lose(visit, "the deployed program did not arrive and start in time; raise 'host_timeout' "
                    "for a slow link");
    else if (silent)
        lose(visit, sb_arena_printf(&arena, "the host did not answer within the host_timeout of %s",
                                    sb_format_duration(platform->host_timeout_s).text));
    else if (working && charged_s > visit->due_s)
        fail(visit, SB_FAIL_TRANSPORT, say_what_is_late(visit, &arena));
    else if (queued)
        follow(visit,
               sb_slurm_watch(&visit->ticket, &visit->slurm_id, errors, visit->called_s, now_s));
    sb_arena_release(&arena);
}

/* A host that is cut off gets one more call. */
static void stop(struct sb_visit *visit)
{
    visit->stopping = true;
    visit->calls = 0;
    visit->due_s = visit->fleet->now_s + sb_visit_platform(visit)->host_timeout_s;
    if (!visit->may_be_working && !visit->left_working)
        leave(visit);
    else if (visit->phase == SB_VISIT_WORKING)
        sb_talk_say(visit, SB_FRAME_STOP);
    else if (visit->phase == SB_VISIT_PAUSED)
        enter(visit, SB_VISIT_PAUSED, 0);
}

static void start_ending(struct sb_visit *visit)
{
    if (visit->link.pid)
        kill(visit->link.pid, SIGTERM);
    enter(visit, SB_VISIT_ENDING, PARTING_S);
}

static void start_farewell(struct sb_visit *visit)
{
    struct sb_link_child child = {
        .argv = sb_slurm_farewell(&visit->slurm_id, visit->tag, &visit->arena).items,
        .env = sb_slurm_environment(&visit->arena)};
    bool needed = is_slurm(visit) && !sb_slurm_is_elsewhere(sb_visit_platform(visit)) &&
                  !isnan(visit->called_s) &&
                  (visit->link.pid || visit->link.status || visit->failure != SB_RECORDED);
    if (needed && sb_link_start(&visit->farewell, &child, &(struct sb_error){0}))
        enter(visit, SB_VISIT_FAREWELL, FAREWELL_S);
    else
        start_ending(visit);
}

static void hear_farewell(struct sb_visit *visit)
{
    char state[256];
    sb_link_flush(&visit->farewell);
    if (!sb_link_has_ended(&visit->farewell) && visit->fleet->now_s < visit->phase_ends_s)
        return;
    size_t length = sb_link_read(&visit->farewell, state, sizeof state);
    if (length)
        sb_text_printf(&visit->reason, "; %s", sb_excerpt_bytes(state, length).text);
    sb_link_release(&visit->farewell);
    start_ending(visit);
}

/* Slurm has refused the job's time, and the job is gone. */
static void start_over(struct sb_visit *visit)
{
    sb_link_release(&visit->link);
    sb_text_truncate(&visit->reason, 0);
    visit->failure = SB_RECORDED;
    visit->slurm_id = sb_slurm_id_unknown(sb_visit_platform(visit));
    visit->called_s = NAN;
    visit->stopping = false; /* so that the next step takes up a request to stop */
    enter(visit, SB_VISIT_PAUSED, 0);
}

static bool settle(struct sb_visit *visit, struct sb_error *error)
{
    struct sb_text *reason = &visit->reason;
    if (visit->ticket.too_long && visit->failure != SB_RECORDED) {
        start_over(visit);
        return true;
    }
    visit->phase = SB_VISIT_OVER;
    if (!sb_visit_was_abandoned(visit) &&
        !sb_claim_set(visit->fleet->executor.archive, visit->intake.work->host, NULL, error))
        return false;
    if (sb_intake_is_complete(&visit->intake)) {
        if (visit->leaves_scratch || visit->link.status)
            note(visit,
                 sb_arena_printf(&visit->arena, "all results are here, but %s may be left there",
                                 visit->folder));
        return true;
    }
    if (visit->failure == SB_RECORDED) {
        sb_text_truncate(reason, 0);
        sb_executor_explain_stop(reason);
        return sb_intake_settle(&visit->intake, SB_NOT_RUN, reason->data, false, error);
    }
    if (is_slurm(visit) && visit->failure == SB_FAIL_TRANSPORT && !visit->was_withdrawn)
        add_last_words(&visit->link, reason);
    if (visit->leaves_scratch)
        sb_text_printf(reason, "; %s in %s, and run --resume takes up from there",
                       sb_visit_was_abandoned(visit) ? "it may still be at work" : "its files are",
                       visit->folder);
    bool has_vanished =
        visit->has_worker && visit->failure == SB_FAIL_TRANSPORT &&
        (visit->has_vanished || (is_slurm(visit) && sb_slurm_blames_node(reason->data)));
    return sb_intake_settle(&visit->intake, visit->failure, note(visit, reason->data), has_vanished,
                            error);
}

bool sb_visit_step(struct sb_visit *visit, struct sb_error *error)
{
    if (sb_visit_platform(visit)->transport == SB_TRANSPORT_LOCAL)
        return sb_local_step(visit, error);
    unsigned mark = sb_trouble_mark();
    if (sb_signals_stop_request() && !visit->stopping)
        stop(visit);
    if (visit->phase == SB_VISIT_PAUSED && visit->fleet->calls_left &&
        visit->fleet->now_s >= visit->phase_ends_s)
        call(visit);
    if (is_talking(visit))
        talk(visit);
    if (!sb_trouble_check(mark, error))
        return false;
    if (visit->phase < SB_VISIT_LEAVING)
        return true;
    bool ended = exchange(visit);
    if (visit->phase == SB_VISIT_LEAVING && (ended || visit->fleet->now_s >= visit->phase_ends_s))
        start_farewell(visit);
    if (visit->phase == SB_VISIT_FAREWELL)
        hear_farewell(visit);
    return visit->phase != SB_VISIT_ENDING ||
           (!ended && visit->fleet->now_s < visit->phase_ends_s) || settle(visit, error);
}

void sb_visit_init(struct sb_visit *visit, struct sb_fleet *fleet, const struct sb_slice *work)
{
    *visit = (struct sb_visit){.fleet = fleet,
                               .intake = {.executor = &fleet->executor, .work = work},
                               .reader.limit_bytes = LARGEST_FRAME,
                               .slurm_id = sb_slurm_id_unknown(work->host->platform),
                               .called_s = NAN,
                               .lost_s = NAN,
                               .since_s = sb_clock_now_s()};
    visit->tag = sb_route_tag(fleet->executor.archive, work->host, &visit->arena);
    visit->folder = sb_bootstrap_folder(work->host->platform, visit->tag, &visit->arena);
    if (is_slurm(visit))
        sb_slurm_ticket_init(&visit->ticket, &fleet->cluster, work, fleet->now_s, &visit->arena);
    visit->left_working = visit->leaves_scratch =
        sb_claim_exists(fleet->executor.archive, work->host);
}

void sb_visit_forbid(struct sb_visit *visit, const char *reason)
{
    fail(visit, SB_FAIL_TRANSPORT, reason);
}

bool sb_visit_is_transferring(const struct sb_visit *visit)
{
    return visit->phase == SB_VISIT_GREETING
               ? visit->files_sent > 0
               : visit->phase == SB_VISIT_WORKING && visit->intake.parcel.folder;
}

bool sb_visit_was_abandoned(const struct sb_visit *visit)
{
    return (visit->may_be_working || visit->left_working) && !is_slurm(visit) &&
           !sb_intake_is_complete(&visit->intake);
}

struct sb_activity sb_visit_activity(const struct sb_visit *visit)
{
    const struct sb_intake *intake = &visit->intake;
    const struct sb_entry *entry = sb_intake_next(intake);
    const char *doing = entry ? entry->variant->id : "taking its inventory";
    if (visit->phase < SB_VISIT_WORKING)
        doing = visit->may_be_working                                 ? "reconnecting"
                : visit->files_sent                                   ? "receiving the program"
                : visit->phase == SB_VISIT_CALLING && is_slurm(visit) ? "queued"
                                                                      : "connecting";
    else if (visit->stopping)
        doing = "stopping";
    else if (visit->phase > SB_VISIT_WORKING || sb_intake_is_complete(intake))
        doing = "finishing";
    return (struct sb_activity){intake->work->host, doing, visit->since_s, intake->taken,
                                intake->work->count};
}

void sb_visit_release(struct sb_visit *visit)
{
    /* After an error: srun cancels its job, if it is given a moment. */
    if (visit->link.pid && is_slurm(visit) && kill(visit->link.pid, SIGTERM) == 0)
        visit->link.pid = 0;
    sb_link_release(&visit->link);
    sb_link_release(&visit->farewell);
    sb_wire_release(&visit->reader);
    sb_parcel_release(&visit->intake.parcel);
    sb_text_release(&visit->reason);
    sb_arena_release(&visit->arena);
}
