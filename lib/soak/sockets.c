#include "soak/sockets.h"

#include <netinet/tcp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/text.h"

struct sb_connection {
    ino_t inode;
    uint16_t local_port, remote_port;
    unsigned long state;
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

static void read_table(struct sb_sockets *sockets, FILE *file)
{
    char line[256], local[8], remote[8], state[4], inode[24];
    while (file && fgets(line, sizeof line, file)) {
        if (sscanf(line, "%*s %*[0-9A-F]:%7s %*[0-9A-F]:%7s %3s %*s %*s %*s %*s %*s %23s", local,
                   remote, state, inode) != 4)
            continue;
        struct sb_connection found = {strtoull(inode, NULL, 10), (uint16_t)strtoul(local, NULL, 16),
                                      (uint16_t)strtoul(remote, NULL, 16),
                                      strtoul(state, NULL, 16)};
        if (found.state == TCP_LISTEN)
            sockets->is_listening[found.local_port / 8] |= 1U << found.local_port % 8;
        if (found.inode && found.state && found.state < SB_COUNT(states))
            *SB_ARENA_PUSH(&sockets->arena, sockets->connections, sockets->count) = found;
    }
    if (file)
        fclose(file);
}

static void read_network(struct sb_sockets *sockets, const struct sb_census *census,
                         const struct sb_tree_member *member)
{
    struct stat status;
    if (fstatat(dirfd(census->proc), sb_proc_place_of(census, member, "ns/net").path, &status, 0))
        status.st_ino = 1;
    if (status.st_ino != sockets->network) {
        sb_sockets_release(sockets);
        read_table(sockets, sb_proc_open_file(census, member, "net/tcp"));
        read_table(sockets, sb_proc_open_file(census, member, "net/tcp6"));
        if (sockets->count)
            qsort(sockets->connections, sockets->count, sizeof *sockets->connections,
                  compare_inodes);
    }
    sockets->network = status.st_ino;
    sockets->checked = member->pid;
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
    } else if (sb_string_starts_with(protocol, "TCP")) {
        if (sockets->checked != member->pid)
            read_network(sockets, census, member);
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
