#include "soak/sockets.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/text.h"

struct sb_connection {
    ino_t inode;
    uint16_t local_port, remote_port;
    uint8_t state;
};

static const char *const states[] = {[TCP_ESTABLISHED] = "ESTABLISHED",
                                     [TCP_SYN_SENT] = "SYN_SENT",
                                     [TCP_SYN_RECV] = "SYN_RECV",
                                     [TCP_FIN_WAIT1] = "FIN_WAIT1",
                                     [TCP_FIN_WAIT2] = "FIN_WAIT2",
                                     [TCP_TIME_WAIT] = "TIME_WAIT",
                                     [TCP_CLOSE] = "CLOSE",
                                     [TCP_CLOSE_WAIT] = "CLOSE_WAIT",
                                     [TCP_LAST_ACK] = "LAST_ACK",
                                     [TCP_LISTEN] = "LISTEN",
                                     [TCP_CLOSING] = "CLOSING"};

/* A connection starts with its inode. */
static int compare_inodes(const void *a, const void *b)
{
    return (*(const ino_t *)a > *(const ino_t *)b) - (*(const ino_t *)a < *(const ino_t *)b);
}

/* Returns whether the answer goes on. */
static bool read_answer(struct sb_sockets *sockets, int fd, bool is_v6)
{
    char buffer[32768];
    ssize_t length = recv(fd, buffer, sizeof buffer, 0);
    struct nlmsghdr head;
    struct inet_diag_msg found;
    for (ssize_t at = 0; at < length; at += NLMSG_ALIGN(head.nlmsg_len)) {
        memcpy(&head, buffer + at, sizeof head);
        sockets->is_known[is_v6] = head.nlmsg_type == NLMSG_DONE;
        if (head.nlmsg_type != SOCK_DIAG_BY_FAMILY)
            return false;
        memcpy(&found, buffer + at + sizeof head, sizeof found);
        uint16_t port = ntohs(found.id.idiag_sport);
        if (found.idiag_state == TCP_LISTEN)
            sockets->is_listening[port / 8] |= (unsigned char)(1U << port % 8);
        if (found.idiag_state && found.idiag_state < SB_COUNT(states))
            *SB_ARENA_PUSH(&sockets->arena, sockets->connections, sockets->count) =
                (struct sb_connection){found.idiag_inode, port, ntohs(found.id.idiag_dport),
                                       found.idiag_state};
    }
    return length > 0;
}

/* /proc/net/tcp would also print each TIME_WAIT, of which a busy host has thousands. */
static void read_table(struct sb_sockets *sockets, bool is_v6)
{
    struct {
        struct nlmsghdr head;
        struct inet_diag_req_v2 body;
    } request = {
        {sizeof request, SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
        {is_v6 ? AF_INET6 : AF_INET, IPPROTO_TCP,
         .idiag_states = (1U << SB_COUNT(states)) - 1 - (1U << TCP_TIME_WAIT) - (1U << TCP_CLOSE)}};
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    sockets->was_read[is_v6] = true;
    if (fd < 0 || send(fd, &request, sizeof request, 0) < 0)
        sb_trouble_note("cannot list the TCP sockets");
    else
        while (read_answer(sockets, fd, is_v6)) {
        }
    if (fd >= 0)
        close(fd);
    if (sockets->count)
        qsort(sockets->connections, sockets->count, sizeof *sockets->connections, compare_inodes);
}

static bool can_tell(struct sb_sockets *sockets, const struct sb_census *census,
                     const struct sb_tree_member *member, bool is_v6)
{
    struct stat ours, theirs;
    if (sockets->checked != member->pid)
        sockets->shares_network =
            fstatat(dirfd(census->proc), "self/ns/net", &ours, 0) == 0 &&
            fstatat(dirfd(census->proc), sb_proc_place_of(census, member, "ns/net").path, &theirs,
                    0) == 0 &&
            ours.st_ino == theirs.st_ino;
    sockets->checked = member->pid;
    if (sockets->shares_network && !sockets->was_read[is_v6])
        read_table(sockets, is_v6);
    return sockets->shares_network && sockets->is_known[is_v6];
}

/* Names the server's port, since the client's differs each time. */
static void describe_tcp(const struct sb_sockets *sockets, ino_t inode, char *text, size_t size)
{
    const struct sb_connection *found =
        sockets->count
            ? bsearch(&inode, sockets->connections, sockets->count, sizeof *found, compare_inodes)
            : NULL;
    if (!found || found->state == TCP_LISTEN) {
        snprintf(text, size, "TCP socket that is %s", found ? "listening" : "not connected");
        return;
    }
    bool is_server = sockets->is_listening[found->local_port / 8] >> found->local_port % 8 & 1;
    snprintf(text, size, "TCP socket in %s %s port %d", states[found->state],
             is_server ? "on" : "to", is_server ? found->local_port : found->remote_port);
}

void sb_sockets_describe(struct sb_sockets *sockets, const struct sb_census *census,
                         const struct sb_tree_member *member,
                         const struct sb_proc_descriptor *descriptor, char *text, size_t size)
{
    char link[64], protocol[32] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d/%.16s", descriptor->folder, descriptor->number);
    if (getxattr(link, "system.sockprotoname", protocol, sizeof protocol - 1) <= 0) {
        snprintf(text, size, "socket");
    } else if (sb_string_starts_with(protocol, "TCP") &&
               can_tell(sockets, census, member, strcmp(protocol, "TCPv6") == 0)) {
        describe_tcp(sockets, strtoull(descriptor->target + strlen("socket:["), NULL, 10), text,
                     size);
    } else {
        snprintf(text, size, "%s socket",
                 sb_string_starts_with(protocol, "UNIX") ? "Unix" : protocol);
    }
}

void sb_sockets_release(struct sb_sockets *sockets)
{
    sb_arena_release(&sockets->arena);
    memset(sockets, 0, sizeof *sockets);
}
