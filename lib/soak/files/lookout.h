/* A thread of the sampler that feeds a ledger with events, and finds out who caused them.
 *
 * It takes them in batches. A file may be open for microseconds, so while the ledger has files of
 * unknown makers, it wakes with each event as far as its share of a core allows. */
#ifndef SB_SOAK_FILES_LOOKOUT_H
#define SB_SOAK_FILES_LOOKOUT_H

#include <limits.h>
#include <pthread.h>

#include "soak/files/ledger.h"
#include "soak/files/lineage.h"

/* Zero is not started. It runs until the sampler ends. */
struct sb_lookout {
    struct sb_ledger *ledger;
    struct sb_lineage *lineage;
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
                      struct sb_lineage *lineage, const struct sb_census *census,
                      double interval_s);

/* The caller has the ledger between these two. The first returns whether no event is waiting, and
 * gives the processor time that the thread used before it let go. */
bool sb_lookout_pause(struct sb_lookout *lookout, double *waited_cpu_s);
void sb_lookout_resume(struct sb_lookout *lookout, const struct sb_census *census);

/* Whether the tree had that process when the thread last resumed. */
bool sb_lookout_knows(const struct sb_lookout *lookout, pid_t pid);

#endif
