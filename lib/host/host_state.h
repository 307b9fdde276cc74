/* How fast and how busy the host was while a command ran: a record's `host_state`. */
#ifndef SB_HOST_HOST_STATE_H
#define SB_HOST_HOST_STATE_H

#include <sched.h>

#include "base/json.h"
#include "base/process.h"

/* What is not known is NaN. */
struct sb_host_state {
    double probe_s; /* the CPU time of a fixed piece of work */
    /* About how long others kept the command waiting: for a CPU, for the hypervisor, for a disk. */
    double cpu_wait_s, steal_s, disk_wait_s;
};

struct sb_host_totals {
    double busy_s, steal_s, pressure_s, disk_bytes;
    double cpus_busy_s[CPU_SETSIZE];
};

struct sb_host_watch {
    struct sb_host_totals before;
    double probe_logs, probe_count, next_probe_s;
};

void sb_host_watch_start(struct sb_host_watch *watch);

/* Call now and then. It probes at most once a second, for about 0.2 ms, on whichever CPU we are. */
void sb_host_watch_follow(struct sb_host_watch *watch);

/* Probes once more, where the command ran. */
struct sb_host_state sb_host_watch_finish(struct sb_host_watch *watch,
                                          const struct sb_process_result *result);

void sb_host_state_write(cJSON *record, const struct sb_host_state *state);
struct sb_host_state sb_host_state_read(const cJSON *record);

#endif
