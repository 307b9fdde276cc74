/* The `memtest` workload: writes patterns over most of a device's memory, and reads them back. */
#include <inttypes.h>
#include <math.h>

#include "bench/series.h"
#include "host/memory.h"
#include "kernels/pattern.h"

/* A step takes some milliseconds on a fast device, and under a second on a slow one. */
#define GPU_STEP_BYTES ((size_t)16 << 30)
#define WORKER_STEP_BYTES ((size_t)64 << 20)

enum {
    ALL = SB_PATTERNS,
    GRAIN_BYTES = 4096,
    GPU_SHARE_PERCENT = 90,
    HOST_SHARE_PERCENT = 50,
    MEMORY_CACHE_RATIO = 4,
};

/* A round, which shows every bit in both states. The places to inject at are its two writes. */
enum sweep {
    WRITE,
    CHECK,
    WRITE_INVERSE,
    CHECK_INVERSE,
    SWEEPS,
};

static const char *const pattern_names[] = {"address", "walking", "random", "all", NULL};
static const char *const place_names[] = {"pattern", "inverse", NULL};

struct params {
    struct sb_series_params series;
    int pattern;
    double share_percent;
    uint64_t size_bytes;
};

struct memtest {
    struct simrt_buffer memory;
    double free_bytes;
    size_t step_words;
    struct sb_pattern_job job; /* of the latest step */
    enum sweep sweep;
    uint64_t rounds[SB_PATTERNS];
};

static bool choose_kinds(const void *values, bool on_gpu, unsigned *kinds, struct sb_error *error)
{
    const struct params *params = values;
    (void)on_gpu;
    (void)error;
    *kinds = params->pattern == ALL ? (1U << ALL) - 1 : 1U << params->pattern;
    return true;
}

static bool choose_size(struct sb_lane *lane, size_t *bytes, struct sb_error *error)
{
    const struct params *params = lane->params;
    struct memtest *test = lane->state;
    struct sb_device *device = &lane->device;
    bool is_host = device->info->uses_host_memory;
    if (!is_host && !simrt_engine_free_bytes(device->engine, bytes, &device->fault))
        return sb_device_fail(device, error);
    test->free_bytes = is_host ? sb_host_memory_read("").available_bytes : (double)*bytes;
    *bytes = params->size_bytes;
    if (*bytes)
        return true;
    if (isnan(test->free_bytes))
        return SB_FAIL(error, SB_ERROR_UNSUPPORTED, "the free memory is unknown: give a size");
    double percent = params->share_percent > 0 ? params->share_percent
                     : is_host                 ? HOST_SHARE_PERCENT
                                               : GPU_SHARE_PERCENT;
    size_t most = device->info->most_buffer_bytes;
    *bytes =
        (size_t)fmin(test->free_bytes * percent / 100, most ? (double)most - 0x1p20 : INFINITY) /
        GRAIN_BYTES * GRAIN_BYTES;
    return *bytes || SB_FAIL(error, SB_ERROR_UNSUPPORTED,
                             "%g%% of the free memory is less than %d bytes", percent, GRAIN_BYTES);
}

/* Writes or checks the next piece of the memory. */
static bool write_or_check(struct sb_lane *lane, bool checks, struct sb_error *error)
{
    struct memtest *test = lane->state;
    struct sb_pattern_job *job = &test->job;
    size_t words = test->memory.bytes / sizeof *job->words;
    job->begin = job->end % words;
    job->end = words - job->begin > test->step_words ? job->begin + test->step_words : words;
    return sb_device_run_kernel(
        &lane->device, checks ? SB_KERNEL_PATTERN_CHECK : SB_KERNEL_PATTERN_WRITE, job, error);
}

static bool is_at_end(const struct memtest *test)
{
    return test->job.end * sizeof *test->job.words == test->memory.bytes;
}

