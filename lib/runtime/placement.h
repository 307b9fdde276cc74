/* Which CPUs an engine's workers take. Each engine marks its own for all others to see, in this
 * process and in the rest of the host. */
#ifndef SIMRT_PLACEMENT_H
#define SIMRT_PLACEMENT_H

#include "core/topology.h"
#include "runtime/simrt.h"

struct simrt_placement {
    unsigned *cpus, *kinds; /* in the topology's order */
    int descriptor;         /* holds the marks; -1 where the host has no place for them */
};

/* Takes `count` of the topology's CPUs besides the reserved ones, and it must have so many. Release
 * it even if this fails. */
bool simrt_placement_take(struct simrt_placement *placement, const struct sb_topology *topology,
                          const struct simrt_engine_options *options, size_t count,
                          struct simrt_error *error);

/* Safe on zeroes. */
void simrt_placement_release(struct simrt_placement *placement);

#endif
