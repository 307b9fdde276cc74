/* Tells a CPU's fast cores from its slow ones. Private to topology.c. */
#ifndef SB_CORE_TOPOLOGY_KINDS_H
#define SB_CORE_TOPOLOGY_KINDS_H

#include <hwloc.h>
#include <stdbool.h>

/* Counts, for each CPU by hwloc's logical index, the kinds of the machine's cores that are faster.
 * `kinds` starts as zeroes, and stays so where nothing tells, as with hwloc before 2.4. It fails
 * only for want of memory. */
bool sb_topology_find_kinds(hwloc_topology_t hwloc, unsigned *kinds);

#endif
