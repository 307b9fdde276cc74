/* Connections whose two ends prove to each other that they know a key, without sending it. What
 * they carry afterwards is neither encrypted nor signed. */
#ifndef SB_WORKLOADS_NETWORK_HANDSHAKE_H
#define SB_WORKLOADS_NETWORK_HANDSHAKE_H

#include "workloads/network/socket.h"

/* Fills each of `sockets` that is -1 with the caller that asks for that place. Others are dropped,
 * and delay nobody. Fails with errno set, which at the deadline is ETIMEDOUT. */
bool sb_handshake_admit(int listener, const char *key, int *sockets, size_t count,
                        double deadline_s);

/* Calls each address in turn until one admits it to that place. Returns the socket, or at the
 * deadline -1 with errno set, to EKEYREJECTED if what listens does not share the key. */
int sb_handshake_call(const struct sb_addresses *addresses, unsigned port, const char *key,
                      size_t place, double deadline_s);

#endif
