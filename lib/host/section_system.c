/* Memory, the kernel, storage, virtualisation and compilers. */
#include "host/sections.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "host/memory.h"
#include "host/sysfs.h"

enum {
    SECTOR_BYTES = 512, /* the unit of a size in /sys/block, whatever the device's own */
};

static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* "madvise" of "always [madvise] never". */
static const char *chosen(const char *choices, struct sb_arena *arena)
{
    const char *bracket = choices ? strchr(choices, '[') : NULL;
    return bracket ? sb_arena_copy(arena, bracket + 1, strcspn(bracket + 1, "]")) : choices;
}

static double read_number(struct sb_prober *prober, const char *folder, const char *name)
{
    return sb_sysfs_number(sb_probe_file(prober, "%s/%s", folder, name));
}

static cJSON *list_huge_pages(struct sb_prober *prober)
{
    struct sb_strings pools = sb_probe_glob(prober, "/sys/kernel/mm/hugepages/hugepages-*kB");
    cJSON *list = pools.count ? sb_json_array() : NULL;
    for (size_t i = 0; i < pools.count; i++) {
        const char *size = last_part(pools.items[i]) + strlen("hugepages-");
        const char *kib = sb_arena_copy(&prober->arena, size, strlen(size) - strlen("kB"));
        cJSON *pool = sb_json_add_object(list, NULL);
        sb_json_add_number(pool, "page_bytes", sb_sysfs_number(kib) * 1024);
        sb_json_add_number(pool, "total", read_number(prober, pools.items[i], "nr_hugepages"));
        sb_json_add_number(pool, "free", read_number(prober, pools.items[i], "free_hugepages"));
    }
    return list;
}

cJSON *sb_section_memory(struct sb_prober *prober)
{
    struct sb_arena *arena = &prober->arena;
    struct sb_host_memory amounts = sb_host_memory_read(prober->root ? prober->root : "");
    const char *meminfo = sb_probe_file(prober, "/proc/meminfo");
    cJSON *memory = sb_json_object();
    sb_json_add_number(memory, "total_bytes", amounts.total_bytes);
    sb_json_add_number(memory, "limit_bytes", amounts.limit_bytes);
    sb_json_add_number(memory, "available_bytes", amounts.available_bytes);
    sb_json_add_number(memory, "swap_bytes",
                       sb_sysfs_number(sb_sysfs_field(meminfo, "SwapTotal", arena)));
    sb_json_add_integer(memory, "page_bytes", getpagesize());
    cJSON *transparent = sb_json_add_object(memory, "transparent_huge_pages");
    static const char *const settings[] = {"enabled", "defrag"};
    for (size_t i = 0; i < SB_COUNT(settings); i++) {
        const char *choices =
            sb_probe_file(prober, "/sys/kernel/mm/transparent_hugepage/%s", settings[i]);
        sb_json_add_string(transparent, settings[i], chosen(choices, arena));
    }
    sb_json_add(memory, "huge_pages", list_huge_pages(prober));
    return memory;
}

const char *sb_module_name(const char *name, struct sb_arena *arena)
{
    char *canonical = sb_arena_strdup(arena, name);
    for (char *hyphen = canonical; (hyphen = strchr(hyphen, '-'));)
        *hyphen = '_';
    return canonical;
}

/* /proc/modules lacks what is built in, and /sys/module has that only if it takes parameters. */
struct sb_strings sb_probe_modules(struct sb_prober *prober)
{
    struct sb_arena *arena = &prober->arena;
    struct sb_strings names = sb_probe_glob(prober, "/sys/module/*");
    const char *release = sb_probe_file(prober, "/proc/sys/kernel/osrelease");
    const char *lists[] = {
        sb_probe_file(prober, "/proc/modules"),
        release ? sb_probe_file(prober, "/lib/modules/%s/modules.builtin", release) : NULL,
    };
    for (size_t i = 0; i < SB_COUNT(lists); i++) {
        struct sb_strings lines = sb_sysfs_split(lists[i], "\n", arena);
        for (size_t j = 0; j < lines.count; j++)
            sb_strings_add(
                &names, sb_arena_copy(arena, lines.items[j], strcspn(lines.items[j], " .")), arena);
    }
    for (size_t i = 0; i < names.count; i++)
        names.items[i] = sb_module_name(last_part(names.items[i]), arena);
    sb_strings_sort_unique(&names);
    return names;
}

