/* Whether a command of `ab --git` reaches past its checkout, into the user's own work tree. */
#ifndef SB_COMPARE_AB_OWN_FILES_H
#define SB_COMPARE_AB_OWN_FILES_H

#include "compare/ab/checkout.h"

/* Fails if it names there, by an absolute path or through PATH, a program or a folder that the
 * checkouts have too, or a file in which they differ. Both versions would use that one. */
bool sb_checkouts_check_command(const struct sb_checkouts *checkouts,
                                const struct sb_strings *command, struct sb_error *error);

#endif
