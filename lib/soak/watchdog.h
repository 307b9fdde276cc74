/* Gives up on a command that outlasts the startup or stall timeout. */
#ifndef SB_SOAK_WATCHDOG_H
#define SB_SOAK_WATCHDOG_H

#include "soak/options.h"

enum sb_watchdog_verdict {
    SB_WATCHDOG_ALIVE,
    SB_WATCHDOG_NEVER_STARTED,
    SB_WATCHDOG_STALLED,
};

/* All times are seconds since the command started. Set the options, and leave the rest zero. */
struct sb_watchdog {
    const struct sb_soak_options *options;
    double progress_at_s, longest_pause_s;
    bool has_progressed;
    enum sb_watchdog_verdict verdict; /* final unless alive */
};

void sb_watchdog_note_progress(struct sb_watchdog *watchdog, double at_s);

bool sb_watchdog_is_overdue(const struct sb_watchdog *watchdog, double now_s);

void sb_watchdog_check(struct sb_watchdog *watchdog, double now_s);

#endif
