#include "soak/files/lineage.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/cn_proc.h>
#include <linux/connector.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/process_tree.h"

/* The connector speaks of the pids of this namespace alone. */
#define FIRST_PID_NAMESPACE 0xEFFFFFFCU

enum {
    BIRTH_COUNT = 1 << 15, /* a pid takes the place of an older one with the same low bits */
    QUEUE_BYTES = 4 << 20,
    EVENT_AT = NLMSG_HDRLEN + sizeof(struct cn_msg),
    FORK = 1, /* PROC_EVENT_FORK, which older headers hide in the struct */
};

struct sb_birth {
    pid_t pid, parent;
};

static bool tell(int fd, uint32_t wish)
{
    char request[EVENT_AT + sizeof wish];
    memcpy(request, &(struct nlmsghdr){sizeof request, .nlmsg_type = NLMSG_DONE}, NLMSG_HDRLEN);
    memcpy(request + NLMSG_HDRLEN, &(struct cn_msg){{CN_IDX_PROC, CN_VAL_PROC}, .len = sizeof wish},
           sizeof(struct cn_msg));
    memcpy(request + EVENT_AT, &wish, sizeof wish);
    return send(fd, request, sizeof request, 0) > 0;
}

static bool subscribe(int fd)
{
    struct sock_filter only_forks[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, EVENT_AT),
                                       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, htonl(FORK), 0, 1),
                                       BPF_STMT(BPF_RET | BPF_K, UINT16_MAX),
                                       BPF_STMT(BPF_RET | BPF_K, 0)};
    struct sock_fprog filter = {SB_COUNT(only_forks), only_forks};
    struct sockaddr_nl address = {AF_NETLINK, .nl_groups = CN_IDX_PROC};
    setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &(int){QUEUE_BYTES}, sizeof(int));
    return setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) == 0 &&
           bind(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
           tell(fd, PROC_CN_MCAST_LISTEN);
}

void sb_lineage_open(struct sb_lineage *lineage)
{
    struct stat namespace;
    *lineage = (struct sb_lineage){0};
    if (stat("/proc/self/ns/pid", &namespace) != 0 || namespace.st_ino != FIRST_PID_NAMESPACE)
        return;
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_CONNECTOR);
    if (fd >= 0 && subscribe(fd))
        lineage->fd = fd;
    else if (fd >= 0)
        close(fd);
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
    char message[EVENT_AT + sizeof(struct proc_event)] = {0};
    struct proc_event event;
    for (int i = 0; lineage->fd > 0 && i < BIRTH_COUNT; i++) {
        ssize_t length = recv(lineage->fd, message, sizeof message, 0);
        if (length < 0 && errno != ENOBUFS)
            return;
        if (length < 0 || !lineage->births)
            forget_all(lineage);
        memcpy(&event, message + EVENT_AT, sizeof event);
        pid_t pid = event.event_data.fork.child_pid;
        if (length > 0 && pid > 0 && pid == event.event_data.fork.child_tgid)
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
    /* Older kernels go on making the events until they are told. */
    if (lineage->fd > 0) {
        tell(lineage->fd, PROC_CN_MCAST_IGNORE);
        close(lineage->fd);
    }
    free(lineage->births);
    *lineage = (struct sb_lineage){0};
}
