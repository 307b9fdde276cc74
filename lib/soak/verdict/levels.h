/* Reduces a stretch of samples to a few dozen levels, one for each block of them, in which a
 * sawtooth or spikes no longer show; and finds the steps between those. */
#ifndef SB_SOAK_VERDICT_LEVELS_H
#define SB_SOAK_VERDICT_LEVELS_H

#include <stdbool.h>

#include "soak/verdict/trace.h"

enum {
    SB_LEVELS_MIN = 8,
    SB_LEVELS_MAX = 48,
};

enum sb_view {
    SB_VIEW_FLOOR,   /* a block's least value */
    SB_VIEW_MIDDLE,  /* the mean of the middle half of its values */
    SB_VIEW_CEILING, /* its greatest */
    SB_VIEW_COUNT,
};

/* A jump from level `from` to level `to`, far beyond how the others differ. None if they are equal.
 */
struct sb_level_step {
    size_t from, to;
};

struct sb_levels {
    size_t count;
    double at_s[SB_LEVELS_MAX], values[SB_LEVELS_MAX];
    struct sb_level_step rise, fall; /* the largest of each */
};

/* Chooses the shortest blocks that give steady levels. `count` is SB_LEVELS_MIN or more. */
void sb_levels_find(const struct sb_point *points, size_t count, enum sb_view view,
                    struct sb_levels *levels);

/* Whether a climb ends in a pause far longer than any before, as when a cache has filled. */
bool sb_levels_have_paused(const struct sb_point *points, size_t count);

#endif
