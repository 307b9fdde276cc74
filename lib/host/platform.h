/* Known devices and their ceilings, from the compiled-in files of platforms/. A card that no file
 * gives a ceiling gets one that is derived from what it reports. A device with neither gets NULL,
 * which every call here takes as the platform UNKNOWN, without any ceiling. */
#ifndef SB_HOST_PLATFORM_H
#define SB_HOST_PLATFORM_H

#include "base/json.h"

/* The readings of device/nvml/gpu.h. */
struct sb_gpu_memory {
    double total_bytes, bus_bits, clock_max_mhz;
};

/* What a device is recognised by. NULL and zero match nothing. */
struct sb_device_identity {
    const char *gpu_name;   /* whole, as CUDA gives it: a MIG slice's has " MIG" after the card's */
    const char *gpu_pci_id; /* as 8086:64a0, for GPUs whose names do not tell them apart */
    struct sb_gpu_memory gpu_memory;
    const char *cpu_vendor;
    int64_t cpu_family, cpu_model;
    const char *cpu_name;
    struct sb_strings board; /* the device tree's "compatible" list, and DMI's product name */
};

/* This host's CPU and board, without a GPU. `root` is "" for this host: see core/cgroup.h. */
struct sb_device_identity sb_host_identity(const char *root, struct sb_arena *arena);

/* {"name", "ceilings"} of the GPU if `identity` names one, and else of the CPU. The
 * caller deletes it. */
cJSON *sb_platform_detect(const struct sb_device_identity *identity);

/* {"name", "floors"} of the GPU of that name, as its file has them. The caller deletes it. */
cJSON *sb_platform_floors(const char *gpu_name);

/* {"name", "policies"} likewise, of the device that sb_platform_detect would name. */
cJSON *sb_platform_policies(const struct sb_device_identity *identity);

const char *sb_platform_name(const cJSON *platform);

/* Such as "memory_gb_per_s"; NaN if the platform has none of that name. */
double sb_platform_ceiling(const cJSON *platform, const char *name);

/* Whether that one comes from the device's own readings, and not from a file. */
bool sb_platform_is_derived(const cJSON *platform, const char *name);

#endif
