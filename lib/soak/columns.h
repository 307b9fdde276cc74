/* What a soak samples: the columns of samples.csv, each with one descriptor. */
#ifndef SB_SOAK_COLUMNS_H
#define SB_SOAK_COLUMNS_H

#include "base/units.h"

#define SB_SAMPLES_FILE "samples.csv"

/* In the order of the file, which means nothing else. */
enum sb_soak_column {
    SB_SOAK_ELAPSED_S,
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
    SB_SOAK_GPU_THROTTLE,
    SB_SOAK_GPU_BUSY_PERCENT,
    SB_SOAK_GPU_STRANGERS,
    SB_SOAK_MALLOC_BYTES,
    SB_SOAK_PYTHON_BLOCKS,
    SB_SOAK_TORCH_CUDA_BYTES,
    SB_SOAK_NODE_HEAP_BYTES,
    SB_SOAK_GO_HEAP_BYTES,
    SB_SOAK_MAPPINGS,
    SB_SOAK_SHM_BYTES,
    SB_SOAK_DELETED_BYTES,
    SB_SOAK_TEMP_BYTES,
    SB_SOAK_UNCLAIMED_BYTES,
    SB_SOAK_WATCHED_BYTES,
    SB_SOAK_OUTPUT_BYTES,
    SB_SOAK_PROGRESS,
    SB_SOAK_IO_BYTES,
    SB_SOAK_WAKEUPS,
    SB_SOAK_TCP_LISTENERS,
    SB_SOAK_UNIX_LISTENERS,
    SB_SOAK_CLIENTS,
    SB_SOAK_UNIX_CONNECTIONS,
    SB_SOAK_COLUMN_COUNT,
};

enum sb_soak_unit {
    SB_SOAK_UNIT_PLAIN, /* a count, or as `symbol` says */
    SB_SOAK_UNIT_BYTES,
    SB_SOAK_UNIT_THROTTLE, /* bits in a sample, names in the file */
};

/* In the order in which they run: see soak/probes/probe.h. */
enum sb_soak_probe_name {
    SB_PROBE_CENSUS,
    SB_PROBE_ACTIVITY,
    SB_PROBE_CLIENTS,
    SB_PROBE_DESCRIPTOR_COUNT,
    SB_PROBE_GPUS,
    SB_PROBE_HEAPS,
    SB_PROBE_DESCRIPTOR_KINDS,
    SB_PROBE_FILES,
    SB_PROBE_MAPPINGS,
    SB_PROBE_MEMORY,
    SB_PROBE_COUNT,
};

enum sb_soak_use {
    SB_SOAK_RECORDED, /* no verdict draws on it */
    SB_SOAK_EVIDENCE, /* a verdict draws on it, but not on its growth */
    /* The rest are the resources, whose growth is judged... */
    SB_SOAK_JUDGED,
    SB_SOAK_JUDGED_IF_HELD, /* ...if the job ever had any */
    SB_SOAK_STAND_IN,       /* ...in place of its `principal`, where that is not known */
};

struct sb_soak_descriptor {
    const char *name;   /* of the column */
    const char *label;  /* for people */
    const char *symbol; /* of a gauge that reports draw, such as "W" */
    enum sb_soak_unit unit;
    enum sb_soak_probe_name probe;
    enum sb_soak_use use;
    enum sb_soak_column principal;

    /* Of a resource: however small it is, it may grow by this much over a run. */
    double least_allowance;
    /* A part of the job's memory may be small, so it may also grow as much as its `whole` may, with
     * each of its units taken for `bytes_each`. */
    enum sb_soak_column whole;
    double bytes_each;
    bool is_collected;   /* a collector sizes this heap, so its pages come and go */
    bool may_be_foreign; /* it may not be the job's, so its growth is only inconclusive */
};

extern const struct sb_soak_descriptor sb_soak_columns[SB_SOAK_COLUMN_COUNT];

#define SB_SOAK_EACH_COLUMN(column)                                                                \
    for (enum sb_soak_column(column) = 0; (column) < SB_SOAK_COLUMN_COUNT; (column)++)

/* NaN is "not sampled". */
struct sb_sample {
    double values[SB_SOAK_COLUMN_COUNT];
};

struct sb_sample sb_sample_empty(void);

static inline bool sb_soak_is_resource(enum sb_soak_column column)
{
    return sb_soak_columns[column].use >= SB_SOAK_JUDGED;
}

static inline bool sb_soak_is_bytes(enum sb_soak_column column)
{
    return sb_soak_columns[column].unit == SB_SOAK_UNIT_BYTES;
}

/* The resource that this one stands in for, or else itself. */
static inline enum sb_soak_column sb_soak_principal(enum sb_soak_column column)
{
    const struct sb_soak_descriptor *descriptor = &sb_soak_columns[column];
    return descriptor->use == SB_SOAK_STAND_IN ? descriptor->principal : column;
}

/* An amount of a resource for people, which may be negative: "1.5 GiB", "12". */
struct sb_formatted sb_soak_format(enum sb_soak_column resource, double amount);

#endif
