#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/keeper.h"
#include "base/process_tree.h"
#include "base/signals.h"
#include "base/units.h"
#include "core/clock.h"

enum {
    CONTROL = 2, /* after the two streams */
    CHANNELS = 3,
    TICK_MS = 200,
};

struct supervision {
    const struct sb_process *process;
    int ours[CHANNELS], theirs[CHANNELS];
    pid_t keeper;
    bool cancelled;
};

static void close_channels(int channels[CHANNELS])
{
    for (int i = 0; i < CHANNELS; i++) {
        if (channels[i] >= 0)
            close(channels[i]);
        channels[i] = -1;
    }
}

static bool start_keeper(struct supervision *run, struct sb_error *error)
{
    for (int i = 0, pair[2]; i < CHANNELS; i++) {
        if (i == CONTROL ? socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair)
                         : pipe2(pair, O_CLOEXEC))
            return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot open a pipe");
        run->ours[i] = pair[0];
        run->theirs[i] = pair[1];
    }
    /* If the keeper is killed, its tree falls to us. An inherited SIG_IGN would hide statuses. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    signal(SIGCHLD, SIG_DFL);

    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    run->keeper = fork();
    if (run->keeper == 0) {
        close_channels(run->ours);
        sb_keeper_main(run->process,
                       &(struct sb_keeper_channels){
                           {run->theirs[SB_STDOUT], run->theirs[SB_STDERR]}, run->theirs[CONTROL]});
    }
    if (run->keeper < 0)
        sb_error_set_errno(error, SB_ERROR_SYSTEM, "cannot start a process");
    sigprocmask(SIG_SETMASK, &before, NULL);
    return run->keeper > 0;
}

/* Passes on what the pipe holds now. It never waits for end of file, which a process that cannot
 * be killed would withhold. */
static bool forward(const struct supervision *run, enum sb_stream stream, struct sb_error *error)
{
    const struct sb_process *process = run->process;
    char chunk[65536];
    int waiting = 0;
    ioctl(run->ours[stream], FIONREAD, &waiting);
    for (ssize_t got; waiting > 0; waiting -= (int)got) {
        got = TEMP_FAILURE_RETRY(read(run->ours[stream], chunk, sizeof chunk));
        if (got <= 0)
            return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot read a command's output");
        if (process->on_output &&
            !process->on_output(process->context, stream, chunk, (size_t)got, error))
            return false;
    }
    return true;
}

/* Returns when the keeper has answered or died. We hold the pipes' other ends, so they never
 * report end of file. */
static bool watch(struct supervision *run, struct sb_error *error)
{
    struct pollfd events[CHANNELS];
    for (int i = 0; i < CHANNELS; i++)
        events[i] = (struct pollfd){.fd = run->ours[i], .events = POLLIN};
    double next_tick_s = sb_clock_now_s() + TICK_MS / 1e3;
    for (bool stop_sent = false; !events[CONTROL].revents;) {
        bool is_stopped = sb_signals_stop_request() && !run->process->outlasts_stop;
        if ((is_stopped || run->cancelled) && !stop_sent)
            stop_sent = send(run->ours[CONTROL], "", 1, MSG_NOSIGNAL) == 1;
        double wait_s = TICK_MS / 1e3;
        if (run->process->on_wake && !run->process->on_wake(run->process->context, &wait_s, error))
            return false;
        if (poll(events, CHANNELS, (int)ceil(wait_s * 1e3)) < 0 && errno != EINTR)
            return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot wait for a command");
        if (!forward(run, SB_STDOUT, error) || !forward(run, SB_STDERR, error))
            return false;
        if (sb_clock_now_s() >= next_tick_s) {
            next_tick_s = sb_clock_now_s() + TICK_MS / 1e3;
            kill(run->keeper, SIGCONT); /* a stopped keeper would enforce no limit */
            if (run->process->on_tick && !run->process->on_tick(run->process->context))
                run->cancelled = true;
        }
    }
    return true;
}

static bool receive_result(const struct supervision *run, struct sb_process_result *result)
{
    ssize_t got;
    /* A stop request that the keeper never read shows as one reset, ahead of its answer. */
    do
        got = recv(run->ours[CONTROL], result, sizeof *result, 0);
    while (got < 0 && (errno == EINTR || errno == ECONNRESET));
    return got == sizeof *result;
}

/* A command can kill its keeper, but cannot make it exit, or stop without being asked. */
static bool check_keeper(const struct supervision *run, int status,
                         const struct sb_process_result *result, struct sb_error *error)
{
    bool has_started = result->end != SB_PROCESS_NOT_STARTED && result->end != SB_PROCESS_NO_CWD;
    errno = result->code;
    if (!has_started && sb_errno_is_trouble(errno))
        return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot start '%s'",
                             sb_excerpt(run->process->argv[0]).text);
    bool has_failed = result->end == SB_PROCESS_LOST
                          ? WIFEXITED(status)
                          : result->end == SB_PROCESS_STOPPED && !sb_signals_stop_request();
    return !has_failed ||
           SB_FAIL(error, SB_ERROR_SYSTEM,
                   "the process that watches '%s' ran out of memory, or could not go on",
                   sb_excerpt(run->process->argv[0]).text);
}