/* The first write places each page beside the worker that will test it. */
static bool open_lane(struct sb_lane *lane, unsigned kinds, struct sb_error *error)
{
    struct memtest *test = lane->state;
    struct sb_device *device = &lane->device;
    size_t bytes = 0, workers = device->info->workers;
    (void)kinds;
    if (!choose_size(lane, &bytes, error) || !sb_device_check_room(device, (double)bytes, error))
        return false;
    if (!simrt_buffer_allocate(&test->memory, device->engine, bytes, &device->fault))
        return sb_device_fail(device, error);
    test->step_words = (workers ? workers * WORKER_STEP_BYTES : GPU_STEP_BYTES) / sizeof(uint64_t);
    test->job = (struct sb_pattern_job){
        .inverted = true, .words = test->memory.data, .tallies = device->tallies.data};
    while (!is_at_end(test) && sb_lane_beat(lane))
        if (!write_or_check(lane, false, error))
            return false;
    return true;
}

static bool check_piece(struct sb_lane *lane, struct sb_error *error)
{
    const struct sb_pattern_job *job = &((struct memtest *)lane->state)->job;
    struct sb_kernel_tally total;
    if (!sb_device_clear_tallies(&lane->device, error) || !write_or_check(lane, true, error) ||
        !sb_device_total_tallies(&lane->device, &total, error))
        return false;
    struct sb_damage damage = {place_names[job->inverted], sizeof *job->words, total.first,
                               total.mismatched};
    if (total.mismatched)
        return sb_lane_fail(lane, &damage, error);
    return sb_tally_check_count(&total, job->end - job->begin, error);
}

/* All of the memory is written before any is checked, so that caches cannot answer for it, and a
 * write that lands at another address shows. */
static bool step(struct sb_lane *lane, double budget_s, bool over, struct sb_error *error)
{
    const struct params *params = lane->params;
    struct memtest *test = lane->state;
    struct sb_series_row *span = &lane->span;
    struct sb_pattern_job *job = &test->job;
    bool checks = test->sweep == CHECK || test->sweep == CHECK_INVERSE;
    (void)budget_s;
    job->pattern = (unsigned)span->kind;
    job->round = test->rounds[span->kind];
    job->seed = sb_random_at((uint64_t)params->series.seed, job->round);
    job->inverted = test->sweep >= WRITE_INVERSE;
    if (!(checks ? check_piece(lane, error) : write_or_check(lane, false, error)))
        return false;
    if (!is_at_end(test))
        return true;
    span->work += (double)test->memory.bytes * 1e-9;
    test->sweep = (test->sweep + 1) % SWEEPS;
    if (test->sweep == WRITE) {
        test->rounds[span->kind]++;
        span->complete = over;
    }
    return checks || !sb_injection_is_due(&lane->injection, job->inverted, span->number) ||
           sb_injection_flip(&lane->injection, &lane->device, &test->memory, test->memory.bytes,
                             error);
}

static void describe(const struct sb_lane *lane, const struct sb_series_row *span, cJSON *row)
{
    const struct memtest *test = lane->state;
    double bytes = (double)test->memory.bytes;
    double cache_ratio = bytes / (double)lane->device.info->last_level_bytes;
    sb_json_add_integer(row, "size_bytes", (int64_t)test->memory.bytes);
    sb_json_add_figure(row, "share_percent", 100 * bytes / test->free_bytes);
    sb_json_add_figure(row, "cache_ratio", cache_ratio);
    sb_json_add_integer(row, "rounds", llround(span->work * 1e9 / bytes) / SWEEPS);
    if (cache_ratio >= MEMORY_CACHE_RATIO && cache_ratio < INFINITY)
        sb_device_add_share(
            &lane->device,
            100 * sb_json_get_number(row, "gb_per_s") / lane->device.ceiling_gb_per_s, row);
}

static void close_lane(struct sb_lane *lane)
{
    simrt_buffer_release(&((struct memtest *)lane->state)->memory);
}

static const struct sb_column summary_columns[] = {SB_SUMMARY_COLUMNS("pattern", "GB/s"), {0}};

