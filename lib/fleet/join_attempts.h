/* A remote case's earlier tries are known in two places. The controller knows that it lost the
 * host, or stopped it; the host has the files of a try that it never delivered. */
#ifndef SB_FLEET_JOIN_ATTEMPTS_H
#define SB_FLEET_JOIN_ATTEMPTS_H

#include "core/error.h"

/* Moves a case's result from the folder `arrived` into `kept`, which has attempts, so that each try
 * is there once. After a kill, the same call with the result sent again finishes it. */
bool sb_attempts_join(const char *kept, const char *arrived, struct sb_error *error);

#endif
