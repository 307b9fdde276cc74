#include "base/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/launched.h"
#include "base/process_tree.h"
#include "core/clock.h"

#define NAME "sb-keeper" /* `pkill -9 simbench` must leave it to clean up */
#define TERM_GRACE_S 2.0 /* between SIGTERM and SIGKILL */
#define KILL_WAIT_S 10.0 /* a process inside a hung driver may never die */

struct keeper {
    pid_t command;
    bool command_ended;
    bool stop_requested;
    bool supervisor_gone;
    int control;
    int child_signals;
    double started_s;
    struct sb_process_result result;
};

struct start_failure {
    enum sb_process_end end;
    int cause;
};

/* Returns only if it fails. */
static void execute(const struct sb_process *process)
{
    if (process->function)
        _exit(process->function());
    execvp(process->program ? process->program : process->argv[0], (char *const *)process->argv);
}

static _Noreturn void become_command(const struct sb_process *process, const int output[2],
                                     int failures)
{
    struct start_failure failure = {SB_PROCESS_NOT_STARTED, 0};
    sigset_t none;
    bool is_ready = true;
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigemptyset(&none);
    /* Its own group, so that a script's `kill 0` spares the keeper. */
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (size_t i = 0; i < process->env.count; i++)
        is_ready = is_ready && putenv((char *)process->env.items[i]) == 0;
    if (process->on_birth)
        process->on_birth(process->context);

    errno = ENOMEM;
    int input = is_ready ? open("/dev/null", O_RDONLY | O_CLOEXEC) : -1;
    if (input >= 0 && process->cwd && chdir(process->cwd) != 0)
        failure.end = SB_PROCESS_NO_CWD;
    else if (input >= 0 && dup2(input, STDIN_FILENO) >= 0 &&
             dup2(output[SB_STDOUT], STDOUT_FILENO) >= 0 &&
             dup2(output[SB_STDERR], STDERR_FILENO) >= 0)
        execute(process);
    failure.cause = errno;
    _exit(write(failures, &failure, sizeof failure) < 0 ? 126 : 127);
}

/* Plus one, or zero. */
static int find_last_cpu(pid_t pid)
{
    enum {
        FIELDS_AFTER_NAME = 37,
    };
    char path[48], text[1024] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", (int)pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    const char *at = fd >= 0 && read(fd, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    for (int field = 0; at && field < FIELDS_AFTER_NAME; field++)
        at = strchr(at + 1, ' ');
    if (fd >= 0)
        close(fd);
    return at ? (int)strtol(at, NULL, 10) + 1 : 0;
}

static void note_wait(struct keeper *keeper)
{
    siginfo_t ended = {0};
    if (keeper->command <= 0 || keeper->command_ended ||
        waitid(P_PID, (id_t)keeper->command, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 ||
        !ended.si_pid)
        return;
    sb_process_read_last_wait(keeper->command, &keeper->result.delays);
    keeper->result.delays.last_cpu = find_last_cpu(keeper->command);
}

/* Collects the children that have ended, and returns whether any is left. */
static bool reap(struct keeper *keeper)
{
    int status;
    pid_t pid;
    note_wait(keeper);
    while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
        if (pid != keeper->command)
            continue;
        keeper->command_ended = true;
        keeper->result.duration_s = sb_clock_now_s() - keeper->started_s;
        keeper->result.end = WIFEXITED(status) ? SB_PROCESS_EXITED : SB_PROCESS_SIGNALLED;
        keeper->result.code = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
    }
    return pid == 0;
}

/* Sleeps until something happens. Returns false once the deadline has passed or nobody waits. */
static bool wait_for_event(struct keeper *keeper, double deadline_s)
{
    double left_s = deadline_s - sb_clock_now_s();
    if (!(left_s > 0) || keeper->supervisor_gone)
        return false;
    struct pollfd events[] = {{keeper->control, POLLIN, 0}, {keeper->child_signals, POLLIN, 0}};
    poll(events, SB_COUNT(events), (int)ceil(fmin(left_s, 1) * 1000));
    struct signalfd_siginfo message;
    if (events[0].revents) {
        keeper->stop_requested = true;
        keeper->supervisor_gone = read(keeper->control, &message, 1) <= 0;
    }
    while (read(keeper->child_signals, &message, sizeof message) > 0)
        continue;
    return true;
}

unsigned sb_keeper_kill_descendants(void)
{
    struct keeper nobody = {0};
    double deadline_s = sb_clock_now_s() + KILL_WAIT_S;
    /* A process may fork between the listing and the signal, so repeat until none is left. */
    for (int round = 0; reap(&nobody); round++) {
        unsigned living = sb_process_tree_signal(SIGKILL);
        if (sb_clock_now_s() > deadline_s)
            return living ? living : 1;
        sb_clock_sleep(round < 20 ? 0.001 : 0.05);
    }
    return 0;
}

