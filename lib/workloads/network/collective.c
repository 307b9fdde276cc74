/* The `collective` workload: NCCL's operations over the GPUs of a host or a group, each checked. */
#include <inttypes.h>
#include <math.h>

#include "bench/harness.h"
#include "core/clock.h"
#include "workloads/network/collective_group.h"

#define LONGEST_SAMPLE_S 0.5 /* unless the iterations are given, or one takes longer */
#define SCOPE "end_to_end"

enum {
    ALL = SB_COLLECTIVES,
    USUAL_ITERATIONS = 20,
    WARM_UPS = 2, /* the first makes NCCL's connections, and the second shows the pace */
    LEAST_SAMPLES = 6,
    SIZE_FACTOR = 4,
    BLOCK_GRAIN_BYTES = 16,
};

static const char *const operation_names[] = {"all_reduce", "all_gather", "reduce_scatter",
                                              "all_to_all", "all",        NULL};

struct params {
    const char *device;
    int operation;
    uint64_t min_bytes, max_bytes;
    int64_t iterations, ranks_per_gpu, seed;
    double timeout_s;
    struct sb_sampling sampling;
};

struct sweep {
    const struct params *params;
    struct sb_collective_group group;
    const char *device_name, *nccl_version;
};

static bool is_chosen(const struct params *params, int operation)
{
    return params->operation == ALL || params->operation == operation;
}

/* Zero after the last, which is 'max_size' whether or not the steps meet it. */
static uint64_t next_size(const struct params *params, uint64_t bytes)
{
    if (bytes == params->max_bytes)
        return 0;
    return bytes * SIZE_FACTOR < params->max_bytes ? bytes * SIZE_FACTOR : params->max_bytes;
}

/* A size is that of a rank's larger buffer. But for all-reduce, that has a block for each rank. */
static uint64_t blocks_of(const struct sb_collective_step *step)
{
    return step->operation == SB_ALL_REDUCE ? 1 : step->ranks;
}

static uint64_t block_bytes(const struct sb_collective_step *step, uint64_t bytes)
{
    return blocks_of(step) == 1 ? bytes
                                : bytes / step->ranks / BLOCK_GRAIN_BYTES * BLOCK_GRAIN_BYTES;
}

/* The share of a buffer that each rank must send, at the least. */
static double bus_factor(const struct sb_collective_step *step)
{
    return (step->operation == SB_ALL_REDUCE ? 2.0 : 1.0) * (step->ranks - 1) / step->ranks;
}

/* Gives the time of an iteration on the slowest rank. */
static bool sample(struct sweep *sweep, double *seconds, struct sb_error *error)
{
    struct sb_collective_group *group = &sweep->group;
    group->step.seed = sb_random_at((uint64_t)sweep->params->seed, group->step.number);
    if (!sb_collective_lead(group, SB_TAKE_SAMPLE, error))
        return false;
    *seconds = 0;
    for (uint32_t i = 0; i < group->roster.ranks; i++)
        *seconds = fmax(*seconds, group->roster.reports[i].iteration_s);
    return true;
}

static bool warm_up(struct sweep *sweep, struct sb_error *error)
{
    double seconds = 0;
    sweep->group.step.iterations = 1;
    for (int i = 0; i < WARM_UPS; i++)
        if (!sample(sweep, &seconds, error))
            return false;
    sweep->group.step.iterations =
        sweep->params->iterations
            ? (uint32_t)sweep->params->iterations
            : (uint32_t)fmax(1, fmin(USUAL_ITERATIONS, LONGEST_SAMPLE_S / seconds));
    return true;
}