static const struct sb_series series = {
    .kinds = pattern_names,
    .places = place_names,
    .kind_column = "pattern",
    .rate_column = "gb_per_s",
    .rate_unit = "GB/s",
    .summary_columns = summary_columns,
    .state_bytes = sizeof(struct memtest),
    .choose_kinds = choose_kinds,
    .open = open_lane,
    .step = step,
    .describe = describe,
    .close = close_lane,
};

static bool check_params(const void *values, struct sb_error *error)
{
    const struct params *params = values;
    if (params->size_bytes && params->share_percent > 0)
        return SB_FAIL(error, SB_ERROR_INPUT, "give 'size' or 'share', not both");
    if (params->size_bytes % GRAIN_BYTES)
        return SB_FAIL(error, SB_ERROR_INPUT, "'size' must be a multiple of %d, got %" PRIu64,
                       GRAIN_BYTES, params->size_bytes);
    return sb_series_check(&series, params, error);
}

static void state_promise(const void *values, struct sb_promise *promise)
{
    const struct params *params = values;
    sb_series_promise(&series, params, promise);
    promise->direction = "to and from the device's own memory";
    if (params->size_bytes)
        sb_promise_range(promise, "size_bytes", params->size_bytes, params->size_bytes);
}

static bool run(const void *params, struct sb_results *results, struct sb_error *error)
{
    return sb_series_run(&series, params, results, error);
}

static const struct sb_key keys[] = {
    {"pattern", SB_KEY_CHOICE, offsetof(struct params, pattern), .neutral = true,
     .help = "What to write; with all they take turns, a row each.", .fallback = "all",
     .choices = pattern_names},
    {"share", SB_KEY_NUMBER, offsetof(struct params, share_percent), .neutral = true,
     .help = "How much of the free memory to test. Without it, 90 on a GPU, and 50 of what the "
             "host and its cgroup have available.",
     .value_name = "PERCENT", .min = 0.001, .max = 99},
    {"size", SB_KEY_SIZE, offsetof(struct params, size_bytes),
     .help = "In place of a share, exactly this much on each device: a multiple of 4 KiB.",
     .min = GRAIN_BYTES, .max = 0x1p63},
    SB_SERIES_KEYS("PLACE is pattern or inverse: the memory while it holds that."),
    {0},
};

static const struct sb_column columns[] = {
    SB_SPAN_COLUMNS,
    {"pattern", SB_COLUMN_TEXT, .help = "Which one was written.", .coordinate = true},
    {"size_bytes", SB_COLUMN_SIZE, .help = "The memory under test."},
    {"share_percent", SB_COLUMN_NUMBER, .help = "Its share of what was free at the start.",
     .nullable = true},
    {"cache_ratio", SB_COLUMN_NUMBER,
     .help = "Its size over the last-level caches'. Below 4, they may answer in its place.",
     .nullable = true},
    {"rounds", SB_COLUMN_INTEGER,
     .help = "How often the pattern and its inverse were both written and checked."},
    {"gb_per_s", SB_COLUMN_NUMBER,
     .help = "Bytes written and bytes checked, in 10^9 a second, over the whole span.",
     .metric = "bandwidth", .unit = "GB/s", .better = "higher"},
    {"ceiling_percent", SB_COLUMN_NUMBER,
     .help = "The rate's share of a known device's pin bandwidth, at a cache ratio of 4 or more.",
     .nullable = true},
    SB_CEILING_BASIS_COLUMN,
    SB_SERIES_COLUMNS,
    {0},
};

const struct sb_workload sb_memtest_workload = {
    .name = "memtest",
    .summary = "Memory test: address, walking-bit and random patterns over the free memory",
    .example = "simbench bench memtest --duration 1h --csv memtest.csv\n"
               "simbench bench memtest --device cpu --share 80\n"
               "simbench bench memtest --size 1GiB --inject pattern:4096:3",
    .traits = 1U << SB_TRAIT_MEMORY_BOUND,
    .params = keys,
    .params_size = sizeof(struct params),
    .columns = columns,
    .check = check_params,
    .promise = state_promise,
    .run = run,
    .looks_for_faults = true,
    .series = &series,
};
