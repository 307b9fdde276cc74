/* Takes up an archive whose campaign was stopped, killed, or failed preflight. */
#ifndef SB_CAMPAIGN_RESUME_H
#define SB_CAMPAIGN_RESUME_H

#include "archive/tally.h"

/* Zero is empty. */
struct sb_resumption {
    struct sb_plan work;   /* the archive's plan without the finished cases and hosts */
    bool complete;         /* sealed, with nothing left to do */
    struct sb_tally tally; /* if complete */
};

/* Loads a located archive and checks all that it would keep, since a new seal vouches for that too.
 * Changes nothing and starts no process. Release the resumption either way. */
bool sb_resume_inspect(struct sb_archive *archive, struct sb_resumption *resumption,
                       struct sb_error *error);

/* Refuses to go on with another build of simbench, or if this host has changed. A remote one checks
 * itself. */
bool sb_resume_check_hosts(const struct sb_archive *archive, const struct sb_resumption *resumption,
                           struct sb_error *error);

/* Opens the locked archive for its work to be run. */
bool sb_resume_begin(struct sb_archive *archive, const struct sb_resumption *resumption,
                     struct sb_error *error);

/* On a remote host, in its locked scratch archive: gives those of the wanted cases that must still
 * run, and removes what they left. A damaged one is among them, since nothing has vouched for it
 * yet. `inventory` is the one that the controller holds, or NULL. */
bool sb_resume_slice(struct sb_archive *archive, const struct sb_slice *wanted,
                     const cJSON *inventory, struct sb_slice *left, struct sb_error *error);

/* There, refuses to run them with an SB_ERROR_INPUT if the host has changed. */
bool sb_resume_check_slice(const struct sb_archive *archive, const struct sb_slice *left,
                           struct sb_error *error);

void sb_resumption_release(struct sb_resumption *resumption);

#endif
