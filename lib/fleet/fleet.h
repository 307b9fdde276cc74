/* Runs a plan into an archive, on all of its hosts, and seals it. One loop serves every remote
 * host. */
#ifndef SB_FLEET_FLEET_H
#define SB_FLEET_FLEET_H

#include "archive/tally.h"
#include "campaign/observer.h"

/* `work` is the archive's plan, or what a resume has left of it. The archive must be loaded and
 * locked. At most `jobs` hosts run at a time, or with 0 all. After a stop signal (base/signals.h)
 * it records the rest as not run, and seals. After an error the archive is unfinished, and can be
 * resumed. */
bool sb_fleet_run(struct sb_archive *archive, const struct sb_plan *work, size_t jobs,
                  const struct sb_observer *observer, struct sb_tally *tally,
                  struct sb_error *error);

#endif
