/* Known devices and their ceilings, from the compiled-in files of platforms/. A device that matches
 * none gets NULL, which every call here takes as the platform UNKNOWN, without any ceiling. */
#ifndef SB_HOST_PLATFORM_H
#define SB_HOST_PLATFORM_H

#include "base/json.h"

/* The ceiling, in 10^9 bytes a second, of the device's own memory; NaN if unknown. A GPU goes by
 * its whole name as CUDA gives it, which for a MIG slice is not the card's. Each reads the host and
 * the platform files anew, so call it once for a device. */
double sb_platform_gpu_bandwidth_gb_per_s(const char *gpu_name);
double sb_platform_cpu_bandwidth_gb_per_s(void);

/* What a device is recognised by. NULL and zero match nothing. */
struct sb_device_identity {
    const char *gpu_name;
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

const char *sb_platform_name(const cJSON *platform);

/* Such as "memory_gb_per_s"; NaN if the platform has none of that name. */
double sb_platform_ceiling(const cJSON *platform, const char *name);

#endif
