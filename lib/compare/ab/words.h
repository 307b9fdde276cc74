/* A command line in one string, as `ab` takes it. */
#ifndef SB_COMPARE_AB_WORDS_H
#define SB_COMPARE_AB_WORDS_H

#include "base/text.h"

/* Splits it as a shell would, by blanks, quotes and backslashes, and expands nothing. What only a
 * shell could run, such as a pipe, is an error: as an argument it would measure something else. */
bool sb_words_split(const char *line, struct sb_strings *words, struct sb_arena *arena,
                    struct sb_error *error);

/* The words that run it in a shell. With `has_pipes` that is bash, where there is one, so that a
 * command which fails inside the last pipeline fails the whole. */
void sb_words_for_shell(const char *line, bool has_pipes, struct sb_strings *words,
                        struct sb_arena *arena);

/* Adds a command for people: a shell's line as it was given, and any other as quoted words. */
void sb_words_show(const struct sb_strings *words, struct sb_text *text);

#endif
