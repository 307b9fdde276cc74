/* HotSpot publishes the state of its heap in the counters that jstat reads. */
#ifndef SB_SOAK_HEAPS_JVM_H
#define SB_SOAK_HEAPS_JVM_H

#include <stdbool.h>
#include <stddef.h>

struct sb_jvm_counters {
    double survived_bytes; /* in use outside the space where new objects start */
    double new_bytes;      /* in that space */
    /* Sums of the times at which the latest collections ended, zero for none. Concurrent ones
     * count as full. */
    double young_ticks, full_ticks;
};

/* From the contents of an hsperfdata file. False if that has no old generation. */
bool sb_jvm_parse(const char *bytes, size_t length, struct sb_jvm_counters *counters);

#endif
