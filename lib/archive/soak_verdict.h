/* From the evidence about a soak's case to soak.json. `run` and `verify` both decide here. */
#ifndef SB_ARCHIVE_SOAK_VERDICT_H
#define SB_ARCHIVE_SOAK_VERDICT_H

#include "archive/status.h"
#include "soak/verdict/judge.h"

/* `status` and `reason` are what the command's end and its contract give. The caller deletes the
 * result. */
cJSON *sb_soak_verdict(const struct sb_soak_options *options, const cJSON *outcome,
                       const char *folder, enum sb_status status, const char *reason);

/* What becomes of that status. */
enum sb_status sb_soak_verdict_status(const cJSON *verdict, enum sb_status status);

#endif
