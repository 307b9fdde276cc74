/* What a soak samples: the columns of samples.csv. */
#ifndef SB_SOAK_COLUMNS_H
#define SB_SOAK_COLUMNS_H

#include "base/units.h"

#define SB_SAMPLES_FILE "samples.csv"

enum sb_soak_column {
    /* The resources, whose growth is judged. */
    SB_SOAK_MEMORY_BYTES,
    SB_SOAK_RSS_BYTES,
    SB_SOAK_GPU_BYTES,
    SB_SOAK_GPU_DEVICE_BYTES,
    SB_SOAK_JVM_HEAP_BYTES,
    SB_SOAK_FDS,
    SB_SOAK_THREADS,
    SB_SOAK_PROCESSES,

    SB_SOAK_FDS_FILE,
    SB_SOAK_FDS_SOCKET,
    SB_SOAK_FDS_PIPE,
    SB_SOAK_FDS_GPU,
    SB_SOAK_FDS_OTHER,
    SB_SOAK_WRITABLE_BYTES,
    SB_SOAK_CPU_S,
    SB_SOAK_GPU_POWER_W,
    SB_SOAK_GPU_TEMPERATURE_C,
    SB_SOAK_GPU_SM_CLOCK_MHZ,
    SB_SOAK_GPU_MEMORY_CLOCK_MHZ,
    SB_SOAK_GPU_ECC_CORRECTED,
    SB_SOAK_GPU_ECC_UNCORRECTED,
    SB_SOAK_GPU_XIDS,
    SB_SOAK_GPU_FAULTS,
    SB_SOAK_GPU_THROTTLE, /* bits in a sample, names in the file */
    SB_SOAK_ELAPSED_S,    /* comes first in the file */
    SB_SOAK_COLUMN_COUNT,

    SB_SOAK_RESOURCE_COUNT = SB_SOAK_PROCESSES + 1,
};

extern const char *const sb_soak_column_names[SB_SOAK_COLUMN_COUNT];

/* NaN is "not sampled". */
struct sb_sample {
    double values[SB_SOAK_COLUMN_COUNT];
};

struct sb_sample sb_sample_empty(void);

/* Whether a resource is measured in bytes, rather than counted. */
static inline bool sb_soak_is_bytes(enum sb_soak_column resource)
{
    return resource <= SB_SOAK_JVM_HEAP_BYTES;
}

/* The resource that this one stands in for where that is not known, or else itself. */
static inline enum sb_soak_column sb_soak_principal(enum sb_soak_column resource)
{
    return resource == SB_SOAK_RSS_BYTES          ? SB_SOAK_MEMORY_BYTES
           : resource == SB_SOAK_GPU_DEVICE_BYTES ? SB_SOAK_GPU_BYTES
                                                  : resource;
}

/* An amount of a resource for people, which may be negative: "1.5 GiB", "12". */
struct sb_formatted sb_soak_format(enum sb_soak_column resource, double amount);

#endif
