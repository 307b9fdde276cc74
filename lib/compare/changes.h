/* The changes that matter in figures' values from run to run. */
#ifndef SB_COMPARE_CHANGES_H
#define SB_COMPARE_CHANGES_H

#include "compare/moves.h"

/* A figure in one run. */
struct sb_run_value {
    double value;            /* finite */
    double threshold;        /* the change that matters, as a share: 0.02 */
    double printed_step;     /* what its last digit is worth, or 0 */
    double least_difference; /* a smaller one is no change */
    double floor;            /* nor is one between levels up to this; -INFINITY for none */
};

/* A step if its move begins and ends at one value, and else creep. */
struct sb_change {
    struct sb_move move;
    double before, after;
    bool is_worse;
    bool is_confirmed; /* not only the last value shows it, and chance is ruled out */
    bool stands;       /* it is confirmed and worse, and no later level is as good as `before` */
};

/* Set the first three members. */
struct sb_run_series {
    const struct sb_run_value *values;
    size_t count;
    bool higher_is_better;

    struct sb_change *changes;
    size_t change_count;
    /* About the smallest step that the noise would let show, as a share. NaN for too few values,
     * in which nothing is found. */
    double least_step;
};

/* Searches them together, so that more series bring no more false alarms. */
void sb_changes_find(struct sb_run_series *all, size_t count, struct sb_arena *arena);

#endif
