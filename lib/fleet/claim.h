/* A file in the archive which says that a host was given a job, and has not reported its end. It is
 * how a resume knows which platform of a machine may still be at work. */
#ifndef SB_FLEET_CLAIM_H
#define SB_FLEET_CLAIM_H

#include "archive/archive.h"

bool sb_claim_exists(const struct sb_archive *archive, const struct sb_host *host);

/* `scratch` is the host's folder, for whoever finds the file. NULL removes it. */
bool sb_claim_set(const struct sb_archive *archive, const struct sb_host *host, const char *scratch,
                  struct sb_error *error);

#endif
