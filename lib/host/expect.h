/* Is this host what a platform expects, and does it have what a case requires? What cannot be
 * determined is not met. Each test adds every shortfall to `reason`, with what was found. */
#ifndef SB_HOST_EXPECT_H
#define SB_HOST_EXPECT_H

#include "base/json.h"

/* NULL, zero and a negative `gpu_count` expect nothing. */
struct sb_expectation {
    const char *cpu_model; /* a substring */
    const char *gpu_name;  /* a substring of every GPU's name; there must be one */
    int64_t gpu_count;     /* exactly */
    uint64_t min_memory_bytes;
    int64_t nvlinks;             /* that are up, at least, on every GPU */
    int64_t ib_ports;            /* that are active, at least */
    double ib_rate_gbit_per_s;   /* at least, of that many ports or else of every active one */
    struct sb_strings tolerated; /* checks of health/health.h that only warn */
    const char *commit;          /* in hexadecimal, whole or its start */
    bool clean;
};

bool sb_hardware_is_as_expected(const struct sb_expectation *expected, const cJSON *inventory,
                                struct sb_text *reason);

/* That, and also the checkout and the launcher. */
bool sb_expectation_is_met(const struct sb_expectation *expected, const cJSON *inventory,
                           struct sb_text *reason);

/* Zero requires nothing, and costs nothing to test. */
struct sb_requirements {
    struct sb_strings loaded_modules, programs, files, cpu_flags;
    int64_t gpus;              /* at least, among those that the case can see */
    uint64_t min_memory_bytes; /* within the cgroup's limit */
};

/* A variable as a case that adds `env`, which may be NULL, will see it. */
const char *sb_case_variable(const struct sb_strings *env, const char *name);

/* Looks at the host as it is now; after trouble (core/error.h) a shortfall is void. Relative names
 * start at `cwd`. `env` is what the case adds to the environment (NAME=VALUE, the last one wins),
 * which may set PATH or CUDA_VISIBLE_DEVICES. */
bool sb_requirements_are_met(const struct sb_requirements *required, const char *cwd,
                             const struct sb_strings *env, struct sb_text *reason);

/* Waits up to `timeout_s`, or for a stop signal, until no process computes on the GPUs that such a
 * case can see. Returns false, and names the processes, if some are still there, and false
 * after a stop signal. Processes that NVML cannot list, or cannot place on a MIG slice, are not
 * waited for. */
bool sb_gpus_wait_idle(const struct sb_strings *env, double timeout_s, struct sb_text *reason);

#endif
