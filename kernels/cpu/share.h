/* Divides work among CPU workers. */
#ifndef SB_KERNELS_CPU_SHARE_H
#define SB_KERNELS_CPU_SHARE_H

#include <stddef.h>

struct sb_share {
    size_t begin, end;
};

/* One worker's run of `count` items, which may be empty. Runs start at multiples of `grain`, and
 * differ by at most one grain. */
static inline struct sb_share sb_share_of(size_t count, size_t grain, size_t worker, size_t workers)
{
    size_t grains = count / grain, each = grains / workers, extra = grains % workers;
    size_t begin = (worker * each + (worker < extra ? worker : extra)) * grain;
    size_t end = worker + 1 == workers ? count : begin + (each + (worker < extra)) * grain;
    return (struct sb_share){begin, end};
}

/* The same for workers of unequal speed. `bounds` rises from 0 to 1, and has the start of each run
 * as a part of the whole, and then the end. NULL gives equal runs. */
static inline struct sb_share sb_share_within(const double *bounds, size_t count, size_t grain,
                                              size_t worker, size_t workers)
{
    if (!bounds)
        return sb_share_of(count, grain, worker, workers);
    size_t grains = count / grain;
    size_t begin = (size_t)(bounds[worker] * (double)grains) * grain;
    size_t end = (size_t)(bounds[worker + 1] * (double)grains) * grain;
    return (struct sb_share){begin, worker + 1 == workers ? count : end};
}

#endif
