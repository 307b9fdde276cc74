#include "manifest/server_keys.h"

#define AT(field) .offset = offsetof(struct sb_server_keys, field)
const struct sb_key sb_server_key_table[] = {
    {.name = "command",
     .type = SB_KEY_ANY,
     AT(command),
     .value_name = "COMMAND",
     .required = true,
     .help = "The server, which must stay in the foreground."},
    {.name = "ready",
     .type = SB_KEY_OBJECT,
     AT(ready),
     .help = "How to tell that it is up. Without it, by {port}, if its command has that."},
    {0},
};

const struct sb_key sb_ready_key_table[] = {
    {.name = "port",
     .type = SB_KEY_ANY,
     AT(ready_port),
     .value_name = "PORT",
     .help = "Wait until this TCP or UDP port is served."},
    {.name = "command",
     .type = SB_KEY_ANY,
     AT(ready_command),
     .value_name = "COMMAND",
     .help = "Then try this until it exits with 0."},
    {0},
};
#undef AT

static void check_command(const cJSON *node, struct sb_arena *arena, struct sb_faults *faults)
{
    if (node)
        sb_key_read(&(struct sb_key){.type = SB_KEY_COMMAND}, node, &(struct sb_strings){0}, arena,
                    faults);
}

struct sb_server_keys sb_server_keys_read(const cJSON *node, struct sb_arena *arena,
                                          struct sb_faults *faults)
{
    struct sb_server_keys keys = {0};
    if (!node)
        return keys;
    sb_keys_read(sb_server_key_table, node, &keys, arena, faults);
    sb_keys_read(sb_ready_key_table, keys.ready, &keys, arena, faults);
    check_command(keys.command, arena, faults);
    check_command(keys.ready_command, arena, faults);
    return keys;
}
