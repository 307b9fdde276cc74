/* The GPUs, as a child process that loads NVML reports them. */
#include "host/sections.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device/nvml/visible.h"
#include "host/pci.h"

static void add_text(cJSON *parent, const char *key, const char *text)
{
    sb_json_add_string(parent, key, *text ? text : NULL);
}

static void add_answer(cJSON *parent, const char *key, enum sb_answer answer)
{
    if (answer == SB_UNKNOWN)
        sb_json_add(parent, key, NULL);
    else
        sb_json_add_bool(parent, key, answer == SB_YES);
}

static cJSON *list_processes(const struct sb_gpu *gpu, struct sb_arena *arena)
{
    struct sb_gpu_process *processes;
    size_t count;
    cJSON *list = sb_gpu_processes(gpu, &processes, &count, arena) ? sb_json_array() : NULL;
    for (size_t i = 0; i < count; i++) {
        cJSON *process = sb_json_add_object(list, NULL);
        sb_json_add_integer(process, "pid", processes[i].pid);
        sb_json_add_number(process, "memory_bytes", processes[i].memory_bytes);
    }
    return list;
}

static void describe_device(cJSON *device, const struct sb_gpu *gpu, enum sb_answer visible,
                            struct sb_arena *arena)
{
    add_text(device, "uuid", gpu->uuid);
    add_text(device, "name", gpu->name);
    add_text(device, "pci_bus_id", gpu->pci_bus_id);
    add_text(device, "serial", gpu->serial);
    add_text(device, "vbios", gpu->vbios);
    sb_json_add_bool(device, "answers", gpu->handle != NULL);
    add_answer(device, "visible", visible);
    add_answer(device, "mig", gpu->mig);
    add_answer(device, "ecc", gpu->ecc);
    add_answer(device, "persistence", gpu->persistence);
    for (enum sb_gpu_reading i = 0; i <= SB_GPU_LAST_IN_INVENTORY; i++)
        sb_json_add_number(device, sb_gpu_reading_name(i), sb_gpu_read(gpu, i));

    uint64_t reasons;
    struct sb_strings names = {0};
    if (sb_gpu_throttle(gpu, &reasons)) {
        sb_gpu_throttle_names(reasons, &names, arena);
        sb_json_add_strings(device, "throttled_by", &names);
    } else {
        sb_json_add(device, "throttled_by", NULL);
    }
    sb_json_add(device, "processes", list_processes(gpu, arena));
}

/* `gpus` is empty unless `status` is ok. With `counted`, that is known to be the truth. */
static cJSON *describe(const struct sb_gpus *gpus, const char *status, const char *reason,
                       bool counted)
{
    struct sb_arena arena = {0};
    enum sb_answer *visible = sb_arena_alloc(&arena, gpus->count + 1, sizeof *visible);
    size_t visible_count =
        sb_gpus_visible(gpus, getenv("CUDA_VISIBLE_DEVICES"), getenv("CUDA_DEVICE_ORDER"), visible);
    cJSON *section = sb_json_object();
    sb_json_add_string(section, "status", status);
    sb_json_add_string(section, "reason", reason);
    add_text(section, "driver_version", gpus->driver_version);
    add_text(section, "cuda_version", gpus->cuda_version);
    sb_json_add_number(section, "count", counted ? (double)gpus->count : NAN);
    sb_json_add_number(section, "visible_count", counted ? (double)visible_count : NAN);
    cJSON *devices = sb_json_add_array(section, "devices");
    for (size_t i = 0; i < gpus->count; i++)
        describe_device(sb_json_add_object(devices, NULL), &gpus->items[i], visible[i], &arena);
    sb_arena_release(&arena);
    return section;
}

/* CUDA may work where NVML is missing, but not without a driver's device, which may be WSL's. */
static bool has_driver(struct sb_prober *prober)
{
    return sb_has_nvidia_node(prober->root ? prober->root : "") ||
           sb_probe_glob(prober, "/dev/dxg").count;
}

static cJSON *describe_all(void)
{
    struct sb_gpus gpus;
    struct sb_error error;
    cJSON *section;
    if (sb_gpus_open(&gpus, &error))
        section = describe(&gpus, "ok", NULL, true);
    else
        section = describe(&gpus, error.kind == SB_ERROR_UNSUPPORTED ? "missing" : "failed",
                           error.message, false);
    sb_gpus_release(&gpus);
    return section;
}

static int report_gpus(void)
{
    return sb_probe_report(describe_all);
}

cJSON *sb_section_gpus(struct sb_prober *prober, const struct sb_strings *env)
{
    static const struct sb_gpus none;
    struct sb_probe probe = {.name = "nvml",
                             .argv = (const char *[]){"NVML", NULL},
                             .function = report_gpus,
                             .env = env ? *env : (struct sb_strings){0}};
    struct sb_probe_answer answer = sb_probe_run(prober, &probe);
    if (answer.reason)
        return describe(&none, answer.status, answer.reason, false);

    struct sb_error error;
    const char *report = answer.output[SB_STDOUT];
    cJSON *section = sb_json_parse("NVML's report", report, strlen(report), &error);
    const char *status = sb_json_get_string(section, "status");
    if (!status) {
        cJSON_Delete(section);
        return describe(&none, "failed", "NVML's report is not whole", false);
    }
    if (strcmp(status, "missing") != 0 || has_driver(prober))
        return section;
    cJSON *without_gpus = describe(&none, status, sb_json_get_string(section, "reason"), true);
    cJSON_Delete(section);
    return without_gpus;
}
