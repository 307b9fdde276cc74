/* Notices when a command stops making progress: output, or growth of a path. */
#ifndef SB_SOAK_WATCHDOG_H
#define SB_SOAK_WATCHDOG_H

#include <stdint.h>
#include <sys/stat.h>

#include "soak/options.h"

enum sb_watchdog_verdict {
    SB_WATCHDOG_ALIVE,
    SB_WATCHDOG_NEVER_STARTED,
    SB_WATCHDOG_STALLED,
};

/* How much lies at a path. */
struct sb_extent {
    uint64_t bytes, entries;
    uint64_t inodes; /* their sum, which changes when a file is replaced */
};

/* All times are seconds since the command started. */
struct sb_watchdog {
    const struct sb_soak_options *options;
    const char *path;    /* or NULL */
    struct stat samples; /* may lie under the path, and grow whatever the command does */
    struct sb_extent extent;
    double looked_at_s, progress_at_s;
    double longest_pause_s;
    bool has_progressed;
    enum sb_watchdog_verdict verdict; /* final unless alive */
};

/* Call before the command starts. `path` is options->progress made absolute. */
void sb_watchdog_init(struct sb_watchdog *watchdog, const struct sb_soak_options *options,
                      const char *path, int samples_fd);

void sb_watchdog_note_progress(struct sb_watchdog *watchdog, double now_s);

/* Returns whether the command is still alive. */
bool sb_watchdog_check(struct sb_watchdog *watchdog, double now_s);

#endif
