#include "base/signals.h"

#include <signal.h>
#include <stddef.h>
#include <time.h>

enum {
    /* Longer than a stopped case gets to end, and than the gap in an impatient double Ctrl-C. */
    INSIST_AFTER_S = 5,
};

static volatile sig_atomic_t stop_request, stop_time_s, continuations;

static void note_stop(int number)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (!stop_request) {
        stop_time_s = (sig_atomic_t)now.tv_sec;
        stop_request = number;
    } else if (number == SIGINT && now.tv_sec - stop_time_s >= INSIST_AFTER_S) {
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
    }
}

static void note_continuation(int number)
{
    (void)number;
    continuations++;
}

void sb_signals_catch(void)
{
    struct sigaction action = {.sa_handler = note_stop, .sa_flags = SA_RESTART}, hangup;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
    action.sa_handler = note_continuation;
    sigaction(SIGCONT, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

int sb_signals_stop_request(void)
{
    return stop_request;
}

int sb_signals_continuations(void)
{
    return continuations;
}

bool sb_signals_may_go_on(struct sb_error *error)
{
    return !sb_signals_stop_request() || SB_FAIL(error, SB_ERROR_SYSTEM, "it was interrupted");
}
