/* The processes that a try leaves when its keeper is killed too. They know the paths of the case's
 * folders, which the next try has again. */
#ifndef SB_CAMPAIGN_STRAYS_H
#define SB_CAMPAIGN_STRAYS_H

#include <stdint.h>
#include <sys/types.h>

#include "archive/archive.h"

/* A number of this case's own. It stays when the archive is moved, but not in a copy of it. */
uint64_t sb_strays_tag(const struct sb_archive *archive, const char *case_folder);

/* Tags the caller, and all that it ever starts. */
void sb_strays_wear(uint64_t tag);

/* By any case. */
bool sb_strays_is_tagged(pid_t pid);

/* Kills the case's own, and fails if any process still has a file in its folder open for writing.
 * The archive must be locked. */
bool sb_strays_end(const struct sb_archive *archive, const char *case_folder,
                   struct sb_error *error);

#endif
