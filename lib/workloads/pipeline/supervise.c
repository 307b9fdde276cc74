/* Watches the collector and the learner. It calls neither CUDA nor NVML, so it cannot hang with
 * them, and it is the one that ends both when either fails. */
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "base/companion.h"
#include "base/signals.h"
#include "core/clock.h"
#include "workloads/pipeline/rows.h"

#define POLL_PERIOD_S 0.02
#define PROGRESS_PERIOD_S 3.0
#define WARN_AFTER_S 10.0
#define STOP_PATIENCE_S 20.0  /* less than a soak waits for its stop signal to be obeyed */
#define SETUP_PATIENCE_S 60.0 /* CUDA may be slow to start */
#define EXIT_PATIENCE_S 5.0

const char *const sb_role_names[] = {"collector", "learner"};

struct supervisor {
    struct sb_board *board;
    struct sb_pipeline_ending *ending;
    struct sb_pipeline_rows rows;
    struct sb_companion children[SB_ROLES];
    /* Silence is counted in polls, so that a suspended job is not taken for a stalled one. */
    uint64_t beats[SB_STAGES], silent_polls[SB_STAGES], failed_polls;
    double told_s;
    uint64_t told_batches;
};

SB_PRINTF(2, 3) static void say(const struct supervisor *supervisor, const char *format, ...)
{
    const struct sb_sink *sink = &supervisor->rows.results->sink;
    char line[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    sink->say(sink->context, line);
}

/* These two are false, and follow the setting of the ending's error. */
static bool end_with(struct supervisor *supervisor, enum sb_shutdown shutdown)
{
    supervisor->ending->shutdown = shutdown;
    return false;
}

static bool blame(struct supervisor *supervisor, enum sb_role role, enum sb_shutdown shutdown)
{
    supervisor->ending->process = sb_role_names[role];
    return end_with(supervisor, shutdown);
}

static void collect(void *board, int channel)
{
    (void)channel;
    sb_pipeline_serve(board, SB_COLLECTOR);
}

static void learn(void *board, int channel)
{
    (void)channel;
    sb_pipeline_serve(board, SB_LEARNER);
}

static bool start_children(struct supervisor *supervisor)
{
    fflush(NULL); /* or each child would write again what is buffered */
    for (enum sb_role role = 0; role < SB_ROLES; role++) {
        struct sb_companion *child = &supervisor->children[role];
        if (!sb_companion_start(child, sb_role_names[role], role == SB_COLLECTOR ? collect : learn,
                                supervisor->board, &supervisor->ending->error))
            return end_with(supervisor, SB_SHUTDOWN_ERROR);
        supervisor->board->seats[role].pid = child->pid;
    }
    say(supervisor, "setting up: the collector is process %d, the learner %d",
        (int)supervisor->children[SB_COLLECTOR].pid, (int)supervisor->children[SB_LEARNER].pid);
    return true;
}

/* Whether the child is in that state, WEXITED or WSTOPPED. It is not reaped. */
static bool peek(const struct supervisor *supervisor, enum sb_role role, int state, siginfo_t *info)
{
    info->si_pid = 0;
    return waitid(P_PID, (id_t)supervisor->children[role].pid, info, state | WNOHANG | WNOWAIT) ==
               0 &&
           info->si_pid != 0;
}

/* Counts the child in `gone` if it has ended as it should. */
static bool check_alive(struct supervisor *supervisor, enum sb_role role, int *gone)
{
    struct sb_error *error = &supervisor->ending->error;
    siginfo_t info;
    if (!peek(supervisor, role, WEXITED, &info))
        return true;
    if (info.si_code != CLD_EXITED) {
        sb_error_set(error, SB_ERROR_SYSTEM, "the %s died of signal %d (%s)", sb_role_names[role],
                     info.si_status, strsignal(info.si_status));
    } else if (info.si_status || supervisor->board->seats[role].milestone != SB_CLOSED) {
        sb_error_set(error, SB_ERROR_SYSTEM, "the %s exited early, with status %d",
                     sb_role_names[role], info.si_status);
    } else {
        ++*gone;
        return true;
    }
    return blame(supervisor, role, SB_SHUTDOWN_PROCESS_DIED);
}

/* A process may be seen to die only well after the other has lost what it exported. So an error
 * is believed once the other has shown life since, or has had its time to die. */
static bool may_be_dying(struct supervisor *supervisor, enum sb_role other)
{
    enum sb_stage stage = other == SB_COLLECTOR ? SB_STAGE_SIMULATE : SB_STAGE_INFER;
    uint64_t polls = ++supervisor->failed_polls;
    return !supervisor->board->seats[other].failed &&
           (double)polls * POLL_PERIOD_S < EXIT_PATIENCE_S &&
           (polls < 3 || supervisor->silent_polls[stage]);
}

/* One that has run is never skipped as unsupported, unless a probe cannot hold a GPU's stream. */
static bool check_sound(struct supervisor *supervisor, enum sb_role role)
{
    const struct sb_board *board = supervisor->board;
    struct sb_error *error = &supervisor->ending->error;
    if (!board->seats[role].failed || may_be_dying(supervisor, sb_role_other(role)))
        return true;
    *error = board->seats[role].error;
    if (error->kind == SB_ERROR_EVIDENCE)
        return end_with(supervisor, SB_SHUTDOWN_FAILED_CHECK);
    if (board->start_s > 0 && !board->params.probe)
        error->kind = SB_ERROR_SYSTEM;
    sb_error_prefix(error, "the %s on %s", sb_role_names[role], board->params.device);
    return blame(supervisor, role, SB_SHUTDOWN_ERROR);
}

/* Returns the stage that has been silent for longest. */
static enum sb_stage listen_to_stages(struct supervisor *supervisor)
{
    enum sb_stage quietest = 0;
    for (enum sb_stage stage = 0; stage < SB_STAGES; stage++) {
        uint64_t beats = supervisor->board->beats[stage], *polls = &supervisor->silent_polls[stage];
        siginfo_t info;
        bool is_silent = beats == supervisor->beats[stage] &&
                         !peek(supervisor, sb_stage_role(stage), WEXITED, &info);
        *polls = is_silent ? *polls + 1 : 0;
        supervisor->beats[stage] = beats;
        if (*polls > supervisor->silent_polls[quietest])
            quietest = stage;
    }
    return quietest;
}

static bool check_lively(struct supervisor *supervisor)
{
    const struct sb_board *board = supervisor->board;
    enum sb_stage stage = listen_to_stages(supervisor);
    enum sb_role role = sb_stage_role(stage);
    double silent_s = (double)supervisor->silent_polls[stage] * POLL_PERIOD_S;
    double limit_s = fmax(board->params.hang_timeout_s, board->start_s > 0 ? 0 : SETUP_PATIENCE_S);
    siginfo_t info;
    if (supervisor->silent_polls[stage] == (uint64_t)(WARN_AFTER_S / POLL_PERIOD_S))
        say(supervisor, "warning: the %s has finished no work for %g s", sb_role_names[role],
            WARN_AFTER_S);
    if (silent_s < fmin(limit_s, board->stopping ? STOP_PATIENCE_S : INFINITY))
        return true;
    sb_error_set(&supervisor->ending->error, SB_ERROR_SYSTEM,
                 "the %s stalled: it has finished no work for %s%s", sb_role_names[role],
                 sb_format_duration(round(silent_s)).text,
                 peek(supervisor, role, WSTOPPED, &info) ? ", and a signal has stopped it" : "");
    return blame(supervisor, role, SB_SHUTDOWN_PROCESS_STALLED);
}

/* A pipeline that stands still gets no line, so that whoever watches the output sees the stall. */
static void tell_progress(struct supervisor *supervisor, double elapsed_s)
{
    const struct sb_board *board = supervisor->board;
    uint64_t batches = board->flow.done[SB_STAGE_LEARN];
    if (elapsed_s < supervisor->told_s + PROGRESS_PERIOD_S || batches == supervisor->told_batches)
        return;
    say(supervisor, "%s: %s of %s, %" PRIu64 " batches", board->params.device,
        sb_format_duration(floor(elapsed_s)).text,
        sb_format_duration(board->params.duration_s).text, batches);
    supervisor->told_s = elapsed_s;
    supervisor->told_batches = batches;
}

static bool report(struct supervisor *supervisor)
{
    struct sb_board *board = supervisor->board;
    if (board->start_s == 0) {
        if (board->seats[SB_COLLECTOR].milestone == SB_READY &&
            board->seats[SB_LEARNER].milestone == SB_READY)
            board->start_s = sb_clock_now_s();
        return true;
    }
    tell_progress(supervisor, sb_clock_now_s() - board->start_s);
    return sb_pipeline_rows_poll(&supervisor->rows, sb_clock_now_s() - board->start_s,
                                 &supervisor->ending->error) ||
           end_with(supervisor, SB_SHUTDOWN_ERROR);
}

/* A death comes first, since it may be the cause of the other's error. */
static bool watch(struct supervisor *supervisor)
{
    for (;;) {
        int gone = 0;
        if (sb_signals_stop_request())
            supervisor->board->stopping = true;
        if (!check_alive(supervisor, SB_COLLECTOR, &gone) ||
            !check_alive(supervisor, SB_LEARNER, &gone))
            return false;
        if (gone == SB_ROLES)
            return true;
        if (!check_sound(supervisor, SB_COLLECTOR) || !check_sound(supervisor, SB_LEARNER) ||
            !check_lively(supervisor) || (!supervisor->failed_polls && !report(supervisor)))
            return false;
        sb_clock_sleep(POLL_PERIOD_S);
    }
}

/* The learner first, since it uses the collector's memory. Neither is waited for while the other
 * lives, as its driver may be waiting for an event of that one. */
static void end_children(struct supervisor *supervisor)
{
    for (int role = SB_LEARNER; role >= 0; role--)
        if (supervisor->children[role].pid)
            kill(supervisor->children[role].pid, SIGKILL);
    for (int role = SB_LEARNER; role >= 0; role--)
        sb_companion_finish(&supervisor->children[role], EXIT_PATIENCE_S);
}

void sb_pipeline_supervise(struct sb_board *board, struct sb_results *results,
                           struct sb_pipeline_ending *ending)
{
    struct supervisor supervisor = {board, ending, .rows = {.board = board, .results = results}};
    struct sb_error error;
    *ending = (struct sb_pipeline_ending){0};
    bool drained = start_children(&supervisor) && watch(&supervisor);
    double end_s = drained ? board->drained_s : sb_clock_now_s();
    end_children(&supervisor);
    if (drained && board->stopping)
        ending->shutdown = SB_SHUTDOWN_SIGNAL;
    if (board->start_s == 0 || ending->error.kind == SB_ERROR_UNSUPPORTED)
        return;
    ending->elapsed_s = end_s - board->start_s;
    if (!sb_pipeline_rows_finish(&supervisor.rows, ending, &error) && drained) {
        ending->error = error;
        ending->shutdown = SB_SHUTDOWN_ERROR;
    }
}
