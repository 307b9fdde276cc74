#include "soak/columns.h"

#include <math.h>
#include <stdio.h>

const char *const sb_soak_column_names[SB_SOAK_COLUMN_COUNT] = {
    [SB_SOAK_MEMORY_BYTES] = "memory_bytes",
    [SB_SOAK_RSS_BYTES] = "rss_bytes",
    [SB_SOAK_GPU_BYTES] = "gpu_bytes",
    [SB_SOAK_GPU_DEVICE_BYTES] = "gpu_device_bytes",
    [SB_SOAK_JVM_HEAP_BYTES] = "jvm_heap_bytes",
    [SB_SOAK_FDS] = "fds",
    [SB_SOAK_THREADS] = "threads",
    [SB_SOAK_PROCESSES] = "processes",
    [SB_SOAK_FDS_FILE] = "fds_file",
    [SB_SOAK_FDS_SOCKET] = "fds_socket",
    [SB_SOAK_FDS_PIPE] = "fds_pipe",
    [SB_SOAK_FDS_GPU] = "fds_gpu",
    [SB_SOAK_FDS_OTHER] = "fds_other",
    [SB_SOAK_WRITABLE_BYTES] = "writable_bytes",
    [SB_SOAK_CPU_S] = "cpu_s",
    [SB_SOAK_GPU_POWER_W] = "gpu_power_w",
    [SB_SOAK_GPU_TEMPERATURE_C] = "gpu_temperature_c",
    [SB_SOAK_GPU_SM_CLOCK_MHZ] = "gpu_sm_clock_mhz",
    [SB_SOAK_GPU_MEMORY_CLOCK_MHZ] = "gpu_memory_clock_mhz",
    [SB_SOAK_GPU_ECC_CORRECTED] = "gpu_ecc_corrected",
    [SB_SOAK_GPU_ECC_UNCORRECTED] = "gpu_ecc_uncorrected",
    [SB_SOAK_GPU_XIDS] = "gpu_xids",
    [SB_SOAK_GPU_FAULTS] = "gpu_faults",
    [SB_SOAK_GPU_THROTTLE] = "gpu_throttle",
    [SB_SOAK_ELAPSED_S] = "elapsed_s",
};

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
