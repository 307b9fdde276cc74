/* The `probe` workload: the platform, and which bindings and policies work on it. */
#include <stdlib.h>
#include <string.h>

#include "bench/grid.h"
#include "workloads/sharing/accessor.h"

enum {
    TRIAL_BYTES = 64 << 10,
};

struct params {
    const char *device;
    int binding;
};

static void state_promise(const void *values, struct sb_promise *promise)
{
    const struct params *params = values;
    promise->device = params->device;
    const struct sb_backend *backend = sb_device_backend(params->device);
    promise->rows_per_device = (size_t)__builtin_popcount(backend->policies) *
                               sb_promise_bindings(promise, params->binding);
    promise->may_skip = true;
    promise->direction = "between each side and memory of each binding";
    promise->result_scope = "end_to_end";
    promise->timing_boundary = "nothing is timed";
    for (enum sb_policy policy = 0; policy < SB_POLICIES; policy++)
        if (sb_backend_has_policy(backend, policy))
            sb_promise_text(promise, "policy", sb_policy_names[policy]);
}

static bool try_pass(struct sb_accessor *accessor, struct sb_error *error)
{
    struct sb_trial trial = sb_accessor_trial(accessor);
    return trial.reset(accessor, error) &&
           (!getenv(SB_CORRUPT_VARIABLE) || trial.corrupt(accessor, error)) &&
           sb_device_run(accessor->device, &trial.pass, error) &&
           (!getenv(SB_CORRUPT_VARIABLE) || trial.corrupt(accessor, error)) &&
           trial.verify(accessor, 1, error);
}

static bool try_policy(struct sb_sides *sides, const struct simrt_shared *shared,
                       enum sb_policy policy, struct sb_error *error)
{
    const uint64_t key = sb_random_at(shared->binding, policy);
    struct sb_accessor reader = {false, .job = {policy, .key = key}};
    if (!sb_accessor_aim(&reader, sides, shared, error))
        return false;
    struct sb_accessor writer = {true, reader.job, reader.device};
    if ((sb_policy_loads(policy) && !try_pass(&reader, error)) ||
        (sb_policy_stores(policy) && !try_pass(&writer, error)))
        return false;
    /* The CPU's address must lead to the same memory, if it has one. */
    struct sb_accessor witness = {false, .job = {SB_PLAIN, .key = key}};
    return !sb_accessor_aim(&witness, sides, shared, error) ||
           sb_accessor_check_memory(&witness, error);
}

static bool run_binding(struct sb_sides *sides, enum simrt_binding binding, struct sb_error *error)
{
    struct simrt_shared shared;
    bool ready = sb_sides_allocate(sides, binding, TRIAL_BYTES, &shared, error), ok = true;
    for (enum sb_policy policy = 0; policy < SB_POLICIES; policy++) {
        if (!sb_backend_has_policy(sides->owner->backend, policy))
            continue;
        bool works = ready && try_policy(sides, &shared, policy, error);
        ok = works || error->kind == SB_ERROR_UNSUPPORTED || error->kind == SB_ERROR_EVIDENCE;
        if (!ok)
            break;
        cJSON *row = sb_sides_add_row(sides, binding);
        sb_json_add_string(row, "platform", sides->owner->platform);
        sb_json_add_string(row, "policy", sb_policy_names[policy]);
        if (!works && sb_row_excuse(row, error))
            continue;
        sb_row_set_supported(row);
        sb_results_set_check(sides->results, row, works ? NULL : error);
    }
    simrt_shared_release(&shared);
    return ok;
}

static bool run_on_sides(struct sb_sides *sides, struct sb_error *error)
{
    const struct params *params = sides->params;
    return sb_sides_each_binding(sides, params->binding, run_binding, error);
}

static bool run(const void *values, struct sb_results *results, struct sb_error *error)
{
    const struct params *params = values;
    if (!sb_sides_run_each(params->device, 1, run_on_sides, params, results, error))
        return false;
    /* The CPU's rows say nothing about a GPU. */
    const struct sb_backend *backend = sb_device_backend(params->device);
    if (!sb_choice_needs_gpu(backend, params->binding) || results->failed)
        return true;
    const char *reason = "";
    SB_JSON_EACH (row, results->rows) {
        if (strcmp(sb_json_get_text(row, "policy"), sb_policy_names[backend->ordinary.load]) != 0)
            continue;
        if (sb_json_get(row, "check"))
            return true;
        if (!*reason && sb_row_is_of_gpu_memory(row))
            reason = sb_json_get_text(row, "reason");
    }
    return SB_FAIL(error, SB_ERROR_UNSUPPORTED, "the GPU could load from no memory: %s", reason);
}

static void show(const struct sb_results *results, FILE *stream)
{
    static const struct sb_grid_mark marks[] = {
        {"passed", "works", SB_STYLE_GOOD},
        {"", "-", SB_STYLE_PLAIN},
        {"failed", "wrong", SB_STYLE_BAD},
        {0},
    };
    sb_grid_write(&(struct sb_grid){"platform", "check", marks}, results, stream);
    sb_sharing_write_reasons(results, stream);
}

static const struct sb_key keys[] = {
    SB_DEVICE_KEY(struct params),
    SB_BINDING_KEY(struct params),
    {0},
};

static const struct sb_column columns[] = {
    SB_DEVICE_COLUMNS,
    {"platform", SB_COLUMN_TEXT, .help = "The known platform that the device is, or UNKNOWN."},
    SB_BINDING_COLUMN,
    {"policy", SB_COLUMN_TEXT, .help = "How it was accessed.", .coordinate = true},
    SB_SUPPORT_COLUMNS,
    {"check", SB_COLUMN_TEXT, .help = "Whether the policy's loads and stores moved the right data.",
     .allowed = sb_check_names},
    {0},
};

const struct sb_workload sb_probe_workload = {
    .name = "probe",
    .summary = "The detected platform, and which bindings and policies work on it",
    .example = "simbench bench probe\n"
               "simbench bench probe --device cuda:all --csv probe.csv",
    .params = keys,
    .params_size = sizeof(struct params),
    .columns = columns,
    .promise = state_promise,
    .run = run,
    .show = show,
};
