/* The hosts that run one workload together. A campaign names them in the environment. The first
 * host listens, the others call it, and only one that knows the group's key is served. */
#ifndef SB_WORKLOADS_NETWORK_MEETING_H
#define SB_WORKLOADS_NETWORK_MEETING_H

#include "base/text.h"

/* Zero is empty. */
struct sb_meeting {
    struct sb_strings hosts; /* none outside a group */
    size_t rank;             /* this host's place among them */
    unsigned port;           /* on the first */
    const char *key;
    int *sockets; /* by rank: the first host has one to each other, and they have only that to it */
    struct sb_arena arena;
};

/* Reads the variables of base/group_variables.h. Release the meeting either way. */
bool sb_meeting_read(struct sb_meeting *meeting, struct sb_error *error);

/* Connects the hosts, and closes the listener. An error names each host that did not come. */
bool sb_meeting_open(struct sb_meeting *meeting, double timeout_s, struct sb_error *error);

/* All of the bytes, or an error that names the other host. */
bool sb_meeting_send(const struct sb_meeting *meeting, size_t rank, const void *bytes, size_t size,
                     double timeout_s, struct sb_error *error);
bool sb_meeting_receive(const struct sb_meeting *meeting, size_t rank, void *bytes, size_t size,
                        double timeout_s, struct sb_error *error);

/* Fails with what errno says of a connection to that host, after a call of socket.h. */
bool sb_meeting_fail(const struct sb_meeting *meeting, size_t rank, double timeout_s,
                     struct sb_error *error);

void sb_meeting_release(struct sb_meeting *meeting);

#endif
