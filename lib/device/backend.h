/* The back ends that workloads run on: one row each. A workload asks what its device is and can
 * do, and never which back end it has. */
#ifndef SB_DEVICE_BACKEND_H
#define SB_DEVICE_BACKEND_H

#include "kernels/table.h"

enum sb_capability {
    SB_HAS_NVML = 1,   /* NVML knows its devices by their UUID */
    SB_HAS_CUBLAS = 2, /* its streams are those that cuBLAS takes */
};

struct sb_backend {
    const char *name;  /* as in --device */
    const char *title; /* for messages */
    bool is_gpu;       /* or else the host's CPUs */
    unsigned capabilities;
    const char *device_clock;              /* what SIMRT_CLOCK_DEVICE times, in words */
    const struct sb_kernel_table *kernels; /* NULL if this build lacks it */
};

const struct sb_backend *sb_backend_of(enum simrt_backend number);

/* By the first `length` bytes of `name`. */
bool sb_backend_find(const char *name, size_t length, enum simrt_backend *number);

/* Gives a row to the back end that simrt_backend_add has numbered. */
void sb_backend_add(enum simrt_backend number, const struct sb_backend *backend);

struct simrt_task sb_backend_task(enum simrt_backend number, enum sb_kernel kernel,
                                  const void *job);

#endif
