#include "manifest/transport.h"

#include <string.h>

#define REMOTE_KEYS "host", "hosts", "simbench", "deploy", "host_timeout"

const char *const sb_transport_names[] = {"local", "ssh", "slurm", NULL};

const struct sb_transport sb_transports[] = {
    [SB_TRANSPORT_LOCAL] = {.keys = (const char *const[]){NULL}},
    [SB_TRANSPORT_SSH] = {"ssh", .outlives_link = true,
                          .keys = (const char *const[]){REMOTE_KEYS, "ssh_options",
                                                        "reconnect_timeout", NULL}},
    [SB_TRANSPORT_SLURM] = {"srun", .is_queued = true,
                            .keys = (const char *const[]){REMOTE_KEYS, "slurm_options",
                                                          "queue_timeout", NULL}},
};

bool sb_transport_has_key(const struct sb_transport *transport, const char *key)
{
    for (const char *const *own = transport->keys; *own; own++)
        if (strcmp(*own, key) == 0)
            return true;
    return false;
}
