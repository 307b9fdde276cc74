/* The CPU: what it is, how it is laid out, and how much of it this process gets. */
#include "host/sections.h"

#include <hwloc.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/signals.h"
#include "core/cgroup.h"
#include "core/topology.h"
#include "host/sysfs.h"

enum {
    TOPOLOGY_CPU_S = 20,
    TOPOLOGY_TRIES = 3,
};

static struct sb_strings flags_in(const char *cpuinfo, struct sb_arena *arena)
{
    const char *x86 = sb_sysfs_field(cpuinfo, "flags", arena);
    return sb_sysfs_split(x86 ? x86 : sb_sysfs_field(cpuinfo, "Features", arena), " ", arena);
}

struct sb_strings sb_probe_cpu_flags(struct sb_prober *prober)
{
    return flags_in(sb_probe_file(prober, "/proc/cpuinfo"), &prober->arena);
}

/* Arm's /proc/cpuinfo has part numbers only. lscpu knows their names, one for each kind of core. */
static const char *name_cpu(const char *cpuinfo, const char *lscpu, struct sb_arena *arena)
{
    const char *name = sb_sysfs_field(cpuinfo, "model name", arena);
    if (name && !sb_string_starts_with(name, "ARMv"))
        return name;
    struct sb_text names = {0};
    struct sb_strings lines = sb_sysfs_split(lscpu, "\n", arena);
    for (size_t i = 0; i < lines.count; i++) {
        const char *kind = sb_sysfs_field(lines.items[i], "Model name", arena);
        if (kind && strcmp(kind, "-") != 0) {
            sb_text_separate(&names, " + ");
            sb_text_puts(&names, kind);
        }
    }
    return names.length ? sb_text_finish(&names, arena) : name;
}

/* The distinct values of one setting over all CPUs. */
static void add_policies(cJSON *cpu, const char *key, const char *file, struct sb_prober *prober)
{
    struct sb_strings values = {0};
    struct sb_strings paths = sb_probe_glob(prober, "/sys/devices/system/cpu/cpufreq/policy*");
    for (size_t i = 0; i < paths.count; i++) {
        const char *value = sb_probe_file(prober, "%s/%s", paths.items[i], file);
        if (value && !sb_strings_contain(&values, value))
            sb_strings_add(&values, value, &prober->arena);
    }
    if (values.count)
        sb_json_add_strings(cpu, key, &values);
    else
        sb_json_add(cpu, key, NULL);
}

static void add_boost(cJSON *cpu, struct sb_prober *prober)
{
    double on = sb_sysfs_number(sb_probe_file(prober, "/sys/devices/system/cpu/cpufreq/boost"));
    if (isnan(on))
        on = 1 - sb_sysfs_number(
                     sb_probe_file(prober, "/sys/devices/system/cpu/intel_pstate/no_turbo"));
    if (isnan(on))
        sb_json_add(cpu, "boost", NULL);
    else
        sb_json_add_bool(cpu, "boost", on > 0);
}

cJSON *sb_section_cpu(struct sb_prober *prober)
{
    struct sb_arena *arena = &prober->arena;
    const char *cpuinfo = sb_probe_file(prober, "/proc/cpuinfo");
    struct sb_probe_answer lscpu = sb_probe_run(
        prober, &(struct sb_probe){.name = "lscpu", .argv = (const char *[]){"lscpu", NULL}});
    const char *vendor = sb_sysfs_field(cpuinfo, "vendor_id", arena);

    cJSON *cpu = sb_json_object();
    sb_json_add_string(cpu, "name", name_cpu(cpuinfo, lscpu.output[SB_STDOUT], arena));
    sb_json_add_string(cpu, "vendor",
                       vendor ? vendor
                              : sb_sysfs_field(lscpu.output[SB_STDOUT], "Vendor ID", arena));
    sb_json_add_number(cpu, "family",
                       sb_sysfs_number(sb_sysfs_field(cpuinfo, "cpu family", arena)));
    sb_json_add_number(cpu, "model", sb_sysfs_number(sb_sysfs_field(cpuinfo, "model", arena)));
    sb_json_add_string(cpu, "microcode", sb_sysfs_field(cpuinfo, "microcode", arena));
    struct sb_strings flags = flags_in(cpuinfo, arena);
    if (flags.count)
        sb_json_add_strings(cpu, "flags", &flags);
    else
        sb_json_add(cpu, "flags", NULL);
    add_policies(cpu, "governors", "scaling_governor", prober);
    add_policies(cpu, "frequency_drivers", "scaling_driver", prober);
    add_boost(cpu, prober);
    return cpu;
}

