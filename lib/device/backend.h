/* The back ends that workloads run on: one row each. A workload asks what its device is and can
 * do, and never which back end it has. */
#ifndef SB_DEVICE_BACKEND_H
#define SB_DEVICE_BACKEND_H

#include "kernels/access.h"
#include "kernels/table.h"

enum sb_capability {
    SB_HAS_NVML = 1 << 0,   /* NVML knows its devices by their UUID */
    SB_HAS_CUBLAS = 1 << 1, /* its streams are those that cuBLAS takes */
    SB_HAS_CLOCK = 1 << 2,  /* that a kernel can read */
    SB_REGISTERS_PAGES = 1 << 3,
    SB_TAKES_EVERY_SHAPE = 1 << 4, /* of sb_stream_shapes, without a trial */
    SB_SHARES_ALL_LIVE = 1 << 5,   /* both sides may use at once whatever both reach */
    /* Whole workloads need these. */
    SB_MULTIPLIES = 1 << 6,
    SB_RUNS_GRAPHS = 1 << 7,
    SB_JOINS_PROCESSES = 1 << 8,
    SB_HAS_NCCL = 1 << 9, /* its streams and memory are those that NCCL takes */
};

/* A load and a store. */
struct sb_policy_pair {
    enum sb_policy load, store;
};

struct sb_backend {
    const char *name;  /* as in --device */
    const char *title; /* for messages */
    bool is_gpu;       /* a device beside the host's own threads, whatever it is made of */
    unsigned capabilities;
    unsigned bindings, policies; /* a bit for each that has rows, though a device may lack it */
    struct sb_policy_pair ordinary, safest;
    const char *device_clock;              /* what SIMRT_CLOCK_DEVICE times, in words */
    const struct sb_kernel_table *kernels; /* NULL if this build lacks it */
};

const struct sb_backend *sb_backend_of(enum simrt_backend number);

bool sb_backend_has_policy(const struct sb_backend *backend, enum sb_policy policy);

/* What it lacks of those that whole workloads need, in words; or NULL. */
const char *sb_backend_lack(const struct sb_backend *backend, unsigned needs);

/* By the first `length` bytes of `name`. */
bool sb_backend_find(const char *name, size_t length, enum simrt_backend *number);

/* Gives a row to the back end that simrt_backend_add has numbered. */
void sb_backend_add(enum simrt_backend number, const struct sb_backend *backend);

struct simrt_task sb_backend_task(enum simrt_backend number, enum sb_kernel kernel,
                                  const void *job);

#endif
