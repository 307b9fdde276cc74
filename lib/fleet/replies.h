/* What the controller answers to each frame from a host. */
#ifndef SB_FLEET_REPLIES_H
#define SB_FLEET_REPLIES_H

#include "fleet/connection.h"

/* Moves the connection's phase and deadlines on. An error is a failure of that host, of the kind
 * SB_ERROR_UNSUPPORTED if it fails preflight. */
bool sb_reply_to_frame(struct sb_connection *connection, const struct sb_frame *frame,
                       struct sb_error *error);

/* A host that `waits` for others has no deadline, and gets a new one afterwards. */
void sb_reply_at_barrier(struct sb_connection *connection, const struct sb_rendezvous *answer,
                         bool waits);

void sb_reply_send(struct sb_connection *connection, enum sb_frame_kind kind);

#endif
