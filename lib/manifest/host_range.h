/* Lists of hosts written with ranges, as Slurm has them: gpu[01-04,09], rack[1-2]n[1-8]. */
#ifndef SB_MANIFEST_HOST_RANGE_H
#define SB_MANIFEST_HOST_RANGE_H

#include "base/text.h"

/* Adds each host that `pattern` stands for, and fails once `hosts` would hold more than `limit`. */
bool sb_host_range_expand(const char *pattern, size_t limit, struct sb_strings *hosts,
                          struct sb_arena *arena, struct sb_error *error);

/* The same for any number of patterns between commas or white space. */
bool sb_host_list_expand(const char *list, size_t limit, struct sb_strings *hosts,
                         struct sb_arena *arena, struct sb_error *error);

#endif
