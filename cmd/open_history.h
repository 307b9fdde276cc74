/* Reads many archives into a history, with only one open for each thread. */
#ifndef SB_CMD_OPEN_HISTORY_H
#define SB_CMD_OPEN_HISTORY_H

#include "cmd/open_options.h"
#include "compare/history.h"

/* Verifies and adds each, in the order of `names`. The error is that of the first that fails. */
bool sb_open_history(struct sb_history *history, const struct sb_strings *names,
                     const struct sb_open_settings *settings, struct sb_error *error);

#endif
