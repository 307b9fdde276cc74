/* Finds a command below a launcher that waits for it. */
#ifndef SB_BASE_LAUNCHED_H
#define SB_BASE_LAUNCHED_H

#include <sys/types.h>

#include "base/process.h"

/* `started` is the process that began as `process`. It is the answer too if it has become the
 * command, or if the command is no descendant of it. */
pid_t sb_launched_find(const struct sb_process *process, pid_t started);

#endif
