/* Whether a job is a server, and whether it has clients, from the kernel's list of sockets. */
#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "core/clock.h"
#include "soak/netlink.h"
#include "soak/probes/probe.h"
#include "soak/probes/proc_files.h"

#define MOST_GROWTH 1.25 /* of the run, from one reading to the next */
#define LAST_STRETCH_S 180.0
#define LEAST_MARGIN_S 0.5 /* before the end, where the traffic stops */

enum {
    /* States, as the kernel numbers them. */
    ESTABLISHED = 1,
    TIME_WAIT = 6,
    LISTEN = 10,
    TIME_WAIT_MS = 60000,
    MOST_LISTENERS = 256,
};

/* As far as it matters here. */
struct socket {
    bool is_unix;
    uint32_t inode;
    uint32_t place;      /* its port, or the inode of its file; zero if it has none */
    uint32_t local_peer; /* the port of a peer on this host */
    double quiet_ms;     /* since it served, or NaN */
    bool has_queue;
};

/* Of the sampler, which is a process of its own. */
static struct {
    uint64_t host_sum; /* changes with the host's listeners and the job's processes */
    struct socket listeners[MOST_LISTENERS];
    size_t count;
    double first_at_s, read_at_s;
    double opened; /* connections to any listener of the network */
} known = {.opened = NAN};

struct sockets {
    struct socket *items;
    size_t count;
    struct sb_arena arena;
};

/* Copies an attribute of a reply, and leaves zeroes where it is absent or shorter. */
static void read_attribute(const struct nlmsghdr *reply, size_t head, unsigned type, void *value,
                           size_t size)
{
    memset(value, 0, size);
    for (size_t at = NLMSG_SPACE(head); at + sizeof(struct rtattr) <= reply->nlmsg_len;) {
        const struct rtattr *attribute = (const void *)((const char *)reply + at);
        if (attribute->rta_len < sizeof *attribute)
            return;
        size_t length = attribute->rta_len - sizeof *attribute;
        if (attribute->rta_type == type)
            memcpy(value, attribute + 1, length < size ? length : size);
        at += RTA_ALIGN(attribute->rta_len);
    }
}

static struct socket describe_unix(const struct nlmsghdr *reply)
{
    const struct unix_diag_msg *message = NLMSG_DATA(reply);
    struct unix_diag_vfs file;
    read_attribute(reply, sizeof *message, UNIX_DIAG_VFS, &file, sizeof file);
    return (struct socket){true, message->udiag_ino, file.udiag_vfs_ino, 0, 0, false};
}

/* The kernel also takes data for a server that hangs, so only what the server has read counts. */
static struct socket describe_tcp(const struct nlmsghdr *reply)
{
    const struct inet_diag_msg *message = NLMSG_DATA(reply);
    const struct inet_diag_sockid *id = &message->id;
    struct socket found = {.inode = message->idiag_inode,
                           .place = id->idiag_sport,
                           .quiet_ms = NAN,
                           .has_queue = message->idiag_rqueue};
    struct tcp_info info;
    read_attribute(reply, sizeof *message, INET_DIAG_INFO, &info, sizeof info);
    if (info.tcpi_data_segs_out)
        found.quiet_ms = info.tcpi_last_data_sent;
    if (info.tcpi_data_segs_in && !message->idiag_rqueue)
        found.quiet_ms = fmin(found.quiet_ms, info.tcpi_last_data_recv);
    if (message->idiag_state == TIME_WAIT) {
        found.quiet_ms = TIME_WAIT_MS - (double)message->idiag_expires;
        if (memcmp(id->idiag_src, id->idiag_dst, sizeof id->idiag_src) == 0)
            found.local_peer = id->idiag_dport;
    }
    return found;
}

static void add_socket(const struct nlmsghdr *reply, void *context)
{
    struct sockets *sockets = context;
    bool is_unix = ((const struct unix_diag_msg *)NLMSG_DATA(reply))->udiag_family == AF_UNIX;
    struct socket found = is_unix ? describe_unix(reply) : describe_tcp(reply);
    if (found.place)
        *SB_ARENA_PUSH(&sockets->arena, sockets->items, sockets->count) = found;
}

/* A family that the kernel cannot list has none. */
static void list_sockets(bool tcp, bool local, uint32_t states, struct sockets *sockets)
{
    if (tcp) {
        sb_netlink_each_socket(AF_INET, states, 1 << (INET_DIAG_INFO - 1), add_socket, sockets);
        sb_netlink_each_socket(AF_INET6, states, 1 << (INET_DIAG_INFO - 1), add_socket, sockets);
    }
    if (local)
        sb_netlink_each_socket(AF_UNIX, states, UDIAG_SHOW_VFS, add_socket, sockets);
}

/* Takes them out of `host`, so that one which workers share counts once. */
static void claim_listeners(const struct sb_census *census, const struct sb_tree_member *member,
                            struct sockets *host)
{
    DIR *folder = sb_proc_open_folder(census, member, "fd");
    for (struct dirent *entry; folder && (entry = sb_folder_next(folder)) != NULL;) {
        char target[32] = "";
        if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) <= 0 ||
            !sb_string_starts_with(target, "socket:["))
            continue;
        unsigned long inode = strtoul(strchr(target, '[') + 1, NULL, 10);
        for (size_t i = 0; i < host->count && known.count < MOST_LISTENERS; i++) {
            if (host->items[i].inode == inode) {
                known.listeners[known.count++] = host->items[i];
                host->items[i].inode = 0;
            }
        }
    }
    if (folder)
        closedir(folder);
}

