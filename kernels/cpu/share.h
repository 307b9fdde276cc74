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

#endif