/* The precision is looked at only as the samples double, since each look may be a lucky one. */
static bool sample_enough(struct sweep *sweep, struct sb_timing *timing)
{
    const struct sb_sampling *sampling = timing->sampling;
    struct sb_arena arena = {0};
    double *times_s = NULL, seconds, deadline_s = sb_clock_now_s() + sampling->max_time_s;
    for (size_t look = LEAST_SAMPLES; !timing->stop && sample(sweep, &seconds, &timing->failure);) {
        *SB_ARENA_PUSH(&arena, times_s, timing->samples) = seconds;
        bool is_late = timing->samples >= LEAST_SAMPLES && sb_clock_now_s() >= deadline_s;
        if (timing->samples < look && !is_late)
            continue;
        struct sb_summary found = timing->pass_s = sb_stats_summarize(times_s, timing->samples);
        double error_s = fmax(found.high - found.median, found.median - found.low);
        if (100 * error_s <= sampling->precision_percent * found.median)
            timing->stop = "precision";
        else if (is_late)
            timing->stop = "max_time";
        look *= 2;
    }
    sb_arena_release(&arena);
    return timing->stop != NULL;
}

static void add_row(const struct sweep *sweep, uint64_t bytes, const struct sb_timing *timing,
                    struct sb_results *results)
{
    const struct sb_collective_step *step = &sweep->group.step;
    struct sb_device_choice device = sb_device_choose(sweep->params->device);
    uint64_t moved_bytes = block_bytes(step, bytes) * blocks_of(step);
    cJSON *row = sb_results_add_row(results);
    sb_json_add_string(row, "device",
                       device.all ? sweep->params->device : sb_device_label(&device).text);
    sb_json_add_string(row, "device_name", sweep->device_name);
    sb_json_add_string(row, "nccl_version", sweep->nccl_version);
    sb_json_add_integer(row, "hosts", step->hosts);
    sb_json_add_integer(row, "gpus", step->ranks / step->ranks_per_gpu);
    sb_json_add_integer(row, "ranks", step->ranks);
    sb_json_add_string(row, "operation", operation_names[step->operation]);
    sb_json_add_integer(row, "size_bytes", (int64_t)bytes);
    sb_json_add_integer(row, "moved_bytes", (int64_t)moved_bytes);
    if (timing->passed) {
        double gigabytes = 1e-9 * (double)moved_bytes;
        sb_json_add_figure(row, "time_us", 1e6 * timing->pass_s.median);
        sb_json_add_figure(row, "algorithm_gb_per_s", gigabytes / timing->pass_s.median);
        sb_harness_report_rate(timing, gigabytes * bus_factor(step), row, "bus_gb_per_s");
    }
    sb_json_add_integer(row, "iterations", step->iterations);
    sb_json_add_integer(row, "samples", (int64_t)timing->samples);
    sb_json_add_string(row, "stop", timing->passed ? timing->stop : "failed_check");
    sb_json_add_string(row, "result_scope", SCOPE);
    sb_results_set_check(results, row, timing->passed ? NULL : &timing->failure);
}

static bool measure(struct sweep *sweep, enum sb_collective operation, uint64_t bytes,
                    struct sb_results *results, struct sb_error *error)
{
    struct sb_collective_step *step = &sweep->group.step;
    struct sb_timing timing = {.sampling = &sweep->params->sampling};
    step->operation = operation;
    step->block_values = block_bytes(step, bytes) / sizeof(float);
    timing.passed = warm_up(sweep, &timing.failure) && sample_enough(sweep, &timing);
    if (!timing.passed && timing.failure.kind != SB_ERROR_EVIDENCE) {
        *error = timing.failure;
        return SB_FAIL_WITHIN(error, "%s of %s", operation_names[operation],
                              sb_format_size(bytes).text);
    }
    add_row(sweep, bytes, &timing, results);
    return true;
}

static bool check_ranks(const struct params *params, uint32_t ranks, struct sb_error *error)
{
    uint64_t least_bytes = (uint64_t)ranks * BLOCK_GRAIN_BYTES;
    if (ranks < 2)
        return SB_FAIL(error, SB_ERROR_UNSUPPORTED,
                       SB_NOT_APPLICABLE "a collective needs two ranks, and there is one GPU");
    return params->operation == SB_ALL_REDUCE || params->min_bytes >= least_bytes ||
           SB_FAIL(error, SB_ERROR_INPUT,
                   "'min_size' must be at least %" PRIu64 " bytes, to hold a block for each of "
                   "%" PRIu32 " ranks",
                   least_bytes, ranks);
}

