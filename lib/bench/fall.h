/* Tells a lasting fall in a rate from noise, in constant memory. */
#ifndef SB_BENCH_FALL_H
#define SB_BENCH_FALL_H

#include <stddef.h>

enum {
    SB_FALL_ROWS = 5,
};

/* Zero at first. */
struct sb_fall {
    double recent[SB_FALL_ROWS];
    size_t count;
    double held; /* the highest rate that so many rows in succession have all reached */
};

/* Adds a row's rate. Returns by how many percent even the best of the last rows is below `held`, or
 * 0. Neither a few slow rows nor a few fast ones make a fall. */
double sb_fall_add(struct sb_fall *fall, double rate);

#endif
