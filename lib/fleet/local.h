/* A local platform as one host of a fleet: a child process runs it straight into the archive. */
#ifndef SB_FLEET_LOCAL_H
#define SB_FLEET_LOCAL_H

#include "fleet/connection.h"

/* sb_connection_step for such a connection. */
bool sb_local_step(struct sb_connection *connection, struct sb_error *error);

#endif
