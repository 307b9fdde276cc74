#include "manifest/starter.h"

#include <math.h>

#include "host/inventory.h"
#include "manifest/manifest.h"
#include "manifest/names.h"
#include "manifest/resolve.h"

const char sb_starter_text[] =
    "{\n"
    "  \"schema_version\": 1,\n"
    "  \"include\": [\"builtin\"],\n"
    "  \"platforms\": {\"local\": {\"cases\": [\n"
    "    {\n"
    "      \"id\": \"sort\",\n"
    "      \"description\": \"Put your own command here. {repo} is the folder of this file.\",\n"
    "      \"setup\": \"seq 300000 > numbers\",\n"
    "      \"command\": [\"sort\", \"-o\", \"{scratch}/sorted\", \"numbers\"],\n"
    "      \"measure\": [\"wall_time\", \"cpu_time\", \"max_rss\"],\n"
    "      \"warmup\": 1,\n"
    "      \"repetitions\": 10\n"
    "    }\n"
    "  ]}}\n"
    "}\n";

static const char *name_of(const cJSON *inventory)
{
    const char *name = sb_json_get_string(sb_json_get(inventory, "kernel"), "hostname");
    return name && sb_name_check_platform(name, &(struct sb_error){0}) ? name : "local";
}

/* NULL unless they all have the same. */
static const char *common_gpu_name(const cJSON *devices)
{
    const cJSON *first = sb_json_get(sb_json_first(devices), "name");
    SB_JSON_EACH (device, devices)
        if (!sb_json_equal(sb_json_get(device, "name"), first))
            return NULL;
    return cJSON_GetStringValue(first);
}

static void add_expectations(cJSON *expected, const cJSON *inventory)
{
    const cJSON *devices = sb_json_get(sb_json_get(inventory, "gpus"), "devices");
    const char *cpu = sb_json_get_string(sb_json_get(inventory, "cpu"), "name");
    const char *gpu = common_gpu_name(devices);
    /* A little under what there is, since a new kernel may keep more for itself. */
    double gib =
        floor(sb_json_get_number(sb_json_get(inventory, "memory"), "total_bytes") * 0.95 / 0x1p30);
    if (cpu && *cpu)
        sb_json_add_string(expected, "cpu_model", cpu);
    if (gpu && *gpu)
        sb_json_add_string(expected, "gpu_name", gpu);
    if (sb_json_first(devices))
        sb_json_add_integer(expected, "gpu_count", cJSON_GetArraySize(devices));
    if (gib >= 1) {
        char size[32];
        snprintf(size, sizeof size, "%.0fGiB", gib);
        sb_json_add_string(expected, "min_memory", size);
    }
}

static bool uses_gpu(struct sb_manifest *builtin, const cJSON *node)
{
    struct sb_case definition;
    struct sb_resolved resolved;
    sb_case_read(&definition, node, &builtin->arena, &builtin->faults);
    struct sb_variant variant = {.definition = &definition, .id = node->string};
    struct sb_entry entry = {&builtin->hosts.items[0], &variant, 1, .repetition = 1};
    struct sb_places anywhere = {"/", "/", "/", "/", "simbench", .port = 0};
    sb_entry_resolve(&entry, &anywhere, &resolved, &builtin->arena, NULL);
    return resolved.uses_gpu;
}

static bool add_cases(cJSON *cases, bool has_gpu, struct sb_error *error)
{
    struct sb_manifest builtin;
    bool ok = sb_manifest_load(&builtin, NULL) || sb_faults_check(&builtin.faults, error);
    for (size_t i = 0; ok && i < builtin.catalog.count; i++) {
        const cJSON *entry = builtin.catalog.entries[i].node;
        /* A study of shared memory measures again, in more detail, what the others do. */
        bool is_study = sb_string_starts_with(entry->string, "intel-") ||
                        sb_string_starts_with(entry->string, "cuda-");
        bool is_for_fleets = sb_json_get(entry, "together") ||
                             sb_json_get_number(sb_json_get(entry, "group"), "size") > 1;
        if (!is_study && !is_for_fleets && (has_gpu || !uses_gpu(&builtin, entry)))
            sb_json_add_string(cases, NULL, entry->string);
    }
    sb_manifest_release(&builtin);
    return ok;
}

cJSON *sb_starter_for_machine(struct sb_error *error)
{
    cJSON *inventory =
        sb_inventory_capture(&(struct sb_inventory_request){.repo_root = "."}, error);
    if (!inventory)
        return NULL;
    bool has_gpu = sb_json_get_number(sb_json_get(inventory, "gpus"), "count") > 0;
    cJSON *root = sb_json_object();
    sb_json_add_integer(root, "schema_version", SB_MANIFEST_VERSION);
    sb_json_add_string(root, "description",
                       "'simbench reference' lists every key and built-in case.");
    sb_json_add_string(sb_json_add_array(root, "include"), NULL, "builtin");
    cJSON *platform = sb_json_add_object(sb_json_add_object(root, "platforms"), name_of(inventory));
    sb_json_add_string(platform, "backend",
                       sb_platform_backend_names[has_gpu ? SB_PLATFORM_CUDA : SB_PLATFORM_CPU]);
    add_expectations(sb_json_add_object(platform, "expected_hardware"), inventory);
    cJSON_Delete(inventory);
    if (add_cases(sb_json_add_array(platform, "cases"), has_gpu, error))
        return root;
    cJSON_Delete(root);
    return NULL;
}
