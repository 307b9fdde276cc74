/* The Xids in the kernel's log: those since the driver was loaded, and since `dmesg --clear`. */
#ifndef SB_HEALTH_KERNEL_LOG_H
#define SB_HEALTH_KERNEL_LOG_H

#include "device/nvml/xid.h"

struct sb_kernel_log {
    const char *failure; /* why it cannot be read, or NULL */
    struct sb_logged_gpu {
        const char *bus_id;
        struct sb_xids xids;
    } * gpus;
    size_t gpu_count;
};

/* `root` is "" for this host: see core/cgroup.h. */
struct sb_kernel_log sb_kernel_log_read(const char *root, struct sb_arena *arena);

/* Takes in one line of it. */
void sb_kernel_log_add_line(struct sb_kernel_log *log, const char *line, struct sb_arena *arena);

/* Empty for a GPU of which it says nothing. */
struct sb_xids sb_kernel_log_xids(const struct sb_kernel_log *log, const char *bus_id);

#endif
