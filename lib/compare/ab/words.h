/* A command line in one string, as `ab` takes it. */
#ifndef SB_COMPARE_AB_WORDS_H
#define SB_COMPARE_AB_WORDS_H

#include "base/text.h"

/* Splits it as a shell would, by blanks, quotes and backslashes, and expands nothing. What only a
 * shell could run, such as a pipe, is an error: as an argument it would measure something else. */
bool sb_words_split(const char *line, struct sb_strings *words, struct sb_arena *arena,
                    struct sb_error *error);

#endif
