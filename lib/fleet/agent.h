/* The host's end of one connection: takes a job on stdin, starts its worker or attaches to it, and
 * sends what reaches the journal to stdout. */
#ifndef SB_FLEET_AGENT_H
#define SB_FLEET_AGENT_H

#include "core/error.h"

/* Takes the scratch folder's absolute path, and returns whether it is no longer needed. The
 * controller is told what goes wrong, so there is no error. */
bool sb_agent_serve(const char *folder);

#endif
