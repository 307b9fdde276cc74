/* Shares of a pass for a CPU with several kinds of core. With equal ones, the fast cores would wait
 * for the slow, which would set the figure. */
#ifndef SB_BENCH_SHARES_H
#define SB_BENCH_SHARES_H

#include "device/device.h"
#include "kernels/cpu/share.h"

/* A pass over `count` items. Set all but `bounds`. */
struct sb_shares {
    void (*run)(const void *job, size_t worker, struct sb_share share);
    const void *job;
    size_t count, grain;
    /* From 0 to 1: the start of each worker's share as a part of the whole, and then the end. */
    double *bounds;
};

/* Runs it a few times, and replaces `pass` by one whose shares take each kind equally long. That
 * lasts as long as the device and the job. If the workers are all of one kind, or have few grains
 * each, nothing runs and nothing changes. */
bool sb_shares_balance(struct sb_device *device, struct sb_shares shares, struct simrt_task *pass,
                       struct sb_error *error);

/* It starts at a multiple of the grain, and may be empty. */
struct sb_share sb_shares_get(const struct sb_shares *shares, size_t worker, size_t workers);

/* One step of the balancing, from the seconds that each worker took for its present share. */
void sb_shares_adjust(double *bounds, const double *pass_s, const unsigned *kinds, size_t workers);

#endif
