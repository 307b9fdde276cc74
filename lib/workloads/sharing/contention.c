/* The `contention` workload: how much two readers of memory slow each other down. */
#include <math.h>
#include <stdlib.h>

#include "bench/samples.h"
#include "workloads/sharing/competitors.h"

enum {
    MAX_ROUNDS = 1000,
    TRIES_PER_ROUND = 3,
};

static const char *const reader_names[] = {"cpu", "other_cores", "gpu", NULL};

struct params {
    const char *device;
    int binding;
    uint64_t size_bytes, max_managed_bytes; /* 0 for the default */
    int64_t threads, rounds, min_overlap_percent, seed;
    double window_s;
};

/* One device's run. The first reader is the CPU, in ordinary memory. The second is the GPU or the
 * other cores, in memory of each binding. */
struct contention {
    const struct params *params;
    struct sb_sides sides[2];
    struct simrt_buffer ordinary;
    struct sb_competitor competitors[2];
    uint64_t bytes[2];
};

/* The rounds that count. */
struct record {
    size_t count;
    double least_overlap, best_refused;
    double alone[2][MAX_ROUNDS], together[2][MAX_ROUNDS], slowdown[2][MAX_ROUNDS];
};

static const char *name_reader(const struct params *params, size_t index)
{
    return reader_names[index ? 1 + sb_device_names_gpu(params->device) : 0];
}

static bool check_params(const void *values, struct sb_error *error)
{
    return sb_check_shared_size("size", ((const struct params *)values)->size_bytes, error);
}

static void state_promise(const void *values, struct sb_promise *promise)
{
    const struct params *params = values;
    promise->device = params->device;
    promise->rows_per_device = 2 * sb_promise_bindings(promise, params->binding);
    promise->may_skip = true;
    promise->direction = "from memory to two readers at once";
    promise->result_scope = "kernel";
    promise->timing_boundary = "windows in which a reader runs alone, and in which both run";
    sb_promise_text(promise, "reader", name_reader(params, 0));
    sb_promise_text(promise, "reader", name_reader(params, 1));
    sb_promise_range(promise, "overlap_percent", (uint64_t)params->min_overlap_percent, 100);
    sb_promise_range(promise, "samples", SB_SAMPLES_FOR_INTERVAL, (uint64_t)params->rounds);
    if (params->size_bytes)
        sb_promise_integer(promise, "size_bytes", params->size_bytes);
}

/* A reader that lacked its CPU while alone would flatter the slowdown, so that voids a round too.
 */
static bool run_round(struct contention *run, struct record *record, struct sb_error *error)
{
    const double window_s = run->params->window_s;
    struct sb_effort alone[2], together[2];
    if (!sb_competitors_run(&run->competitors[0], 1, window_s, &alone[0], error) ||
        !sb_competitors_run(run->competitors, 2, window_s, together, error) ||
        !sb_competitors_run(&run->competitors[1], 1, window_s, &alone[1], error))
        return false;
    double overlap = sb_efforts_overlap(together, 2);
    double proven =
        fmin(overlap, fmin(sb_efforts_overlap(&alone[0], 1), sb_efforts_overlap(&alone[1], 1)));
    if (100 * proven < (double)run->params->min_overlap_percent) {
        record->best_refused = fmax(record->best_refused, proven);
        return true;
    }
    for (size_t i = 0; i < 2; i++) {
        record->alone[i][record->count] = alone[i].gb_per_s;
        record->together[i][record->count] = together[i].gb_per_s;
        record->slowdown[i][record->count] = alone[i].gb_per_s / together[i].gb_per_s;
    }
    record->least_overlap = record->count++ ? fmin(record->least_overlap, overlap) : overlap;
    return true;
}

static bool run_rounds(struct contention *run, struct record *record, struct sb_error *error)
{
    const size_t rounds = (size_t)run->params->rounds;
    for (size_t i = 0; i < 2; i++) {
        struct sb_competitor *competitor = &run->competitors[i];
        struct sb_trial trial = sb_accessor_trial(&competitor->reader);
        *competitor = (struct sb_competitor){.reader = competitor->reader};
        if (!trial.reset(trial.context, error) ||
            (getenv(SB_CORRUPT_VARIABLE) && !trial.corrupt(trial.context, error)))
            return false;
    }
    struct sb_effort warm_up[2];
    bool ok = sb_competitors_run(run->competitors, 2, run->params->window_s, warm_up, error);
    for (size_t i = 0; ok && record->count < rounds && i < TRIES_PER_ROUND * rounds; i++)
        ok = run_round(run, record, error);
    for (size_t i = 0; ok && i < 2; i++)
        ok = sb_accessor_check_reads(&run->competitors[i].reader, run->competitors[i].words_read,
                                     error);
    return ok;
}

