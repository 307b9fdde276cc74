/* Opening the memory of a process.
 *
 * Under Yama, as on Ubuntu, only an ancestor may do that. The sampler is none, so it asks the
 * supervisor, which sends it the descriptor. */
#ifndef SB_SOAK_HEAPS_ACCESS_H
#define SB_SOAK_HEAPS_ACCESS_H

#include <sys/types.h>

#include "core/error.h"

/* Zero is closed. */
struct sb_memory_access {
    int sampler, supervisor; /* the ends of a socket */
};

bool sb_memory_access_start(struct sb_memory_access *access, struct sb_error *error);
void sb_memory_access_release(struct sb_memory_access *access);

/* For the sampler. Returns a descriptor, or -1; if it was refused, an answer may follow. */
int sb_memory_access_open(const struct sb_memory_access *access, pid_t pid);

/* Takes an answer, if one waits. `memory` is -1 if the supervisor was refused too. */
bool sb_memory_access_receive(const struct sb_memory_access *access, pid_t *pid, int *memory);

/* For the supervisor: answers what was asked, without waiting for more. */
void sb_memory_access_serve(const struct sb_memory_access *access);

#endif
