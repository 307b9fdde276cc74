/* The heaps that could not be read, and why: plain data, which processes share. */
#ifndef SB_SOAK_HEAPS_GAPS_H
#define SB_SOAK_HEAPS_GAPS_H

#include "base/json.h"

enum {
    SB_HEAP_MOST_GAPS = 16,
};

/* Zero is none. The texts are constants, which a fork has at the same address. */
struct sb_heap_gaps {
    struct sb_heap_gap {
        const char *column; /* or NULL for every heap */
        const char *why;
        char name[32]; /* of one of the processes */
        unsigned count;
    } of[SB_HEAP_MOST_GAPS];
};

/* Moves a process from the gap `*held` to the one for `why`. Either may be NULL, for none. A
 * process that ends stays where it is. */
void sb_heap_gaps_move(struct sb_heap_gaps *gaps, struct sb_heap_gap **held, const char *column,
                       const char *why, const char *name);

void sb_heap_gaps_warn(const struct sb_heap_gaps *gaps, cJSON *warnings);

#endif
