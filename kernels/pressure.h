/* CPU threads that read memory until they are told to stop, and account for their time. */
#ifndef SB_KERNELS_PRESSURE_H
#define SB_KERNELS_PRESSURE_H

#include "kernels/access.h"

/* Zero at first. */
struct sb_pressure_log {
    size_t next; /* in the worker's share, so that a run goes on where the last one ended */
    /* Of the latest run: */
    uint64_t words;
    double start_s, end_s;
    double busy_s; /* for which the thread really had its CPU */
};

struct sb_pressure_job {
    const struct sb_access_job *reads; /* its tallies are kept as by sb_cpu_access_read */
    const _Atomic bool *stop;
    double limit_s;               /* a run ends after this long, even if nobody stops it */
    struct sb_pressure_log *logs; /* one for each worker */
};

/* Each worker reads at least once, so each needs a grain. */
void sb_cpu_pressure(const void *job, size_t worker, size_t workers);

#endif
