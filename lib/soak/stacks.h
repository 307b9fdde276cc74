/* Saves where each process of a stalled job stands. */
#ifndef SB_SOAK_STACKS_H
#define SB_SOAK_STACKS_H

#include "soak/census.h"

#define SB_STACKS_FILE "stacks.txt"

/* It has what the kernel says of each thread, and the stacks from py-spy and eu-stack where they
 * are on PATH. It takes at most about `most_s`. */
bool sb_stacks_save(const struct sb_soak_job *job, const char *path, double most_s,
                    struct sb_error *error);

#endif
