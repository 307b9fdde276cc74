/* What a case runs around its command and does not measure: `setup`, `before_each`, `server`, the
 * warm-up runs and `teardown`. An error is simbench's own trouble. For executor.c and case_run.c.
 */
#ifndef SB_CAMPAIGN_STEPS_H
#define SB_CAMPAIGN_STEPS_H

#include "campaign/case_run.h"

/* Runs those that come before the command. If one fails, that gives the status and the reason. */
bool sb_steps_prepare(struct sb_case_run *run, struct sb_error *error);

/* Once the try is judged: runs the teardown if it is due, and removes the folders that the next
 * repetition does not need. A server or a teardown that fails takes a pass away. */
bool sb_steps_finish(struct sb_case_run *run, struct sb_error *error);

/* Outside a try: runs a teardown that is still owed, without a log. Its failure is a warning. */
bool sb_steps_abandon(struct sb_case_run *run, struct sb_error *error);

#endif
