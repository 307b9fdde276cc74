/* Sends an archive's statuses and figures to a Prometheus Pushgateway. */
#ifndef SB_PUBLISH_PUSHGATEWAY_H
#define SB_PUBLISH_PUSHGATEWAY_H

#include "archive/tally.h"
#include "publish/server.h"

/* As sb_server_open, for the gateway's root. */
bool sb_pushgateway_open(struct sb_server *gateway, const char *url,
                         const struct sb_network *network, struct sb_error *error);

/* Replaces all that the gateway holds for `job`, so no figure of an earlier campaign outlives a
 * case that has failed since. The archive is verified. */
bool sb_pushgateway_push(struct sb_server *gateway, const char *job,
                         const struct sb_archive *archive, const struct sb_tally *tally,
                         struct sb_error *error);

#endif
