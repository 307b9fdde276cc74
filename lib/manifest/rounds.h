/* The order in which cases with repetitions take turns. For plan.c.
 *
 * Round N holds repetition N of each case that has one, and round 1 keeps the given order. Two
 * cases then run as A B B A. More are shuffled, so that each is as often early as late, follows
 * each of the others about equally often, and never follows itself. The same cases always get the
 * same order, on any machine. */
#ifndef SB_MANIFEST_ROUNDS_H
#define SB_MANIFEST_ROUNDS_H

#include "manifest/plan.h"

/* Set the first three, leave the rest zero. */
struct sb_turn {
    const struct sb_variant *variant;
    int64_t repetitions;
    size_t stage;     /* see manifest/needs.h */
    size_t number;    /* among those that repeat */
    int64_t lateness; /* the sum of its places so far, in half places from the middle */
};

/* Appends every repetition to the slice, which must have room. `turns` is used up. */
void sb_rounds_schedule(struct sb_slice *slice, struct sb_turn *turns, size_t count);

#endif