static void add_figures(const struct contention *run, size_t index, struct record *record,
                        cJSON *row)
{
    const struct sb_device *device = run->competitors[index].reader.device;
    struct sb_timing ratios = {.pass_s =
                                   sb_stats_summarize(record->slowdown[index], record->count)};
    sb_harness_report_time(&ratios, 1, row, "slowdown");
    sb_json_add_figure(row, "alone_gb_per_s", sb_stats_median(record->alone[index], record->count));
    sb_json_add_figure(row, "together_gb_per_s",
                       sb_stats_median(record->together[index], record->count));
    sb_json_add_integer(row, "overlap_percent", (int64_t)(100 * record->least_overlap));
    if (device->info->workers)
        sb_json_add_integer(row, "threads", (int64_t)device->info->workers);
    sb_json_add_string(row, "source",
                       sb_source_names[sb_device_source(device, run->bytes[index], 1)]);
}

/* `failure` is NULL if the rounds ended well. */
static void add_row(const struct contention *run, enum simrt_binding binding, size_t index,
                    struct record *record, const struct sb_error *failure)
{
    cJSON *row = sb_sides_add_row(&run->sides[0], binding);
    sb_json_add_string(row, "reader", name_reader(run->params, index));
    sb_json_add_integer(row, "size_bytes", (int64_t)run->bytes[index]);
    if (failure && sb_row_excuse(row, failure))
        return;
    if (!failure && record->count < SB_SAMPLES_FOR_INTERVAL) {
        char reason[160];
        snprintf(reason, sizeof reason,
                 "only %zu rounds had a proven overlap of %d%%, and the next best had %d%%; is the "
                 "host busy?",
                 record->count, (int)run->params->min_overlap_percent,
                 (int)(100 * record->best_refused));
        sb_row_set_inconclusive(row, reason);
        return;
    }
    sb_row_set_supported(row);
    if (!failure)
        add_figures(run, index, record, row);
    sb_json_add_integer(row, "samples", (int64_t)record->count);
    sb_json_add_string(row, "result_scope", "kernel");
    sb_results_set_check(run->sides[0].results, row, failure);
}

static bool run_binding(struct contention *run, enum simrt_binding binding, struct sb_error *error)
{
    const struct params *params = run->params;
    struct sb_sides *sides = &run->sides[1];
    struct record record = {0};
    struct simrt_shared shared;
    run->bytes[1] = params->size_bytes ? params->size_bytes : sb_sides_memory_bytes(sides, binding);
    run->competitors[1].reader.job = (struct sb_access_job){
        sides->owner->backend->ordinary.load, .key = sb_random_at((uint64_t)params->seed, 1)};
    bool ready = sb_sides_allocate(sides, binding, run->bytes[1], &shared, error) &&
                 sb_accessor_aim(&run->competitors[1].reader, sides, &shared, error);
    bool ok = ready && run_rounds(run, &record, error);
    simrt_shared_release(&shared);
    if (!ok && error->kind != (ready ? SB_ERROR_EVIDENCE : SB_ERROR_UNSUPPORTED))
        return false;
    for (size_t i = 0; i < 2; i++)
        add_row(run, binding, i, &record, ok ? NULL : error);
    return true;
}

/* Beside a GPU, one core is left to the thread that feeds it. */
static bool open_groups(struct contention *run, const struct sb_sides *all, struct sb_error *error)
{
    size_t cores = all->cpu.info->workers, threads = (size_t)run->params->threads;
    if (!threads)
        threads = cores < 2 ? 1 : all->gpu ? cores - 1 : cores / 2;
    size_t needed = threads + (all->gpu ? 1 : threads);
    if (needed > cores)
        return SB_FAIL(error, SB_ERROR_UNSUPPORTED,
                       SB_NOT_APPLICABLE
                       "it needs %zu cores, and the affinity mask and the cgroup's quota allow %zu",
                       needed, cores);
    if (run->params->size_bytes && run->params->size_bytes < threads * SB_SHARED_GRAIN_BYTES)
        return SB_FAIL(error, SB_ERROR_UNSUPPORTED,
                       SB_NOT_APPLICABLE "each of %zu threads needs 4 KiB of 'size'", threads);
    for (size_t i = 0; i < 2; i++) {
        bool is_second_group = i && !all->gpu;
        run->sides[i] = *all;
        run->sides[i].cpu = (struct sb_device){.reserved_cpus = is_second_group ? threads : 0};
        if (!sb_device_open(&run->sides[i].cpu, threads, error))
            return false;
    }
    return true;
}

static bool prepare_cpu(struct contention *run, struct sb_error *error)
{
    const struct params *params = run->params;
    struct sb_device *cpu = &run->sides[0].cpu;
    uint64_t bytes =
        params->size_bytes ? params->size_bytes : sb_sides_memory_bytes(&run->sides[0], SIMRT_THP);
    if (!sb_device_check_room(cpu, 2 * (double)bytes, error))
        return false;
    if (!simrt_buffer_allocate(&run->ordinary, cpu->engine, bytes, &cpu->fault))
        return sb_device_fail(cpu, error);
    run->bytes[0] = bytes;
    run->competitors[0].reader = (struct sb_accessor){
        .job = {SB_PLAIN, run->ordinary.data, bytes / sizeof(uint64_t),
                sb_random_at((uint64_t)params->seed, 0), cpu->tallies.data},
        .device = cpu,
    };
    return true;
}

