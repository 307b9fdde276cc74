#include "soak/netlink.h"

#include <linux/connector.h>
#include <linux/filter.h>
#include <linux/inet_diag.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/error.h"

/* Events speak of the pids of this namespace alone. */
#define FIRST_PID_NAMESPACE 0xEFFFFFFCU

enum {
    QUEUE_BYTES = 4 << 20,
    EVENT_AT = NLMSG_HDRLEN + sizeof(struct cn_msg),
};

static bool read_replies(int fd, void (*visit)(const struct nlmsghdr *, void *), void *context)
{
    uint32_t replies[8192];
    for (ssize_t got; (got = recv(fd, replies, sizeof replies, 0)) > 0;) {
        for (size_t at = 0; at + sizeof(struct nlmsghdr) <= (size_t)got;) {
            const struct nlmsghdr *reply = (const void *)&replies[at / sizeof *replies];
            if (reply->nlmsg_type != SOCK_DIAG_BY_FAMILY)
                return reply->nlmsg_type == NLMSG_DONE;
            visit(reply, context);
            at += NLMSG_ALIGN(reply->nlmsg_len);
        }
    }
    return false;
}

bool sb_netlink_each_socket(uint8_t family, uint32_t states, uint8_t extras,
                            void (*visit)(const struct nlmsghdr *reply, void *context),
                            void *context)
{
    struct {
        struct nlmsghdr header;
        union {
            struct inet_diag_req_v2 tcp;
            struct unix_diag_req local;
        };
    } request = {{sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP, 0, 0},
                 .tcp = {family, IPPROTO_TCP, extras, .idiag_states = states}};
    if (family == AF_UNIX)
        request.local =
            (struct unix_diag_req){family, .udiag_states = states, .udiag_show = extras};
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    bool was_asked = fd >= 0 && send(fd, &request, sizeof request, 0) > 0;
    if (!was_asked)
        sb_trouble_note("cannot list the sockets");
    bool is_whole = was_asked && read_replies(fd, visit, context);
    if (fd >= 0)
        close(fd);
    return is_whole;
}

static bool tell(int fd, uint32_t wish)
{
    char request[EVENT_AT + sizeof wish];
    memcpy(request, &(struct nlmsghdr){sizeof request, .nlmsg_type = NLMSG_DONE}, NLMSG_HDRLEN);
    memcpy(request + NLMSG_HDRLEN, &(struct cn_msg){{CN_IDX_PROC, CN_VAL_PROC}, .len = sizeof wish},
           sizeof(struct cn_msg));
    memcpy(request + EVENT_AT, &wish, sizeof wish);
    return send(fd, request, sizeof request, 0) > 0;
}

static bool subscribe(int fd, enum sb_netlink_event kind)
{
    size_t not_zero = kind == SB_NETLINK_FORKS
                          ? offsetof(struct proc_event, event_data.fork.child_pid)
                          : offsetof(struct proc_event, event_data.exit.exit_code);
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, EVENT_AT + offsetof(struct proc_event, what)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, htonl((uint32_t)kind), 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (uint32_t)(EVENT_AT + not_zero)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    struct sock_fprog filter = {SB_COUNT(steps), steps};
    struct sockaddr_nl address = {AF_NETLINK, .nl_groups = CN_IDX_PROC};
    setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &(int){QUEUE_BYTES}, sizeof(int));
    return setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) == 0 &&
           bind(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
           tell(fd, PROC_CN_MCAST_LISTEN);
}

int sb_netlink_events_open(enum sb_netlink_event kind)
{
    struct stat namespace;
    if (stat("/proc/self/ns/pid", &namespace) != 0 || namespace.st_ino != FIRST_PID_NAMESPACE)
        return -1;
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_CONNECTOR);
    if (fd < 0 || subscribe(fd, kind))
        return fd;
    close(fd);
    return -1;
}

bool sb_netlink_events_next(int fd, struct proc_event *event)
{
    char message[EVENT_AT + sizeof *event] = {0};
    if (recv(fd, message, sizeof message, 0) < 0)
        return false;
    memcpy(event, message + EVENT_AT, sizeof *event);
    return true;
}

/* Older kernels go on making the events until they are told. */
void sb_netlink_events_close(int fd)
{
    tell(fd, PROC_CN_MCAST_IGNORE);
    close(fd);
}
