#include "workloads/device.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "host/gpu_visible.h"
#include "host/memory.h"
#include "host/pci.h"
#include "host/platform.h"

#ifdef SB_HAVE_CUDA
#define BUILT_WITH_CUDA true
#else
#define BUILT_WITH_CUDA false
#endif

enum {
    MAX_ORDINAL = 9999,
    /* STREAM's rule: an array this many times the caches is served by memory. */
    MEMORY_CACHE_RATIO = 4,
};

const char *const sb_source_names[] = {"memory", "mixed", "cache", "unknown", NULL};

static bool parse(const char *text, struct sb_device_choice *choice)
{
    *choice = (struct sb_device_choice){.backend = strcmp(text, "cpu") ? SIMRT_CUDA : SIMRT_CPU,
                                        .all = strcmp(text, "cuda:all") == 0};
    if (choice->backend == SIMRT_CPU || choice->all || strcmp(text, "cuda") == 0)
        return true;
    if (!sb_string_starts_with(text, "cuda:"))
        return false;
    struct sb_error unused;
    int64_t ordinal = 0;
    if (!sb_parse_integer(text + strlen("cuda:"), &ordinal, &unused))
        return false;
    choice->ordinal = (unsigned)ordinal;
    return ordinal >= 0 && ordinal <= MAX_ORDINAL;
}

bool sb_device_check(const char *text, struct sb_error *error)
{
    struct sb_device_choice choice;
    return parse(text, &choice) ||
           SB_FAIL(error, SB_ERROR_INPUT,
                   "'%s' is not a device: write cpu, cuda, cuda:N or cuda:all",
                   sb_excerpt(text).text);
}

bool sb_device_check_or_auto(const char *text, struct sb_error *error)
{
    struct sb_device_choice choice;
    return strcmp(text, "auto") == 0 || parse(text, &choice) ||
           SB_FAIL(error, SB_ERROR_INPUT,
                   "'%s' is not a device: write auto, cpu, cuda, cuda:N or cuda:all",
                   sb_excerpt(text).text);
}

struct sb_device_choice sb_device_choose(const char *text)
{
    struct sb_device_choice choice = {SIMRT_CPU, .all = true};
    if (strcmp(text, "auto") != 0)
        parse(text, &choice);
    return choice;
}

struct sb_formatted sb_device_label(const struct sb_device_choice *choice)
{
    struct sb_formatted label = {"cpu"};
    if (choice->backend == SIMRT_CUDA)
        snprintf(label.text, sizeof label.text, "cuda:%u", choice->ordinal);
    return label;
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
    if (device->info->backend == SIMRT_CUDA)
        identity.gpu_name = device->info->name;
    if (gpu && gpu->mig != SB_YES && !device->info->uses_host_memory)
        identity.gpu_memory = (struct sb_gpu_memory){sb_gpu_read(gpu, SB_GPU_MEMORY_TOTAL_BYTES),
                                                     sb_gpu_read(gpu, SB_GPU_MEMORY_BUS_BITS),
                                                     sb_gpu_read(gpu, SB_GPU_MEMORY_CLOCK_MAX_MHZ)};
    cJSON *platform = sb_platform_detect(&identity);
    device->name = identity.gpu_name ? identity.gpu_name : identity.cpu_name;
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
        .workers = device->choice.backend == SIMRT_CPU ? threads : 0,
        .reserved_cpus = device->reserved_cpus,
        .staging_threads = device->staging_threads,
    };
    device->engine = simrt_engine_open(&options, &device->fault);
    if (!device->engine)
        return fail_to_open(device, error);
    device->info = simrt_engine_describe(device->engine);
    sb_throttle_open(&device->throttle, device->info, "");
    identify(device);

    size_t tallies = options.backend == SIMRT_CUDA ? SB_CUDA_TALLIES : device->info->workers;
    return simrt_buffer_allocate(&device->tallies, device->engine,
                                 tallies * sizeof(struct sb_tally), &device->fault) ||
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

/* CUDA leaves a sick GPU out, as if the host had none or one fewer. NVML still counts it. */
static bool check_none_is_sick(bool cuda_works, struct sb_error *error)
{
    struct sb_gpus gpus;
    struct sb_error cause;
    const char *devices = getenv("CUDA_VISIBLE_DEVICES");
    if (devices && !sb_gpus_count_named(devices))
        return true;
    if (!sb_gpus_open(&gpus, &cause))
        return cuda_works || cause.kind == SB_ERROR_UNSUPPORTED ||
               SB_FAIL(error, SB_ERROR_SYSTEM, "the GPU driver is faulty: %s", cause.message);
    size_t index = 0;
    while (index < gpus.count &&
           !(gpus.items[index].lost && sb_gpus_may_name(&gpus, devices, index)))
        index++;
    bool ok = index == gpus.count ||
              SB_FAIL(error, SB_ERROR_SYSTEM,
                      "GPU %zu of NVML's %zu does not answer; to measure only the others, name "
                      "them by UUID in CUDA_VISIBLE_DEVICES",
                      index, gpus.count);
    sb_gpus_release(&gpus);
    return ok;
}

