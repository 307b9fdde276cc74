#include "device/nvml/gpu.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/nvml/call.h"

/* Leaves a text that ends in NUL, and is empty unless the call that wrote it succeeded. */
static void settle_text(char *text, size_t size, bool answered)
{
    text[answered ? size - 1 : 0] = '\0';
}

static void read_text(const struct sb_gpu *gpu, const char *symbol, char *text, unsigned size)
{
    settle_text(text, size, ASK_AS(gpu, sb_nvml_get_text, symbol, text, size));
}

static enum sb_answer read_mode(const struct sb_gpu *gpu, const char *symbol)
{
    unsigned now, pending;
    if (!ASK_AS(gpu, sb_nvml_get_mode, symbol, &now, &pending))
        return SB_UNKNOWN;
    return now ? SB_YES : SB_NO;
}

static void identify(struct sb_gpu *gpu)
{
    read_text(gpu, "nvmlDeviceGetUUID", gpu->uuid, sizeof gpu->uuid);
    read_text(gpu, "nvmlDeviceGetName", gpu->name, sizeof gpu->name);
    read_text(gpu, "nvmlDeviceGetVbiosVersion", gpu->vbios, sizeof gpu->vbios);
    read_text(gpu, "nvmlDeviceGetSerial", gpu->serial, sizeof gpu->serial);
    struct sb_nvml_pci pci = {0};
    if (ASK(gpu, nvmlDeviceGetPciInfo_v3, &pci))
        memcpy(gpu->pci_bus_id, pci.bus_id, sizeof gpu->pci_bus_id - 1);
    gpu->mig = read_mode(gpu, "nvmlDeviceGetMigMode");
    gpu->ecc = read_mode(gpu, "nvmlDeviceGetEccMode");
    unsigned persistent;
    if (ASK(gpu, nvmlDeviceGetPersistenceMode, &persistent))
        gpu->persistence = persistent ? SB_YES : SB_NO;
}

static bool succeeded(const struct sb_nvml *nvml, int status, const char *what,
                      struct sb_error *error)
{
    if (status == SB_NVML_SUCCESS)
        return true;
    if (status == SB_NVML_DRIVER_NOT_LOADED)
        return SB_FAIL(error, SB_ERROR_UNSUPPORTED, "the NVIDIA driver is not loaded");
    __typeof__(&nvmlErrorString) explain =
        LOOK_UP(nvml, __typeof__(nvmlErrorString), "nvmlErrorString");
    return SB_FAIL(error, SB_ERROR_SYSTEM, "NVML cannot %s: %s (error %d)", what,
                   explain ? explain(status) : "no description", status);
}

static bool start(struct sb_nvml *nvml, struct sb_error *error)
{
    const char *path = getenv("SIMBENCH_NVML");
    /* NODELETE: the library may have started threads that outlive nvmlShutdown. */
    nvml->library = dlopen(path && *path ? path : "libnvidia-ml.so.1", RTLD_LAZY | RTLD_NODELETE);
    if (!nvml->library)
        return SB_FAIL(error, SB_ERROR_UNSUPPORTED, "NVML is not installed (%s)", dlerror());
    nvml->initialised = succeeded(nvml, CALL(nvml, nvmlInit_v2, ), "start", error);
    return nvml->initialised;
}

bool sb_gpus_open(struct sb_gpus *gpus, struct sb_error *error)
{
    struct sb_nvml *nvml = sb_memory_resize(NULL, 1, sizeof *nvml);
    *nvml = (struct sb_nvml){0};
    *gpus = (struct sb_gpus){.nvml = nvml};
    unsigned count = 0;
    if (!start(nvml, error) ||
        !succeeded(nvml, CALL(nvml, nvmlDeviceGetCount_v2, &count), "count the GPUs", error)) {
        sb_gpus_release(gpus);
        return false;
    }
    settle_text(gpus->driver_version, sizeof gpus->driver_version,
                CALL(nvml, nvmlSystemGetDriverVersion, gpus->driver_version,
                     sizeof gpus->driver_version) == SB_NVML_SUCCESS);
    int cuda;
    if (CALL(nvml, nvmlSystemGetCudaDriverVersion, &cuda) == SB_NVML_SUCCESS && cuda > 0)
        snprintf(gpus->cuda_version, sizeof gpus->cuda_version, "%d.%d", cuda / 1000,
                 cuda % 1000 / 10);

    gpus->items = sb_memory_resize(NULL, count + 1, sizeof *gpus->items);
    gpus->count = count;
    for (unsigned i = 0; i < count; i++) {
        struct sb_gpu *gpu = &gpus->items[i];
        *gpu = (struct sb_gpu){.nvml = nvml};
        int status = CALL(nvml, nvmlDeviceGetHandleByIndex_v2, i, &gpu->handle);
        if (status != SB_NVML_SUCCESS)
            gpu->handle = NULL;
        gpu->lost =
            !gpu->handle && status != SB_NVML_NO_PERMISSION && status != SB_NVML_FUNCTION_NOT_FOUND;
        identify(gpu);
    }
    return true;
}

