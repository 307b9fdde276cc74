/* From the evidence about a case to its status. `run` and `verify` both decide here. */
#ifndef SB_ARCHIVE_VERDICT_H
#define SB_ARCHIVE_VERDICT_H

#include "archive/status.h"
#include "base/json.h"
#include "base/process.h"

/* Adds how a command ended to a case's outcome: exit_code, duration_s, process and resources. */
void sb_verdict_add_process(cJSON *outcome, const struct sb_process_result *result);

/* Whether the command exited 0, or ended of the stop signal that its soak sent it. */
bool sb_verdict_ended_cleanly(const cJSON *outcome);

/* The status that this alone gives, where SB_RECORDED leaves it to the contract. `described` is the
 * resolved case. A whole case.json may stand for both. */
enum sb_status sb_verdict_of_process(const cJSON *described, const cJSON *outcome);

/* The status once the outcome's `health` counts too. A case that has failed of itself keeps its
 * own.
 */
enum sb_status sb_verdict_of_health(const cJSON *outcome, enum sb_status status);

/* Judges the case's files by its contract and its `logs` in `outcome`, and adds the lists
 * `violations` and `measurements` to `findings`. A broken contract gives no measurement. */
void sb_verdict_judge(const cJSON *described, const cJSON *outcome, const char *folder,
                      bool at_run_time, cJSON *findings);

enum sb_status sb_verdict_of_violations(const cJSON *violations);

/* The same, and adds the first violation that gives it. `file` is NULL, or the name to show. */
enum sb_status sb_verdict_explain(const cJSON *violations, const char *file,
                                  struct sb_text *reason);

#endif
