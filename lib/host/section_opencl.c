/* The inventory's OpenCL devices. Their drivers are loaded in a child, which may crash or hang. */
#include <string.h>

#include "host/platform.h"
#include "host/sections.h"
#include "runtime/simrt.h"

static void add_device(cJSON *devices, unsigned ordinal, struct sb_arena *arena)
{
    struct simrt_error fault;
    struct simrt_engine *engine =
        simrt_engine_open(&(struct simrt_engine_options){SIMRT_OPENCL, .device = ordinal}, &fault);
    cJSON *device = sb_json_add_object(devices, NULL);
    sb_json_add_string(device, "reason", engine ? NULL : fault.message);
    if (!engine)
        return;
    const struct simrt_engine_info *info = simrt_engine_describe(engine);
    struct sb_device_identity identity = sb_host_identity("", arena);
    identity.gpu_name = info->is_cpu ? NULL : info->name;
    identity.gpu_pci_id = info->pci_id;
    cJSON *platform = sb_platform_detect(&identity);
    sb_json_add_string(device, "name", info->name);
    sb_json_add_string(device, "type", info->is_cpu ? "cpu" : "gpu");
    sb_json_add_string(device, "pci_id", *info->pci_id ? info->pci_id : NULL);
    sb_json_add_string(device, "platform", sb_platform_name(platform));
    sb_json_add_integer(device, "compute_units", info->multiprocessors);
    sb_json_add_bool(device, "uses_host_memory", info->uses_host_memory);
    cJSON_Delete(platform);
    simrt_engine_close(engine);
}

static cJSON *start_section(const char *status, const char *reason)
{
    cJSON *section = sb_json_object();
    sb_json_add_string(section, "status", status);
    sb_json_add_string(section, "reason", reason);
    sb_json_add_array(section, "devices");
    return section;
}

static cJSON *describe(void)
{
    struct sb_arena arena = {0};
    struct simrt_error fault;
    unsigned count = 0;
    cJSON *section = simrt_device_count(SIMRT_OPENCL, &count, &fault)
                         ? start_section("ok", NULL)
                         : start_section("missing", fault.message);
    for (unsigned i = 0; i < count; i++)
        add_device(cJSON_GetObjectItemCaseSensitive(section, "devices"), i, &arena);
    sb_arena_release(&arena);
    return section;
}

static int report(void)
{
    return sb_probe_report(describe);
}

cJSON *sb_section_opencl(struct sb_prober *prober, const char *vendor)
{
    struct sb_error error;
    struct sb_probe probe = {"opencl", (const char *[]){"OpenCL", NULL}, .function = report};
    if (*vendor)
        sb_strings_add(&probe.env,
                       sb_arena_printf(&prober->arena, "SIMRT_OPENCL_VENDOR=%s", vendor),
                       &prober->arena);
    struct sb_probe_answer answer = sb_probe_run(prober, &probe);
    if (answer.reason)
        return start_section(answer.status, answer.reason);
    const char *text = answer.output[SB_STDOUT];
    cJSON *section = sb_json_parse("OpenCL's report", text, strlen(text), &error);
    return section ? section : start_section("failed", error.message);
}
