/* What a soak watches in place of a command: a process that runs already, or a control group. */
#ifndef SB_SOAK_ATTACHMENT_H
#define SB_SOAK_ATTACHMENT_H

#include <sys/types.h>

#include "base/process.h"
#include "soak/options.h"

/* Zero is none. */
struct sb_attachment {
    pid_t pid;
    const char *cgroup; /* its folder */
};

/* Fails, as bad input, if nothing runs there. */
bool sb_attachment_find(struct sb_attachment *target, const struct sb_soak_options *options,
                        struct sb_arena *arena, struct sb_error *error);

/* Has `process` only wait for the target to end. So it gets the soak's signals, and the target
 * none. If there is no target, it fails and says so. */
void sb_attachment_await(struct sb_attachment *target, const struct sb_soak_options *options,
                         struct sb_process *process, struct sb_arena *arena);

/* The processes of a control group and those below it, sorted. Returns their count. */
size_t sb_attachment_list(const char *cgroup, pid_t **pids, struct sb_arena *arena);

/* For qsort and bsearch, on anything that starts with a pid. */
int sb_pids_compare(const void *a, const void *b);

#endif
