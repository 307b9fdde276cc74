/* The `bind` workload: what it costs to get memory of each binding, and to give it back. */
#include <math.h>
#include <stdlib.h>

#include "bench/samples.h"
#include "core/clock.h"
#include "workloads/sharing/sharing.h"

enum phase {
    ALLOCATE,
    FIRST_TOUCH,
    REGISTER,
    UNREGISTER,
    FREE,
    PHASES,
};

static const char *const phase_names[] = {"allocate",   "first_touch", "register",
                                          "unregister", "free",        NULL};

struct params {
    const char *device;
    int binding;
    struct sb_sweep sweep;
    uint64_t max_managed_bytes;
    struct sb_sampling sampling;
};

/* The cycles of one binding and size. */
struct series {
    struct sb_sides *sides;
    enum simrt_binding binding;
    uint64_t bytes, cycles;
    struct sb_error lacks[PHASES]; /* why a phase is left out, where the kind is not zero */
    struct sb_samples samples[PHASES];
    double lap_s;
    const char *stop;
};

static bool check_params(const void *values, struct sb_error *error)
{
    return sb_sweep_check(&((const struct params *)values)->sweep, error);
}

static void state_promise(const void *values, struct sb_promise *promise)
{
    const struct params *params = values;
    promise->device = params->device;
    promise->rows_per_device = PHASES * sb_promise_bindings(promise, params->binding) *
                               sb_sweep_promise(&params->sweep, promise);
    promise->may_skip = true;
    promise->direction = "between the process and the kernel or the GPU's driver";
    promise->result_scope = "phase";
    promise->timing_boundary = "the host's clock around one phase on one thread";
}

static void start_lap(struct series *series)
{
    series->lap_s = sb_clock_now_s();
}

/* The first cycle warms up. */
static void end_lap(struct series *series, enum phase phase)
{
    double seconds = sb_clock_now_s() - series->lap_s;
    if (series->cycles)
        sb_samples_add(&series->samples[phase], seconds);
}

static bool touch(struct series *series, volatile uint64_t *words, struct sb_error *error)
{
    const uint64_t key = sb_random_at(series->bytes, series->cycles);
    const size_t count = series->bytes / sizeof *words;
    start_lap(series);
    for (size_t i = 0; i < count; i += SB_ACCESS_GRAIN_WORDS)
        words[i] = sb_access_word(key, i);
    end_lap(series, FIRST_TOUCH);
    if (getenv(SB_CORRUPT_VARIABLE))
        words[count - SB_ACCESS_GRAIN_WORDS] ^= 1;
    for (size_t i = 0; i < count; i += SB_ACCESS_GRAIN_WORDS)
        if (words[i] != sb_access_word(key, i))
            return SB_FAIL(error, SB_ERROR_EVIDENCE, "the page at offset %zu lost its word",
                           i * sizeof *words);
    return true;
}

/* Untimed: the last word of memory that only the GPU reaches must hold what is copied to it. */
static bool try_on_gpu(const struct series *series, const struct simrt_shared *shared,
                       struct sb_error *error)
{
    struct sb_device *gpu = series->sides->owner;
    const struct simrt_buffer buffer = {
        .data = simrt_shared_address(shared, gpu->info->backend, &gpu->fault),
        .bytes = shared->bytes,
        .engine = gpu->engine};
    uint64_t sent = sb_random_at(series->bytes, series->cycles), found = ~sent;
    size_t offset = buffer.bytes - sizeof sent;
    if (!simrt_buffer_upload(&buffer, offset, &sent, sizeof sent, &gpu->fault) ||
        !simrt_buffer_download(&buffer, offset, &found, sizeof found, &gpu->fault))
        return sb_device_fail(gpu, error);
    return (found == sent && !getenv(SB_CORRUPT_VARIABLE)) ||
           SB_FAIL(error, SB_ERROR_EVIDENCE, "the last word is not what was written");
}

static bool try_registering(struct series *series, struct simrt_shared *shared,
                            struct sb_error *error)
{
    struct sb_device *gpu = series->sides->owner;
    start_lap(series);
    if (!simrt_shared_register(shared, &gpu->fault)) {
        sb_device_fail(gpu, error);
        series->lacks[REGISTER] = series->lacks[UNREGISTER] = *error;
        return error->kind == SB_ERROR_UNSUPPORTED;
    }
    end_lap(series, REGISTER);
    start_lap(series);
    simrt_shared_unregister(shared);
    end_lap(series, UNREGISTER);
    return true;
}

static bool run_cycle(struct series *series, struct sb_error *error)
{
    struct sb_device *owner = series->sides->owner;
    struct simrt_shared shared;
    start_lap(series);
    if (!simrt_shared_allocate(&shared, owner->engine, series->binding, series->bytes,
                               &owner->fault))
        return sb_device_fail(owner, error);
    end_lap(series, ALLOCATE);
    uint64_t *words = sb_host_address(&shared, &owner->fault);
    if (!words)
        sb_device_fail(owner, &series->lacks[FIRST_TOUCH]);
    bool ok = (words ? touch(series, words, error) : try_on_gpu(series, &shared, error)) &&
              (simrt_shared_confirm(&shared, &owner->fault) || sb_device_fail(owner, error)) &&
              (series->lacks[REGISTER].kind || try_registering(series, &shared, error));
    start_lap(series);
    simrt_shared_release(&shared);
    end_lap(series, FREE);
    series->cycles++;
    return ok;
}

