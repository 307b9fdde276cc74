/* A program's output as a terminal shows it. */
#ifndef SB_CONTRACT_TEXT_SCREEN_H
#define SB_CONTRACT_TEXT_SCREEN_H

#include <stdio.h>

#include "core/error.h"

/* Takes over `raw`, also if it fails, and returns a stream at its start that has no escape
 * sequences. With `redraws`, it lacks what was later erased or written over too. In a file without
 * a line feed, a carriage return still ends a line. The stream can seek from its start, and has a
 * descriptor only if nothing had to change. */
FILE *sb_screen_open(FILE *raw, bool redraws, struct sb_error *error);

#endif
