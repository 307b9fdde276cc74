/* A case's `server`. */
#ifndef SB_MANIFEST_SERVER_KEYS_H
#define SB_MANIFEST_SERVER_KEYS_H

#include "base/keys.h"

/* Nodes belong to the manifest, and are NULL where the key is missing. */
struct sb_server_keys {
    const cJSON *command, *ready, *ready_port, *ready_command;
};

extern const struct sb_key sb_server_key_table[], sb_ready_key_table[];

/* `node` may be NULL. */
struct sb_server_keys sb_server_keys_read(const cJSON *node, struct sb_arena *arena,
                                          struct sb_faults *faults);

#endif
