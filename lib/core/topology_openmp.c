#include "core/topology_openmp.h"

#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <strings.h>

enum {
    MOST_CPUS = 8192, /* that Linux can be built for */
};

/* Null unless the program has a runtime. Only LLVM's and Intel's have the last. */
__attribute__((weak)) int omp_get_num_procs(void);
__attribute__((weak)) int omp_get_num_places(void);
__attribute__((weak)) int omp_get_place_num_procs(int place);
__attribute__((weak)) void omp_get_place_proc_ids(int place, int *cpus);
__attribute__((weak)) int kmp_get_blocktime(void);

static cpu_set_t mask_at_load[MOST_CPUS / CPU_SETSIZE];

__attribute__((constructor)) static void note_mask(void)
{
    sched_getaffinity(0, sizeof mask_at_load, mask_at_load);
}

static bool libomp_binds(void)
{
    const char *policy = getenv("OMP_PROC_BIND");
    return getenv("KMP_AFFINITY") || getenv("GOMP_CPU_AFFINITY") ||
           (policy ? strcasecmp(policy, "false") != 0 : getenv("OMP_PLACES") != NULL);
}

/* libomp binds a thread at its first call, so it cannot be asked. If it had bound the first thread
 * before this library was loaded, its other threads still show the rest. */
static void undo_libomp(hwloc_topology_t hwloc, hwloc_cpuset_t given)
{
    hwloc_get_cpubind(hwloc, given, HWLOC_CPUBIND_PROCESS);
    for (unsigned cpu = 0; cpu < MOST_CPUS; cpu++)
        if (CPU_ISSET_S(cpu, sizeof mask_at_load, mask_at_load))
            hwloc_bitmap_set(given, cpu);
}

/* libgomp binds before any constructor here runs. Of the mask that it found, it tells the size and
 * its places. OMP_PLACES may have made those fewer, and GOMP_CPU_AFFINITY more. */
static void undo_libgomp(hwloc_const_cpuset_t allowed, hwloc_cpuset_t given)
{
    if (omp_get_num_procs() == hwloc_bitmap_weight(allowed))
        hwloc_bitmap_copy(given, allowed);
    for (int place = 0; place < omp_get_num_places(); place++) {
        int cpus[MOST_CPUS];
        omp_get_place_proc_ids(place, cpus);
        for (int i = omp_get_place_num_procs(place); i-- > 0;)
            hwloc_bitmap_set(given, (unsigned)cpus[i]);
    }
    if (hwloc_bitmap_weight(given) > omp_get_num_procs())
        hwloc_bitmap_zero(given);
}

void sb_topology_undo_openmp(hwloc_topology_t hwloc, hwloc_cpuset_t usable)
{
    bool is_libomp = kmp_get_blocktime != NULL;
    bool binds = is_libomp ? libomp_binds() : omp_get_num_places && omp_get_num_places() > 0;
    hwloc_const_cpuset_t allowed = hwloc_topology_get_allowed_cpuset(hwloc); /* by the cgroup */
    hwloc_cpuset_t given = binds ? hwloc_bitmap_alloc() : NULL;
    if (!given)
        return;
    if (is_libomp)
        undo_libomp(hwloc, given);
    else
        undo_libgomp(allowed, given);
    hwloc_bitmap_and(given, given, allowed);
    hwloc_bitmap_or(usable, usable, given);
    hwloc_bitmap_free(given);
}
