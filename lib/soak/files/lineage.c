#include "soak/files/lineage.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/process_tree.h"
#include "soak/netlink.h"

enum {
    BIRTH_COUNT = 1 << 15, /* a pid takes the place of an older one with the same low bits */
};

struct sb_birth {
    pid_t pid, parent;
};

void sb_lineage_open(struct sb_lineage *lineage)
{
    *lineage = (struct sb_lineage){.fd = sb_netlink_events_open(SB_NETLINK_FORKS)};
}

/* What was kept may be of an earlier process of that pid, once a fork has been missed. */
static void forget_all(struct sb_lineage *lineage)
{
    if (!lineage->births)
        lineage->births = sb_memory_resize(NULL, BIRTH_COUNT, sizeof *lineage->births);
    memset(lineage->births, 0, BIRTH_COUNT * sizeof *lineage->births);
}

void sb_lineage_update(struct sb_lineage *lineage)
{
    struct proc_event event = {0};
    for (int i = 0; lineage->fd > 0 && i < BIRTH_COUNT; i++) {
        bool has_event = sb_netlink_events_next(lineage->fd, &event);
        if (!has_event && errno != ENOBUFS)
            return;
        if (!has_event || !lineage->births)
            forget_all(lineage);
        pid_t pid = event.event_data.fork.child_pid;
        if (has_event && pid > 0 && pid == event.event_data.fork.child_tgid)
            lineage->births[pid % BIRTH_COUNT] =
                (struct sb_birth){pid, event.event_data.fork.parent_tgid};
    }
}

pid_t sb_lineage_parent(struct sb_lineage *lineage, int proc, pid_t pid)
{
    struct sb_birth *birth = lineage->births ? &lineage->births[pid % BIRTH_COUNT] : NULL;
    struct sb_tree_member process;
    if (birth && birth->pid == pid)
        return birth->parent;
    if (!sb_tree_member_read(proc, pid, &process) || process.state == 'X')
        return -1;
    if (birth)
        *birth = (struct sb_birth){pid, process.parent};
    return process.parent;
}

void sb_lineage_release(struct sb_lineage *lineage)
{
    if (lineage->fd > 0)
        sb_netlink_events_close(lineage->fd);
    free(lineage->births);
    *lineage = (struct sb_lineage){0};
}
