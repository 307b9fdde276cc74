#include "soak/watchdog.h"

#include <math.h>

void sb_watchdog_note_progress(struct sb_watchdog *watchdog, double at_s)
{
    watchdog->progress_at_s = fmax(watchdog->progress_at_s, at_s);
    watchdog->has_progressed = true;
}

static bool is_starting(const struct sb_watchdog *watchdog)
{
    return !watchdog->has_progressed && watchdog->options->startup_timeout_s > 0;
}

bool sb_watchdog_is_overdue(const struct sb_watchdog *watchdog, double now_s)
{
    const struct sb_soak_options *options = watchdog->options;
    double timeout_s =
        is_starting(watchdog) ? options->startup_timeout_s : options->stall_timeout_s;
    return timeout_s > 0 && now_s - watchdog->progress_at_s > timeout_s;
}

void sb_watchdog_check(struct sb_watchdog *watchdog, double now_s)
{
    watchdog->longest_pause_s = fmax(watchdog->longest_pause_s, now_s - watchdog->progress_at_s);
    if (sb_watchdog_is_overdue(watchdog, now_s))
        watchdog->verdict = is_starting(watchdog) ? SB_WATCHDOG_NEVER_STARTED : SB_WATCHDOG_STALLED;
}