static bool set_up(struct sweep *sweep, struct sb_error *error)
{
    struct sb_collective_group *group = &sweep->group;
    group->step.buffer_bytes = sweep->params->max_bytes;
    if (!sb_collective_gather(group, (uint32_t)sweep->params->ranks_per_gpu, error) ||
        !check_ranks(sweep->params, group->step.ranks, error))
        return false;
    if (!sb_collective_lead(group, SB_OPEN_GPU, error))
        return SB_FAIL_WITHIN(error, "setting up");
    const struct sb_rank_report *first = &group->roster.reports[0];
    int version = first->nccl_version;
    sweep->device_name = sb_arena_strdup(&group->arena, first->text);
    sweep->nccl_version = sb_arena_printf(&group->arena, "%d.%d.%d", version / 10000,
                                          version / 100 % 100, version % 100);
    group->step.id = first->id;
    return sb_collective_lead(group, SB_JOIN_RANKS, error) ||
           SB_FAIL_WITHIN(error, "joining the ranks");
}

static bool lead(struct sweep *sweep, struct sb_results *results, struct sb_error *error)
{
    const struct params *params = sweep->params;
    if (!set_up(sweep, error))
        return false;
    for (int operation = 0; operation < ALL; operation++)
        for (uint64_t bytes = params->min_bytes; bytes && is_chosen(params, operation);
             bytes = next_size(params, bytes))
            if (!measure(sweep, (enum sb_collective)operation, bytes, results, error))
                return false;
    return true;
}

static bool run(const void *values, struct sb_results *results, struct sb_error *error)
{
    const struct params *params = values;
    struct sweep sweep = {params, .group = {params->timeout_s, .own = {params->device}}};
    bool ok = sb_meeting_read(&sweep.group.meeting, error) &&
              (sweep.group.meeting.rank ? sb_collective_follow(&sweep.group, error)
                                        : lead(&sweep, results, error));
    sb_collective_release(&sweep.group);
    return ok;
}

static bool check_params(const void *values, struct sb_error *error)
{
    const struct params *params = values;
    if (params->min_bytes % sizeof(float) || params->max_bytes % sizeof(float))
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "'min_size' and 'max_size' must be multiples of 4 bytes, which is a value");
    return sb_check_size_order(params->min_bytes, params->max_bytes, error);
}

static void state_promise(const void *values, struct sb_promise *promise)
{
    const struct params *params = values;
    promise->device = params->device;
    promise->direction = "among all ranks";
    promise->result_scope = SCOPE;
    promise->timing_boundary = "the host's clock, from a barrier to the end of operations that "
                               "were enqueued back to back, on the slowest rank";
    sb_promise_range(promise, "ranks", 2, UINT32_MAX);
    for (int operation = 0; operation < ALL; operation++) {
        for (uint64_t bytes = params->min_bytes; bytes && is_chosen(params, operation);
             bytes = next_size(params, bytes)) {
            sb_promise_text(promise, "operation", operation_names[operation]);
            sb_promise_integer(promise, "size_bytes", bytes);
            promise->rows_per_device++;
        }
    }
}

