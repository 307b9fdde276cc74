/* Programs that only ask a daemon or another host to do the work, such as srun and docker. */
#ifndef SB_SOAK_LAUNCHERS_H
#define SB_SOAK_LAUNCHERS_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/text.h"

#define SB_SOAK_TAG "SIMBENCH_SOAK"

struct sb_launcher {
    const char *name;
    /* Words, with spaces around each: it launches if it has one of them, or this is NULL. */
    const char *launching;
    bool (*is_excepted)(const struct sb_text *words); /* or NULL; each word ends in NUL */
    const char *advice;                               /* what to run instead */
};

bool sb_launcher_may_be(const char *name);

/* What that process is, by its name and its arguments, or NULL. */
const struct sb_launcher *sb_launcher_find(pid_t pid, const char *name);

/* Whether a process has that setting in its environment. If so, and that shows it to be a part of a
 * job on several hosts, `spans_hosts` is set. */
bool sb_launched_has_tag(pid_t pid, const char *tag, bool *spans_hosts);

#endif
