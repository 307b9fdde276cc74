/* An OpenMP runtime that binds its threads leaves the program's first thread, and all that it
 * starts, with one place of those that the process was given. This finds the others again. */
#ifndef SB_CORE_TOPOLOGY_OPENMP_H
#define SB_CORE_TOPOLOGY_OPENMP_H

#include <hwloc.h>

/* Adds them to `usable`, a thread's mask. Unless OpenMP binds threads, nothing changes. */
void sb_topology_undo_openmp(hwloc_topology_t hwloc, hwloc_cpuset_t usable);

#endif
