/* A way to sample some columns: those whose descriptors name it.
 *
 * Probes run in the sampler, each as often as its share of the processor time allows. */
#ifndef SB_SOAK_PROBES_PROBE_H
#define SB_SOAK_PROBES_PROBE_H

#include "soak/census.h"
#include "soak/holders.h"
#include "soak/options.h"

struct sb_soak_reading {
    const struct sb_soak_options *options;
    const struct sb_census *census;
    const struct sb_sample *latest; /* the last known value of each column */
    struct sb_sample *sample;
    struct sb_holders *holders; /* for who has how much of a resource */
    void *state;                /* what the monitor started for this probe, if anything */
    double others_cpu_s;        /* what other processes spent on it, for the probe to say */
};

struct sb_soak_probe {
    /* Fills its cells, or leaves one alone if a living process that may have some cannot be read.
     */
    void (*read)(struct sb_soak_reading *reading);
    /* A number that the cost of `read` follows. NULL is the count of processes. */
    double (*work)(const struct sb_soak_reading *reading);
};

extern const struct sb_soak_probe sb_activity_probe, sb_clients_probe, sb_descriptor_count_probe,
    sb_gpu_probe, sb_heaps_probe, sb_descriptor_kinds_probe, sb_files_probe, sb_mappings_probe,
    sb_memory_probe;

#endif
