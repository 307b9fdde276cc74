/* The `storage` workload: how fast a file loads into host or GPU memory. */
#include <inttypes.h>
#include <math.h>

#include "workloads/storage/sidecar.h"
#include "workloads/storage/trial.h"

enum {
    BOTH = 2, /* of two patterns, or two modes */
};

static const char *const pattern_names[] = {"sequential", "random", "all", NULL};
static const char *const mode_names[] = {"direct", "buffered", "all", NULL};
static const uint64_t block_sizes[] = {4 << 10, 16 << 10, 64 << 10, 256 << 10, 1 << 20, 4 << 20};
static const unsigned depths[] = {1, 32};

struct params {
    const char *device, *sidecar;
    struct sb_storage_wishes file;
    uint64_t block_bytes; /* 0 for each of block_sizes */
    int64_t depth;        /* 0 for each of depths */
    int pattern, mode;
    struct sb_sampling sampling;
};

/* The largest block and depth come last. */
struct shapes {
    struct sb_storage_shape items[SB_COUNT(block_sizes) * BOTH * BOTH * SB_COUNT(depths)];
    size_t count;
};

/* What the devices' runs share. */
struct storage {
    const struct params *params;
    struct sb_storage_file *file;
};

static struct shapes list_shapes(const struct params *params)
{
    struct shapes shapes = {0};
    for (size_t i = 0; i < SB_COUNT(shapes.items); i++) {
        size_t depth = i % SB_COUNT(depths), rest = i / SB_COUNT(depths);
        size_t block = rest / BOTH / BOTH;
        int mode = (int)(rest % BOTH), pattern = (int)(rest / BOTH % BOTH);
        if ((params->block_bytes && block) || (params->depth && depth) ||
            (params->mode != BOTH && params->mode != mode) ||
            (params->pattern != BOTH && params->pattern != pattern))
            continue;
        shapes.items[shapes.count++] = (struct sb_storage_shape){
            .block_bytes = params->block_bytes ? params->block_bytes : block_sizes[block],
            .random = pattern,
            .buffered = mode,
            .depth = params->depth ? (unsigned)params->depth : depths[depth],
        };
    }
    return shapes;
}

static bool check_params(const void *values, struct sb_error *error)
{
    const struct params *params = values;
    const struct shapes shapes = list_shapes(params);
    const struct sb_storage_shape *largest = &shapes.items[shapes.count - 1];
    uint64_t size_bytes = params->file.size_bytes;
    uint64_t queue_bytes = largest->block_bytes * largest->depth;
    if (params->block_bytes % SB_STORAGE_PAGE_BYTES)
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "'block_size' must be a multiple of 4 KiB, got %" PRIu64,
                       params->block_bytes);
    if (size_bytes % largest->block_bytes)
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "'size' must be a multiple of the block size, %s, got %" PRIu64,
                       sb_format_size(largest->block_bytes).text, size_bytes);
    if (queue_bytes > size_bytes || queue_bytes > SB_STORAGE_MAX_SAMPLE_BYTES)
        return SB_FAIL(error, SB_ERROR_INPUT, "%u blocks of %s in flight are %s, more than %s",
                       largest->depth, sb_format_size(largest->block_bytes).text,
                       sb_format_size(queue_bytes).text,
                       queue_bytes > size_bytes ? "'size'" : "the limit of 1 GiB");
    return true;
}

static void add_sidecar(const void *values, cJSON *artifacts)
{
    const struct params *params = values;
    sb_storage_sidecar_promise(params->sidecar, &params->file, artifacts);
}

static void promise_coordinates(const struct params *params, struct sb_promise *promise)
{
    for (size_t i = 0; i < (params->block_bytes ? 1 : SB_COUNT(block_sizes)); i++)
        sb_promise_integer(promise, "block_bytes",
                           params->block_bytes ? params->block_bytes : block_sizes[i]);
    for (size_t i = 0; i < (params->depth ? 1 : SB_COUNT(depths)); i++)
        sb_promise_integer(promise, "depth", params->depth ? (uint64_t)params->depth : depths[i]);
    for (int i = 0; i < BOTH; i++) {
        if (params->pattern == BOTH || params->pattern == i)
            sb_promise_text(promise, "pattern", pattern_names[i]);
        if (params->mode == BOTH || params->mode == i)
            sb_promise_text(promise, "mode", mode_names[i]);
    }
}

