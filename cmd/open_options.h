/* What the commands that read archives share: their options for it, and how they tell of a retry.
 */
#ifndef SB_CMD_OPEN_OPTIONS_H
#define SB_CMD_OPEN_OPTIONS_H

#include "base/signals.h"
#include "cmd/command.h"
#include "publish/open.h"

/* These fill a struct sb_open_settings that starts as SB_OPEN_SETTINGS. */
extern const struct sb_key sb_open_options[];

/* clang-format off */
#define SB_OPEN_SETTINGS {.network.on_retry = sb_print_retry}
/* clang-format on */

void sb_print_retry(const struct sb_error *cause, double wait_s);

/* As sb_command_fail, but 128+N if signal N asked to stop. */
int sb_command_fail_or_stop(const struct sb_error *error);

#endif