bool sb_process_run(const struct sb_process *process, struct sb_process_result *result,
                    struct sb_error *error)
{
    struct supervision run = {.process = process, .ours = {-1, -1, -1}, .theirs = {-1, -1, -1}};
    double started_s = sb_clock_now_s();
    bool ok = start_keeper(&run, error);
    if (ok) {
        close(run.theirs[CONTROL]);
        run.theirs[CONTROL] = -1;
        ok = watch(&run, error);
    }
    bool answered = ok && receive_result(&run, result);
    if (answered && run.cancelled && result->end == SB_PROCESS_STOPPED)
        result->end = SB_PROCESS_CANCELLED;
    close_channels(run.ours);
    close_channels(run.theirs);
    int status = 0;
    if (run.keeper > 0)
        TEMP_FAILURE_RETRY(waitpid(run.keeper, &status, 0));
    if (!answered && (ok || status)) {
        *result = (struct sb_process_result){.end = SB_PROCESS_LOST,
                                             .duration_s = sb_clock_now_s() - started_s};
        result->survivors = sb_keeper_kill_descendants();
    }
    return ok && check_keeper(&run, status, result, error);
}

void sb_process_read_wait(int schedstat, struct sb_process_delays *delays)
{
    char text[96] = "", *rest;
    if (pread(schedstat, text, sizeof text - 1, 0) <= 0)
        return;
    delays->first_ran_s = (double)strtoull(text, &rest, 10) / 1e9;
    delays->first_waited_s = (double)strtoull(rest, NULL, 10) / 1e9;
}

void sb_process_read_last_wait(int pid, struct sb_process_delays *delays)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/schedstat", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    sb_process_read_wait(fd, delays);
    close(fd);
}

bool sb_run_only_on(int cpu)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    if (cpu >= 0)
        CPU_SET((size_t)cpu, &one);
    return sched_setaffinity(0, sizeof one, &one) == 0;
}

void sb_process_note_leftovers(struct sb_process_result *result)
{
    struct sb_arena arena = {0};
    struct sb_process_tree tree = sb_process_tree_list(getpid(), &arena);
    /* The kernel has said that there is one, whatever /proc shows a moment later. */
    result->leftovers = tree.count ? (unsigned)tree.count : 1;
    snprintf(result->leftover_name, sizeof result->leftover_name, "%s",
             tree.count ? tree.members[0].name : "?");
    sb_arena_release(&arena);
}

bool sb_process_succeeded(const struct sb_process_result *result)
{
    return result->end == SB_PROCESS_EXITED && result->code == 0 && !result->leftovers;
}

static void describe_end(const struct sb_process *process, const struct sb_process_result *result,
                         struct sb_text *text)
{
    switch (result->end) {
    case SB_PROCESS_EXITED:
        sb_text_printf(text, "exited with status %d", result->code);
        break;
    case SB_PROCESS_SIGNALLED:
        sb_text_printf(text, "died of signal %d (%s)", result->code, strsignal(result->code));
        break;
    case SB_PROCESS_NOT_STARTED:
        sb_text_printf(text, "could not start '%s': %s", sb_excerpt(process->argv[0]).text,
                       strerror(result->code));
        break;
    case SB_PROCESS_NO_CWD:
        sb_text_printf(text, "could not start in the folder '%s': %s",
                       sb_excerpt(process->cwd).text, strerror(result->code));
        break;
    case SB_PROCESS_TIMED_OUT:
        sb_text_printf(text, "was still running at its timeout of %s",
                       sb_format_duration(process->timeout_s).text);
        break;
    case SB_PROCESS_STOPPED:
        sb_text_printf(text, "was stopped when simbench received signal %d (%s)",
                       sb_signals_stop_request(), strsignal(sb_signals_stop_request()));
        break;
    case SB_PROCESS_CANCELLED:
        sb_text_puts(text, "was ended by simbench");
        break;
    case SB_PROCESS_LOST:
        sb_text_puts(text, "was ended because something killed its keeper process");
        break;
    }
}

void sb_process_describe(const struct sb_process *process, const struct sb_process_result *result,
                         struct sb_text *text)
{
    describe_end(process, result, text);
    if (result->leftovers)
        sb_text_printf(text, " and left %u process%s running (%s) past the exit_grace of %s",
                       result->leftovers, result->leftovers == 1 ? "" : "es",
                       sb_excerpt(result->leftover_name).text,
                       sb_format_duration(process->exit_grace_s).text);
    if (result->survivors)
        sb_text_printf(text, "; %u of its processes survived SIGKILL, so check the host",
                       result->survivors);
}

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

const char *sb_program_find(const char *name, const char *search_path, const char *cwd,
                            struct sb_arena *arena)
{
    if (!*name)
        return NULL;
    if (strchr(name, '/'))
        search_path = "";
    if (!search_path)
        search_path = getenv("PATH");
    if (!search_path)
        search_path = "/bin:/usr/bin"; /* as execvp has it */
    for (const char *entry = search_path;; entry++) {
        size_t length = strcspn(entry, ":");
        const char *folder =
            sb_path_join(cwd ? cwd : ".", sb_arena_copy(arena, entry, length), arena);
        const char *path = sb_path_join(folder, name, arena);
        if (is_program(path))
            return path;
        entry += length;
        if (!*entry)
            return NULL;
    }
}
