/* The instructions and cycles of the programs that this process and its children start, outside the
 * kernel, and the energy of the whole host's processors. */
#ifndef SB_HOST_COUNTERS_H
#define SB_HOST_COUNTERS_H

#include "base/measure.h"

enum {
    SB_COUNTED_EVENTS = 2,
    SB_MOST_PACKAGES = 16,
};

/* Where the counts come from. */
struct sb_counter_sources {
    uint32_t type; /* as perf_event_open has them */
    uint64_t events[SB_COUNTED_EVENTS];
    const char *powercap;
};
extern const struct sb_counter_sources sb_hardware_counters;

/* Zero is closed. A forked child may read it in its parent's place. */
struct sb_counters {
    struct sb_counted_event {
        int fd;
        struct sb_event_reading {
            uint64_t count, enabled_ns, running_ns;
        } last;
    } events[SB_COUNTED_EVENTS];
    int anchor_fd;
    struct sb_package {
        int fd;
        double last_uj, range_uj;
    } packages[SB_MOST_PACKAGES];
    size_t package_count;
    double energy_uj;
};

/* Opens those of the measures in `wanted` that the host allows, and returns that set. */
unsigned sb_counters_open(struct sb_counters *counters, const struct sb_counter_sources *sources,
                          unsigned wanted);

/* Energy counts wrap within minutes, so call this now and then during a long command. */
void sb_counters_follow(struct sb_counters *counters);

/* Sets the counters' measures to what was used since they were opened or last taken. A count that
 * is not whole, as when other users took turns with the hardware, is NaN. */
void sb_counters_take(struct sb_counters *counters, double values[SB_MEASURE_COUNT]);

void sb_counters_release(struct sb_counters *counters);

#endif
