/* The parents of the host's recent processes, also of those that have ended: by the time that we
 * hear of its file, `mktemp` is gone.
 *
 * The kernel's process connector tells of each fork, but not in a container. There only /proc is
 * asked. */
#ifndef SB_SOAK_FILES_LINEAGE_H
#define SB_SOAK_FILES_LINEAGE_H

#include <sys/types.h>

/* Zero hears of no forks. */
struct sb_lineage {
    int fd;
    struct sb_birth *births;
};

void sb_lineage_open(struct sb_lineage *lineage);

/* Takes in the forks up to now. */
void sb_lineage_update(struct sb_lineage *lineage);

/* 0 if it has none, and -1 if that is not known. `proc` is a descriptor of /proc. */
pid_t sb_lineage_parent(struct sb_lineage *lineage, int proc, pid_t pid);

void sb_lineage_release(struct sb_lineage *lineage);

#endif
