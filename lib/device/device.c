#include "device/device.h"

#include "host/memory.h"

enum {
    /* STREAM's rule: an array this many times the caches is served by memory. */
    MEMORY_CACHE_RATIO = 4,
};

const char *const sb_source_names[] = {"memory", "mixed", "cache", "unknown", NULL};

bool sb_device_is_gpu(const struct sb_device *device)
{
    return sb_backend_of(device->choice.backend)->is_gpu;
}

struct simrt_task sb_device_task(const struct sb_device *device, enum sb_kernel kernel,
                                 const void *job)
{
    return sb_backend_task(device->choice.backend, kernel, job);
}

struct simrt_kernels sb_device_graph_kernels(const struct sb_device *device,
                                             enum sb_graph_kernels graph)
{
    struct simrt_kernels kernels = sb_backend_of(device->choice.backend)->kernels->graphs[graph];
    kernels.count = sb_cpu_kernels.graphs[graph].count;
    return kernels;
}

void *sb_host_address(const struct simrt_shared *shared, struct simrt_error *fault)
{
    return simrt_shared_address(shared, SIMRT_CPU, fault);
}

bool sb_hand_to_host(const struct simrt_shared *shared, struct simrt_error *fault)
{
    return simrt_shared_hand_over(shared, SIMRT_CPU, fault);
}

bool sb_device_fail(const struct sb_device *device, struct sb_error *error)
{
    enum simrt_status status = device->fault.status;
    bool unsupported = status == SIMRT_UNSUPPORTED || status == SIMRT_NO_MEMORY;
    return SB_FAIL(error,
                   unsupported            ? SB_ERROR_UNSUPPORTED
                   : status == SIMRT_FULL ? SB_ERROR_INPUT
                                          : SB_ERROR_SYSTEM,
                   "%s", device->fault.message);
}

/* NVML answers for the whole card, of which CUDA may have been given a slice. */
static void identify(struct sb_device *device)
{
    struct sb_device_identity identity = sb_host_identity("", &device->arena);
    const struct sb_gpu *gpu = device->throttle.gpu;
    if (sb_device_is_gpu(device) && !device->info->is_cpu)
        identity.gpu_name = device->info->name;
    identity.gpu_pci_id = device->info->pci_id;
    if (gpu && gpu->mig != SB_YES && !device->info->uses_host_memory)
        identity.gpu_memory = (struct sb_gpu_memory){sb_gpu_read(gpu, SB_GPU_MEMORY_TOTAL_BYTES),
                                                     sb_gpu_read(gpu, SB_GPU_MEMORY_BUS_BITS),
                                                     sb_gpu_read(gpu, SB_GPU_MEMORY_CLOCK_MAX_MHZ)};
    cJSON *platform = sb_platform_detect(&identity);
    device->identity = identity;
    device->name = identity.gpu_name ? identity.gpu_name : identity.cpu_name;
    if (device->info->is_cpu)
        device->name = sb_arena_printf(&device->arena, "%s (a CPU, through %s)", device->info->name,
                                       device->backend->title);
    device->platform = sb_arena_strdup(&device->arena, sb_platform_name(platform));
    device->ceiling_gb_per_s = sb_platform_ceiling(platform, "memory_gb_per_s");
    device->is_ceiling_derived = sb_platform_is_derived(platform, "memory_gb_per_s");
    cJSON_Delete(platform);
}

static bool fail_to_open(const struct sb_device *device, struct sb_error *error)
{
    unsigned count = 0;
    if (simrt_device_count(device->choice.backend, &count, &(struct simrt_error){0}) &&
        device->choice.ordinal >= count)
        return SB_FAIL(error, SB_ERROR_UNSUPPORTED, SB_NOT_APPLICABLE "%s", device->fault.message);
    return sb_device_fail(device, error);
}

bool sb_device_open(struct sb_device *device, size_t threads, struct sb_error *error)
{
    struct simrt_engine_options options = {
        .backend = device->choice.backend,
        .device = device->choice.ordinal,
        .workers = sb_device_is_gpu(device) ? 0 : threads,
        .reserved_cpus = device->reserved_cpus,
        .staging_threads = device->staging_threads,
        .fixed_cpus = true, /* figures must not depend on what else is open */
    };
    device->engine = simrt_engine_open(&options, &device->fault);
    if (!device->engine)
        return fail_to_open(device, error);
    device->backend = sb_backend_of(options.backend);
    device->info = simrt_engine_describe(device->engine);
    sb_throttle_open(&device->throttle, device->info, "");
    identify(device);

    size_t tallies = sb_device_is_gpu(device) ? SB_GPU_TALLIES : device->info->workers;
    return simrt_buffer_allocate(&device->tallies, device->engine,
                                 tallies * sizeof(struct sb_kernel_tally), &device->fault) ||
           sb_device_fail(device, error);
}

