/* hwloc's own kinds are too fine: it makes one for each highest clock, and those differ among the
 * like cores of a Grace or a Threadripper. So only a wide gap in speed parts two kinds here. */
#include "core/topology_kinds.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#if HWLOC_API_VERSION >= 0x00020400
/* A speed below this share of the next higher one is of another kind. */
#define GAP 0.85
/* Linux often gives Intel's E cores the capacity of its P cores, and their clocks may be close. */
#define ATOM_SPEED 0.5

/* "" if that one of hwloc's kinds has none. */
static const char *info_of(hwloc_topology_t hwloc, int index, const char *name)
{
    unsigned count = 0;
    struct hwloc_info_s *infos = NULL;
    hwloc_cpukinds_get_info(hwloc, (unsigned)index, NULL, NULL, &count, &infos, 0);
    for (unsigned i = 0; i < count; i++)
        if (strcmp(infos[i].name, name) == 0)
            return infos[i].value;
    return "";
}

/* Over the machine's highest; 1 if it is not told. */
static double relative(hwloc_topology_t hwloc, int index, const char *name)
{
    double own = strtod(info_of(hwloc, index, name), NULL), most = own;
    for (int i = 0; i < hwloc_cpukinds_get_nr(hwloc, 0); i++)
        most = fmax(most, strtod(info_of(hwloc, i, name), NULL));
    return own > 0 ? own / most : 1;
}

static double speed_of(hwloc_topology_t hwloc, int index)
{
    double speed =
        fmin(relative(hwloc, index, "LinuxCapacity"), relative(hwloc, index, "FrequencyMaxMHz"));
    return strcmp(info_of(hwloc, index, "CoreType"), "IntelAtom") == 0 ? ATOM_SPEED * speed : speed;
}

static int by_speed(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a < b) - (a > b);
}

bool sb_topology_find_kinds(hwloc_topology_t hwloc, unsigned *kinds)
{
    int count = hwloc_cpukinds_get_nr(hwloc, 0);
    if (count < 2)
        return true;
    double *speeds = calloc(2 * (size_t)count, sizeof *speeds);
    if (!speeds)
        return false;
    double *sorted = speeds + count;
    for (int i = 0; i < count; i++)
        sorted[i] = speeds[i] = speed_of(hwloc, i);
    qsort(sorted, (size_t)count, sizeof *sorted, by_speed);
    for (hwloc_obj_t cpu = NULL; (cpu = hwloc_get_next_obj_by_type(hwloc, HWLOC_OBJ_PU, cpu));) {
        int own = hwloc_cpukinds_get_by_cpuset(hwloc, cpu->cpuset, 0);
        for (int i = 1; own >= 0 && i < count && sorted[i] >= speeds[own]; i++)
            kinds[cpu->logical_index] += sorted[i] < GAP * sorted[i - 1];
    }
    free(speeds);
    return true;
}
#else
bool sb_topology_find_kinds(hwloc_topology_t hwloc, unsigned *kinds)
{
    (void)hwloc, (void)kinds;
    return true;
}
#endif