void sb_gpus_release(struct sb_gpus *gpus)
{
    if (gpus->nvml && gpus->nvml->events)
        (void)CALL(gpus->nvml, nvmlEventSetFree, gpus->nvml->events);
    if (gpus->nvml && gpus->nvml->initialised)
        (void)CALL(gpus->nvml, nvmlShutdown, );
    if (gpus->nvml && gpus->nvml->library)
        dlclose(gpus->nvml->library);
    free(gpus->nvml);
    free(gpus->items);
    *gpus = (struct sb_gpus){0};
}

static const struct sb_gpu *find_card(const struct sb_gpus *gpus, const char *uuid)
{
    for (size_t i = 0; *uuid && i < gpus->count; i++)
        if (strcasecmp(gpus->items[i].uuid, uuid) == 0)
            return &gpus->items[i];
    return NULL;
}

const struct sb_gpu *sb_gpus_find(const struct sb_gpus *gpus, const char *uuid)
{
    const struct sb_gpu *found = find_card(gpus, uuid);
    if (found || !gpus->count ||
        !(sb_string_starts_with(uuid, "GPU-") || sb_string_starts_with(uuid, "MIG-")))
        return found;

    char name[sizeof found->uuid];
    snprintf(name, sizeof name, "MIG%s", uuid + strlen("MIG"));
    struct sb_gpu slice = {.nvml = gpus->nvml}, card = slice;
    if (CALL(gpus->nvml, nvmlDeviceGetHandleByUUID, name, &slice.handle) != SB_NVML_SUCCESS ||
        CALL(gpus->nvml, nvmlDeviceGetDeviceHandleFromMigDeviceHandle, slice.handle,
             &card.handle) != SB_NVML_SUCCESS)
        return NULL;
    read_text(&card, "nvmlDeviceGetUUID", card.uuid, sizeof card.uuid);
    return find_card(gpus, card.uuid);
}

const struct sb_gpu *sb_gpus_find_bytes(const struct sb_gpus *gpus, const unsigned char uuid[16])
{
    char text[48] = "GPU";
    for (size_t i = 0, at = strlen(text); i < 16; i++) {
        bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        at += (size_t)snprintf(text + at, sizeof text - at, "%s%02x", starts_group ? "-" : "",
                               uuid[i]);
    }
    return sb_gpus_find(gpus, text);
}

double sb_gpu_busy_percent(const struct sb_gpu *gpu)
{
    struct sb_nvml_utilization rates;
    return ASK(gpu, nvmlDeviceGetUtilizationRates, &rates) ? (double)rates.gpu : NAN;
}

size_t sb_gpu_slices(const struct sb_gpu *gpu, struct sb_gpu slices[SB_GPU_MOST_SLICES])
{
    size_t count = 0;
    for (unsigned i = 0; gpu && gpu->mig == SB_YES && i < SB_GPU_MOST_SLICES; i++) {
        slices[count] = *gpu;
        count += ASK(gpu, nvmlDeviceGetMigDeviceHandleByIndex, i, &slices[count].handle);
    }
    return count;
}

static bool read_reasons(const struct sb_gpu *gpu, unsigned long long *bits)
{
    return ASK(gpu, nvmlDeviceGetCurrentClocksEventReasons, bits) ||
           ASK(gpu, nvmlDeviceGetCurrentClocksThrottleReasons, bits);
}

enum sb_answer sb_gpu_is_idle(const struct sb_gpu *gpu)
{
    unsigned long long bits;
    return !read_reasons(gpu, &bits) ? SB_UNKNOWN : bits & SB_NVML_REASON_IDLE ? SB_YES : SB_NO;
}