static bool visit_each(struct sb_device_choice choice, size_t threads, sb_device_visitor *visit,
                       const void *params, struct sb_results *results, struct sb_error *error)
{
    struct sb_device first = {.choice = choice, .count = 1};
    if (first.choice.all && !simrt_device_count(first.choice.backend, &first.count, &first.fault))
        return sb_device_fail(&first, error);
    for (unsigned i = 0; i < first.count; i++) {
        struct sb_device device = first;
        device.choice.ordinal += i;
        bool ok = sb_device_open(&device, threads, error) && visit(&device, params, results, error);
        if (results)
            results->abandoned |= device.abandoned;
        sb_device_release(&device);
        if (!ok)
            return SB_FAIL_WITHIN(error, "%s", sb_device_label(&device.choice).text);
    }
    return true;
}

bool sb_devices_visit(const char *text, size_t threads, sb_device_visitor *visit,
                      const void *params, struct sb_results *results, struct sb_error *error)
{
    struct sb_device_choice choice = sb_device_choose(text);
    bool ok = visit_each(choice, threads, visit, params, results, error);
    bool may_lack_some = ok ? choice.all : error->kind == SB_ERROR_UNSUPPORTED;
    if (choice.backend == SIMRT_CUDA && may_lack_some &&
        !check_none_is_sick(ok || results->rows, error))
        return false;
    return ok;
}

/* Even one that no driver has taken. */
static bool has_gpu(const char *root)
{
    struct sb_arena arena = {0};
    bool found = sb_pci_gpus(root, &arena).count;
    sb_arena_release(&arena);
    struct sb_gpus gpus;
    found |= sb_gpus_open(&gpus, &(struct sb_error){0}) && gpus.count;
    sb_gpus_release(&gpus);
    return found;
}

bool sb_devices_find(const char *text, const char *root, struct sb_device_choice *first,
                     unsigned *count, struct sb_error *error)
{
    *first = sb_device_choose(text);
    *count = 1;
    if (first->backend == SIMRT_CPU && !first->all)
        return true;
    struct sb_device gpus = {0};
    bool automatic = first->backend == SIMRT_CPU, masked = getenv("CUDA_VISIBLE_DEVICES");
    bool works = simrt_device_count(SIMRT_CUDA, &gpus.count, &gpus.fault);
    if ((!works || first->all || first->ordinal >= gpus.count) && !check_none_is_sick(works, error))
        return false;
    if (works) {
        first->backend = SIMRT_CUDA;
        *count = first->all ? gpus.count : 1;
        return true;
    }
    if (!automatic || gpus.fault.status != SIMRT_UNSUPPORTED)
        return sb_device_fail(&gpus, error);
    bool is_meant = masked || !BUILT_WITH_CUDA;
    return !has_gpu(root) ||
           SB_FAIL(error, is_meant ? SB_ERROR_UNSUPPORTED : SB_ERROR_SYSTEM,
                   "this host has an NVIDIA GPU that cannot be used: %s; for the CPU, name the "
                   "device cpu",
                   gpus.fault.message);
}

bool sb_device_run(struct sb_device *device, const struct simrt_task *task, struct sb_error *error)
{
    return simrt_engine_run(device->engine, task, &device->fault) || sb_device_fail(device, error);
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

enum sb_source sb_device_source(const struct sb_device *device, uint64_t bytes, int arrays)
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
    uint64_t least = info->backend == SIMRT_CPU && info->last_level_bytes ? 256 << 20 : 1 << 30;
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

bool sb_device_total_tallies(struct sb_device *device, struct sb_tally *total,
                             struct sb_error *error)
{
    struct sb_arena arena = {0};
    size_t count = device->tallies.bytes / sizeof *total;
    struct sb_tally *parts = sb_arena_alloc(&arena, count, sizeof *parts);
    bool ok =
        simrt_buffer_download(&device->tallies, 0, parts, device->tallies.bytes, &device->fault);
    *total = (struct sb_tally){0};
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

void sb_device_add_share(const struct sb_device *device, double percent, cJSON *row)
{
    sb_row_add_figure(row, "ceiling_percent", percent);
    if (device->is_ceiling_derived && isfinite(percent))
        sb_json_add_string(row, "ceiling_basis", "derived");
}

cJSON *sb_device_add_row(const struct sb_device *device, struct sb_results *results)
{
    return sb_device_describe(device, sb_results_add_row(results));
}

cJSON *sb_device_describe(const struct sb_device *device, cJSON *row)
{
    sb_json_add_string(row, "device", sb_device_label(&device->choice).text);
    sb_json_add_string(row, "device_name", device->name);
    if (device->choice.backend == SIMRT_CUDA) {
        struct sb_text uuid = {0};
        sb_text_puts(&uuid, "GPU");
        for (size_t i = 0; i < sizeof device->info->uuid; i++) {
            bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
            sb_text_printf(&uuid, "%s%02x", starts_group ? "-" : "", device->info->uuid[i]);
        }
        sb_json_add_string(row, "device_uuid", uuid.data);
        sb_text_release(&uuid);
    }
    return row;
}