/* hwloc gives 0 for what it could not find out. */
static void add_size(cJSON *parent, const char *key, double value)
{
    sb_json_add_number(parent, key, value > 0 ? value : NAN);
}

static void add_cpu_list(cJSON *parent, const char *key, hwloc_const_cpuset_t set)
{
    char *list = NULL;
    sb_json_add_string(parent, key,
                       set && hwloc_bitmap_list_asprintf(&list, set) >= 0 ? list : NULL);
    free(list);
}

static void add_affinity(cJSON *parent, const struct sb_topology *topology)
{
    hwloc_cpuset_t set = hwloc_bitmap_alloc();
    for (size_t i = 0; set && i < topology->cpu_count; i++)
        hwloc_bitmap_set(set, topology->cpus[i]);
    add_cpu_list(parent, "affinity", set);
    hwloc_bitmap_free(set);
}

/* The usable CPUs of each kind of core, the fastest first. */
static void add_kinds(cJSON *kinds, const struct sb_topology *topology)
{
    hwloc_cpuset_t set = hwloc_bitmap_alloc();
    for (size_t kind = 0, listed = 0; set && listed < topology->cpu_count; kind++) {
        hwloc_bitmap_zero(set);
        for (size_t i = 0; i < topology->cpu_count; i++) {
            if (topology->kinds[i] == kind) {
                hwloc_bitmap_set(set, topology->cpus[i]);
                listed++;
            }
        }
        if (!hwloc_bitmap_iszero(set))
            add_cpu_list(kinds, NULL, set);
    }
    hwloc_bitmap_free(set);
}

/* One entry for each size of cache at a depth: a hybrid CPU has several. */
static void add_caches(cJSON *caches, hwloc_topology_t hwloc, int depth)
{
    for (hwloc_obj_t cache = hwloc_get_obj_by_depth(hwloc, depth, 0);
         cache && hwloc_obj_type_is_dcache(cache->type); cache = cache->next_cousin) {
        uint64_t bytes = cache->attr->cache.size;
        hwloc_obj_t earlier = cache->prev_cousin;
        while (earlier && earlier->attr->cache.size != bytes)
            earlier = earlier->prev_cousin;
        if (earlier)
            continue;
        int64_t count = 0;
        for (hwloc_obj_t other = cache; other; other = other->next_cousin)
            count += other->attr->cache.size == bytes;
        cJSON *entry = sb_json_add_object(caches, NULL);
        sb_json_add_integer(entry, "level", cache->attr->cache.depth);
        add_size(entry, "bytes", (double)bytes);
        add_size(entry, "line_bytes", cache->attr->cache.linesize);
        sb_json_add_integer(entry, "count", count);
    }
}

static void add_nodes(cJSON *nodes, hwloc_topology_t hwloc)
{
    for (hwloc_obj_t node = NULL;
         (node = hwloc_get_next_obj_by_type(hwloc, HWLOC_OBJ_NUMANODE, node));) {
        cJSON *entry = sb_json_add_object(nodes, NULL);
        sb_json_add_integer(entry, "node", node->os_index);
        add_cpu_list(entry, "cpus", node->cpuset);
        add_size(entry, "memory_bytes", (double)node->attr->numanode.local_memory);
    }
}

