#include "base/companion.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/exit_status.h"
#include "core/clock.h"

#define KILL_WAIT_S 2.0 /* a process inside a hung driver may never die */

void *sb_companion_share(size_t bytes, struct sb_error *error)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory != MAP_FAILED)
        return memory;
    sb_error_set_errno(error, SB_ERROR_SYSTEM, "cannot map shared memory");
    return NULL;
}

static void detach(const char *name, pid_t parent)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    prctl(PR_SET_NAME, name);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(1);
    /* Libraries print, and whoever reads our output must not wait for a companion that hangs. */
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    close(nowhere);
}

pid_t sb_channel_fork(int *channel, struct sb_error *error)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) != 0) {
        sb_error_set_errno(error, SB_ERROR_SYSTEM, "cannot open a pipe");
        return -1;
    }
    signal(SIGCHLD, SIG_DFL); /* an inherited SIG_IGN would hide its status */
    pid_t pid = fork();
    if (pid < 0) {
        sb_error_set_errno(error, SB_ERROR_SYSTEM, "cannot start a process");
        close(pair[0]);
    }
    close(pair[pid == 0 ? 0 : 1]);
    *channel = pair[pid == 0 ? 1 : 0];
    return pid;
}

bool sb_companion_start(struct sb_companion *companion, const char *name,
                        void (*work)(void *context, int channel), void *context,
                        struct sb_error *error)
{
    int channel;
    pid_t parent = getpid(), pid = sb_channel_fork(&channel, error);
    if (pid == 0) {
        detach(name, parent);
        work(context, channel);
        _exit(0);
    }
    if (pid > 0)
        *companion = (struct sb_companion){pid, channel};
    return pid > 0;
}

/* Returns whether it is gone. */
static bool reap(pid_t pid, double timeout_s, int *status)
{
    double deadline_s = sb_clock_now_s() + timeout_s;
    for (int round = 0; waitpid(pid, status, WNOHANG) == 0; round++) {
        if (sb_clock_now_s() > deadline_s)
            return false;
        sb_clock_sleep(round < 50 ? 0.001 : 0.02);
    }
    return true;
}

bool sb_companion_finish(struct sb_companion *companion, double timeout_s)
{
    int status = -1;
    if (!companion->pid)
        return false;
    shutdown(companion->channel, SHUT_WR); /* later children hold copies of our end */
    if (!reap(companion->pid, timeout_s, &status)) {
        kill(companion->pid, SIGKILL);
        reap(companion->pid, KILL_WAIT_S, &(int){0});
    }
    close(companion->channel);
    *companion = (struct sb_companion){0};
    errno = ENOMEM;
    if (WIFEXITED(status) && WEXITSTATUS(status) == SB_EXIT_SYSTEM)
        sb_trouble_note("a process that watches the case has ended");
    return status == 0;
}

void sb_channel_nudge(int channel)
{
    sb_channel_send(channel, "");
}

void sb_channel_send(int channel, const char *text)
{
    send(channel, text, strlen(text) + 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

enum sb_channel_event sb_channel_receive(int channel, double timeout_s, char *text, size_t room)
{
    double seconds = fmin(fmax(timeout_s, 0), 1e9);
    struct timespec span = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
    struct pollfd event = {.fd = channel, .events = POLLIN};
    *text = '\0';
    if (ppoll(&event, 1, &span, NULL) <= 0)
        return SB_CHANNEL_QUIET;
    ssize_t got = recv(channel, text, room, 0);
    text[room - 1] = '\0';
    return got > 0 ? SB_CHANNEL_NUDGED : SB_CHANNEL_CLOSED;
}

enum sb_channel_event sb_channel_wait(int channel, double timeout_s)
{
    return sb_channel_receive(channel, timeout_s, &(char){0}, 1);
}
