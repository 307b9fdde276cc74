#include "evidence/facts.h"

#include <math.h>
#include <string.h>

#include "base/units.h"
#include "host/inventory.h"
#include "host/platform.h"

struct source {
    const char *name;
    enum sb_fact_kind kind;
    const char *path[3];
    const char *unit; /* "B" for a size of memory */
    bool is_grave;
};

static const struct source machine_sources[] = {
    {"architecture", SB_FACT_HARDWARE, .path = {"kernel", "architecture"}},
    {"CPU", SB_FACT_HARDWARE, .path = {"cpu", "name"}},
    {"CPU model number", SB_FACT_HARDWARE, .path = {"cpu", "model"}},
    {"sockets", SB_FACT_HARDWARE, .path = {"topology", "packages"}},
    {"cores", SB_FACT_HARDWARE, .path = {"topology", "cores"}},
    {"usable CPUs", SB_FACT_HARDWARE, .path = {"topology", "usable_cpus"}},
    {"CPU quota", SB_FACT_HARDWARE, .path = {"cgroup", "cpu_quota"}},
    {"memory", SB_FACT_HARDWARE, {"memory", "total_bytes"}, .unit = "B"},
    {"GPUs", SB_FACT_HARDWARE, .path = {"gpus", "count"}},
    {"CPU governor", SB_FACT_SETTING, .path = {"cpu", "governors"}},
    {"CPU boost", SB_FACT_SETTING, .path = {"cpu", "boost"}},
    {"GPU driver", SB_FACT_SOFTWARE, {"gpus", "driver_version"}, .is_grave = true},
    {"kernel", SB_FACT_SOFTWARE, .path = {"kernel", "release"}},
    {"distribution", SB_FACT_SOFTWARE, .path = {"kernel", "distribution"}},
    {"microcode", SB_FACT_SOFTWARE, .path = {"cpu", "microcode"}},
    {"transparent huge pages", SB_FACT_SOFTWARE,
     .path = {"memory", "transparent_huge_pages", "enabled"}},
    {"NUMA balancing", SB_FACT_SOFTWARE, .path = {"kernel", "numa_balancing"}},
    {"commit", SB_FACT_SOFTWARE, .path = {"repo", "commit"}},
    {"clean checkout", SB_FACT_SOFTWARE, .path = {"repo", "clean"}},
};

/* An idle link may drop to fewer lanes and a lower generation, so only the highest say anything.
 * The health checks judge it under load. */
static const struct source gpu_sources[] = {
    {"GPU", SB_FACT_HARDWARE, .path = {"name"}},
    {"GPU memory", SB_FACT_HARDWARE, {"memory_total_bytes"}, .unit = "B"},
    {"MIG", SB_FACT_HARDWARE, .path = {"mig"}},
    {"highest link width", SB_FACT_HARDWARE, {"pcie_width_max"}, .unit = "lanes", .is_grave = true},
    {"highest link generation", SB_FACT_HARDWARE, .path = {"pcie_generation_max"}},
    {"ECC", SB_FACT_SETTING, .path = {"ecc"}},
    {"power limit", SB_FACT_SETTING, {"power_limit_w"}, .unit = "W", .is_grave = true},
    {"highest SM clock", SB_FACT_SETTING, {"sm_clock_max_mhz"}, .unit = "MHz"},
    {"application SM clock", SB_FACT_SETTING, {"sm_clock_application_mhz"}, .unit = "MHz"},
    {"highest memory clock", SB_FACT_SETTING, {"memory_clock_max_mhz"}, .unit = "MHz"},
    {"application memory clock", SB_FACT_SETTING, {"memory_clock_application_mhz"}, .unit = "MHz"},
    {"VBIOS", SB_FACT_SOFTWARE, .path = {"vbios"}},
    {"persistence mode", SB_FACT_SOFTWARE, .path = {"persistence"}},
};

static const char *show(const cJSON *node, const char *unit, struct sb_arena *arena)
{
    struct sb_text text = {0};
    if (cJSON_IsBool(node))
        return cJSON_IsTrue(node) ? "yes" : "no";
    if (sb_json_scalar_text(node))
        sb_text_printf(&text, "%s%s%s", sb_json_scalar_text(node), unit ? " " : "",
                       unit ? unit : "");
    SB_JSON_EACH (item, node) {
        sb_text_separate(&text, ", ");
        sb_text_puts(&text, cJSON_IsString(item) ? item->valuestring : "?");
    }
    const char *shown = sb_text_finish(&text, arena);
    return *shown ? shown : NULL;
}

static struct sb_fact read_fact(const cJSON *node, const struct source *source,
                                struct sb_arena *arena)
{
    struct sb_fact fact = {.name = source->name, .kind = source->kind, .bytes = NAN};
    for (size_t i = 0; i < SB_COUNT(source->path) && source->path[i]; i++)
        node = sb_json_get(node, source->path[i]);
    if (!node)
        return fact;
    if (!source->unit || strcmp(source->unit, "B") != 0) {
        fact.value = show(node, source->unit, arena);
    } else if (sb_json_is_number(node) && node->valuedouble >= 0 && node->valuedouble < 0x1p63) {
        fact.bytes = node->valuedouble;
        fact.value = sb_arena_strdup(arena, sb_format_size((uint64_t)fact.bytes).text);
    }
    return fact;
}

