/* This host's ports. */
#ifndef SB_HOST_PORTS_H
#define SB_HOST_PORTS_H

#include "core/error.h"

/* One that no TCP socket has now. */
bool sb_port_find_free(unsigned *port, struct sb_error *error);

/* By TCP or UDP, on any address. It is not called, since a server may take only one client. */
bool sb_port_is_served(unsigned port);

#endif
