/* The `latency` workload: the time of one dependent load, over growing working sets. */
#include <inttypes.h>

#include "bench/harness.h"
#include "kernels/chase.h"

enum {
    LEAST_BYTES = 1024,
    PASS_STEPS = 1 << 14,
    /* A GPU's L1 is empty at each launch, so a pass must make that first lap count for little. */
    GPU_L1_LAPS = 256,
};

struct params {
    const char *device;
    uint64_t min_bytes, max_bytes;
    int64_t seed;
    struct sb_sampling sampling;
};

/* One device's run. */
struct latency {
    struct sb_device *device;
    struct simrt_buffer nodes;
    struct sb_chase_job job;
};

static bool is_power_of_two(uint64_t value)
{
    return (value & (value - 1)) == 0;
}

/* The sizes are the powers of two and the points halfway between them. */
static bool is_on_ladder(uint64_t bytes)
{
    return is_power_of_two(bytes % 3 ? bytes : bytes / 3);
}

static uint64_t next_size(uint64_t bytes)
{
    return bytes + bytes / (is_power_of_two(bytes) ? 2 : 3);
}

static bool check_params(const void *values, struct sb_error *error)
{
    const struct params *params = values;
    bool min_fits = is_on_ladder(params->min_bytes);
    if (!min_fits || !is_on_ladder(params->max_bytes))
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "'%s' must be a power of two or 1.5 times one, such as 64MiB or 96MiB, "
                       "got %" PRIu64,
                       min_fits ? "max_size" : "min_size",
                       min_fits ? params->max_bytes : params->min_bytes);
    return sb_check_size_order(params->min_bytes, params->max_bytes, error);
}

static void state_promise(const void *values, struct sb_promise *promise)
{
    const struct params *params = values;
    promise->device = params->device;
    promise->direction = "from the device's own memory to one thread";
    sb_harness_promise(&params->sampling, promise);
    sb_promise_range(promise, "size_bytes", params->min_bytes, params->max_bytes);
    for (uint64_t bytes = params->min_bytes; bytes <= params->max_bytes; bytes = next_size(bytes))
        promise->rows_per_device++;
}

static bool verify(void *context, uint64_t passes, struct sb_error *error)
{
    struct latency *latency = context;
    const struct sb_chase_job *job = &latency->job;
    struct sb_kernel_tally before, total;
    if (!sb_device_total_tallies(latency->device, &before, error) ||
        !sb_device_run_kernel(latency->device, SB_KERNEL_CHASE_CHECK, job, error) ||
        !sb_device_total_tallies(latency->device, &total, error))
        return false;
    if (total.right - before.right != job->count)
        return SB_FAIL(error, SB_ERROR_EVIDENCE, "%" PRIu64 " of %zu links are right",
                       total.right - before.right, job->count);
    if (total.sum != sb_chase_place(job, passes * job->steps))
        return SB_FAIL(error, SB_ERROR_EVIDENCE,
                       "the chase is at the wrong node after %" PRIu64 " steps",
                       passes * job->steps);
    return true;
}

/* The last node links to itself, which would make any size look like L1. */
static bool corrupt(void *context, struct sb_error *error)
{
    struct latency *latency = context;
    size_t offset = (latency->job.count - 1) * latency->job.stride_bytes;
    const char *last = latency->job.nodes + offset;
    return simrt_buffer_upload(&latency->nodes, offset, &last, sizeof last,
                               &latency->device->fault) ||
           sb_device_fail(latency->device, error);
}

static void add_row(const struct latency *latency, uint64_t bytes, const struct sb_timing *timing,
                    struct sb_results *results)
{
    const struct simrt_engine_info *info = latency->device->info;
    struct sb_formatted fits_in = {"memory"};
    for (size_t i = info->cache_count; i-- > 0;)
        if (bytes <= info->caches[i].bytes)
            snprintf(fits_in.text, sizeof fits_in.text, "L%u", info->caches[i].level);

    cJSON *row = sb_device_add_row(latency->device, results);
    sb_json_add_integer(row, "size_bytes", (int64_t)bytes);
    sb_json_add_integer(row, "stride_bytes", (int64_t)latency->job.stride_bytes);
    sb_json_add_string(row, "fits_in", info->last_level_bytes ? fits_in.text : "unknown");
    sb_harness_report_time(timing, 1e9 / (double)latency->job.steps, row, "latency_ns");
    sb_harness_report(latency->device, timing, results, row);
}