static void state_promise(const void *values, struct sb_promise *promise)
{
    const struct params *params = values;
    bool to_gpu = sb_device_names_gpu(params->device);
    promise->device = params->device;
    promise->rows_per_device = list_shapes(params).count;
    promise->direction = sb_device_backend(params->device)->capabilities & SB_REGISTERS_PAGES
                             ? "from a file, through pinned host memory, to the GPU's memory"
                         : to_gpu
                             ? "from a file, through pageable host memory, to the device's memory"
                             : "from a file to host memory";
    promise->result_scope = sb_storage_scope(&params->file);
    promise->timing_boundary =
        to_gpu
            ? "the host's clock, from the first read's submission to the end of the last "
              "blocking copy to the GPU"
            : "the host's clock, from the first read's submission until the last block is in its "
              "place";
    promise->add_artifacts = add_sidecar;
    promise_coordinates(params, promise);
    sb_promise_range(promise, "file_bytes", params->file.size_bytes, params->file.size_bytes);
    sb_promise_range(promise, "submitted_bytes", SB_STORAGE_PAGE_BYTES, INT64_MAX);
    if (params->file.require_nvme)
        sb_promise_text(promise, "drive_kind", sb_drive_kind_names[SB_DRIVE_NVME]);
}

static void add_figures(const struct sb_storage_shape *shape,
                        const struct sb_storage_outcome *outcome, cJSON *row)
{
    double sample_bytes = (double)outcome->sample_bytes;
    sb_harness_report_rate(&outcome->timing, sample_bytes / 1e9, row, "gb_per_s");
    if (!outcome->timing.passed)
        return;
    sb_json_add_figure(row, "mean_gb_per_s", (double)outcome->bytes / 1e9 / outcome->seconds);
    sb_json_add_figure(row, "reads_per_s",
                       sample_bytes / (double)shape->block_bytes / outcome->timing.pass_s.median);
    sb_json_add_integer(row, "sample_bytes", (int64_t)outcome->sample_bytes);
    sb_json_add_integer(row, "loaded_bytes", (int64_t)outcome->bytes);
    sb_json_add_integer(row, "submitted_bytes", (int64_t)outcome->counted.process_bytes);
    if (isfinite(outcome->counted.drive_bytes))
        sb_json_add_integer(row, "drive_bytes", (int64_t)outcome->counted.drive_bytes);
}

static bool measure(struct sb_storage_trial *trial, const struct sb_storage_shape *shape,
                    struct sb_results *results, struct sb_error *error)
{
    struct sb_storage_outcome outcome;
    if (!sb_storage_trial_measure(trial, shape, &outcome, error))
        return false;
    const struct sb_storage_file *file = trial->file;
    const struct sb_timing *timing = &outcome.timing;
    cJSON *row = sb_device_add_row(trial->device, results);
    sb_json_add_integer(row, "block_bytes", (int64_t)shape->block_bytes);
    sb_json_add_string(row, "pattern", pattern_names[shape->random]);
    sb_json_add_string(row, "mode", mode_names[shape->buffered]);
    sb_json_add_integer(row, "depth", shape->depth);
    add_figures(shape, &outcome, row);
    sb_json_add_integer(row, "file_bytes", (int64_t)file->wishes->size_bytes);
    sb_json_add_string(row, "drive_kind", sb_drive_kind_names[file->mount.drive.kind]);
    sb_json_add_integer(row, "samples", (int64_t)timing->samples);
    sb_json_add_string(row, "stop", timing->stop);
    sb_json_add_string(row, "result_scope", sb_storage_scope(file->wishes));
    sb_throttle_report(&trial->device->throttle, row);
    sb_results_set_check(results, row, timing->passed ? NULL : &timing->failure);
    return true;
}

