/* The ways to reach a host, and how each behaves. What starts each is in fleet/route.c. */
#ifndef SB_MANIFEST_TRANSPORT_H
#define SB_MANIFEST_TRANSPORT_H

#include <stdbool.h>

enum sb_transport_kind {
    SB_TRANSPORT_LOCAL,
    SB_TRANSPORT_SSH,
    SB_TRANSPORT_SLURM,
    SB_TRANSPORTS,
};

struct sb_transport {
    const char *program; /* that reaches the host; NULL for this one */
    bool is_queued;      /* Slurm gives it a node, which need not be named, and may take it back */
    bool outlives_link;  /* the host works on when the connection drops, and can be called again */
    const char *const *keys; /* of a platform, that not every transport has; ends with NULL */
};

/* Both by kind. The names end with NULL. */
extern const struct sb_transport sb_transports[SB_TRANSPORTS];
extern const char *const sb_transport_names[];

bool sb_transport_has_key(const struct sb_transport *transport, const char *key);

#endif
