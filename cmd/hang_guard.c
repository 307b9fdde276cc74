#include "cmd/hang_guard.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/units.h"
#include "cmd/command.h"
#include "core/clock.h"

#define TICK_S 1.0

static double patience_s;
static _Atomic uint64_t ticks;
static atomic_bool paused;

static void *guard(void *unused)
{
    (void)unused;
    do
        sb_clock_sleep(TICK_S);
    while (paused || (double)ticks++ * TICK_S < patience_s);
    struct sb_error error;
    sb_error_set(&error, SB_ERROR_SYSTEM, "a call to CUDA, NVML or the system has hung for %s",
                 sb_format_duration(patience_s).text);
    _exit(sb_command_fail(&error));
}

bool sb_hang_guard_start(double limit_s, struct sb_error *error)
{
    pthread_t thread;
    patience_s = limit_s;
    int cause = pthread_create(&thread, NULL, guard, NULL);
    if (cause)
        return SB_FAIL(error, SB_ERROR_SYSTEM, "cannot start a thread: %s", strerror(cause));
    pthread_detach(thread);
    return true;
}

void sb_hang_guard_pause(void)
{
    paused = true;
}

void sb_hang_guard_feed(void)
{
    ticks = 0;
    paused = false;
}