/* Gives how many TCP listeners the network has, and whether clients wait at any. */
static double find_listeners(const struct sb_census *census, bool *has_queue)
{
    struct sockets host = {0};
    uint64_t sum = census->tree.count;
    list_sockets(true, true, 1 << LISTEN, &host);
    double tcp = 0;
    for (size_t i = 0; i < host.count; i++) {
        sum += (uint64_t)host.items[i].inode << 16;
        tcp += !host.items[i].is_unix;
        *has_queue |= host.items[i].has_queue;
    }
    if (sum != known.host_sum) {
        known.host_sum = sum;
        known.count = 0;
        for (size_t i = 0; host.count && i < census->tree.count; i++)
            claim_listeners(census, &census->tree.members[i], &host);
    }
    sb_arena_release(&host.arena);
    return tcp;
}

static bool is_ours(const struct socket *connection)
{
    for (size_t i = 0; i < known.count; i++) {
        const struct socket *listener = &known.listeners[i];
        if (listener->is_unix == connection->is_unix &&
            (listener->place == connection->place || listener->place == connection->local_peer))
            return true;
    }
    return false;
}

/* Moves the sampler to the network of a job in a container. Returns the way back, or -1. */
static int enter_network(const struct sb_census *census)
{
    struct sb_proc_place place = sb_proc_place_of(census, census->tree.members, "ns/net");
    struct stat ours, theirs;
    int proc = dirfd(census->proc);
    if (fstatat(proc, "self/ns/net", &ours, 0) != 0 || fstatat(proc, place.path, &theirs, 0) != 0 ||
        ours.st_ino == theirs.st_ino)
        return -1;
    int home = openat(proc, "self/ns/net", O_RDONLY | O_CLOEXEC);
    int away = openat(proc, place.path, O_RDONLY | O_CLOEXEC);
    bool has_moved = setns(home, CLONE_NEWNET) == 0 && setns(away, CLONE_NEWNET) == 0;
    close(away);
    if (!has_moved)
        close(home);
    return has_moved ? home : -1;
}

/* A brief connection that a client elsewhere closed leaves nothing but this count, PassiveOpens. */
static double count_opened(const struct sb_census *census)
{
    struct sb_proc_page page;
    sb_proc_read_page(census, census->tree.members, "net/snmp", &page);
    char *at = strstr(page.text, "\nTcp: 1 ");
    double count = NAN;
    for (int i = 0; at && i < 6; i++)
        count = strtod(i ? at : strchr(at, ' '), &at);
    return count;
}

static void read_clients(struct sb_soak_reading *reading)
{
    double *values = reading->sample->values, tcp = 0, served = 0, connected = 0;
    double since_ms = 1000 * (sb_clock_now_s() - known.read_at_s);
    struct sockets connections = {0};
    bool has_queue = false;
    int home = enter_network(reading->census);
    double all_tcp = find_listeners(reading->census, &has_queue);
    known.read_at_s = sb_clock_now_s();
    known.first_at_s = known.first_at_s > 0 ? known.first_at_s : known.read_at_s;
    for (size_t i = 0; i < known.count; i++)
        tcp += !known.listeners[i].is_unix;
    double local = (double)known.count - tcp;
    list_sockets(tcp > 0, local > 0, 1 << ESTABLISHED | 1 << TIME_WAIT, &connections);
    for (size_t i = 0; i < connections.count; i++)
        if (connections.items[i].quiet_ms <= since_ms && is_ours(&connections.items[i]))
            ++*(connections.items[i].is_unix ? &connected : &served);
    /* Docker's resolver listens in a container too. */
    double opened = tcp > 0 && (tcp == all_tcp || home >= 0) ? count_opened(reading->census) : NAN;
    served = has_queue ? served : fmax(served, opened - known.opened);
    known.opened = opened;
    if (home >= 0) {
        setns(home, CLONE_NEWNET);
        close(home);
    }
    values[SB_SOAK_TCP_LISTENERS] = tcp;
    values[SB_SOAK_UNIX_LISTENERS] = local;
    values[SB_SOAK_CLIENTS] = served;
    values[SB_SOAK_UNIX_CONNECTIONS] = connected;
    sb_arena_release(&connections.arena);
}

/* Some readings are taken whatever they cost: a few dozen to learn a rhythm, those that a stall
 * timeout needs, and two to show whether the last stretch had clients. */
static double reading_work(const struct sb_soak_reading *reading)
{
    const struct sb_soak_options *options = reading->options;
    double read_s = known.read_at_s - known.first_at_s;
    double last_s = options->duration_s - fmax(2 * options->interval_s, LEAST_MARGIN_S);
    double stretch_s = last_s - fmin(options->duration_s / 4, LAST_STRETCH_S);
    double due_s = fmin(read_s * MOST_GROWTH, read_s < stretch_s ? stretch_s
                                              : read_s < last_s  ? last_s
                                                                 : INFINITY);
    if (options->stall_timeout_s > 0 && !sb_soak_names_progress(options))
        due_s = fmin(due_s, read_s + options->stall_timeout_s / 3);
    return sb_clock_now_s() - known.first_at_s >= due_s ? -INFINITY : 1;
}

const struct sb_soak_probe sb_clients_probe = {read_clients, reading_work};
