/* Two readers of memory that run alone or together for a window of time, and the proof of how much
 * of it they shared. */
#ifndef SB_WORKLOADS_SHARING_COMPETITORS_H
#define SB_WORKLOADS_SHARING_COMPETITORS_H

#include "kernels/pressure.h"
#include "workloads/sharing/accessor.h"

/* What a reader did in one window. */
struct sb_effort {
    double start_s, end_s;
    double busy_s; /* its threads' mean processor time, or the time between a GPU's events */
    double gb_per_s;
};

/* The least share of the time from the first start to the last end in which all were busy at once:
 * their idle times might not coincide, so all are taken off. From 0 to 1. */
double sb_efforts_overlap(const struct sb_effort *efforts, size_t count);

/* Set `reader`, aimed and reset, and leave the rest zero. */
struct sb_competitor {
    struct sb_accessor reader;
    uint64_t words_read;
    struct sb_pressure_log *logs; /* CPU */
    size_t repeats;               /* GPU: passes in a batch */
};

/* Runs one or two at once for about `window_s`. Only the last may be a GPU. */
bool sb_competitors_run(struct sb_competitor *competitors, size_t count, double window_s,
                        struct sb_effort *efforts, struct sb_error *error);

#endif