static bool are_precise(const struct series *series, double percent)
{
    for (enum phase phase = 0; phase < PHASES; phase++)
        if (!series->lacks[phase].kind && !sb_samples_are_precise(&series->samples[phase], percent))
            return false;
    return true;
}

/* The precision is judged only as the cycles double, since judging sorts the samples. */
static bool run_cycles(struct series *series, struct sb_error *error)
{
    const struct sb_sampling *sampling = &((const struct params *)series->sides->params)->sampling;
    struct simrt_shared shared;
    if (!sb_sides_allocate(series->sides, series->binding, series->bytes, &shared, error))
        return false;
    simrt_shared_release(&shared);
    double end_s = sb_clock_now_s() + sampling->max_time_s;
    while (!series->stop) {
        if (!run_cycle(series, error))
            return false;
        if (series->cycles <= SB_SAMPLES_FOR_INTERVAL)
            continue;
        if (!(series->cycles & (series->cycles - 1)) &&
            are_precise(series, sampling->precision_percent))
            series->stop = "precision";
        else if (sb_clock_now_s() >= end_s)
            series->stop = "max_time";
    }
    return true;
}

/* `failure` is NULL if the cycles ended well. */
static void add_row(const struct series *series, enum phase phase, const struct sb_error *failure)
{
    cJSON *row = sb_sides_add_row(series->sides, series->binding);
    sb_json_add_integer(row, "size_bytes", (int64_t)series->bytes);
    sb_json_add_string(row, "phase", phase_names[phase]);
    if ((failure && sb_row_excuse(row, failure)) || sb_row_excuse(row, &series->lacks[phase]))
        return;
    sb_row_set_supported(row);
    if (!failure) {
        struct sb_timing timing = {.pass_s = sb_samples_summarize(&series->samples[phase])};
        sb_harness_report_time(&timing, 1e6, row, "time_us");
    }
    sb_json_add_integer(row, "samples", (int64_t)series->samples[phase].count);
    sb_json_add_string(row, "stop", failure ? "failed_check" : series->stop);
    sb_json_add_string(row, "result_scope", "phase");
    sb_results_set_check(series->sides->results, row, failure);
}

static bool run_binding(struct sb_sides *sides, enum simrt_binding binding, struct sb_error *error)
{
    const struct sb_sweep *sweep = &((const struct params *)sides->params)->sweep;
    for (uint64_t bytes = sweep->min_bytes; bytes <= sweep->max_bytes; bytes *= SB_SIZE_STEP) {
        struct series series = {sides, binding, bytes, .cycles = 0};
        if (binding >= SIMRT_PINNED || !sides->gpu) {
            sb_error_set(&series.lacks[REGISTER], SB_ERROR_UNSUPPORTED, "%s",
                         sides->gpu
                             ? "the GPU has it from its allocation on, so it is not registered"
                             : "registering needs a GPU");
            series.lacks[UNREGISTER] = series.lacks[REGISTER];
        }
        bool ok = run_cycles(&series, error);
        if (!ok && error->kind != SB_ERROR_UNSUPPORTED && error->kind != SB_ERROR_EVIDENCE)
            return false;
        for (enum phase phase = 0; phase < PHASES; phase++)
            add_row(&series, phase, ok ? NULL : error);
    }
    return true;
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
    return sb_sides_run_each(params->device, 1, run_on_sides, params, results, error);
}

static const struct sb_key keys[] = {
    SB_DEVICE_KEY(struct params),
    SB_BINDING_KEY(struct params),
    SB_MAX_MANAGED_KEY(struct params),
    SB_SWEEP_KEYS(struct params, "256MiB", SB_MAX_SHARED_BYTES),
    SB_STOPPING_KEYS(struct params, "250ms"),
    {0},
};

static const struct sb_column columns[] = {
    SB_DEVICE_COLUMNS,
    SB_BINDING_COLUMN,
    {"size_bytes", SB_COLUMN_SIZE, .help = "How much was asked for.", .heading = "size",
     .coordinate = true},
    {"phase", SB_COLUMN_TEXT, .help = "The step in the memory's life.", .heading = "phase",
     .allowed = phase_names, .coordinate = true},
    SB_SUPPORT_COLUMNS,
    {"time_us", SB_COLUMN_NUMBER, .help = "Its median time.", .heading = "us", .metric = "time",
     .unit = "us", .better = "lower"},
    SB_SPREAD_COLUMNS("time_us"),
    SB_SAMPLING_COLUMNS,
    {"result_scope", SB_COLUMN_TEXT, .help = "What was timed: phase."},
    SB_CHECK_COLUMN,
    {0},
};

const struct sb_workload sb_bind_workload = {
    .name = "bind",
    .summary = "The cost to allocate, first touch, register and free, for each binding and size",
    .example = "simbench bench bind\n"
               "simbench bench bind --device cuda --min-size 1MiB --csv bind.csv",
    .params = keys,
    .params_size = sizeof(struct params),
    .columns = columns,
    .check = check_params,
    .promise = state_promise,
    .run = run,
    .show = sb_sharing_show,
};
