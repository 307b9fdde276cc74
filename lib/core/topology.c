#include "core/topology.h"

#include <hwloc.h>
#include <stdlib.h>
#include <string.h>

#include "core/cgroup.h"
#include "core/topology_kinds.h"
#include "core/topology_openmp.h"

enum {
    DEFAULT_LINE_BYTES = 64,
};

/* A usable CPU while the order is being worked out. */
struct place {
    hwloc_obj_t cpu, core, last_level;
    int node;
    unsigned sibling; /* how many usable CPUs of its core come before it */
    unsigned kind, turn;
};

/* hwloc looks for plugins only while no topology exists, so one is kept for good. The variable is
 * put back, because the cases inherit our environment. */
void sb_topology_bar_plugins(void)
{
    static const char variable[] = "HWLOC_PLUGINS_PATH";
    static hwloc_topology_t anchor;
    if (anchor || getenv(variable) || setenv(variable, "/dev/null", 0) != 0)
        return;
    hwloc_topology_init(&anchor);
    unsetenv(variable);
}

static bool is_data_cache(const struct hwloc_obj *object)
{
    return hwloc_obj_type_is_dcache(object->type);
}

static hwloc_obj_t last_level_of(hwloc_obj_t cpu)
{
    hwloc_obj_t last = NULL;
    for (hwloc_obj_t above = cpu; above; above = above->parent)
        if (is_data_cache(above))
            last = above;
    return last;
}

static int compare_places(const void *left, const void *right)
{
    const struct place *a = left, *b = right;
    if (a->sibling != b->sibling)
        return a->sibling < b->sibling ? -1 : 1;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    if (a->turn != b->turn)
        return a->turn < b->turn ? -1 : 1;
    return a->cpu->logical_index < b->cpu->logical_index ? -1 : 1;
}

/* Interleaves the nodes, or the last-level caches of each node, and keeps the order within each. */
static void deal(struct place *places, size_t count, bool by_cache)
{
    for (size_t i = 0; i < count; i++) {
        places[i].turn = 0;
        for (size_t j = 0; j < i; j++)
            places[i].turn += places[j].sibling == places[i].sibling &&
                              places[j].kind == places[i].kind &&
                              places[j].node == places[i].node &&
                              (!by_cache || places[j].last_level == places[i].last_level);
    }
    qsort(places, count, sizeof *places, compare_places);
}

static size_t list_places(hwloc_topology_t hwloc, hwloc_const_cpuset_t usable,
                          const unsigned *kinds, struct place *places)
{
    size_t count = 0;
    for (hwloc_obj_t cpu = NULL; (cpu = hwloc_get_next_obj_by_type(hwloc, HWLOC_OBJ_PU, cpu));) {
        if (!hwloc_bitmap_isset(usable, cpu->os_index))
            continue;
        struct place *place = &places[count];
        *place = (struct place){.cpu = cpu,
                                .core = hwloc_get_ancestor_obj_by_type(hwloc, HWLOC_OBJ_CORE, cpu),
                                .last_level = last_level_of(cpu),
                                .node = hwloc_bitmap_first(cpu->nodeset),
                                .kind = kinds[cpu->logical_index]};
        if (count++ && place->core && place->core == place[-1].core)
            place->sibling = place[-1].sibling + 1;
    }
    return count;
}

static bool order_cpus(struct sb_topology *topology, hwloc_const_cpuset_t usable,
                       struct sb_error *error)
{
    size_t capacity = (size_t)hwloc_get_nbobjs_by_type(topology->hwloc, HWLOC_OBJ_PU);
    struct place *places = calloc(capacity, sizeof *places);
    topology->cpus = calloc(capacity, sizeof *topology->cpus);
    topology->kinds = calloc(capacity, sizeof *topology->kinds);
    if (!places || !topology->cpus || !topology->kinds ||
        !sb_topology_find_kinds(topology->hwloc, topology->kinds)) {
        free(places);
        return SB_FAIL(error, SB_ERROR_SYSTEM, "out of memory for the list of CPUs");
    }
    topology->cpu_count = list_places(topology->hwloc, usable, topology->kinds, places);
    deal(places, topology->cpu_count, true);
    deal(places, topology->cpu_count, false);
    for (size_t i = 0; i < topology->cpu_count; i++) {
        topology->cpus[i] = places[i].cpu->os_index;
        topology->kinds[i] = places[i].kind;
        topology->core_count += places[i].sibling == 0;
    }
    free(places);
    return topology->cpu_count ||
           SB_FAIL(error, SB_ERROR_SYSTEM, "hwloc knows none of the CPUs in the affinity mask");
}

