/* A local platform as one host of a fleet: a child process runs it straight into the archive. */
#ifndef SB_FLEET_LOCAL_H
#define SB_FLEET_LOCAL_H

#include "fleet/visit.h"

/* sb_visit_step for such a visit. */
bool sb_local_step(struct sb_visit *visit, struct sb_error *error);

#endif
