/* What is particular to OpenSSH. */
#ifndef SB_FLEET_SSH_H
#define SB_FLEET_SSH_H

#include "manifest/platform.h"

/* Adds ssh, its options and the host. */
void sb_ssh_add_command(struct sb_strings *words, const struct sb_host *host,
                        struct sb_arena *arena);

/* Whether ssh, which wrote that to stderr and got no shell, met an sshd that was busy with other
 * calls. Any other refusal would only repeat. */
bool sb_ssh_was_turned_away(const char *errors);

#endif
