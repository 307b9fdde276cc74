/* The `access` workload: the bandwidth of each side's reads and writes, by binding and policy. */
#include "kernels/cpu/access.h"
#include "bench/shares.h"
#include "workloads/sharing/accessor.h"

enum {
    ALL_OPERATIONS = 4,
};

static const char *const operation_names[] = {"cpu_read", "cpu_write", "gpu_read", "gpu_write",
                                              NULL};
static const char *const operation_choices[] = {"cpu_read",  "cpu_write", "gpu_read",
                                                "gpu_write", "all",       NULL};

struct params {
    const char *device;
    int binding, policy, operation;
    uint64_t size_bytes, max_managed_bytes; /* 0 for the default */
    int64_t threads, seed;
    struct sb_sampling sampling;
};

static int operation_of(enum sb_policy policy, bool writes)
{
    return 2 * !sb_policy_is_cpu(policy) + writes;
}

static bool is_selected(const struct params *params, enum sb_policy policy, bool writes)
{
    return (params->policy == SB_POLICIES || params->policy == (int)policy) &&
           (params->operation == ALL_OPERATIONS ||
            params->operation == operation_of(policy, writes)) &&
           sb_backend_has_policy(sb_device_backend(params->device), policy) &&
           (writes ? sb_policy_stores(policy) : sb_policy_loads(policy));
}

static bool check_params(const void *values, struct sb_error *error)
{
    const struct params *params = values;
    const struct sb_backend *backend = sb_device_backend(params->device);
    bool selects_any = false;
    if (params->policy != SB_POLICIES &&
        !sb_backend_has_policy(backend, (enum sb_policy)params->policy))
        return SB_FAIL(error, SB_ERROR_INPUT, "the policy %s needs %s, and the device is %s",
                       sb_policy_names[params->policy],
                       backend->is_gpu ? "another back end" : "a GPU", params->device);
    for (enum sb_policy policy = 0; policy < SB_POLICIES; policy++)
        selects_any |= is_selected(params, policy, false) || is_selected(params, policy, true);
    if (!selects_any)
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "the device %s has no operation %s with the policy %s", params->device,
                       operation_choices[params->operation], sb_policy_names[params->policy]);
    return sb_check_shared_size("size", params->size_bytes, error) &&
           sb_check_shared_size("max_managed", params->max_managed_bytes, error);
}

static void state_promise(const void *values, struct sb_promise *promise)
{
    const struct params *params = values;
    promise->device = params->device;
    promise->direction = "between a side's threads and memory of the row's binding";
    sb_harness_promise(&params->sampling, promise);
    if (params->sampling.clock == SIMRT_CLOCK_DEVICE)
        promise->timing_boundary =
            sb_device_backend(params->device)->capabilities & SB_HAS_NVML ||
                    !sb_device_names_gpu(params->device)
                ? "from the first thread's start to the last thread's end, or CUDA events around "
                  "kernels that were enqueued beforehand"
                : "from the first thread's start to the last thread's end, or the device's stamps "
                  "around kernels that were enqueued beforehand";
    for (enum sb_policy policy = 0; policy < SB_POLICIES; policy++) {
        size_t rows =
            (size_t)is_selected(params, policy, false) + is_selected(params, policy, true);
        if (rows)
            sb_promise_text(promise, "policy", sb_policy_names[policy]);
        promise->rows_per_device += rows;
    }
    promise->rows_per_device *= sb_promise_bindings(promise, params->binding);
    promise->may_skip = true;
    if (params->size_bytes)
        sb_promise_integer(promise, "size_bytes", params->size_bytes);
}

static void report(const struct sb_sides *sides, const struct sb_accessor *accessor,
                   const struct sb_timing *timing, cJSON *row)
{
    const struct sb_device *device = accessor->device;
    uint64_t bytes = accessor->job.count * sizeof(uint64_t);
    if (device == &sides->cpu)
        sb_json_add_integer(row, "threads", (int64_t)device->info->workers);
    sb_harness_report_rate(timing, (double)bytes / 1e9, row, "gb_per_s");
    sb_json_add_string(row, "source", sb_source_names[sb_device_source(device, bytes, 1)]);
    sb_harness_report(device, timing, sides->results, row);
}

/* `shared` is empty if the error says why. */
static bool measure(struct sb_sides *sides, struct sb_accessor *accessor,
                    const struct simrt_shared *shared, cJSON *row, struct sb_error *error)
{
    const struct params *params = sides->params;
    if (!shared->engine || !sb_accessor_aim(accessor, sides, shared, error))
        return sb_row_excuse(row, error);
    struct sb_timing timing;
    struct sb_trial trial = sb_accessor_trial(accessor);
    const struct sb_shares shares = {
        accessor->writes ? sb_cpu_access_write_share : sb_cpu_access_read_share, &accessor->job,
        accessor->job.count, .grain = SB_ACCESS_GRAIN_WORDS};
    if (!trial.reset(accessor, error) ||
        !sb_shares_balance(accessor->device, shares, &trial.pass, error) ||
        !sb_harness_measure(accessor->device, &params->sampling, &trial, &timing, error)) {
        cJSON_Delete(cJSON_DetachItemViaPointer(sides->results->rows, row));
        return false;
    }
    simrt_engine_rest(accessor->device->engine);
    sb_row_set_supported(row);
    report(sides, accessor, &timing, row);
    return true;
}

