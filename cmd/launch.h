/* Starts or resumes a campaign for `run`, `inventory` and `soak`. Each returns the exit status. */
#ifndef SB_CMD_LAUNCH_H
#define SB_CMD_LAUNCH_H

#include "archive/archive.h"
#include "cmd/campaign_options.h"

/* Creates and loads the archive, or without `execute` shows the plan, and releases the manifest.
 * Release the archive either way. */
int sb_launch_create(struct sb_archive *archive, const struct sb_campaign_options *options,
                     struct sb_manifest *manifest, struct sb_arena *arena);

int sb_launch_new(const struct sb_campaign_options *options, struct sb_arena *arena);
int sb_launch_resume(const struct sb_campaign_options *options);

/* Shows the command's output, and ends with the soak's summary alone. Releases the manifest. */
int sb_launch_soak(const struct sb_campaign_options *options, struct sb_manifest *manifest,
                   struct sb_arena *arena);

#endif
