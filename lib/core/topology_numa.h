/* NUMA nodes: where a device or a page lies, and how a thread gets near one. On a host with one
 * node, nothing here changes a thread. */
#ifndef SB_CORE_TOPOLOGY_NUMA_H
#define SB_CORE_TOPOLOGY_NUMA_H

#include "core/topology.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The node of a PCI device, such as "0000:3b:00.0", or -1. `root` is "" for this host. */
int sb_topology_node_of_device(const char *root, const char *address);

/* The node that holds all of the range's pages, or -1. */
int sb_topology_node_of(const struct sb_topology *topology, const void *memory, size_t bytes);

/* Whether those CPUs lie on more than one node. */
bool sb_topology_spans_nodes(const struct sb_topology *topology, const unsigned *cpus,
                             size_t count);

/* Makes the calling thread prefer that node's memory, and confines it to the node's usable CPUs.
 * Where the job may not use one of these, it takes the nearest that it may, such as those of the
 * same socket. A strict policy, as from `numactl --membind`, is kept. It succeeds if either works,
 * or if there is no such node to choose. */
bool sb_topology_move_to_node(const struct sb_topology *topology, int node, struct sb_error *error);

/* Calls `work` so that the pages which it brings in lie near that node if they can, and then leaves
 * the calling thread as it was. Returns what `work` does. */
bool sb_topology_call_near(const struct sb_topology *topology, int node,
                           bool (*work)(void *context), void *context);

#ifdef __cplusplus
}
#endif

#endif
