/* What is said about an inventory once it is captured. It may come from an archive, so any member
 * can be missing. */
#include "host/inventory.h"

#include <math.h>
#include <string.h>

#include "base/units.h"
#include "host/sections.h"

/* What the kernel reserves for itself, and so the total, differs a little from boot to boot. */
#define MEMORY_TOLERANCE 0.02

static const cJSON *member(const cJSON *inventory, const char *section, const char *key)
{
    return sb_json_get(sb_json_get(inventory, section), key);
}

static const char *shown(const cJSON *value)
{
    const char *text = sb_json_scalar_text(value);
    return text ? text : "unknown";
}

static struct sb_formatted shown_size(double bytes)
{
    return bytes >= 0 && bytes < 0x1p63 ? sb_format_size((uint64_t)bytes)
                                        : (struct sb_formatted){"unknown"};
}

/* Returns how many differences it reported. */
static unsigned compare(const char *what, const char *before, const char *now,
                        struct sb_text *reason)
{
    if (strcmp(before, now) == 0 || strcmp(before, "unknown") == 0)
        return 0;
    sb_text_separate(reason, "; ");
    sb_text_printf(reason, "%s was %s and is now %s", what, sb_excerpt(before).text,
                   sb_excerpt(now).text);
    return 1;
}

static unsigned compare_members(const cJSON *before, const cJSON *now, struct sb_text *reason)
{
    static const struct {
        const char *what, *section, *key;
    } members[] = {
        {"the architecture", "kernel", "architecture"},
        {"the CPU", "cpu", "name"},
        {"the CPU's model number", "cpu", "model"},
        {"the number of cores", "topology", "cores"},
        {"the number of CPUs", "topology", "cpus"},
        {"the number of usable CPUs", "topology", "usable_cpus"},
        {"the number of GPUs", "gpus", "count"},
        {"the GPU driver", "gpus", "driver_version"},
        {"the commit", "repo", "commit"},
    };
    unsigned differences = 0;
    for (size_t i = 0; i < SB_COUNT(members); i++)
        differences +=
            compare(members[i].what, shown(member(before, members[i].section, members[i].key)),
                    shown(member(now, members[i].section, members[i].key)), reason);
    return differences;
}

bool sb_inventory_same_memory(double a_bytes, double b_bytes)
{
    return fabs(a_bytes - b_bytes) <= MEMORY_TOLERANCE * fmax(a_bytes, b_bytes);
}

static unsigned compare_memory(const cJSON *before, const cJSON *now, struct sb_text *reason)
{
    double then_bytes = sb_json_get_number(sb_json_get(before, "memory"), "total_bytes");
    double now_bytes = sb_json_get_number(sb_json_get(now, "memory"), "total_bytes");
    if (sb_inventory_same_memory(then_bytes, now_bytes))
        return 0;
    return compare("the memory", shown_size(then_bytes).text, shown_size(now_bytes).text, reason);
}

/* Tracked files are listed first. Untracked ones do not count here, as a case may leave some. */
static const char *first_edit(const cJSON *inventory)
{
    const cJSON *change = sb_json_first(member(inventory, "repo", "changes"));
    return change && !sb_string_starts_with(shown(change), "??") ? shown(change) : NULL;
}

static unsigned compare_edits(const cJSON *before, const cJSON *now, struct sb_text *reason)
{
    if (first_edit(before) || !first_edit(now) || !cJSON_IsBool(member(before, "repo", "clean")))
        return 0;
    sb_text_separate(reason, "; ");
    sb_text_printf(reason, "the checkout now differs from its commit: %s",
                   sb_excerpt(first_edit(now)).text);
    return 1;
}

/* Sorted, because NVML's order may change from boot to boot. */
static struct sb_strings list_gpus(const cJSON *inventory, struct sb_arena *arena)
{
    struct sb_strings list = {0};
    SB_JSON_EACH (gpu, member(inventory, "gpus", "devices"))
        sb_strings_add(
            &list,
            sb_arena_printf(arena, "%s (%s%s%s)", shown(sb_json_get(gpu, "uuid")),
                            shown(sb_json_get(gpu, "name")),
                            sb_json_get_bool(gpu, "mig") ? ", MIG" : "",
                            cJSON_IsFalse(sb_json_get(gpu, "visible")) ? ", hidden" : ""),
            arena);
    sb_strings_sort(&list);
    return list;
}

