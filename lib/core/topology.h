/* The CPUs that this process may use, and their caches: hwloc's topology within the affinity mask
 * and the cgroup's quota. Nothing here aborts. Once loaded, any thread may use a topology.
 *
 * HWLOC_SYNTHETIC or HWLOC_XMLFILE put another machine in this one's place. All of its CPUs are
 * then usable and pinning does nothing, unless HWLOC_THISSYSTEM=1. */
#ifndef SB_CORE_TOPOLOGY_H
#define SB_CORE_TOPOLOGY_H

#include <stddef.h>
#include <stdint.h>

#include "core/error.h"

enum {
    SB_CACHE_LEVELS = 5,
};

struct sb_topology {
    struct hwloc_topology *hwloc;
    /* The kernel's numbers of the usable CPUs, so ordered that the first N are the best place for N
     * threads: one of each core before any second, faster kinds of core before slower ones, and in
     * turn from each NUMA node and, within a node, from each last-level cache. */
    unsigned *cpus;
    unsigned
        *kinds; /* of each one's core: 0 for the machine's fastest, 1 for the next, and so on */
    size_t cpu_count;  /* at least 1 */
    size_t core_count; /* of the cores that those are on */
    double cpu_quota;  /* see core/cgroup.h */
};

/* Keeps hwloc from loading plugins, which would map OpenCL, CUDA and libxml2 into the process. It
 * changes the environment for a moment, so it is never for the runtime library. */
void sb_topology_bar_plugins(void);

/* Takes the calling thread's affinity mask, so load before pinning it. OpenMP's pinning does not
 * count: see core/topology_openmp.h. */
bool sb_topology_load(struct sb_topology *topology, struct sb_error *error);

/* Safe on zeroes. */
void sb_topology_release(struct sb_topology *topology);

/* One for each usable core, but no more than the quota lets run unthrottled; at least 1. */
size_t sb_topology_default_threads(const struct sb_topology *topology);

/* Binds the calling thread to `cpu`, a member of `cpus`. */
bool sb_topology_pin(const struct sb_topology *topology, unsigned cpu, struct sb_error *error);

/* Lets the calling thread run on every usable CPU again. */
bool sb_topology_unpin(const struct sb_topology *topology, struct sb_error *error);

struct sb_cache {
    unsigned level; /* from 1 */
    uint64_t bytes;
    unsigned line_bytes; /* 64 where the host does not say */
};

/* The data caches of known size that serve `cpu`, innermost first. Returns how many. */
size_t sb_topology_caches(const struct sb_topology *topology, unsigned cpu,
                          struct sb_cache caches[SB_CACHE_LEVELS]);

/* The summed size of the last-level caches that serve those CPUs, each cache once. False if the
 * host does not tell it for every one of them. */
bool sb_topology_last_level_bytes(const struct sb_topology *topology, const unsigned *cpus,
                                  size_t count, uint64_t *bytes);

#endif
