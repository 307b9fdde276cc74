#include "fleet/ssh.h"

#include <math.h>
#include <string.h>

/* The first -o wins, so what must hold comes before the user's options, and defaults after them.
 * Below the LogLevel INFO, or with -q, ssh would not say why it failed. */
void sb_ssh_add_command(struct sb_strings *words, const struct sb_host *host,
                        struct sb_arena *arena)
{
    const struct sb_platform *platform = host->platform;
    const char *timeout = sb_arena_printf(arena, "ConnectTimeout=%.0f",
                                          ceil(fmin(platform->host_timeout_s / 2, 3600)));
    const char *const before[] = {
        "ssh", "-o", "BatchMode=yes", "-o", "RemoteCommand=none", "-o", "LogLevel=INFO"};
    const char *const after[] = {"-T", "-o", timeout, "--", host->address};
    for (size_t i = 0; i < SB_COUNT(before); i++)
        sb_strings_add(words, before[i], arena);
    for (size_t i = 0; i < platform->ssh_options.count; i++)
        if (strcmp(platform->ssh_options.items[i], "-q") != 0)
            sb_strings_add(words, platform->ssh_options.items[i], arena);
    for (size_t i = 0; i < SB_COUNT(after); i++)
        sb_strings_add(words, after[i], arena);
}

/* The first row whose words are there decides. A busy sshd just closes the connection, but so does
 * one whose PAM refuses the user, and a jump host's ssh that has failed. */
static const struct {
    const char *words;
    bool is_busy;
} messages[] = {
    {"Permission denied (", false},
    {"Too many authentication failures", false},
    {"Host key verification failed", false},
    {"ssh: Could not resolve hostname", false},
    {"ssh: connect to host", false},
    {": open failed: ", false},
    {"Access denied by pam_slurm", false},
    {"Access denied: user ", false},
    {"Your account has expired", false},
    {"ssh_exchange_identification: ", true}, /* up to OpenSSH 7.9 */
    {"kex_exchange_identification: ", true}, /* since 9.5 only for a reset */
    {"Connection closed by ", true},
    {"Connection reset by ", true},
    {"banner exchange: Connection to ", true}, /* closed before ssh had written */
};

bool sb_ssh_was_turned_away(const char *errors)
{
    for (size_t i = 0; i < SB_COUNT(messages); i++)
        if (strstr(errors, messages[i].words))
            return messages[i].is_busy;
    return false;
}