void sb_device_release(struct sb_device *device)
{
    if (device->abandoned)
        return;
    simrt_buffer_release(&device->tallies);
    sb_throttle_release(&device->throttle);
    simrt_engine_close(device->engine);
    sb_arena_release(&device->arena);
}

bool sb_device_run(struct sb_device *device, const struct simrt_task *task, struct sb_error *error)
{
    return simrt_engine_run(device->engine, task, &device->fault) || sb_device_fail(device, error);
}

bool sb_device_run_kernel(struct sb_device *device, enum sb_kernel kernel, const void *job,
                          struct sb_error *error)
{
    const struct simrt_task task = sb_device_task(device, kernel, job);
    return sb_device_run(device, &task, error);
}

bool sb_devices_run_together(struct sb_device *first, const struct simrt_task *first_task,
                             struct sb_device *last, const struct simrt_task *last_task,
                             struct sb_error *error)
{
    if (!simrt_engine_start(first->engine, first_task, &first->fault))
        return sb_device_fail(first, error);
    bool ran = sb_device_run(last, last_task, error);
    return (simrt_engine_wait(first->engine, &first->fault) || sb_device_fail(first, error)) && ran;
}

bool sb_host_check_room(double bytes, struct sb_error *error)
{
    /* Page tables and this program need some too. */
    double needed = bytes * 1.005 + 0x1p24;
    double available = sb_host_memory_read("").available_bytes;
    if (needed > available)
        return SB_FAIL(
            error, SB_ERROR_UNSUPPORTED, "it needs %s GiB of memory, and %s GiB is available",
            sb_format_figure(needed / 0x1p30).text, sb_format_figure(available / 0x1p30).text);
    return true;
}

bool sb_device_check_room(const struct sb_device *device, double bytes, struct sb_error *error)
{
    return !device->info->uses_host_memory || sb_host_check_room(bytes, error);
}

enum sb_memory_source sb_device_source(const struct sb_device *device, uint64_t bytes, int arrays)
{
    uint64_t cache_bytes = device->info->last_level_bytes;
    return !cache_bytes                                ? SB_SOURCE_UNKNOWN
           : bytes / MEMORY_CACHE_RATIO >= cache_bytes ? SB_SOURCE_MEMORY
           : bytes * (uint64_t)arrays <= cache_bytes   ? SB_SOURCE_CACHE
                                                       : SB_SOURCE_MIXED;
}

uint64_t sb_device_memory_array_bytes(const struct sb_device *device)
{
    const struct simrt_engine_info *info = device->info;
    /* A GPU needs a long pass, for the ramp at each end of a kernel to vanish in it. */
    bool is_cpu = !sb_device_is_gpu(device) || info->is_cpu;
    uint64_t least = is_cpu && info->last_level_bytes ? 256 << 20 : 1 << 30;
    uint64_t bytes = MEMORY_CACHE_RATIO * info->last_level_bytes;
    return bytes > least ? bytes : least;
}

bool sb_device_clear_tallies(struct sb_device *device, struct sb_error *error)
{
    struct sb_arena arena = {0};
    size_t bytes = device->tallies.bytes;
    bool ok = simrt_buffer_upload(&device->tallies, 0, sb_arena_alloc(&arena, bytes, 1), bytes,
                                  &device->fault);
    sb_arena_release(&arena);
    return ok || sb_device_fail(device, error);
}

bool sb_device_total_tallies(struct sb_device *device, struct sb_kernel_tally *total,
                             struct sb_error *error)
{
    struct sb_arena arena = {0};
    size_t count = device->tallies.bytes / sizeof *total;
    struct sb_kernel_tally *parts = sb_arena_alloc(&arena, count, sizeof *parts);
    bool ok =
        simrt_buffer_download(&device->tallies, 0, parts, device->tallies.bytes, &device->fault);
    *total = (struct sb_kernel_tally){0};
    for (size_t i = 0; i < count; i++) {
        total->sum += parts[i].sum;
        total->reference += parts[i].reference;
        total->right += parts[i].right;
        if (parts[i].wrong_end > total->wrong_end)
            total->wrong_end = parts[i].wrong_end;
        if (parts[i].mismatched &&
            (!total->mismatched || parts[i].first.offset_bytes < total->first.offset_bytes))
            total->first = parts[i].first;
        total->compared += parts[i].compared;
        total->mismatched += parts[i].mismatched;
    }
    sb_arena_release(&arena);
    return ok || sb_device_fail(device, error);
}