static const struct sb_key keys[] = {
    {"device", SB_KEY_TEXT, offsetof(struct params, device), .neutral = true,
     .help = "The GPUs of each host that take part: cuda:all, or cuda:N for one.",
     .value_name = "DEVICE", .fallback = "cuda:all", .check = sb_device_check},
    {"operation", SB_KEY_CHOICE, offsetof(struct params, operation), .neutral = true,
     .help = "What the ranks do together.", .fallback = "all", .choices = operation_names},
    {"min_size", SB_KEY_SIZE, offsetof(struct params, min_bytes), .neutral = true,
     .help = "The first size of a rank's larger buffer; each next one is 4 times as large.",
     .fallback = "64KiB", .min = 4, .max = 0x1p40},
    {"max_size", SB_KEY_SIZE, offsetof(struct params, max_bytes), .neutral = true,
     .help = "The last size. A rank takes twice as much of its GPU's memory.", .fallback = "1GiB",
     .min = 4, .max = 0x1p40},
    {"iterations", SB_KEY_INTEGER, offsetof(struct params, iterations),
     .help = "The operations that a sample times back to back. Without it 20, or as many as take "
             "half a second.",
     .min = 1, .max = 10000},
    {"ranks_per_gpu", SB_KEY_INTEGER, offsetof(struct params, ranks_per_gpu),
     .help = "Above 1, all ranks talk through sockets: that tests the set-up, and no link's speed.",
     .fallback = "1", .min = 1, .max = 64},
    {"timeout", SB_KEY_DURATION, offsetof(struct params, timeout_s), .neutral = true,
     .help = "Give up, and name the missing rank, when no rank has made progress for this long.",
     .fallback = "2m", .min = 1, .max = 86400},
    SB_STOPPING_KEYS(struct params, "500ms"),
    SB_SEED_KEY(struct params),
    {0},
};

static const struct sb_column columns[] = {
    {"device", SB_COLUMN_TEXT, .help = "The GPUs of each host: cuda:all or cuda:N."},
    {"device_name", SB_COLUMN_TEXT, .help = "The model of rank 0's.", .nullable = true},
    {"nccl_version", SB_COLUMN_TEXT, .help = "That of rank 0."},
    {"hosts", SB_COLUMN_INTEGER, .help = "How many took part.", .heading = "hosts"},
    {"gpus", SB_COLUMN_INTEGER, .help = "On all of them together.", .heading = "GPUs"},
    {"ranks", SB_COLUMN_INTEGER, .help = "The processes on those GPUs.", .heading = "ranks"},
    {"operation", SB_COLUMN_TEXT, .help = "What they did together.", .heading = "operation",
     .coordinate = true},
    {"size_bytes", SB_COLUMN_SIZE, .help = "The size that was asked for.", .heading = "size",
     .coordinate = true},
    {"moved_bytes", SB_COLUMN_SIZE,
     .help = "A rank's larger buffer: the size, rounded down to equal blocks for all ranks."},
    {"time_us", SB_COLUMN_NUMBER, .help = "The median time of one operation on the slowest rank.",
     .heading = "us"},
    {"algorithm_gb_per_s", SB_COLUMN_NUMBER, .help = "The moved bytes over that time.",
     .heading = "alg GB/s"},
    {"bus_gb_per_s", SB_COLUMN_NUMBER,
     .help = "That rate times (ranks - 1) / ranks, and twice as much for all_reduce.",
     .heading = "bus GB/s", .metric = "bus_bandwidth", .unit = "GB/s", .better = "higher"},
    SB_SPREAD_COLUMNS("bus_gb_per_s"),
    {"iterations", SB_COLUMN_INTEGER, .help = "The operations in a sample."},
    SB_SAMPLING_COLUMNS,
    SB_SCOPE_COLUMN,
    SB_CHECK_COLUMN,
    {0},
};

const struct sb_workload sb_collective_workload = {
    .name = "collective",
    .needs = SB_HAS_NCCL,
    .summary = "NCCL's collective operations over many GPUs, with every value checked",
    .example = "simbench bench collective --csv collective.csv\n"
               "simbench bench collective --operation all_reduce --min-size 1GiB --max-size 8GiB\n"
               "simbench bench collective --ranks-per-gpu 2 --max-size 64MiB",
    .params = keys,
    .params_size = sizeof(struct params),
    .columns = columns,
    .check = check_params,
    .promise = state_promise,
    .run = run,
    .most_hosts = SIZE_MAX,
};