static void end_tree(struct keeper *keeper, double grace_s)
{
    if (!keeper->supervisor_gone) {
        sb_process_tree_signal(SIGTERM);
        sb_process_tree_signal(SIGCONT);
        double deadline_s = sb_clock_now_s() + grace_s;
        struct sb_process_result *result = &keeper->result;
        while ((result->ending.needed_kill = reap(keeper)) && wait_for_event(keeper, deadline_s))
            continue;
        if (result->end == SB_PROCESS_SIGNALLED)
            result->ending.signal = result->code;
        else
            result->ending.exit_status = result->code;
    }
    keeper->result.survivors = sb_keeper_kill_descendants();
}

/* Returns whether the command has run for that long and is to go on. */
static bool await_command(struct keeper *keeper, double limit_s)
{
    while (reap(keeper) && !keeper->command_ended && !keeper->stop_requested &&
           wait_for_event(keeper, keeper->started_s + limit_s))
        continue;
    return !keeper->command_ended && !keeper->stop_requested;
}

static void supervise(struct keeper *keeper, const struct sb_process *process)
{
    if (process->stop_signal && process->stop_after_s < process->timeout_s &&
        await_command(keeper, process->stop_after_s))
        keeper->result.stop_signal_sent =
            kill(sb_launched_find(process, keeper->command), process->stop_signal) == 0;
    await_command(keeper, process->timeout_s);
    /* If we were held up past the limit, nothing shows that the command ended within it. */
    bool in_time = keeper->command_ended && keeper->result.duration_s <= process->timeout_s;
    double deadline_s = sb_clock_now_s() + process->exit_grace_s;
    /* A shell or npm dies of the signal without passing it on. */
    if (in_time && keeper->result.stop_signal_sent && keeper->result.end == SB_PROCESS_SIGNALLED &&
        keeper->result.code == process->stop_signal) {
        sb_process_tree_signal(process->stop_signal);
        deadline_s = fmax(deadline_s, keeper->started_s + process->timeout_s);
    }
    while (in_time && reap(keeper) && !keeper->stop_requested && wait_for_event(keeper, deadline_s))
        continue;
    if (in_time && !reap(keeper))
        return;

    bool stopped = keeper->stop_requested;
    if (in_time && !stopped)
        sb_process_note_leftovers(&keeper->result);
    end_tree(keeper, process->term_grace_s > 0 ? process->term_grace_s : TERM_GRACE_S);
    if (stopped || !in_time) {
        keeper->result.end = stopped ? SB_PROCESS_STOPPED : SB_PROCESS_TIMED_OUT;
        keeper->result.code = 0;
        keeper->result.duration_s = sb_clock_now_s() - keeper->started_s;
    }
}

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void note_usage(struct sb_process_result *result)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    result->user_s = seconds(usage.ru_utime);
    result->system_s = seconds(usage.ru_stime);
    result->max_rss_bytes = (uint64_t)usage.ru_maxrss * 1024;
    result->delays.preemptions = (uint64_t)usage.ru_nivcsw;
    result->delays.disk_bytes = (uint64_t)(usage.ru_inblock + usage.ru_oublock) * 512;
    getrusage(RUSAGE_SELF, &usage);
    result->rss_floor_bytes = (uint64_t)usage.ru_maxrss * 1024;
}

/* For `pkill -f`. Call it once the command has started, which may need those arguments. */
static void replace_command_line(void)
{
    struct sb_text line = {0};
    if (sb_file_read("/proc/self/cmdline", SIZE_MAX / 2, &line, &(struct sb_error){0}) &&
        line.length >= sizeof NAME && strcmp(line.data, program_invocation_name) == 0)
        strncpy(program_invocation_name, NAME, line.length);
    sb_text_release(&line);
}

_Noreturn void sb_keeper_main(const struct sb_process *process,
                              const struct sb_keeper_channels *channels)
{
    struct keeper keeper = {.control = channels->control, .command = -1};
    struct start_failure failure;
    int failures[2];
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    setsid();
    prctl(PR_SET_NAME, NAME);
    keeper.child_signals = signalfd(-1, &children, SFD_NONBLOCK | SFD_CLOEXEC);
    keeper.started_s = sb_clock_now_s();
    if (keeper.child_signals >= 0 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 &&
        pipe2(failures, O_CLOEXEC | O_NONBLOCK) == 0)
        keeper.command = fork();

    if (keeper.command == 0)
        become_command(process, channels->output, failures[1]);
    if (keeper.command < 0) {
        keeper.result = (struct sb_process_result){.end = SB_PROCESS_NOT_STARTED, .code = errno};
    } else {
        replace_command_line();
        supervise(&keeper, process);
        note_usage(&keeper.result);
        ssize_t got = read(failures[0], &failure, sizeof failure);
        /* Whether the command started is then not known. */
        if (got < 0 && errno != EAGAIN)
            _exit(1);
        if (got == sizeof failure) {
            keeper.result.end = failure.end;
            keeper.result.code = failure.cause;
        }
    }
    if (process->on_death)
        process->on_death(process->context);
    send(keeper.control, &keeper.result, sizeof keeper.result, MSG_NOSIGNAL);
    _exit(0);
}
