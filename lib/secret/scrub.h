/* Takes secrets out of files that a command has written. */
#ifndef SB_SECRET_SCRUB_H
#define SB_SECRET_SCRUB_H

#include "secret/masks.h"

/* Replaces the regular file by a copy without them if it holds any, and adds their number to
 * `count`. A binary file keeps its length. The copy is made as `spare`, on the same file system. */
bool sb_file_scrub(const char *path, const struct sb_masks *masks, const char *spare, size_t *count,
                   struct sb_error *error);

#endif
