/* A noisy series as flat levels, joined by steps or by straight slopes. It knows nothing of figures
 * or thresholds. docs/history.md gives the method and its measured rates. */
#ifndef SB_COMPARE_MOVES_H
#define SB_COMPARE_MOVES_H

#include "core/arena.h"

enum {
    SB_MOVES_FEWEST_VALUES = 4,
};

/* `first` is the first value that has left the old level, and `last` the first on the new one. They
 * are the same for a step. */
struct sb_move {
    size_t first, last;
};

struct sb_plateau {
    double value, error; /* and its standard error */
};

struct sb_caution {
    double chance; /* moves are kept if theirs is at most this, which is above zero */
    size_t family; /* the number of series that are searched together */
};

struct sb_moves {
    struct sb_move *moves; /* in order; moves[i] leads from levels[i] to levels[i + 1] */
    size_t move_count;
    struct sb_plateau *levels;
    double chance;      /* that noise alone would look as much like a move */
    double usual_reach; /* one value that lies further from its level stands out */
    double least_step;  /* about the smallest that would be found in the middle of the series */
};

/* The values are finite, and at least SB_MOVES_FEWEST_VALUES. `least_noise` is a standard
 * deviation above zero. */
struct sb_moves sb_moves_find(const double *values, size_t count, double least_noise,
                              struct sb_caution caution, struct sb_arena *arena);

#endif
