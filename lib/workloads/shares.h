/* Shares of a pass for a CPU with several kinds of core. With equal ones, the fast cores would wait
 * for the slow, which would set the figure. */
#ifndef SB_WORKLOADS_SHARES_H
#define SB_WORKLOADS_SHARES_H

#include "workloads/device.h"

/* Tries a pass over so many grains, and points `bounds`, which its job must hold, at shares that
 * take each kind equally long: see kernels/cpu/share.h. They last as long as the device. If the
 * workers are all of one kind, or have few grains each, nothing runs and nothing changes. */
bool sb_shares_balance(struct sb_device *device, const struct simrt_task *pass, size_t grains,
                       const double **bounds, struct sb_error *error);

/* One step of that, from the seconds that each worker took for its present share. */
void sb_shares_adjust(double *bounds, const double *pass_s, const unsigned *kinds, size_t workers);

#endif