cJSON *sb_section_topology(void)
{
    struct sb_topology topology;
    struct sb_error error;
    cJSON *section = sb_json_object();
    if (!sb_topology_load(&topology, &error)) {
        sb_json_add_string(section, "reason", error.message);
        return section;
    }
    hwloc_topology_t hwloc = topology.hwloc;
    sb_json_add_bool(section, "simulated",
                     !hwloc_topology_is_thissystem(hwloc) || getenv("HWLOC_SYNTHETIC") ||
                         getenv("HWLOC_XMLFILE"));
    add_size(section, "packages", hwloc_get_nbobjs_by_type(hwloc, HWLOC_OBJ_PACKAGE));
    add_size(section, "cores", hwloc_get_nbobjs_by_type(hwloc, HWLOC_OBJ_CORE));
    add_size(section, "cpus", hwloc_get_nbobjs_by_type(hwloc, HWLOC_OBJ_PU));
    add_size(section, "usable_cores", (double)topology.core_count);
    add_size(section, "usable_cpus", (double)topology.cpu_count);
    add_affinity(section, &topology);
    add_kinds(sb_json_add_array(section, "core_kinds"), &topology);
    cJSON *caches = sb_json_add_array(section, "caches");
    for (int depth = hwloc_topology_get_depth(hwloc) - 1; depth > 0; depth--)
        add_caches(caches, hwloc, depth);
    add_nodes(sb_json_add_array(section, "numa_nodes"), hwloc);
    sb_topology_release(&topology);
    return section;
}

/* hwloc says nothing of a file that it could not read, and may then miscount, crash or spin. */
static int report_topology(void)
{
    struct sb_text text = {0};
    setrlimit(RLIMIT_CPU, &(struct rlimit){TOPOLOGY_CPU_S, TOPOLOGY_CPU_S});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    sb_topology_bar_plugins();
    unsigned mark = sb_trouble_mark();
    cJSON *before = NULL, *section = sb_section_topology();
    for (int i = 0; i < TOPOLOGY_TRIES && !sb_json_equal(before, section); i++) {
        cJSON_Delete(before);
        before = section;
        section = sb_section_topology();
    }
    sb_json_print_compact(section, &text);
    bool had_trouble = sb_json_get(section, "reason") && sb_trouble_mark() != mark;
    bool ok = !had_trouble && sb_json_equal(before, section) &&
              sb_file_write_all(STDOUT_FILENO, text.data, text.length);
    sb_text_release(&text);
    cJSON_Delete(before);
    cJSON_Delete(section);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

cJSON *sb_probe_topology(struct sb_prober *prober)
{
    struct sb_prober quiet = {0};
    struct sb_error error;
    struct sb_probe_answer answer =
        sb_probe_run(&quiet, &(struct sb_probe){.argv = (const char *[]){"hwloc", NULL},
                                                .function = report_topology});
    const char *report = answer.output[SB_STDOUT];
    cJSON *section =
        answer.reason ? NULL : sb_json_parse("hwloc's report", report, strlen(report), &error);
    if (!section && !sb_signals_stop_request())
        sb_error_set(&prober->error, SB_ERROR_SYSTEM, "cannot read the CPU topology: %s",
                     answer.reason ? answer.reason : error.message);
    sb_prober_release(&quiet);
    return section;
}

static void add_limit(cJSON *parent, const char *key, double limit)
{
    if (isinf(limit))
        sb_json_add_string(parent, key, "unlimited");
    else
        sb_json_add_number(parent, key, limit);
}

cJSON *sb_section_cgroup(const char *root)
{
    cJSON *cgroup = sb_json_object();
    add_limit(cgroup, "cpu_quota", sb_cgroup_cpu_quota(root));
    add_limit(cgroup, "memory_limit_bytes", sb_cgroup_memory_limit_bytes(root));
    return cgroup;
}
