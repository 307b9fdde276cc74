/* What kind of socket a descriptor is: "TCP socket in CLOSE_WAIT to port 5432". */
#ifndef SB_SOAK_PROBES_SOCKETS_H
#define SB_SOAK_PROBES_SOCKETS_H

#include "soak/probes/proc_files.h"

/* The TCP sockets of our own network namespace, each version of IP read at the first need. Zero is
 * unread. */
struct sb_sockets {
    struct sb_socket_ends *connections;
    size_t count;
    bool was_read[2], is_known[2]; /* for IPv4 and IPv6 */
    pid_t checked;                 /* the latest process that was asked about */
    bool shares_network;           /* of that process */
    unsigned char is_listening[(1 << 16) / 8];
    struct sb_arena arena;
};

void sb_sockets_describe(struct sb_sockets *sockets, const struct sb_census *census,
                         const struct sb_tree_member *member,
                         const struct sb_proc_descriptor *descriptor, char *text, size_t size);

void sb_sockets_release(struct sb_sockets *sockets);

#endif
