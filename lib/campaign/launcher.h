/* What a command finds under its platform's launcher, which only the launcher can tell. Each
 * question starts it once, with a {work} and a {scratch} that are then thrown away. Failing to ask
 * counts as trouble (core/error.h). */
#ifndef SB_CAMPAIGN_LAUNCHER_H
#define SB_CAMPAIGN_LAUNCHER_H

#include "archive/archive.h"

#define SB_LAUNCHER_TIMEOUT_S 60.0

/* Adds `launcher` to the inventory of a host that has one: whether it runs a command with the
 * manifest's variables and on the same GPUs, and gives back its exit status. */
void sb_launcher_try(const struct sb_archive *archive, const struct sb_host *host,
                     cJSON *inventory);

/* Like sb_requirements_are_met, for the programs and files that the case requires. */
bool sb_launcher_provides(const struct sb_archive *archive, const struct sb_resolved *real,
                          struct sb_text *reason);

/* The case's PATH, or NULL if that is ours. */
const char *sb_launcher_path(const struct sb_archive *archive, const struct sb_resolved *real,
                             struct sb_arena *arena);

#endif
