#include "core/topology_numa.h"

#include <hwloc.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_NODES = 1024, /* that Linux can be built for */
};

/* As the kernel has it. hwloc would not tell a preference from a strict policy. */
struct policy {
    int mode;
    unsigned long nodes[MOST_NODES / LONG_BIT];
};

int sb_topology_node_of_device(const char *root, const char *address)
{
    char path[PATH_MAX], line[16] = "", *end;
    snprintf(path, sizeof path, "%s/sys/bus/pci/devices/%s/numa_node", root, address);
    FILE *file = fopen(path, "re");
    if (!file)
        return -1;
    bool told = fgets(line, sizeof line, file) != NULL;
    fclose(file);
    long node = strtol(line, &end, 10);
    return told && end != line && node >= 0 && node < MOST_NODES ? (int)node : -1;
}

static bool has_one_node(const struct sb_topology *topology)
{
    return hwloc_get_nbobjs_by_type(topology->hwloc, HWLOC_OBJ_NUMANODE) == 1;
}

int sb_topology_node_of(const struct sb_topology *topology, const void *memory, size_t bytes)
{
    if (has_one_node(topology))
        return hwloc_bitmap_first(hwloc_topology_get_topology_nodeset(topology->hwloc));
    hwloc_nodeset_t nodes = hwloc_bitmap_alloc();
    bool known = nodes && hwloc_get_area_memlocation(topology->hwloc, memory, bytes, nodes,
                                                     HWLOC_MEMBIND_BYNODESET) == 0;
    int node = known && hwloc_bitmap_weight(nodes) == 1 ? hwloc_bitmap_first(nodes) : -1;
    hwloc_bitmap_free(nodes);
    return node;
}

bool sb_topology_spans_nodes(const struct sb_topology *topology, const unsigned *cpus, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (!hwloc_bitmap_isequal(hwloc_get_pu_obj_by_os_index(topology->hwloc, cpus[i])->nodeset,
                                  hwloc_get_pu_obj_by_os_index(topology->hwloc, cpus[0])->nodeset))
            return true;
    return false;
}

/* NULL if there is nothing to choose. */
static hwloc_obj_t find_home(const struct sb_topology *topology, int node)
{
    return node < 0 || has_one_node(topology)
               ? NULL
               : hwloc_get_numanode_obj_by_os_index(topology->hwloc, (unsigned)node);
}

/* The next wider part of the machine, or NULL after the last that is less than all of it. */
static hwloc_obj_t widen(const struct sb_topology *topology, hwloc_obj_t part)
{
    hwloc_const_cpuset_t all = hwloc_topology_get_topology_cpuset(topology->hwloc);
    return part->parent && !hwloc_bitmap_isequal(part->parent->cpuset, all) ? part->parent : NULL;
}

static bool run_near(const struct sb_topology *topology, hwloc_obj_t home)
{
    hwloc_cpuset_t cpus = hwloc_bitmap_alloc();
    for (hwloc_obj_t part = home; cpus && part && hwloc_bitmap_iszero(cpus);
         part = widen(topology, part))
        for (size_t i = 0; i < topology->cpu_count; i++)
            if (hwloc_bitmap_isset(part->cpuset, topology->cpus[i]))
                hwloc_bitmap_set(cpus, topology->cpus[i]);
    bool ok = cpus && !hwloc_bitmap_iszero(cpus) &&
              hwloc_set_cpubind(topology->hwloc, cpus, HWLOC_CPUBIND_THREAD) == 0;
    hwloc_bitmap_free(cpus);
    return ok;
}

/* Containers often forbid this, and then pages land where the thread runs. So they do under a
 * strict policy, as far as that lets them. It gives the policy that it replaces. */
static bool prefer_near(const struct sb_topology *topology, hwloc_obj_t home, struct policy *before)
{
    if (syscall(SYS_get_mempolicy, &before->mode, before->nodes, (long)MOST_NODES, NULL, 0L) != 0 ||
        (before->mode & ~MPOL_MODE_FLAGS) == MPOL_BIND)
        return false;
    hwloc_nodeset_t nodes = hwloc_bitmap_alloc();
    for (hwloc_obj_t part = home; nodes && part && hwloc_bitmap_iszero(nodes);
         part = widen(topology, part))
        hwloc_bitmap_and(nodes, part->nodeset, hwloc_topology_get_allowed_nodeset(topology->hwloc));
    /* Without STRICT, a full node sends pages to the next. */
    bool ok = nodes && !hwloc_bitmap_iszero(nodes) &&
              hwloc_set_membind(topology->hwloc, nodes, HWLOC_MEMBIND_BIND,
                                HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET) == 0;
    hwloc_bitmap_free(nodes);
    return ok;
}

bool sb_topology_move_to_node(const struct sb_topology *topology, int node, struct sb_error *error)
{
    hwloc_obj_t home = find_home(topology, node);
    if (!home)
        return true;
    bool moved = run_near(topology, home);
    return prefer_near(topology, home, &(struct policy){0}) || moved ||
           SB_FAIL(error, SB_ERROR_UNSUPPORTED,
                   "this process may use neither CPUs nor memory near NUMA node %d", node);
}

/* Moving costs more than a preference, so it is only the second choice. */
bool sb_topology_call_near(const struct sb_topology *topology, int node,
                           bool (*work)(void *context), void *context)
{
    hwloc_obj_t home = find_home(topology, node);
    if (!home)
        return work(context);
    struct policy policy = {0};
    bool prefers = prefer_near(topology, home, &policy);
    hwloc_cpuset_t cpus = prefers ? NULL : hwloc_bitmap_alloc();
    bool moved = cpus && hwloc_get_cpubind(topology->hwloc, cpus, HWLOC_CPUBIND_THREAD) == 0 &&
                 run_near(topology, home);
    bool ok = work(context);
    /* This call reads one bit fewer than it is told. */
    if (prefers)
        syscall(SYS_set_mempolicy, (long)policy.mode, policy.nodes, MOST_NODES + 1L);
    if (moved)
        hwloc_set_cpubind(topology->hwloc, cpus, HWLOC_CPUBIND_THREAD);
    hwloc_bitmap_free(cpus);
    return ok;
}
