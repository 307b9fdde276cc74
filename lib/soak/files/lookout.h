/* A thread of the sampler that feeds a ledger with events, and finds out who caused them.
 *
 * A file may be open for microseconds and its maker gone in a millisecond, so the thread wakes
 * with each event while its share of a core lasts. Otherwise it takes them in batches. */
#ifndef SB_SOAK_FILES_LOOKOUT_H
#define SB_SOAK_FILES_LOOKOUT_H

#include <limits.h>
#include <pthread.h>

#include "soak/files/ledger.h"

/* Zero is not started. It runs until the sampler ends. */
struct sb_lookout {
    struct sb_ledger *ledger;
    double cpu_share;
    pthread_mutex_t lock;  /* for the ledger and all below */
    struct sb_census view; /* only `proc`, `root` and `tree`: a copy from the latest reading */
    pid_t newest_pid;      /* of the host, at that reading */
    char newest_file[PATH_MAX];
    char lucky_link[48]; /* below /proc: the descriptor at which a look last succeeded */
    pid_t lucky_pid;
    pid_t asked_pid; /* in this batch, with the answer */
    struct sb_file_maker answer;
};

bool sb_lookout_start(struct sb_lookout *lookout, struct sb_ledger *ledger,
                      const struct sb_census *census, double interval_s);

/* The caller has the ledger between these two. */
void sb_lookout_pause(struct sb_lookout *lookout);
void sb_lookout_resume(struct sb_lookout *lookout, const struct sb_census *census);

/* Whether the tree had that process when the thread last resumed. */
bool sb_lookout_knows(const struct sb_lookout *lookout, pid_t pid);

#endif
