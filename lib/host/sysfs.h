/* The small text files of /proc and /sys. What cannot be read is NULL or NaN, and each call takes
 * such a NULL in turn. */
#ifndef SB_HOST_SYSFS_H
#define SB_HOST_SYSFS_H

#include "base/text.h"

/* The file at a formatted path, without white space at its end. */
const char *sb_sysfs_read(struct sb_arena *arena, const char *format, ...) SB_PRINTF(2, 3);

/* The same for a short file that a device answers. If that fails, the device is at fault and it is
 * no trouble of ours (core/error.h). NULL if `folder` is "". */
const char *sb_sysfs_ask(const char *folder, const char *name, struct sb_arena *arena);

/* The value of the first line "KEY: value" or "KEY=value", whatever blanks stand around either. */
const char *sb_sysfs_field(const char *text, const char *key, struct sb_arena *arena);

/* A decimal number; with " kB" after it, in bytes. */
double sb_sysfs_number(const char *text);

/* The parts of `text` between any of `separators`, without the empty ones. */
struct sb_strings sb_sysfs_split(const char *text, const char *separators, struct sb_arena *arena);

/* The paths that match a formatted glob pattern, sorted. */
struct sb_strings sb_sysfs_glob(struct sb_arena *arena, const char *format, ...) SB_PRINTF(2, 3);

#endif
