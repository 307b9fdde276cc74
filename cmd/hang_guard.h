/* Ends the process with status 3 when its main thread is stuck in a driver, where no signal that it
 * catches would reach it. Time that the process spends suspended does not count. */
#ifndef SB_CMD_HANG_GUARD_H
#define SB_CMD_HANG_GUARD_H

#include "core/error.h"

/* From now on, the caller must feed it within each `limit_s`. Once for a process. */
bool sb_hang_guard_start(double limit_s, struct sb_error *error);

/* Lets it wait until the next feed. For writes, whose reader may take any time. */
void sb_hang_guard_pause(void);

void sb_hang_guard_feed(void);

#endif
