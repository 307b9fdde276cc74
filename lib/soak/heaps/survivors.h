/* The live memory of a heap with generations.
 *
 * What survives a young collection may still be garbage, which only a full one finds. So the figure
 * is the least in use since the latest full collection. Under a light load none may come for hours.
 * That does no harm while the heap stays level, and else the figure is not known. */
#ifndef SB_SOAK_HEAPS_SURVIVORS_H
#define SB_SOAK_HEAPS_SURVIVORS_H

#include "soak/heaps/reader.h"

/* Zero is a heap that has not been read. */
struct sb_survivors {
    double since_s;
    double cycle, cycle_at_s, least_bytes;
    struct sb_survivors_span {
        double from_s, least_bytes;
    } spans[3]; /* the latest parts of the time watched, in order */
};

/* `bytes` were in use after the latest collection of any kind. `cycle` changes with each full one,
 * and is zero before the first. */
enum sb_heap_status sb_survivors_update(struct sb_survivors *survivors,
                                        const struct sb_target *target, double cycle, double bytes,
                                        double *live_bytes);

/* What a heap has allocated since its latest collection of any kind. Zero has not been read. */
struct sb_newcomers {
    double since_s, cycle, cycle_at_s, bytes;
    struct sb_survivors_span older, newer;
};

/* Whether they pile up while no collection has come for half of the time watched, which leaves the
 * figure of the last one out of date. `cycle` changes with a collection, unless `bytes` fall. */
bool sb_newcomers_pile_up(struct sb_newcomers *newcomers, const struct sb_target *target,
                          double cycle, double bytes);

#endif
