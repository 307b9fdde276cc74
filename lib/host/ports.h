/* This host's ports. */
#ifndef SB_HOST_PORTS_H
#define SB_HOST_PORTS_H

#include "core/error.h"

/* One that no socket has now. */
bool sb_port_find_free(unsigned *port, struct sb_error *error);

/* On any address. Neither calls it, since a server may take only one client. */
bool sb_port_serves_tcp(unsigned port);
bool sb_port_serves_udp(unsigned port);

#endif
