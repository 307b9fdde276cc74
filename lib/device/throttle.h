/* Watches whether a device is held below its speed while it is measured. */
#ifndef SB_DEVICE_THROTTLE_H
#define SB_DEVICE_THROTTLE_H

#include "base/json.h"
#include "device/nvml/gpu.h"
#include "runtime/simrt.h"

struct sb_throttle {
    const struct simrt_engine_info *info;
    const char *root;
    struct sb_gpus gpus;
    const struct sb_gpu *gpu;
    /* Since sb_throttle_start: */
    uint64_t gpu_reasons;
    size_t answered, unanswered; /* polls of the GPU */
    double cpu_events;           /* the kernel's count at the start, or NaN */
};

/* What cannot be watched is reported as unknown. `root` is "" for this host: see core/cgroup.h. */
void sb_throttle_open(struct sb_throttle *throttle, const struct simrt_engine_info *info,
                      const char *root);

/* Safe on zeroes. */
void sb_throttle_release(struct sb_throttle *throttle);

void sb_throttle_start(struct sb_throttle *throttle);

/* A GPU tells only its present state, so poll right after work. */
void sb_throttle_poll(struct sb_throttle *throttle);

/* Adds `throttled` and `throttle_reasons` for the time since the start. */
void sb_throttle_report(const struct sb_throttle *throttle, cJSON *row);

#endif