/* Enough to replace what linking left in the caches: two laps, or twice what the caches hold. */
static uint64_t count_warm_up_steps(const struct simrt_engine_info *info, uint64_t bytes)
{
    bool exceeds_caches = info->last_level_bytes && bytes > info->last_level_bytes;
    return 2 * (exceeds_caches ? info->last_level_bytes : bytes) / info->line_bytes;
}

static bool measure(struct latency *latency, const struct sb_sampling *sampling, uint64_t bytes,
                    struct sb_results *results, struct sb_error *error)
{
    const struct simrt_engine_info *info = latency->device->info;
    struct sb_chase_job *job = &latency->job;
    job->count = bytes / job->stride_bytes;
    job->steps = PASS_STEPS;
    if (sb_device_is_gpu(latency->device) && !info->is_cpu && bytes <= 2 * info->caches[0].bytes)
        job->steps += job->count * GPU_L1_LAPS;

    /* No reset: going back to the start would revisit the lines that the warm-up just cached. */
    const struct sb_trial trial = {
        .pass = sb_device_task(latency->device, SB_KERNEL_CHASE_RUN, job),
        .warm_up_passes = count_warm_up_steps(info, bytes) / job->steps,
        .context = latency,
        .verify = verify,
        .corrupt = corrupt,
    };
    struct sb_timing timing;
    if (!sb_device_clear_tallies(latency->device, error) ||
        !sb_device_run_kernel(latency->device, SB_KERNEL_CHASE_LINK, job, error) ||
        !sb_harness_measure(latency->device, sampling, &trial, &timing, error))
        return false;
    add_row(latency, bytes, &timing, results);
    return true;
}

static bool run_on_device(struct sb_device *device, const void *values, struct sb_results *results,
                          struct sb_error *error)
{
    const struct params *params = values;
    struct latency latency = {.device = device};
    if (!sb_device_check_room(device, (double)params->max_bytes, error))
        return false;
    if (!simrt_buffer_allocate(&latency.nodes, device->engine, params->max_bytes, &device->fault))
        return sb_device_fail(device, error);
    latency.job = (struct sb_chase_job){
        .nodes = latency.nodes.data,
        .stride_bytes = device->info->line_bytes,
        .seed = (uint64_t)params->seed,
        .tallies = device->tallies.data,
    };
    bool ok = true;
    for (uint64_t bytes = params->min_bytes; ok && bytes <= params->max_bytes;
         bytes = next_size(bytes))
        ok = measure(&latency, &params->sampling, bytes, results, error);
    simrt_buffer_release(&latency.nodes);
    return ok;
}

static bool run(const void *values, struct sb_results *results, struct sb_error *error)
{
    const struct params *params = values;
    return sb_devices_run_each(params->device, 1, run_on_device, params, results, error);
}

static const struct sb_key keys[] = {
    SB_DEVICE_KEY(struct params),
    {"min_size", SB_KEY_SIZE, offsetof(struct params, min_bytes),
     .help = "The first working set: a power of two, or 1.5 times one.", .fallback = "4KiB",
     .min = LEAST_BYTES, .max = 0x1p63},
    {"max_size", SB_KEY_SIZE, offsetof(struct params, max_bytes),
     .help = "The last working set, likewise.", .fallback = "1GiB", .min = LEAST_BYTES,
     .max = 0x1p63},
    SB_SAMPLING_KEYS(struct params, "250ms"),
    {0},
};

static const struct sb_column columns[] = {
    SB_DEVICE_COLUMNS,
    {"size_bytes", SB_COLUMN_SIZE, .help = "The working set.", .heading = "size",
     .coordinate = true},
    {"stride_bytes", SB_COLUMN_SIZE, .help = "The size of a node: one cache line."},
    {"fits_in", SB_COLUMN_TEXT,
     .help = "The innermost cache whose stated size holds the working set, or memory, or unknown.",
     .heading = "fits in"},
    {"latency_ns", SB_COLUMN_NUMBER, .help = "The median time of one load.", .heading = "ns",
     .metric = "latency", .unit = "ns", .better = "lower"},
    SB_SPREAD_COLUMNS("latency_ns"),
    SB_HARNESS_COLUMNS,
    {0},
};

const struct sb_workload sb_latency_workload = {
    .name = "latency",
    .summary = "Load latency: a pointer chase over growing sizes, which shows each cache level",
    .example = "simbench bench latency\n"
               "simbench bench latency --device cuda --max-size 256MiB --csv latency.csv",
    .traits = 1U << SB_TRAIT_STEPPED,
    .params = keys,
    .params_size = sizeof(struct params),
    .columns = columns,
    .check = check_params,
    .promise = state_promise,
    .run = run,
};
