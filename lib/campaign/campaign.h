/* Runs one host's part of a plan on this machine: its inventory, preflight and cases. */
#ifndef SB_CAMPAIGN_CAMPAIGN_H
#define SB_CAMPAIGN_CAMPAIGN_H

#include "campaign/observer.h"

/* The archive must be loaded and locked. After a stop signal (base/signals.h) it records the rest
 * as not run. An error is simbench's own trouble, and never a case's verdict. */
bool sb_campaign_run_slice(const struct sb_archive *archive, const struct sb_slice *slice,
                           const struct sb_observer *observer, struct sb_error *error);

/* The start of that: makes the host's folders, and takes its inventory. */
bool sb_campaign_open_host(const struct sb_archive *archive, const struct sb_slice *slice,
                           struct sb_error *error);

#endif
