/* TCP sockets that never block, and waits on them that end at a deadline of sb_clock_now_s. A call
 * without an sb_error fails with errno set: ETIMEDOUT at the deadline, and ECONNRESET if the other
 * end has closed. */
#ifndef SB_WORKLOADS_NETWORK_SOCKET_H
#define SB_WORKLOADS_NETWORK_SOCKET_H

#include <netinet/in.h>
#include <poll.h>
#include <stddef.h>

#include "core/error.h"

union sb_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct sb_addresses {
    union sb_address items[8];
    size_t count;
    const char *interface; /* if set, their sockets use no other, where the kernel allows that */
};

/* The first addresses of a host, and at least one. */
bool sb_addresses_resolve(const char *host, struct sb_addresses *addresses, struct sb_error *error);

/* This host's one address on an interface that is up: IPv4 if it has that. */
bool sb_addresses_of_interface(const char *interface, struct sb_addresses *addresses,
                               struct sb_error *error);

bool sb_address_is_loopback(const union sb_address *address);

/* Of a connected socket: its own address and the other end's, and whether both are this host's. */
struct sb_socket_addresses {
    union sb_address near, far;
    bool on_one_host;
};
struct sb_socket_addresses sb_socket_addresses(int fd);

/* Listens at the first of the addresses that this host has. "::" takes IPv4 as well. Returns the
 * socket, or -1. */
int sb_socket_listen(const struct sb_addresses *addresses, unsigned port, struct sb_error *error);

/* Both return a socket that sends without delay, or -1. */
int sb_socket_accept(int listener);
int sb_socket_connect(const struct sb_addresses *addresses, size_t index, unsigned port,
                      double deadline_s);

/* Whether one of the events has come. */
bool sb_socket_wait(struct pollfd *events, size_t count, double deadline_s);

/* All of the bytes. */
bool sb_socket_send(int fd, const void *bytes, size_t size, double deadline_s);
bool sb_socket_receive(int fd, void *bytes, size_t size, double deadline_s);

/* Leaves -1, on which it is safe, and errno as it was. */
void sb_socket_close(int *fd);

#endif
