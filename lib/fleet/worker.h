/* The process that runs a job's cases on its host. It has a session of its own and needs no
 * connection, so it outlives the agent that started it.
 *
 * One agent at a time is attached, the newest. The worker nudges it when there may be news in the
 * journal, and waits to be nudged back, so that no transfer runs beside a case. */
#ifndef SB_FLEET_WORKER_H
#define SB_FLEET_WORKER_H

#include <sys/types.h>

#include "fleet/job.h"
#include "fleet/wire.h"

/* Zero is none. The channel is one of base/companion.h, and closes when the worker has ended. */
struct sb_worker {
    pid_t pid;
    int channel;
};

/* For these, the current folder must be the job's. */
bool sb_worker_attach(struct sb_worker *worker);

/* It inherits the lock on the job's archive. Until its first nudge, the journal may hold records
 * that it is about to discard. If `tied`, it stops when the caller dies. */
bool sb_worker_start(struct sb_worker *worker, struct sb_job *job, bool tied,
                     struct sb_error *error);

/* How the last worker ended, and in `why` what went wrong. */
enum sb_ending sb_worker_ending(struct sb_text *why);

#endif
