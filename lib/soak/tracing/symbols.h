/* Turns the frames of logs into what a user reads: "leak_here (app.c:12)". */
#ifndef SB_SOAK_TRACING_SYMBOLS_H
#define SB_SOAK_TRACING_SYMBOLS_H

#include "soak/tracing/logs.h"

/* Each stack then starts at the program's own frame, without those of allocators and standard
 * libraries. Returns false if native frames needed addr2line, and it did not run. */
bool sb_sites_name(struct sb_site *sites, size_t count, struct sb_arena *arena);

/* Else it has an offset in a file: "work (app+0x11a4)". */
bool sb_frame_has_line(const char *frame);

#endif
