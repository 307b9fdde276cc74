/* Where a platform's `hosts` come from: the manifest itself, a file, or a partition of Slurm. */
#ifndef SB_MANIFEST_HOST_SOURCE_H
#define SB_MANIFEST_HOST_SOURCE_H

#include "manifest/platform.h"

extern const struct sb_key sb_host_source_keys[];

/* Sets the platform's `addresses`, at most `room` of them, and its `partition`. A file's path
 * starts at `folder`. For a stored manifest, no file is read and no program run. */
void sb_host_source_read(struct sb_platform *platform, const char *folder, bool is_stored,
                         size_t room, struct sb_arena *arena, struct sb_faults *faults);

/* A copy of `hosts` that will always give the hosts that it gave now. */
cJSON *sb_host_source_describe(const struct sb_platform *platform);

#endif
