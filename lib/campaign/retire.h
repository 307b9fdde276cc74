/* Makes way for a new try of a case, and keeps the unfinished one as an attempt. A kill between any
 * two steps leaves what the same call finishes. */
#ifndef SB_CAMPAIGN_RETIRE_H
#define SB_CAMPAIGN_RETIRE_H

#include "archive/archive.h"

/* Leaves the folder of each of these cases with nothing but its attempts. `ran_here` is false for
 * the controller's copy of a remote host's cases. The archive must be locked, and not sealed. */
bool sb_retire_slice(const struct sb_archive *archive, const struct sb_slice *slice, bool ran_here,
                     struct sb_error *error);

/* Whether a try that ended in silence, or on a signal from outside, ended because its host went
 * down. `boot` is one that came after it: see campaign/flight.h. */
bool sb_try_was_ended_by_restart(const cJSON *try, const cJSON *boot);

#endif