static bool configure(hwloc_topology_t hwloc)
{
    /* The whole machine is kept, so that the inventory does not change with the allocation. */
    unsigned long flags = HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED;
    /* Clusters keep each node's own topology in a file. Left to itself, hwloc would take it for
     * another host's, and only pretend to read the affinity mask and to pin. */
    const char *file = getenv("HWLOC_XMLFILE");
    if (file && hwloc_topology_set_xml(hwloc, file) == 0)
        flags |= HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM;
    return hwloc_topology_set_flags(hwloc, flags) == 0;
}

bool sb_topology_load(struct sb_topology *topology, struct sb_error *error)
{
    *topology = (struct sb_topology){.cpu_quota = sb_cgroup_cpu_quota("")};
    hwloc_cpuset_t usable = hwloc_bitmap_alloc();
    bool ok = (usable && hwloc_topology_init(&topology->hwloc) == 0 && configure(topology->hwloc) &&
               hwloc_topology_load(topology->hwloc) == 0 &&
               hwloc_get_cpubind(topology->hwloc, usable, HWLOC_CPUBIND_THREAD) == 0) ||
              SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "hwloc cannot read the CPU topology");
    if (ok)
        sb_topology_undo_openmp(topology->hwloc, usable);
    ok = ok && order_cpus(topology, usable, error);
    hwloc_bitmap_free(usable);
    if (!ok)
        sb_topology_release(topology);
    return ok;
}

void sb_topology_release(struct sb_topology *topology)
{
    if (topology->hwloc)
        hwloc_topology_destroy(topology->hwloc);
    free(topology->cpus);
    free(topology->kinds);
    *topology = (struct sb_topology){0};
}

size_t sb_topology_default_threads(const struct sb_topology *topology)
{
    if (topology->cpu_quota < (double)topology->core_count)
        return topology->cpu_quota < 1 ? 1 : (size_t)topology->cpu_quota;
    return topology->core_count;
}

static bool bind_to(const struct sb_topology *topology, const unsigned *cpus, size_t count)
{
    hwloc_cpuset_t set = hwloc_bitmap_alloc();
    bool ok = set != NULL;
    for (size_t i = 0; ok && i < count; i++)
        ok = hwloc_bitmap_set(set, cpus[i]) == 0;
    ok = ok && hwloc_set_cpubind(topology->hwloc, set, HWLOC_CPUBIND_THREAD) == 0;
    hwloc_bitmap_free(set);
    return ok;
}

bool sb_topology_pin(const struct sb_topology *topology, unsigned cpu, struct sb_error *error)
{
    /* The kernel would let a thread leave the mask that taskset gave it. */
    for (size_t i = 0; i < topology->cpu_count; i++)
        if (topology->cpus[i] == cpu)
            return bind_to(topology, &cpu, 1) ||
                   SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot pin a thread to CPU %u", cpu);
    return SB_FAIL(error, SB_ERROR_INPUT, "CPU %u is not one that this process may use", cpu);
}

bool sb_topology_unpin(const struct sb_topology *topology, struct sb_error *error)
{
    return bind_to(topology, topology->cpus, topology->cpu_count) ||
           SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot unpin a thread");
}

size_t sb_topology_caches(const struct sb_topology *topology, unsigned cpu,
                          struct sb_cache caches[SB_CACHE_LEVELS])
{
    size_t count = 0;
    for (hwloc_obj_t above = hwloc_get_pu_obj_by_os_index(topology->hwloc, cpu);
         above && count < SB_CACHE_LEVELS; above = above->parent) {
        if (!is_data_cache(above) || !above->attr->cache.size)
            continue;
        const struct hwloc_cache_attr_s *cache = &above->attr->cache;
        caches[count++] = (struct sb_cache){cache->depth, cache->size,
                                            cache->linesize ? cache->linesize : DEFAULT_LINE_BYTES};
    }
    return count;
}

bool sb_topology_last_level_bytes(const struct sb_topology *topology, const unsigned *cpus,
                                  size_t count, uint64_t *bytes)
{
    *bytes = 0;
    for (size_t i = 0; i < count; i++) {
        hwloc_obj_t cache = last_level_of(hwloc_get_pu_obj_by_os_index(topology->hwloc, cpus[i]));
        if (!cache || !cache->attr->cache.size)
            return false;
        size_t first = 0;
        while (!hwloc_bitmap_isset(cache->cpuset, cpus[first]))
            first++;
        if (first == i)
            *bytes += cache->attr->cache.size;
    }
    return count > 0;
}
