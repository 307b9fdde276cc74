/* Tells a secret from an ordinary setting by its name, and where that is not enough by its value.
 */
#ifndef SB_SECRET_NAMES_H
#define SB_SECRET_NAMES_H

#include "base/line_read.h"

/* `name` is a variable's, a flag's with its hyphens, or a key's. */
bool sb_secret_is_named(struct sb_span name, struct sb_span value);

/* Whether the flag is one such as --no-password, after which the next word is not its value. */
bool sb_secret_is_switch(struct sb_span flag);

/* A figure, a list of them, or a word such as true, which any program may print. */
bool sb_secret_is_ordinary(struct sb_span value);

/* Long, and a mix of letters and digits or of both cases, as generated keys are. */
bool sb_secret_looks_random(struct sb_span value);

#endif
