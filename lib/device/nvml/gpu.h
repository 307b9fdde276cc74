/* NVIDIA GPUs as NVML sees them. NVML is loaded at run time, and CUDA is never initialised.
 *
 * Any call or field may be missing: in a container, under MIG, on a board with unified memory.
 * A number is then NaN and a text is empty. NVML's order is not CUDA's: join them by UUID.
 *
 * SIMBENCH_NVML names a library to load in place of libnvidia-ml.so.1. */
#ifndef SB_DEVICE_NVML_GPU_H
#define SB_DEVICE_NVML_GPU_H

#include <stdint.h>

#include "base/text.h"

enum sb_answer {
    SB_UNKNOWN,
    SB_NO,
    SB_YES,
};

struct sb_gpu {
    char uuid[96]; /* "GPU-" and 36 characters */
    char name[96];
    char pci_bus_id[32];
    char vbios[32], serial[32];
    enum sb_answer mig, ecc, persistence; /* whether each mode is on */
    struct sb_nvml *nvml;
    struct sb_nvml_device *handle; /* NULL for a GPU that is counted but does not answer */
    bool lost;                     /* it does not, and not for want of permission */
};

struct sb_gpus {
    struct sb_gpu *items;
    size_t count;
    char driver_version[96];
    char cuda_version[32]; /* the newest that the driver supports */
    struct sb_nvml *nvml;
};

/* Lists the GPUs, whatever CUDA_VISIBLE_DEVICES says. Fails with SB_ERROR_UNSUPPORTED where there
 * is no NVML or no driver, and with SB_ERROR_SYSTEM where NVML is there and fails. Either way
 * `gpus` is left empty, and CUDA may still work: a Jetson need not have NVML. */
bool sb_gpus_open(struct sb_gpus *gpus, struct sb_error *error);

/* Safe on zeroes. */
void sb_gpus_release(struct sb_gpus *gpus);

/* By "GPU-...", or NULL. The UUID of a MIG slice, with either prefix, gives the card it is on. */
const struct sb_gpu *sb_gpus_find(const struct sb_gpus *gpus, const char *uuid);

/* The same by the 16 bytes that CUDA gives. */
const struct sb_gpu *sb_gpus_find_bytes(const struct sb_gpus *gpus, const unsigned char uuid[16]);

enum sb_gpu_reading {
    SB_GPU_MEMORY_TOTAL_BYTES,
    SB_GPU_MEMORY_USED_BYTES,
    SB_GPU_MEMORY_BUS_BITS,
    SB_GPU_SM_CLOCK_MHZ,
    SB_GPU_SM_CLOCK_MAX_MHZ,
    SB_GPU_SM_CLOCK_APPLICATION_MHZ,
    SB_GPU_MEMORY_CLOCK_MHZ,
    SB_GPU_MEMORY_CLOCK_MAX_MHZ,
    SB_GPU_MEMORY_CLOCK_APPLICATION_MHZ,
    SB_GPU_POWER_W, /* a mean over about a second */
    SB_GPU_POWER_LIMIT_W,
    SB_GPU_POWER_LIMIT_DEFAULT_W,
    SB_GPU_TEMPERATURE_C,
    SB_GPU_ECC_CORRECTED, /* since the driver was loaded */
    SB_GPU_ECC_UNCORRECTED,
    SB_GPU_PCIE_GENERATION,
    SB_GPU_PCIE_GENERATION_MAX,
    SB_GPU_PCIE_WIDTH,
    SB_GPU_PCIE_WIDTH_MAX,
    SB_GPU_PCIE_REPLAYS,
    SB_GPU_NVLINKS_UP,
    SB_GPU_LAST_IN_INVENTORY = SB_GPU_NVLINKS_UP,
    /* In these, 1 is yes and 0 no, unless they count something. */
    SB_GPU_LOST, /* since it was listed; NaN while nothing says so */
    SB_GPU_ECC_BY_DEFAULT,
    SB_GPU_SRAM_OVER_THRESHOLD,
    SB_GPU_REMAP_PENDING,
    SB_GPU_REMAP_FAILED,
    SB_GPU_RETIREMENT_PENDING, /* of pages, on cards that remap no rows */
    SB_GPU_RECOVERY_ACTION,    /* NVML's number for it; 0 is none */
    SB_GPU_MEMORY_TEMPERATURE_C,
    SB_GPU_MEMORY_TEMPERATURE_MAX_C,
    SB_GPU_NVLINKS,
    SB_GPU_NVLINK_REPLAYS, /* these three over all links */
    SB_GPU_NVLINK_RECOVERIES,
    SB_GPU_NVLINK_BAD_PACKETS,
    SB_GPU_FABRIC,            /* an enum sb_fabric_state */
    SB_GPU_PERFORMANCE_STATE, /* 0 is P0, the fastest */
    SB_GPU_INFOROM_CORRUPT,   /* reads the card's flash */
    SB_GPU_READING_COUNT,
};

/* How a GPU stands with the fabric manager of its NVSwitches. */
enum sb_fabric_state {
    SB_FABRIC_JOINED,
    SB_FABRIC_DEGRADED,
    SB_FABRIC_WAITING,
    SB_FABRIC_REFUSED,
};

/* The value now. This and the calls below take a NULL `gpu` as one of which nothing is known. */
double sb_gpu_read(const struct sb_gpu *gpu, enum sb_gpu_reading reading);

/* "sm_clock_mhz": its key in the inventory, if it is there. */
const char *sb_gpu_reading_name(enum sb_gpu_reading reading);

/* For how much of the last second or so a kernel was running, in percent. */
double sb_gpu_busy_percent(const struct sb_gpu *gpu);

enum {
    SB_GPU_MOST_SLICES = 8,
};

/* The MIG slices of a card that we may use; returns how many. Only they answer for their memory and
 * processes, unless we are privileged. */
size_t sb_gpu_slices(const struct sb_gpu *gpu, struct sb_gpu slices[SB_GPU_MOST_SLICES]);

/* Whether it has lowered its clocks for want of work. */
enum sb_answer sb_gpu_is_idle(const struct sb_gpu *gpu);

/* Why the clocks are held down now, as bits that may be ORed over several samples. Zero is not
 * throttled: being idle, or at the clocks that the user set, does not count. False if unknown. */
bool sb_gpu_throttle(const struct sb_gpu *gpu, uint64_t *reasons);

/* Adds a name for each bit, such as "sw_power_cap". */
void sb_gpu_throttle_names(uint64_t reasons, struct sb_strings *names, struct sb_arena *arena);

struct sb_gpu_process {
    unsigned pid; /* as the driver sees it, which inside a container may not be ours */
    double memory_bytes;
};

/* The processes that have a compute context on it. False if unknown. */
bool sb_gpu_processes(const struct sb_gpu *gpu, struct sb_gpu_process **processes, size_t *count,
                      struct sb_arena *arena);

/* Has the driver keep this GPU's Xid events, its reports of errors, from now on. */
bool sb_gpu_listen_for_xids(const struct sb_gpu *gpu);

/* Takes the oldest such event without waiting, and returns its GPU; NULL if there is none. */
const struct sb_gpu *sb_gpus_take_xid(const struct sb_gpus *gpus, unsigned *xid);

#endif