static struct sb_facts read_facts(const cJSON *node, const struct source *sources, size_t count,
                                  struct sb_arena *arena)
{
    struct sb_facts facts = {sb_arena_alloc(arena, count, sizeof *facts.items), count};
    for (size_t i = 0; i < count; i++) {
        facts.items[i] = read_fact(node, &sources[i], arena);
        facts.items[i].is_grave = sources[i].is_grave;
    }
    return facts;
}

static const char *copy(const cJSON *object, const char *key, struct sb_arena *arena)
{
    return sb_arena_strdup(arena, sb_json_get_text(object, key));
}

static double ceiling_gb_per_s(const cJSON *device)
{
    return sb_platform_ceiling(sb_json_get(device, "platform"), "memory_gb_per_s");
}

struct sb_machine sb_machine_read(const cJSON *inventory, struct sb_arena *arena)
{
    const cJSON *cpu = sb_json_get(inventory, "cpu"), *repo = sb_json_get(inventory, "repo");
    struct sb_text description = {0};
    if (inventory)
        sb_inventory_describe(inventory, &description);
    struct sb_machine machine = {
        .known = inventory != NULL,
        .description = sb_text_finish(&description, arena),
        .hostname = copy(sb_json_get(inventory, "kernel"), "hostname", arena),
        .slurm_node = copy(sb_json_get(inventory, "kernel"), "slurm_node", arena),
        .lists_gpus = !isnan(sb_json_get_number(sb_json_get(inventory, "gpus"), "count")),
        .cpu_name = copy(cpu, "name", arena),
        .commit = copy(repo, "commit", arena),
        .clean = sb_json_get_bool(repo, "clean"),
        .usable_cpus = sb_json_get_number(sb_json_get(inventory, "topology"), "usable_cpus"),
        .ceiling_gb_per_s = ceiling_gb_per_s(cpu),
        .page_bytes = sb_json_get_number(sb_json_get(inventory, "memory"), "page_bytes"),
        .facts = read_facts(inventory, machine_sources, SB_COUNT(machine_sources), arena),
    };
    SB_JSON_EACH (gpu, sb_json_get(sb_json_get(inventory, "gpus"), "devices"))
        *SB_ARENA_PUSH(arena, machine.gpus, machine.gpu_count) = (struct sb_machine_gpu){
            .uuid = copy(gpu, "uuid", arena),
            .name = copy(gpu, "name", arena),
            .pci_bus_id = copy(gpu, "pci_bus_id", arena),
            .serial = copy(gpu, "serial", arena),
            .hidden = cJSON_IsFalse(sb_json_get(gpu, "visible")),
            .ceiling_gb_per_s = ceiling_gb_per_s(gpu),
            .is_ceiling_derived =
                sb_platform_is_derived(sb_json_get(gpu, "platform"), "memory_gb_per_s"),
            .facts = read_facts(gpu, gpu_sources, SB_COUNT(gpu_sources), arena),
        };
    return machine;
}

static struct sb_facts copy_facts(const struct sb_facts *facts, struct sb_arena *arena)
{
    struct sb_fact *items = sb_arena_alloc(arena, facts->count, sizeof *items);
    for (size_t i = 0; i < facts->count; i++) {
        items[i] = facts->items[i];
        items[i].value = items[i].value ? sb_arena_strdup(arena, items[i].value) : NULL;
    }
    return (struct sb_facts){items, facts->count};
}

struct sb_machine sb_machine_copy(const struct sb_machine *machine, struct sb_arena *arena)
{
    struct sb_machine result = *machine;
    result.description = sb_arena_strdup(arena, machine->description);
    result.hostname = sb_arena_strdup(arena, machine->hostname);
    result.slurm_node = sb_arena_strdup(arena, machine->slurm_node);
    result.cpu_name = sb_arena_strdup(arena, machine->cpu_name);
    result.commit = sb_arena_strdup(arena, machine->commit);
    result.facts = copy_facts(&machine->facts, arena);
    result.gpus = sb_arena_alloc(arena, machine->gpu_count, sizeof *result.gpus);
    for (size_t i = 0; i < machine->gpu_count; i++) {
        struct sb_machine_gpu *gpu = &result.gpus[i];
        *gpu = machine->gpus[i];
        gpu->uuid = sb_arena_strdup(arena, gpu->uuid);
        gpu->name = sb_arena_strdup(arena, gpu->name);
        gpu->pci_bus_id = sb_arena_strdup(arena, gpu->pci_bus_id);
        gpu->serial = sb_arena_strdup(arena, gpu->serial);
        gpu->facts = copy_facts(&gpu->facts, arena);
    }
    return result;
}

bool sb_fact_differs(const struct sb_fact *a, const struct sb_fact *b)
{
    return !sb_inventory_same_memory(a->bytes, b->bytes) &&
           strcmp(sb_fact_text(a), sb_fact_text(b)) != 0;
}

const char *sb_fact_text(const struct sb_fact *fact)
{
    return fact->value ? fact->value : "unknown";
}
