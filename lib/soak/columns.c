#include "soak/columns.h"

#include <math.h>
#include <stdio.h>

#define KIB 1024.0

#define BYTES .unit = SB_SOAK_UNIT_BYTES
#define BY(name) .probe = SB_PROBE_##name
#define EVIDENCE .use = SB_SOAK_EVIDENCE
#define JUDGED(least) .use = SB_SOAK_JUDGED, .least_allowance = (least)
#define IF_HELD(least) .use = SB_SOAK_JUDGED_IF_HELD, .least_allowance = (least)
#define FOR(column, least)                                                                         \
    .use = SB_SOAK_STAND_IN, .principal = (column), .least_allowance = (least)
#define PART_OF(column, bytes) .whole = SB_SOAK_##column, .bytes_each = (bytes)
#define IN_MEMORY BYTES, IF_HELD(64 * KIB), PART_OF(MEMORY_BYTES, 1)
#define HEAP BY(HEAPS), IN_MEMORY

/* clang-format off */
const struct sb_soak_descriptor sb_soak_columns[SB_SOAK_COLUMN_COUNT] = {
    [SB_SOAK_ELAPSED_S] = {"elapsed_s", "time", BY(CENSUS), EVIDENCE},

    [SB_SOAK_MEMORY_BYTES] = {"memory_bytes", "memory", BYTES, BY(MEMORY), JUDGED(64 * KIB)},
    [SB_SOAK_RSS_BYTES] = {"rss_bytes", "resident memory", BYTES, BY(CENSUS),
                           FOR(SB_SOAK_MEMORY_BYTES, 64 * KIB)},
    [SB_SOAK_WRITABLE_BYTES] = {"writable_bytes", "writable memory", BYTES, BY(MEMORY), EVIDENCE},
    [SB_SOAK_MAPPINGS] = {"mappings", "mappings", BY(MAPPINGS), IF_HELD(16),
                          PART_OF(MEMORY_BYTES, 64 * KIB)},
    [SB_SOAK_THREADS] = {"threads", "threads", BY(CENSUS), JUDGED(1)},
    [SB_SOAK_PROCESSES] = {"processes", "processes", BY(CENSUS), JUDGED(1)},

    [SB_SOAK_MALLOC_BYTES] = {"malloc_bytes", "memory in use from malloc", HEAP},
    [SB_SOAK_PYTHON_BLOCKS] = {"python_blocks", "Python's live blocks", BY(HEAPS), IF_HELD(1000),
                               PART_OF(MEMORY_BYTES, 64)},
    [SB_SOAK_TORCH_CUDA_BYTES] = {"torch_cuda_bytes", "PyTorch's live tensors on GPUs", BYTES,
                                  BY(HEAPS), IF_HELD(64 * KIB), PART_OF(GPU_BYTES, 1)},
    [SB_SOAK_NODE_HEAP_BYTES] = {"node_heap_bytes", "Node.js heap", HEAP, .is_collected = true},
    [SB_SOAK_GO_HEAP_BYTES] = {"go_heap_bytes", "Go heap", HEAP, .is_collected = true},
    [SB_SOAK_JVM_HEAP_BYTES] = {"jvm_heap_bytes", "JVM heap", HEAP, .is_collected = true},

    [SB_SOAK_FDS] = {"fds", "file descriptors", BY(DESCRIPTOR_COUNT), JUDGED(1)},
    [SB_SOAK_FDS_FILE] = {"fds_file", "files", BY(DESCRIPTOR_KINDS), EVIDENCE},
    [SB_SOAK_FDS_SOCKET] = {"fds_socket", "sockets", BY(DESCRIPTOR_KINDS), EVIDENCE},
    [SB_SOAK_FDS_PIPE] = {"fds_pipe", "pipes", BY(DESCRIPTOR_KINDS), EVIDENCE},
    [SB_SOAK_FDS_GPU] = {"fds_gpu", "GPU devices", BY(DESCRIPTOR_KINDS), EVIDENCE},
    [SB_SOAK_FDS_OTHER] = {"fds_other", "events, timers and the like", BY(DESCRIPTOR_KINDS),
                           EVIDENCE},

    [SB_SOAK_DELETED_BYTES] = {"deleted_bytes", "deleted files and memfds that are still open",
                               BY(FILES), IN_MEMORY},
    [SB_SOAK_SHM_BYTES] = {"shm_bytes", "shared memory and files in /dev/shm", BY(FILES), IN_MEMORY},
    [SB_SOAK_TEMP_BYTES] = {"temp_bytes", "temporary files", BY(FILES), IN_MEMORY},
    [SB_SOAK_UNCLAIMED_BYTES] = {"unclaimed_bytes", "temporary files that may be the job's",
                                 BY(FILES), IN_MEMORY, .may_be_foreign = true},
    [SB_SOAK_WATCHED_BYTES] = {"watched_bytes", "files in the watched folders", BYTES, BY(FILES),
                               IF_HELD(64 * KIB)},

    [SB_SOAK_GPU_BYTES] = {"gpu_bytes", "GPU memory", BYTES, BY(GPUS), IF_HELD(64 * KIB)},
    [SB_SOAK_GPU_DEVICE_BYTES] = {"gpu_device_bytes", "memory of the whole GPUs", BYTES, BY(GPUS),
                                  FOR(SB_SOAK_GPU_BYTES, 64 * KIB)},
    [SB_SOAK_GPU_POWER_W] = {"gpu_power_w", "power of all GPUs", "W", BY(GPUS)},
    [SB_SOAK_GPU_TEMPERATURE_C] = {"gpu_temperature_c", "hottest GPU", "°C", BY(GPUS)},
    [SB_SOAK_GPU_SM_CLOCK_MHZ] = {"gpu_sm_clock_mhz", "slowest SM clock", BY(GPUS)},
    [SB_SOAK_GPU_MEMORY_CLOCK_MHZ] = {"gpu_memory_clock_mhz", "slowest memory clock", BY(GPUS)},
    [SB_SOAK_GPU_ECC_CORRECTED] = {"gpu_ecc_corrected", "corrected ECC errors", BY(GPUS)},
    [SB_SOAK_GPU_ECC_UNCORRECTED] = {"gpu_ecc_uncorrected", "uncorrected ECC errors", BY(GPUS),
                                     EVIDENCE},
    [SB_SOAK_GPU_XIDS] = {"gpu_xids", "Xid events", BY(GPUS)},
    [SB_SOAK_GPU_FAULTS] = {"gpu_faults", "GPUs with a fault", BY(GPUS), EVIDENCE},
    [SB_SOAK_GPU_THROTTLE] = {"gpu_throttle", "what holds the clocks",
                              .unit = SB_SOAK_UNIT_THROTTLE, BY(GPUS)},
    [SB_SOAK_GPU_BUSY_PERCENT] = {"gpu_busy_percent", "busiest GPU", BY(GPUS), EVIDENCE},
    [SB_SOAK_GPU_STRANGERS] = {"gpu_strangers", "others' processes on the GPUs", BY(GPUS),
                               EVIDENCE},

    [SB_SOAK_CPU_S] = {"cpu_s", "processor time", BY(CENSUS), EVIDENCE},
    [SB_SOAK_OUTPUT_BYTES] = {"output_bytes", "output", BYTES, BY(CENSUS), EVIDENCE},
    [SB_SOAK_PROGRESS] = {"progress", "progress", BY(CENSUS), EVIDENCE},
    [SB_SOAK_IO_BYTES] = {"io_bytes", "bytes read and written", BYTES, BY(ACTIVITY), EVIDENCE},
    [SB_SOAK_WAKEUPS] = {"wakeups", "times woken", BY(ACTIVITY), EVIDENCE},
    [SB_SOAK_TCP_LISTENERS] = {"tcp_listeners", "TCP listeners", BY(CLIENTS), EVIDENCE},
    [SB_SOAK_UNIX_LISTENERS] = {"unix_listeners", "Unix listeners", BY(CLIENTS), EVIDENCE},
    [SB_SOAK_CLIENTS] = {"clients", "TCP clients served", BY(CLIENTS), EVIDENCE},
    [SB_SOAK_UNIX_CONNECTIONS] = {"unix_connections", "Unix clients", BY(CLIENTS), EVIDENCE},
};
/* clang-format on */

struct sb_sample sb_sample_empty(void)
{
    struct sb_sample sample;
    for (int i = 0; i < SB_SOAK_COLUMN_COUNT; i++)
        sample.values[i] = NAN;
    return sample;
}

struct sb_formatted sb_soak_format(enum sb_soak_column resource, double amount)
{
    struct sb_formatted result;
    if (!sb_soak_is_bytes(resource) || !(fabs(amount) < 0x1p63))
        return sb_format_figure(amount + 0.0);
    snprintf(result.text, sizeof result.text, "%s%.40s", amount <= -0.5 ? "-" : "",
             sb_format_size((uint64_t)round(fabs(amount))).text);
    return result;
}