/* Only those that bear on speed: a command line can also carry passwords and tokens. */
static cJSON *list_boot_parameters(struct sb_prober *prober)
{
    static const char *const wanted[] = {
        "amd_iommu",   "amd_pstate",   "default_hugepagesz",
        "hugepages",   "hugepagesz",   "idle",
        "intel_iommu", "intel_pstate", "iommu",
        "isolcpus",    "maxcpus",      "mitigations",
        "nohz_full",   "nosmt",        "numa_balancing",
        "preempt",     "rcu_nocbs",    "transparent_hugepage",
    };
    struct sb_arena *arena = &prober->arena;
    const char *line = sb_sysfs_read(arena, "%s/proc/cmdline", prober->root ? prober->root : "");
    struct sb_strings words = sb_sysfs_split(line, " ", arena);
    cJSON *list = line ? sb_json_array() : NULL;
    for (size_t i = 0; i < words.count; i++) {
        const char *name = sb_arena_copy(arena, words.items[i], strcspn(words.items[i], "="));
        for (size_t j = 0; j < SB_COUNT(wanted); j++)
            if (strcmp(name, wanted[j]) == 0)
                sb_json_add_string(list, NULL, words.items[i]);
    }
    return list;
}

cJSON *sb_section_kernel(struct sb_prober *prober)
{
    struct sb_arena *arena = &prober->arena;
    struct utsname names;
    bool named = uname(&names) == 0;
    cJSON *kernel = sb_json_object();
    sb_json_add_string(kernel, "hostname", named ? names.nodename : NULL);
    sb_json_add_string(kernel, "slurm_node", getenv("SLURMD_NODENAME"));
    sb_json_add_string(kernel, "architecture", named ? names.machine : NULL);
    sb_json_add_string(kernel, "release", named ? names.release : NULL);
    sb_json_add_string(kernel, "version", named ? names.version : NULL);
    const char *quoted =
        sb_sysfs_field(sb_probe_file(prober, "/etc/os-release"), "PRETTY_NAME", arena);
    struct sb_strings distribution = sb_sysfs_split(quoted, "\"", arena);
    sb_json_add_string(kernel, "distribution", distribution.count ? distribution.items[0] : NULL);
    struct sb_strings loads = sb_sysfs_split(sb_probe_file(prober, "/proc/loadavg"), " ", arena);
    sb_json_add_number(kernel, "load_1m", loads.count ? sb_sysfs_number(loads.items[0]) : NAN);
    sb_json_add_number(kernel, "numa_balancing",
                       read_number(prober, "/proc/sys/kernel", "numa_balancing"));
    sb_json_add(kernel, "boot_parameters", list_boot_parameters(prober));
    struct sb_strings modules = sb_probe_modules(prober);
    if (modules.count)
        sb_json_add_strings(kernel, "modules", &modules);
    else
        sb_json_add(kernel, "modules", NULL);
    return kernel;
}

cJSON *sb_section_block_devices(struct sb_prober *prober)
{
    struct sb_strings paths = sb_probe_glob(prober, "/sys/block/*");
    cJSON *devices = paths.count ? sb_json_array() : NULL;
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        double bytes = read_number(prober, path, "size") * SECTOR_BYTES;
        if (bytes == 0) /* a loop device with nothing behind it */
            continue;
        cJSON *device = sb_json_add_object(devices, NULL);
        sb_json_add_string(device, "name", last_part(path));
        sb_json_add_string(device, "model", sb_probe_file(prober, "%s/device/model", path));
        sb_json_add_number(device, "bytes", bytes);
        sb_json_add_number(device, "block_bytes",
                           read_number(prober, path, "queue/logical_block_size"));
        sb_json_add_string(
            device, "scheduler",
            chosen(sb_probe_file(prober, "%s/queue/scheduler", path), &prober->arena));
        double rotational = read_number(prober, path, "queue/rotational");
        if (isnan(rotational))
            sb_json_add(device, "rotational", NULL);
        else
            sb_json_add_bool(device, "rotational", rotational > 0);
    }
    return devices;
}

