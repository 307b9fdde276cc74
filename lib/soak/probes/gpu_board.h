/* What NVML has said of the watched GPUs: plain data, which processes share. */
#ifndef SB_SOAK_PROBES_GPU_BOARD_H
#define SB_SOAK_PROBES_GPU_BOARD_H

#include "device/nvml/gpu.h"
#include "device/nvml/xid.h"
#include "soak/columns.h"

enum {
    SB_BOARD_MAX_GPUS = 64,
    SB_BOARD_MAX_PROCESSES = 4096,
};

/* A number is NaN if it is unknown. Counts are those since the watch began. */
struct sb_gpu_health {
    char uuid[96];
    double memory_total_bytes, max_power_w, max_temperature_c;
    double ecc_corrected, ecc_uncorrected;
    double xid_count;
    struct sb_xids xids;
    uint64_t throttle; /* every reason seen */
    bool lost;
};

struct sb_gpu_board {
    char failure[512]; /* why NVML, which is installed, gave no list */
    size_t gpu_count;
    struct sb_gpu_health gpus[SB_BOARD_MAX_GPUS];

    /* The last reading. */
    struct sb_sample sample;
    bool processes_known;
    size_t process_count;
    struct sb_gpu_process processes[SB_BOARD_MAX_PROCESSES];
    double reading_cpu_s;
};

/* Nudges once NVML has started, and then answers each nudge with a reading. Takes a last one when
 * the channel closes. */
void sb_gpu_board_serve(struct sb_gpu_board *board, int channel);

/* Adds "Xid 79 (fell off the bus), 2 uncorrected ECC errors", or nothing for a healthy GPU. */
void sb_gpu_health_add_faults(const struct sb_gpu_health *health, struct sb_text *text);

#endif
