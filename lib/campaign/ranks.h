/* What a group's launcher has started on this host. It is no child of ours, and once its launcher
 * is out of reach it may spin through the host's later cases. */
#ifndef SB_CAMPAIGN_RANKS_H
#define SB_CAMPAIGN_RANKS_H

#include "base/text.h"

/* Adds the settings by which a launcher hands the mark on. */
void sb_ranks_mark(const char *mark, struct sb_strings *env, struct sb_arena *arena);

/* Kills those that have the mark. */
void sb_ranks_end(const char *mark);

#endif
