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

/* Gets the secrets that the work needs: from `manifest`, or for NULL the one that the campaign
 * started with, or from the environment. Refuses to go on without one, with another build of
 * simbench, or if this host or a case's program has changed. A remote host checks itself. */
bool sb_resume_check(struct sb_archive *archive, const struct sb_resumption *resumption,
                     const char *manifest, struct sb_error *error);

/* Opens the locked archive for its work to be run, and keeps the unfinished tries as attempts. */
bool sb_resume_begin(struct sb_archive *archive, const struct sb_resumption *resumption,
                     struct sb_error *error);

/* On a remote host, in its locked scratch archive: gives those of the wanted cases that must still
 * run, and keeps what they left as attempts. A damaged one is among them, since nothing has vouched
 * for it yet. `inventory` is the one that the controller holds, or NULL. */
bool sb_resume_slice(struct sb_archive *archive, const struct sb_slice *wanted,
                     const cJSON *inventory, struct sb_slice *left, struct sb_error *error);

/* There, refuses to run them with an SB_ERROR_INPUT if the host or a program has changed.
 * `programs` is what the controller has from sb_programs_earlier. */
bool sb_resume_check_slice(const struct sb_archive *archive, const struct sb_slice *left,
                           const cJSON *programs, struct sb_error *error);

void sb_resumption_release(struct sb_resumption *resumption);

#endif