bool sb_gpu_throttle(const struct sb_gpu *gpu, uint64_t *reasons)
{
    unsigned long long bits;
    *reasons = 0;
    if (!read_reasons(gpu, &bits))
        return false;
    *reasons = bits & ~(uint64_t)(SB_NVML_REASON_IDLE | SB_NVML_REASON_APPLICATION_CLOCKS);
    return true;
}

void sb_gpu_throttle_names(uint64_t reasons, struct sb_strings *names, struct sb_arena *arena)
{
    static const struct {
        uint64_t bit;
        const char *name;
    } known[] = {
        {SB_NVML_REASON_SW_POWER_CAP, "sw_power_cap"},
        {SB_NVML_REASON_HW_SLOWDOWN, "hw_slowdown"},
        {SB_NVML_REASON_SYNC_BOOST, "sync_boost"},
        {SB_NVML_REASON_SW_THERMAL, "sw_thermal"},
        {SB_NVML_REASON_HW_THERMAL, "hw_thermal"},
        {SB_NVML_REASON_HW_POWER_BRAKE, "hw_power_brake"},
        {SB_NVML_REASON_DISPLAY_CLOCK, "display_clock"},
    };
    for (size_t i = 0; i < SB_COUNT(known); i++) {
        if (reasons & known[i].bit)
            sb_strings_add(names, known[i].name, arena);
        reasons &= ~known[i].bit;
    }
    if (reasons)
        sb_strings_add(names, sb_arena_printf(arena, "other_0x%llx", (unsigned long long)reasons),
                       arena);
}

static int list_processes(const struct sb_gpu *gpu, unsigned *count, struct sb_nvml_process *list)
{
    /* _v2 first: some drivers of the 535 series gave _v3 a longer record. */
    int status = CALL(gpu->nvml, nvmlDeviceGetComputeRunningProcesses_v2, gpu->handle, count, list);
    if (status != SB_NVML_FUNCTION_NOT_FOUND)
        return status;
    return CALL(gpu->nvml, nvmlDeviceGetComputeRunningProcesses_v3, gpu->handle, count, list);
}

bool sb_gpu_processes(const struct sb_gpu *gpu, struct sb_gpu_process **processes, size_t *count,
                      struct sb_arena *arena)
{
    *processes = NULL;
    *count = 0;
    if (!gpu || !gpu->handle)
        return false;
    struct sb_nvml_process *list = NULL;
    unsigned listed = 0;
    int status = SB_NVML_INSUFFICIENT_SIZE;
    /* More may start between the call that tells how many there are and the next. */
    for (int attempt = 0; attempt < 4 && status == SB_NVML_INSUFFICIENT_SIZE; attempt++) {
        listed = 2 * listed + 16;
        list = sb_memory_resize(list, listed, sizeof *list);
        status = list_processes(gpu, &listed, list);
    }
    for (unsigned i = 0; status == SB_NVML_SUCCESS && i < listed; i++)
        *SB_ARENA_PUSH(arena, *processes, *count) =
            (struct sb_gpu_process){list[i].pid, widen(list[i].memory_bytes)};
    free(list);
    return status == SB_NVML_SUCCESS;
}

bool sb_gpu_listen_for_xids(const struct sb_gpu *gpu)
{
    struct sb_nvml_event_set *set;
    if (gpu && !gpu->nvml->events && CALL(gpu->nvml, nvmlEventSetCreate, &set) == SB_NVML_SUCCESS)
        gpu->nvml->events = set;
    if (!gpu || !gpu->nvml->events)
        return false;
    return ASK(gpu, nvmlDeviceRegisterEvents, SB_NVML_EVENT_XID, gpu->nvml->events);
}

const struct sb_gpu *sb_gpus_take_xid(const struct sb_gpus *gpus, unsigned *xid)
{
    struct sb_nvml_event event;
    if (!gpus->nvml || !gpus->nvml->events ||
        CALL(gpus->nvml, nvmlEventSetWait_v2, gpus->nvml->events, &event, 0) != SB_NVML_SUCCESS)
        return NULL;
    *xid = (unsigned)event.data;
    for (size_t i = 0; i < gpus->count; i++)
        if (gpus->items[i].handle == event.device)
            return &gpus->items[i];
    return NULL;
}
