#include "compare/ab/runner.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Asking for a shorter command's wait would add to the cost of its runs. */
#define LEAST_WATCHED_S 0.003

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void add_usage(struct sb_process_result *result, const struct rusage *usage)
{
    result->user_s += seconds(usage->ru_utime);
    result->system_s += seconds(usage->ru_stime);
    result->delays.preemptions += (uint64_t)usage->ru_nivcsw;
    if ((uint64_t)usage->ru_maxrss * 1024 > result->max_rss_bytes)
        result->max_rss_bytes = (uint64_t)usage->ru_maxrss * 1024;
}

/* Work that a command leaves to its children is its work, and must not run into the next. */
static void await_children(struct sb_process_result *result, double started_s, double grace_s)
{
    struct rusage usage;
    double deadline_s = sb_clock_now_s() + grace_s;
    for (pid_t pid; (pid = wait4(-1, NULL, WNOHANG | __WALL, &usage)) >= 0;) {
        if (pid > 0) {
            add_usage(result, &usage);
            result->duration_s = sb_clock_now_s() - started_s;
        } else if (sb_clock_now_s() < deadline_s) {
            sb_clock_sleep(0.001);
        } else {
            sb_process_note_leftovers(result);
            return;
        }
    }
}

/* posix_spawn would add a system call for each signal to the command's time. */
static pid_t start(const char *program, const char *const *command, volatile int *cause)
{
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    pid_t pid = vfork();
    if (pid == 0) {
        execvp(program, (char *const *)command);
        *cause = errno;
        _exit(127);
    }
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    if (pid < 0)
        *cause = errno;
    return pid;
}

/* Returns when the command ended. Its delays include our own in noticing that. */
static double await_end(const struct sb_runner *runner, pid_t pid, struct sb_process_delays *delays)
{
    struct sb_process_delays before = {0}, after = {0};
    siginfo_t ended;
    sb_process_read_wait(runner->schedstat, &before);
    TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)pid, &ended, WEXITED | WNOWAIT));
    sb_process_read_wait(runner->schedstat, &after);
    double ended_s = sb_clock_now_s();
    sb_process_read_last_wait(pid, delays);
    delays->first_waited_s += after.first_waited_s - before.first_waited_s;
    return ended_s;
}

static bool run_command(const struct sb_runner *runner, const char *program,
                        const char *const *command, bool watches, struct sb_process_result *result)
{
    struct sb_process_delays delays = {0};
    struct sb_batch *batch = runner->batch;
    struct rusage usage = {0};
    volatile int cause = 0;
    int status = 0;
    if (lseek(STDERR_FILENO, 0, SEEK_END) > 0 && ftruncate(STDERR_FILENO, 0) != 0)
        _exit(1);
    double started_s = sb_clock_now_s();
    batch->started_s = started_s;
    pid_t pid = start(program, command, &cause);
    double ended_s = pid > 0 && watches ? await_end(runner, pid, &delays) : NAN;
    if (pid > 0 && TEMP_FAILURE_RETRY(wait4(pid, &status, 0, &usage)) < 0)
        _exit(1);
    *result = (struct sb_process_result){.duration_s = fmin(ended_s, sb_clock_now_s()) - started_s,
                                         .delays = delays,
                                         .end = cause               ? SB_PROCESS_NOT_STARTED
                                                : WIFEXITED(status) ? SB_PROCESS_EXITED
                                                                    : SB_PROCESS_SIGNALLED,
                                         .code = cause               ? cause
                                                 : WIFEXITED(status) ? WEXITSTATUS(status)
                                                                     : WTERMSIG(status)};
    add_usage(result, &usage);
    await_children(result, started_s, runner->exit_grace_s);
    batch->failure = *result;
    batch->has_failed = !sb_process_succeeded(result);
    return !batch->has_failed;
}

static double to_microseconds(double value_s)
{
    return round(value_s * 1e6) / 1e6;
}

static bool run_side(struct sb_runner *runner, size_t number, struct sb_run *run)
{
    const struct sb_runner_side *side = &runner->sides[number];
    struct sb_batch *batch = runner->batch;
    struct sb_process_result result;
    batch->side = number;
    if (dup2(side->errors, STDERR_FILENO) < 0 || putenv((char *)side->pwd_setting) != 0)
        _exit(1);
    if (chdir(side->cwd) != 0) {
        batch->failure = (struct sb_process_result){.end = SB_PROCESS_NO_CWD, .code = errno};
        batch->has_failed = true;
        return false;
    }
    batch->in_before_each = side->before_each;
    if (side->before_each &&
        !run_command(runner, *side->before_each, side->before_each, false, &result))
        return false;
    batch->in_before_each = false;
    sb_counters_take(&runner->counters, run->values);
    if (!run_command(runner, side->program, side->command, runner->watches, &result))
        return false;
    sb_counters_take(&runner->counters, run->values);
    run->values[SB_WALL_TIME] = to_microseconds(result.duration_s);
    run->values[SB_CPU_TIME] = to_microseconds(result.user_s + result.system_s);
    run->values[SB_MAX_RSS] = (double)result.max_rss_bytes;
    run->system_s = result.system_s;
    sb_pinning_note_run(&runner->pinning, &result);
    double cpu_s = run->values[SB_CPU_TIME];
    run->unhindered_s =
        sb_ran_alone(&result)
            ? to_microseconds(fmax(result.duration_s - result.delays.first_waited_s, cpu_s))
            : NAN;
    return true;
}

static bool run_pair(struct sb_runner *runner, size_t first, struct sb_run runs[2])
{
    bool ok = run_side(runner, first, &runs[first]) && run_side(runner, !first, &runs[!first]);
    sb_pinning_end_pair(&runner->pinning);
    runner->watches =
        fmin(runs[0].values[SB_WALL_TIME], runs[1].values[SB_WALL_TIME]) > LEAST_WATCHED_S;
    return ok;
}

int sb_runner_main(struct sb_runner *runner)
{
    struct sb_batch *batch = runner->batch;
    struct rusage usage;
    /* Like /dev/null, but grep and tar do not take it for a reason to skip their work. */
    int sink = open("/dev/zero", O_WRONLY | O_CLOEXEC);
    int answers = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (sink < 0 || answers < 0 || dup2(sink, STDOUT_FILENO) < 0 ||
        prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
        return 1;
    runner->schedstat = open("/proc/self/schedstat", O_RDONLY | O_CLOEXEC);
    runner->watches = true;
    batch->in_warmup = true;
    for (int64_t i = 0; i < runner->warmup && sb_clock_now_s() < runner->deadline_s; i++)
        if (!run_pair(runner, (size_t)i % 2, batch->runs[0]))
            return 0;
    batch->in_warmup = false;
    double warmed_s = sb_clock_now_s();
    for (size_t count = 0;;) {
        char order;
        batch->started_s = 0;
        if (TEMP_FAILURE_RETRY(read(runner->orders, &order, 1)) != 1)
            return 1;
        if (!batch->wanted)
            return 0;
        for (; batch->done < batch->wanted && sb_pairs_fit(runner->deadline_s, warmed_s, count);
             batch->done++)
            if (!run_pair(runner, sb_pairs_first(runner->seed, count++), batch->runs[batch->done]))
                return 0;
        getrusage(RUSAGE_SELF, &usage);
        batch->rss_floor_bytes = (uint64_t)usage.ru_maxrss * 1024;
        if (write(answers, "", 1) != 1)
            return 1;
    }
}