static const char *module_state(const cJSON *inventory, const char *name)
{
    const cJSON *modules = member(inventory, "kernel", "modules");
    SB_JSON_EACH (module, modules)
        if (strcmp(shown(module), name) == 0)
            return "loaded";
    return cJSON_IsArray(modules) ? "not loaded" : "unknown";
}

bool sb_inventory_matches(const cJSON *before, const cJSON *now, const struct sb_strings *modules,
                          struct sb_text *reason)
{
    struct sb_arena arena = {0};
    unsigned differences = compare_members(before, now, reason);
    differences += compare_memory(before, now, reason);
    differences += compare_edits(before, now, reason);
    struct sb_strings then_gpus = list_gpus(before, &arena), now_gpus = list_gpus(now, &arena);
    bool comparable = then_gpus.count == now_gpus.count;
    SB_JSON_EACH (gpu, member(before, "gpus", "devices"))
        comparable =
            comparable && sb_json_get_string(gpu, "uuid") && sb_json_get_string(gpu, "name");
    for (size_t i = 0; comparable && i < now_gpus.count; i++)
        differences += compare("a GPU", then_gpus.items[i], now_gpus.items[i], reason);
    for (size_t i = 0; modules && i < modules->count; i++) {
        const char *name = sb_module_name(modules->items[i], &arena);
        differences += compare(sb_arena_printf(&arena, "the module '%s'", sb_excerpt(name).text),
                               module_state(before, name), module_state(now, name), reason);
    }
    sb_arena_release(&arena);
    return !differences;
}

/* "2 x NVIDIA H200" for each run of one model. */
static void describe_gpus(const cJSON *gpus, struct sb_text *text)
{
    const cJSON *gpu = sb_json_first(sb_json_get(gpus, "devices"));
    if (!gpu)
        sb_text_puts(text,
                     sb_json_get_number(gpus, "count") == 0 ? ", no NVIDIA GPU" : ", GPUs unknown");
    while (gpu) {
        const char *name = shown(sb_json_get(gpu, "name"));
        unsigned count = 0;
        for (; gpu && strcmp(shown(sb_json_get(gpu, "name")), name) == 0; gpu = gpu->next)
            count++;
        sb_text_printf(text, ", %u x %s", count, sb_excerpt(name).text);
    }
}

static void describe_opencl(const cJSON *opencl, struct sb_text *text)
{
    if (opencl && !sb_json_first(sb_json_get(opencl, "devices")))
        sb_text_printf(text, ", no OpenCL device (%s)",
                       sb_excerpt(shown(sb_json_get(opencl, "reason"))).text);
    SB_JSON_EACH (device, sb_json_get(opencl, "devices")) {
        const char *name = sb_json_get_string(device, "name");
        bool is_cpu = strcmp(sb_json_get_text(device, "type"), "cpu") == 0;
        sb_text_printf(text, ", OpenCL on %s",
                       is_cpu ? "the CPU"
                       : name ? sb_excerpt(name).text
                              : "a device that does not start");
    }
}

void sb_inventory_describe(const cJSON *inventory, struct sb_text *text)
{
    const char *cores = shown(member(inventory, "topology", "cores"));
    const char *usable = shown(member(inventory, "topology", "usable_cores"));
    const cJSON *memory = sb_json_get(inventory, "memory");
    double total_bytes = sb_json_get_number(memory, "total_bytes");
    double limit_bytes = sb_json_get_number(memory, "limit_bytes");

    sb_text_printf(text, "%s, ", sb_excerpt(shown(member(inventory, "cpu", "name"))).text);
    if (strcmp(usable, cores) != 0)
        sb_text_printf(text, "%s of ", sb_excerpt(usable).text);
    sb_text_printf(text, "%s core%s, ", sb_excerpt(cores).text, strcmp(cores, "1") == 0 ? "" : "s");
    if (limit_bytes < total_bytes)
        sb_text_printf(text, "%s of ", shown_size(limit_bytes).text);
    sb_text_printf(text, "%s memory", shown_size(total_bytes).text);
    describe_gpus(sb_json_get(inventory, "gpus"), text);
    describe_opencl(sb_json_get(inventory, "opencl"), text);
    sb_text_printf(text, ", platform %s",
                   sb_excerpt(shown(sb_json_get(inventory, "platform"))).text);
}
