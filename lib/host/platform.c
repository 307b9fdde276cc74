#include "host/platform.h"

#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/embedded.h"
#include "host/sysfs.h"

static int64_t cpuinfo_integer(const char *cpuinfo, const char *key, struct sb_arena *arena)
{
    double value = sb_sysfs_number(sb_sysfs_field(cpuinfo, key, arena));
    return value > 0 && value < 0x1p31 ? (int64_t)value : 0;
}

static struct sb_strings read_board(const char *root, struct sb_arena *arena)
{
    struct sb_strings board = {0};
    struct sb_text list = {0};
    struct sb_error ignored;
    const char *path = sb_arena_printf(arena, "%s/sys/firmware/devicetree/base/compatible", root);
    if (sb_file_read(path, 1 << 16, &list, &ignored))
        for (size_t at = 0; at < list.length; at += strlen(list.data + at) + 1)
            sb_strings_add(&board, sb_arena_strdup(arena, list.data + at), arena);
    sb_text_release(&list);

    const char *product = sb_sysfs_read(arena, "%s/sys/class/dmi/id/product_name", root);
    if (product && *product)
        sb_strings_add(&board, product, arena);
    return board;
}

struct sb_device_identity sb_host_identity(const char *root, struct sb_arena *arena)
{
    const char *cpuinfo = sb_sysfs_read(arena, "%s/proc/cpuinfo", root);
    return (struct sb_device_identity){
        .cpu_vendor = sb_sysfs_field(cpuinfo, "vendor_id", arena),
        .cpu_family = cpuinfo_integer(cpuinfo, "cpu family", arena),
        .cpu_model = cpuinfo_integer(cpuinfo, "model", arena),
        .cpu_name = sb_sysfs_field(cpuinfo, "model name", arena),
        .board = read_board(root, arena),
    };
}

static bool matches_text(const cJSON *pattern, const char *text)
{
    return text && cJSON_IsString(pattern) && fnmatch(pattern->valuestring, text, 0) == 0;
}

static bool matches_number(const cJSON *pattern, int64_t number)
{
    return number && sb_json_is_number(pattern) && pattern->valuedouble == (double)number;
}

static bool matches(const char *key, const cJSON *pattern, const struct sb_device_identity *device)
{
    if (strcmp(key, "gpu_name") == 0)
        return matches_text(pattern, device->gpu_name);
    if (strcmp(key, "gpu_pci_id") == 0)
        return matches_text(pattern, device->gpu_pci_id);
    if (strcmp(key, "cpu_vendor") == 0)
        return matches_text(pattern, device->cpu_vendor);
    if (strcmp(key, "cpu_name") == 0)
        return matches_text(pattern, device->cpu_name);
    if (strcmp(key, "cpu_family") == 0)
        return matches_number(pattern, device->cpu_family);
    if (strcmp(key, "cpu_model") == 0)
        return matches_number(pattern, device->cpu_model);
    for (size_t i = 0; strcmp(key, "board") == 0 && i < device->board.count; i++)
        if (matches_text(pattern, device->board.items[i]))
            return true;
    return false;
}

/* Every condition needs one of its alternatives. */
static bool meets(const cJSON *conditions, const struct sb_device_identity *device)
{
    SB_JSON_EACH (condition, conditions) {
        bool met = false;
        SB_JSON_EACH (pattern, condition)
            met = met || matches(condition->string, pattern, device);
        if (!met)
            return false;
    }
    return true;
}

/* The first variant that fits. A member of the family that fits none has no ceilings. */
static cJSON *resolve(const cJSON *family, const struct sb_device_identity *device, const char *key)
{
    const cJSON *variant = sb_json_first(sb_json_get(family, "variants"));
    while (variant && !meets(sb_json_get(variant, "when"), device))
        variant = variant->next;
    cJSON *platform = sb_json_object();
    sb_json_add_string(platform, "name", sb_json_get_string(variant ? variant : family, "name"));
    const cJSON *figures = sb_json_get(variant, key);
    sb_json_add(platform, key, figures ? sb_json_copy(figures) : sb_json_object());
    return platform;
}

/* The platform's name, and its member `key`. */
static cJSON *look_up(const struct sb_device_identity *identity, const char *key)
{
    cJSON *platform = NULL;
    unsigned claims = 0;
    for (const struct sb_embedded_file *file = sb_embedded_files; file->path; file++) {
        if (!sb_string_starts_with(file->path, "platforms/"))
            continue;
        struct sb_error ignored; /* the tests parse every file */
        cJSON *family = sb_json_parse(file->path, file->text, file->length, &ignored);
        const cJSON *conditions =
            sb_json_get(sb_json_get(family, "detect"), identity->gpu_name ? "gpu" : "cpu");
        if (sb_json_first(conditions) && meets(conditions, identity) && !claims++)
            platform = resolve(family, identity, key);
        cJSON_Delete(family);
    }
    if (claims == 1)
        return platform;
    cJSON_Delete(platform);
    return NULL;
}

/* A slice has only a part of the card's bus. A GPU that shares the host's LPDDR tells NVML no size,
 * and its clock follows no one rule. */
static bool can_derive(const struct sb_device_identity *identity)
{
    const struct sb_gpu_memory *memory = &identity->gpu_memory;
    return identity->gpu_name && !strstr(identity->gpu_name, " MIG") && memory->total_bytes > 0 &&
           memory->bus_bits > 0 && memory->clock_max_mhz > 0;
}

/* For HBM and every GDDR alike, the driver states the clock as half of a pin's rate. */
static void add_derived(cJSON *ceilings, const struct sb_gpu_memory *memory)
{
    char source[128];
    snprintf(source, sizeof source, "Derived from what the card reports: %.0f bits x 2 x %.0f MHz.",
             memory->bus_bits, memory->clock_max_mhz);
    double mb_per_s = memory->bus_bits / 8 * 2 * memory->clock_max_mhz;
    cJSON *ceiling = sb_json_add_object(ceilings, "memory_gb_per_s");
    sb_json_add_number(ceiling, "value", round(mb_per_s / 100) / 10);
    sb_json_add_string(ceiling, "source", source);
    sb_json_add_bool(ceiling, "derived", true);
}

cJSON *sb_platform_detect(const struct sb_device_identity *identity)
{
    cJSON *platform = look_up(identity, "ceilings");
    if (sb_platform_ceiling(platform, "memory_gb_per_s") > 0 || !can_derive(identity))
        return platform;
    if (!platform) {
        platform = sb_json_object();
        sb_json_add_string(platform, "name", sb_platform_name(NULL));
        sb_json_add_object(platform, "ceilings");
    }
    add_derived(cJSON_GetObjectItemCaseSensitive(platform, "ceilings"), &identity->gpu_memory);
    return platform;
}

cJSON *sb_platform_floors(const char *gpu_name)
{
    return look_up(&(struct sb_device_identity){.gpu_name = gpu_name}, "floors");
}

cJSON *sb_platform_policies(const struct sb_device_identity *identity)
{
    return look_up(identity, "policies");
}

const char *sb_platform_name(const cJSON *platform)
{
    const char *name = sb_json_get_string(platform, "name");
    return name ? name : "UNKNOWN";
}

double sb_platform_ceiling(const cJSON *platform, const char *name)
{
    return sb_json_get_number(sb_json_get(sb_json_get(platform, "ceilings"), name), "value");
}

bool sb_platform_is_derived(const cJSON *platform, const char *name)
{
    return sb_json_get_bool(sb_json_get(sb_json_get(platform, "ceilings"), name), "derived");
}