static bool run_binding(struct sb_sides *sides, enum simrt_binding binding, struct sb_error *error)
{
    const struct params *params = sides->params;
    uint64_t bytes = sb_sides_memory_bytes(sides, binding),
             most = sb_sides_most_bytes(sides, binding);
    bytes = params->size_bytes ? params->size_bytes : bytes < most ? bytes : most;
    struct simrt_shared shared;
    bool ok = sb_sides_allocate(sides, binding, bytes, &shared, error) ||
              error->kind == SB_ERROR_UNSUPPORTED;
    for (int writes = 0; writes < 2; writes++) {
        for (enum sb_policy policy = 0; ok && policy < SB_POLICIES; policy++) {
            if (!is_selected(params, policy, writes))
                continue;
            struct sb_accessor accessor = {
                writes, .job = {policy, .key = sb_random_at((uint64_t)params->seed, policy)}};
            cJSON *row = sb_sides_add_row(sides, binding);
            sb_json_add_string(row, "operation", operation_names[operation_of(policy, writes)]);
            sb_json_add_string(row, "policy", sb_policy_names[policy]);
            sb_json_add_integer(row, "size_bytes", (int64_t)bytes);
            ok = measure(sides, &accessor, &shared, row, error);
        }
    }
    simrt_shared_release(&shared);
    return ok;
}

static bool run_on_sides(struct sb_sides *sides, struct sb_error *error)
{
    const struct params *params = sides->params;
    sides->max_managed_bytes = params->max_managed_bytes;
    return sb_sides_each_binding(sides, params->binding, run_binding, error);
}

static bool run(const void *values, struct sb_results *results, struct sb_error *error)
{
    const struct params *params = values;
    return sb_sides_run_each(params->device, (size_t)params->threads, run_on_sides, params, results,
                             error);
}

bool sb_access_run_on_device(struct sb_device *device, const void *values,
                             struct sb_results *results, struct sb_error *error)
{
    const struct params *params = values;
    return sb_sides_run(device, (size_t)params->threads, run_on_sides, params, results, error) &&
           sb_check_any_measured(results, error);
}

static const struct sb_key keys[] = {
    SB_DEVICE_KEY(struct params),
    SB_BINDING_KEY(struct params),
    SB_MAX_MANAGED_KEY(struct params),
    {"policy", SB_KEY_CHOICE, offsetof(struct params, policy), .help = "How to access it.",
     .value_name = "POLICY", .fallback = "all", .choices = sb_policy_names},
    {"operation", SB_KEY_CHOICE, offsetof(struct params, operation), .neutral = true,
     .help = "Which side reads or writes.", .fallback = "all", .choices = operation_choices},
    {"size", SB_KEY_SIZE, offsetof(struct params, size_bytes),
     .help = "The size of the buffer, a multiple of 4 KiB. Without it, as for stream, but at most "
             "'max_managed' of managed memory.",
     .min = SB_SHARED_GRAIN_BYTES, .max = SB_MAX_SHARED_BYTES},
    {"threads", SB_KEY_INTEGER, offsetof(struct params, threads),
     .help = "CPU threads. Without it, as for stream.", .min = 1, .max = 65536},
    SB_SAMPLING_KEYS(struct params, "500ms"),
    {0},
};

static const struct sb_column columns[] = {
    SB_DEVICE_COLUMNS,
    SB_BINDING_COLUMN,
    {"operation", SB_COLUMN_TEXT, .help = "Which side did what.", .heading = "operation",
     .allowed = operation_names, .coordinate = true},
    {"policy", SB_COLUMN_TEXT, .help = "With which loads or stores.", .heading = "policy",
     .coordinate = true},
    {"size_bytes", SB_COLUMN_SIZE, .help = "The size of the buffer.", .heading = "size"},
    SB_SUPPORT_COLUMNS,
    {"threads", SB_COLUMN_INTEGER, .help = "CPU threads.", .nullable = true},
    {"gb_per_s", SB_COLUMN_NUMBER,
     .help = "The median rate in 10^9 bytes a second, counting the buffer once a pass.",
     .heading = "GB/s", .metric = "bandwidth", .unit = "GB/s", .better = "higher"},
    SB_SPREAD_COLUMNS("gb_per_s"),
    SB_SOURCE_COLUMN,
    SB_HARNESS_COLUMNS,
    {0},
};

const struct sb_workload sb_access_workload = {
    .name = "access",
    .summary = "Read and write bandwidth of the CPU and a GPU, for each binding and policy",
    .example = "simbench bench access --threads 1\n"
               "simbench bench access --device cuda --binding pinned --csv access.csv",
    .params = keys,
    .params_size = sizeof(struct params),
    .columns = columns,
    .check = check_params,
    .promise = state_promise,
    .run = run,
    .show = sb_sharing_show,
};