static bool run_on_sides(struct sb_sides *sides, struct sb_error *error)
{
    struct contention run = {.params = sides->params};
    sides->max_managed_bytes = run.params->max_managed_bytes;
    bool ok = open_groups(&run, sides, error) && prepare_cpu(&run, error);
    for (enum simrt_binding binding = 0; ok && binding < SIMRT_ALL_BINDINGS; binding++)
        ok = !sb_binding_is_chosen(sides->owner->backend, run.params->binding, binding) ||
             run_binding(&run, binding, error);
    simrt_buffer_release(&run.ordinary);
    sb_device_release(&run.sides[0].cpu);
    sb_device_release(&run.sides[1].cpu);
    return ok;
}

static bool run(const void *values, struct sb_results *results, struct sb_error *error)
{
    const struct params *params = values;
    return sb_sides_run_each(params->device, 0, run_on_sides, params, results, error);
}

static const struct sb_key keys[] = {
    SB_DEVICE_KEY(struct params),
    SB_BINDING_KEY(struct params),
    SB_MAX_MANAGED_KEY(struct params),
    {"size", SB_KEY_SIZE, offsetof(struct params, size_bytes),
     .help = "The size of each reader's buffer, a multiple of 4 KiB. Without it, as for stream.",
     .min = SB_SHARED_GRAIN_BYTES, .max = SB_MAX_SHARED_BYTES},
    {"threads", SB_KEY_INTEGER, offsetof(struct params, threads),
     .help = "Threads of a CPU reader. Without it, half of the cores, or beside a GPU all but one.",
     .min = 1, .max = 65536},
    {"window", SB_KEY_DURATION, offsetof(struct params, window_s),
     .help = "How long each reader runs alone in a round, and both together.", .fallback = "50ms",
     .min = 0.001, .max = 10},
    {"rounds", SB_KEY_INTEGER, offsetof(struct params, rounds),
     .help = "How many to count; three times as many may be tried.", .fallback = "12",
     .min = SB_SAMPLES_FOR_INTERVAL, .max = MAX_ROUNDS},
    {"min_overlap", SB_KEY_INTEGER, offsetof(struct params, min_overlap_percent),
     .help = "A round counts only if its readers were provably busy for this much of each window.",
     .value_name = "PERCENT", .fallback = "90", .min = 0, .max = 100},
    SB_SEED_KEY(struct params),
    {0},
};

static const struct sb_column columns[] = {
    SB_DEVICE_COLUMNS,
    SB_BINDING_COLUMN,
    {"reader", SB_COLUMN_TEXT,
     .help = "Whose figures these are. The binding is that of gpu or other_cores.",
     .heading = "reader", .allowed = reader_names, .coordinate = true},
    {"size_bytes", SB_COLUMN_SIZE, .help = "The size of its buffer.", .heading = "size"},
    SB_SUPPORT_COLUMNS,
    {"threads", SB_COLUMN_INTEGER, .help = "Its CPU threads.", .nullable = true},
    {"alone_gb_per_s", SB_COLUMN_NUMBER, .help = "Its median rate alone, in 10^9 bytes a second.",
     .heading = "alone GB/s"},
    {"together_gb_per_s", SB_COLUMN_NUMBER, .help = "And while the other ran.",
     .heading = "together"},
    {"slowdown", SB_COLUMN_NUMBER,
     .help = "The median of each round's rate alone over its rate together; 1 is none.",
     .heading = "slowdown", .metric = "slowdown", .unit = "ratio", .better = "lower"},
    SB_SPREAD_COLUMNS("slowdown"),
    {"overlap_percent", SB_COLUMN_INTEGER,
     .help =
         "In each round that counts, both were busy at once for at least this much of the window.",
     .heading = "overlap %"},
    SB_SOURCE_COLUMN,
    {"samples", SB_COLUMN_INTEGER, .help = "The rounds that count.", .heading = "rounds"},
    SB_SCOPE_COLUMN,
    SB_CHECK_COLUMN,
    {0},
};

const struct sb_workload sb_contention_workload = {
    .name = "contention",
    .summary = "How much the CPU and a GPU, or two groups of cores, slow each other's reads",
    .example = "simbench bench contention\n"
               "simbench bench contention --device cuda --binding pinned --csv contention.csv",
    .params = keys,
    .params_size = sizeof(struct params),
    .columns = columns,
    .check = check_params,
    .promise = state_promise,
    .run = run,
    .show = sb_sharing_show,
};