/* The first line of a command's output that has `mark` in it, or NULL. */
static const char *ask(struct sb_prober *prober, const struct sb_probe *probe, const char *mark)
{
    const char *output = sb_probe_run(prober, probe).output[SB_STDOUT];
    struct sb_strings lines = sb_sysfs_split(output, "\n", &prober->arena);
    for (size_t i = 0; i < lines.count; i++)
        if (strstr(lines.items[i], mark))
            return lines.items[i];
    return NULL;
}

static const char *detect_virtualisation(struct sb_prober *prober, const char *kind)
{
    const char *argv[] = {"systemd-detect-virt", sb_arena_printf(&prober->arena, "--%s", kind),
                          NULL};
    /* It prints "none" and exits 1 on bare metal. */
    return ask(prober, &(struct sb_probe){.name = kind, .argv = argv, .also_succeeded = 1}, "");
}

/* Container images seldom have systemd. The other signs can show a guest, but not rule one out. */
cJSON *sb_section_virtualisation(struct sb_prober *prober)
{
    const char *vm = detect_virtualisation(prober, "vm");
    if (!vm) {
        struct sb_strings flags = sb_probe_cpu_flags(prober);
        vm = sb_strings_contain(&flags, "hypervisor") ? "vm-other" : NULL;
    }
    const char *container = detect_virtualisation(prober, "container");
    if (!container && sb_probe_glob(prober, "/run/.containerenv").count)
        container = "podman";
    if (!container && sb_probe_glob(prober, "/.dockerenv").count)
        container = "docker";

    cJSON *section = sb_json_object();
    sb_json_add_string(section, "vm", vm);
    sb_json_add_string(section, "container", container);
    sb_json_add_string(section, "product", sb_probe_file(prober, "/sys/class/dmi/id/product_name"));
    return section;
}

/* `clang --version` maps all of LLVM, at twice the memory of a whole campaign. The folder of its
 * own headers, PREFIX/lib/clang/VERSION, tells the same if the prefix has one release only. */
static const char *clang_version(const char *path, struct sb_arena *arena)
{
    const char *prefix = sb_path_parent(sb_path_parent(path, arena), arena);
    struct sb_strings folders = sb_sysfs_glob(arena, "%s/lib/clang/[0-9]*", prefix);
    const char *fullest = folders.count ? folders.items[folders.count - 1] : NULL;
    if (!fullest || !sb_string_starts_with(fullest, folders.items[0]))
        return NULL;
    return sb_arena_printf(arena, "clang version %s", last_part(fullest));
}

cJSON *sb_section_compilers(struct sb_prober *prober)
{
    static const struct {
        const char *program, *mark;
    } known[] = {{"cc", ""}, {"gcc", ""}, {"clang", ""}, {"icx", ""}, {"nvcc", "release"}};
    cJSON *compilers = sb_json_object();
    for (size_t i = 0; i < SB_COUNT(known); i++) {
        const char *program = known[i].program, *version = NULL;
        const char *found = sb_program_find(program, NULL, NULL, &prober->arena);
        char path[PATH_MAX];
        bool resolved = found && realpath(found, path);
        if (resolved && sb_string_starts_with(last_part(path), "clang"))
            version = clang_version(path, &prober->arena);
        struct sb_probe probe = {.name = program,
                                 .argv = (const char *[]){program, "--version", NULL}};
        cJSON *compiler = sb_json_add_object(compilers, program);
        sb_json_add_string(compiler, "path", resolved ? path : NULL);
        sb_json_add_string(compiler, "version",
                           version ? version : ask(prober, &probe, known[i].mark));
    }
    return compilers;
}
