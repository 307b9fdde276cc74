/* The logs that traced processes write, and the sites in them that keep growing.
 *
 * A log is named PID-BIRTH.log, or PID-BIRTH.v8.log. Times are milliseconds of CLOCK_MONOTONIC.
 *
 *   command WORDS
 *   untraced WHY
 *   time TIME          starts a report, which has the sites that changed
 *   holds ID BYTES
 *   stack ID FRAMES    each after a tab: "@OFFSET MODULE" with a hexadecimal offset, or as shown
 *
 * Lines are only ever appended, so a process may end in any way. Reports come at a fixed share of
 * its age, so a log grows with the logarithm of that. */
#ifndef SB_SOAK_TRACING_LOGS_H
#define SB_SOAK_TRACING_LOGS_H

#include <sys/types.h>

#include "base/text.h"

/* A process that lived for a smaller part of the run is not judged. */
#define SB_LEAST_LIFE_SHARE 0.25

struct sb_site {
    pid_t pid;
    const char *command;
    double growth_per_s;
    struct sb_strings stack;
};

/* Zero is empty. */
struct sb_sites {
    struct sb_site *of;
    size_t count;
    struct sb_strings warnings;
};

/* False if that is not the name of a log. */
bool sb_log_name_read(const char *name, pid_t *pid, double *born_s);

/* Adds the sites that grew until `end_s`, and skips whatever cannot be read. */
void sb_logs_read(const char *folder, double start_s, double end_s, struct sb_sites *sites,
                  struct sb_arena *arena);

#endif
