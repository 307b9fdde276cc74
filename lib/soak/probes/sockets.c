#include "soak/probes/sockets.h"

#include <linux/inet_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/text.h"
#include "soak/netlink.h"

struct sb_socket_ends {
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

static void add_connection(const struct nlmsghdr *reply, void *context)
{
    struct sb_sockets *sockets = context;
    const struct inet_diag_msg *found = NLMSG_DATA(reply);
    uint16_t port = ntohs(found->id.idiag_sport);
    if (found->idiag_state == TCP_LISTEN)
        sockets->is_listening[port / 8] |= (unsigned char)(1U << port % 8);
    if (found->idiag_state && found->idiag_state < SB_COUNT(states))
        *SB_ARENA_PUSH(&sockets->arena, sockets->connections, sockets->count) =
            (struct sb_socket_ends){found->idiag_inode, port, ntohs(found->id.idiag_dport),
                                    found->idiag_state};
}

/* /proc/net/tcp would also print each TIME_WAIT, of which a busy host has thousands. */
static void read_table(struct sb_sockets *sockets, bool is_v6)
{
    uint32_t wanted = (1U << SB_COUNT(states)) - 1 - (1U << TCP_TIME_WAIT) - (1U << TCP_CLOSE);
    sockets->was_read[is_v6] = true;
    sockets->is_known[is_v6] =
        sb_netlink_each_socket(is_v6 ? AF_INET6 : AF_INET, wanted, 0, add_connection, sockets);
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
    const struct sb_socket_ends *found =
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