/* The file is written last, once nothing else stands in the way. */
static bool prepare_once(const struct storage *storage, struct sb_error *error)
{
    if (storage->file->direct_fd >= 0)
        return true;
    uint64_t least_bytes = list_shapes(storage->params).items[0].block_bytes;
    if (!sb_storage_file_prepare(storage->file, least_bytes, error))
        return SB_FAIL_WITHIN(error, "'%s'", sb_excerpt(storage->params->file.path).text);
    return sb_storage_sidecar_write(storage->params->sidecar, storage->file, error);
}

static bool run_on_device(struct sb_device *device, const void *context, struct sb_results *results,
                          struct sb_error *error)
{
    const struct storage *storage = context;
    const struct shapes shapes = list_shapes(storage->params);
    struct sb_storage_ring *ring = sb_storage_ring_open(error);
    struct sb_storage_trial trial = {device, storage->file, ring,
                                     .sampling = &storage->params->sampling};
    bool ok = ring && sb_storage_trial_open(&trial, sb_device_is_gpu(device), error) &&
              prepare_once(storage, error);
    for (size_t i = 0; ok && i < shapes.count; i++)
        ok = measure(&trial, &shapes.items[i], results, error);
    sb_storage_ring_close(ring);
    sb_storage_trial_release(&trial);
    return ok;
}

static bool run(const void *values, struct sb_results *results, struct sb_error *error)
{
    const struct params *params = values;
    struct sb_storage_file file;
    const struct storage storage = {params, &file};
    bool ok = sb_storage_file_locate(&file, &params->file, error) ||
              SB_FAIL_WITHIN(error, "'%s'", sb_excerpt(params->file.path).text);
    ok = ok && sb_storage_sidecar_check(params->sidecar, error) &&
         sb_devices_run_each(params->device, 1, run_on_device, &storage, results, error);
    sb_storage_file_release(&file);
    return ok;
}

static const struct sb_key keys[] = {
    {"path", SB_KEY_TEXT, offsetof(struct params, file.path),
     .help = "A new file to write and read, on the storage to measure.", .value_name = "FILE",
     .required = true, .check = sb_key_check_path},
    SB_DEVICE_KEY(struct params),
    {"size", SB_KEY_SIZE, offsetof(struct params, file.size_bytes),
     .help = "The size of the file; make it larger than any cache below the kernel.",
     .fallback = "1GiB", .min = SB_STORAGE_PAGE_BYTES, .max = 0x1p50},
    {"reuse", SB_KEY_FLAG, offsetof(struct params, file.reuse),
     .help = "Keep the file, and read one that an earlier run kept."},
    {"require_nvme", SB_KEY_FLAG, offsetof(struct params, file.require_nvme),
     .help = "Refuse all but a local NVMe drive: no virtual or stacked device."},
    {"block_size", SB_KEY_SIZE, offsetof(struct params, block_bytes),
     .help = "The size of a read. Without it, each power of four from 4 KiB to 4 MiB.",
     .min = SB_STORAGE_PAGE_BYTES, .max = SB_STORAGE_MAX_SAMPLE_BYTES},
    {"pattern", SB_KEY_CHOICE, offsetof(struct params, pattern), .neutral = true,
     .help = "The order of the reads.", .fallback = "all", .choices = pattern_names},
    {"mode", SB_KEY_CHOICE, offsetof(struct params, mode),
     .help = "Read with O_DIRECT, or through a cold page cache.", .fallback = "all",
     .choices = mode_names},
    {"depth", SB_KEY_INTEGER, offsetof(struct params, depth),
     .help = "Reads in flight. Without it, 1 and 32.", .min = 1, .max = SB_STORAGE_MAX_DEPTH},
    {"sidecar", SB_KEY_TEXT, offsetof(struct params, sidecar),
     .help = "The JSON file that names the mount, file system and device.", .value_name = "FILE",
     .fallback = "storage.json", .check = sb_key_check_path},
    {"precision", SB_KEY_NUMBER, offsetof(struct params, sampling.precision_percent),
     .neutral = true, .help = "End a row early once the median's 95% interval is this close to it.",
     .value_name = "PERCENT", .fallback = "0.5", .min = 0, .max = 100},
    {"max_time", SB_KEY_DURATION, offsetof(struct params, sampling.max_time_s), .neutral = true,
     .help = "End a row when its samples, six or more, add up to this long.", .fallback = "1s",
     .min = 0.001, .max = 60},
    {"seed", SB_KEY_INTEGER, offsetof(struct params, file.seed), .neutral = true,
     .help = "Selects the file's contents and the random order.", .fallback = "1", .min = 0,
     .max = 0x1p63},
    {0},
};

static const struct sb_column columns[] = {
    SB_DEVICE_COLUMNS,
    {"block_bytes", SB_COLUMN_SIZE, .help = "The size of a read.", .heading = "block",
     .coordinate = true},
    {"pattern", SB_COLUMN_TEXT, .help = "sequential or random.", .heading = "pattern",
     .coordinate = true},
    {"mode", SB_COLUMN_TEXT, .help = "direct or buffered.", .heading = "mode", .coordinate = true},
    {"depth", SB_COLUMN_INTEGER, .help = "Reads in flight.", .heading = "depth",
     .coordinate = true},
    {"gb_per_s", SB_COLUMN_NUMBER,
     .help = "The median rate in 10^9 bytes a second, counting only the bytes asked for.",
     .heading = "GB/s", .metric = "bandwidth", .unit = "GB/s", .better = "higher"},
    SB_SPREAD_COLUMNS("gb_per_s"),
    {"mean_gb_per_s", SB_COLUMN_NUMBER,
     .help = "All samples' bytes over all their time, stalls included, as fio reports it.",
     .metric = "mean_bandwidth", .unit = "GB/s", .better = "higher"},
    {"reads_per_s", SB_COLUMN_NUMBER, .help = "The median rate in blocks.", .heading = "reads/s"},
    {"file_bytes", SB_COLUMN_SIZE, .help = "The size of the file."},
    {"sample_bytes", SB_COLUMN_SIZE, .help = "What one sample loaded."},
    {"loaded_bytes", SB_COLUMN_SIZE, .help = "What all samples loaded, and was compared."},
    {"submitted_bytes", SB_COLUMN_SIZE,
     .help = "What the kernel asked block devices for on this process's behalf meanwhile."},
    {"drive_bytes", SB_COLUMN_SIZE,
     .help = "What the drive delivered to all processes meanwhile, if it keeps count.",
     .nullable = true},
    {"drive_kind", SB_COLUMN_TEXT, .help = "What the file lies on.", .heading = "drive",
     .allowed = (const char *const[]){"nvme", "disk", "virtual", "stacked", "hidden", NULL}},
    {"samples", SB_COLUMN_INTEGER, .help = "How many were taken."},
    {"stop", SB_COLUMN_TEXT, .help = "What ended the sampling.", .allowed = sb_stop_names},
    {"result_scope", SB_COLUMN_TEXT, .help = "nvme_transfer under require_nvme, and else transfer.",
     .allowed = (const char *const[]){"transfer", "nvme_transfer", NULL}},
    SB_THROTTLE_COLUMNS,
    SB_CHECK_COLUMN,
    {0},
};

const struct sb_workload sb_storage_workload = {
    .name = "storage",
    .summary = "Loading a file into host or GPU memory through io_uring",
    .example =
        "simbench bench storage --path /data/simbench.bin\n"
        "simbench bench storage --path /nvme/simbench.bin --size 16GiB --require-nvme --reuse\n"
        "simbench bench storage --path /data/simbench.bin --device cuda --block-size 1MiB",
    .traits = 1U << SB_TRAIT_READS_DRIVE,
    .params = keys,
    .params_size = sizeof(struct params),
    .columns = columns,
    .check = check_params,
    .promise = state_promise,
    .run = run,
    .artifact_param = "sidecar",
};
