/* The `stream` workload: memory bandwidth. */
#include <inttypes.h>
#include <math.h>

#include "bench/shares.h"
#include "kernels/cpu/stream.h"
#include "workloads/memory/stream_variant.h"

enum {
    ALL_KERNELS = SB_STREAM_KERNELS,
};

static const char *const kernel_names[] = {"read",  "write", "copy", "scale", "add",
                                           "triad", "dot",   "all",  NULL};
static const char *const isa_names[] = {"auto", "avx512", "avx2", "neon", "portable", NULL};
static const char *const store_names[] = {"cached", "non_temporal", "auto", NULL};
static const char *const access_names[] = {"sequential", "interleaved", "prefetched", "auto", NULL};

struct params {
    const char *device;
    int kernel, isa, stores, access;
    uint64_t size_bytes; /* 0 for the default */
    int64_t threads, seed;
    struct sb_sampling sampling;
};

/* One device's run. */
struct stream {
    const struct params *params;
    struct sb_device *device;
    struct sb_sampling sampling; /* of one row */
    struct simrt_buffer x, y, out;
    const struct sb_stream_isa *isa; /* the one asked for, or the widest; NULL on a GPU */
    struct sb_stream_job job;
    struct sb_stream_team team;
};

static bool is_selected(const struct params *params, enum sb_stream_kernel kernel)
{
    return params->kernel == ALL_KERNELS || params->kernel == (int)kernel;
}

static size_t count_rows(const struct params *params)
{
    return params->kernel == ALL_KERNELS ? SB_STREAM_KERNELS : 1;
}

static int count_arrays(enum sb_stream_kernel kernel)
{
    return sb_stream_reads_x(kernel) + sb_stream_reads_y(kernel) + sb_stream_writes(kernel);
}

static bool check_params(const void *values, struct sb_error *error)
{
    const struct params *params = values;
    if (params->size_bytes % sizeof(double))
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "'size' must be a multiple of 8, the size of an element, got %" PRIu64,
                       params->size_bytes);
    const char *cpu_only = params->threads                    ? "threads"
                           : params->isa                      ? "isa"
                           : params->stores != SB_STORES_AUTO ? "stores"
                           : params->access != SB_ACCESS_AUTO ? "access"
                                                              : NULL;
    if (cpu_only && sb_device_names_gpu(params->device))
        return SB_FAIL(error, SB_ERROR_INPUT, "'%s' applies only to the device cpu, not to %s",
                       cpu_only, params->device);
    return true;
}

static void state_promise(const void *values, struct sb_promise *promise)
{
    const struct params *params = values;
    promise->device = params->device;
    promise->rows_per_device = count_rows(params);
    promise->direction = "within the device's own memory";
    sb_harness_promise(&params->sampling, promise);
    for (enum sb_stream_kernel kernel = 0; kernel < SB_STREAM_KERNELS; kernel++)
        if (is_selected(params, kernel))
            sb_promise_text(promise, "kernel", kernel_names[kernel]);
    if (params->size_bytes)
        sb_promise_range(promise, "size_bytes", params->size_bytes, params->size_bytes);
    if (params->threads)
        sb_promise_range(promise, "threads", (uint64_t)params->threads, (uint64_t)params->threads);
    if (params->isa)
        sb_promise_text(promise, "isa", isa_names[params->isa]);
}

static bool reset(void *context, struct sb_error *error)
{
    struct stream *stream = context;
    return sb_device_clear_tallies(stream->device, error) &&
           (!sb_stream_writes(stream->job.kernel) ||
            sb_device_run_kernel(stream->device, SB_KERNEL_STREAM_POISON, &stream->job, error));
}

static bool verify(void *context, uint64_t passes, struct sb_error *error)
{
    struct stream *stream = context;
    const struct sb_stream_job *job = &stream->job;
    struct sb_kernel_tally total;
    if (!sb_device_run_kernel(stream->device, SB_KERNEL_STREAM_CHECK, job, error) ||
        !sb_device_total_tallies(stream->device, &total, error))
        return false;
    if (total.right != job->count)
        return SB_FAIL(error, SB_ERROR_EVIDENCE,
                       "%" PRIu64
                       " of %zu elements are right; the last wrong one is at index %" PRId64,
                       total.right, job->count, (int64_t)total.wrong_end - 1);
    if (total.sum != total.reference * passes)
        return SB_FAIL(error, SB_ERROR_EVIDENCE,
                       "the sum over %" PRIu64 " passes is %#" PRIx64 ", not %#" PRIx64, passes,
                       total.sum, total.reference * passes);
    return true;
}

static bool corrupt(void *context, struct sb_error *error)
{
    struct stream *stream = context;
    const struct simrt_buffer *array =
        sb_stream_writes(stream->job.kernel) ? &stream->out : &stream->x;
    const double wrong = NAN;
    return simrt_buffer_upload(array, array->bytes - sizeof wrong, &wrong, sizeof wrong,
                               &stream->device->fault) ||
           sb_device_fail(stream->device, error);
}

static bool choose_isa(struct stream *stream, struct sb_error *error)
{
    const struct params *params = stream->params;
    if (sb_device_is_gpu(stream->device))
        return true;
    stream->isa = sb_stream_isa_find(params->isa ? isa_names[params->isa] : NULL);
    if (!stream->isa)
        return SB_FAIL(error, SB_ERROR_UNSUPPORTED, "this CPU does not have %s",
                       isa_names[params->isa]);
    if (params->stores == SB_STORES_NON_TEMPORAL && !stream->isa->has_non_temporal)
        return SB_FAIL(error, SB_ERROR_UNSUPPORTED, "the %s kernels have no non-temporal stores",
                       stream->isa->name);
    return true;
}

static bool prepare_arrays(struct stream *stream, struct sb_error *error)
{
    const struct params *params = stream->params;
    struct sb_device *device = stream->device;
    uint64_t bytes = params->size_bytes ? params->size_bytes : sb_device_memory_array_bytes(device);
    enum sb_stream_kernel widest =
        params->kernel == ALL_KERNELS ? SB_STREAM_TRIAD : (enum sb_stream_kernel)params->kernel;
    if (!sb_device_check_room(device, (double)bytes * count_arrays(widest), error))
        return false;

    const bool used[] = {sb_stream_reads_x(widest), sb_stream_reads_y(widest),
                         sb_stream_writes(widest)};
    struct simrt_buffer *const arrays[] = {&stream->x, &stream->y, &stream->out};
    for (size_t i = 0; i < SB_COUNT(arrays); i++)
        if (used[i] && !simrt_buffer_allocate(arrays[i], device->engine, bytes, &device->fault))
            return sb_device_fail(device, error);

    struct sb_stream_job *job = &stream->job;
    job->x = stream->x.data;
    job->y = stream->y.data;
    job->out = stream->out.data;
    job->count = bytes / sizeof(double);
    return sb_device_run_kernel(device, SB_KERNEL_STREAM_FILL, job, error);
}

static enum sb_memory_source find_source(const struct stream *stream)
{
    const struct sb_stream_job *job = &stream->job;
    return sb_device_source(stream->device, job->count * sizeof(double), count_arrays(job->kernel));
}

/* Where caches serve the arrays, each thread keeps to its share, which is in its own cache. */
static struct simrt_task make_pass(struct stream *stream)
{
    struct sb_device *device = stream->device;
    if (!stream->isa || device->info->workers == 1 || find_source(stream) != SB_SOURCE_MEMORY)
        return sb_device_task(device, SB_KERNEL_STREAM_RUN, &stream->job);
    stream->team =
        (struct sb_stream_team){&stream->job, sb_arena_alloc(&device->arena, device->info->workers,
                                                             sizeof *stream->team.claims)};
    return (struct simrt_task){.cpu = sb_cpu_stream_run_balanced, .arguments = &stream->team};
}

/* Where no thread takes over from another, a slow core gets a smaller share. */
static bool balance(struct stream *stream, struct simrt_task *pass, struct sb_error *error)
{
    const struct sb_shares shares = {sb_cpu_stream_run_share, &stream->job, stream->job.count,
                                     .grain = SB_STREAM_GRAIN};
    return find_source(stream) == SB_SOURCE_MEMORY ||
           sb_shares_balance(stream->device, shares, pass, error);
}

static void add_variant(const struct stream *stream, cJSON *row)
{
    const struct sb_stream_job *job = &stream->job;
    if (!job->isa) {
        sb_json_add_integer(row, "block_threads", job->shape.block_threads);
        sb_json_add_integer(row, "block_reserved_kib", job->shape.reserved_kib);
        return;
    }
    sb_json_add_integer(row, "threads", (int64_t)stream->device->info->workers);
    sb_json_add_string(row, "isa", job->isa->name);
    sb_json_add_string(row, "access", access_names[job->access]);
    if (sb_stream_writes(job->kernel))
        sb_json_add_string(row, "stores", store_names[job->non_temporal]);
}

static void add_row(const struct stream *stream, const struct sb_timing *timing,
                    struct sb_results *results)
{
    const struct sb_device *device = stream->device;
    const struct sb_stream_job *job = &stream->job;
    double bytes = (double)(job->count * sizeof(double)), arrays = count_arrays(job->kernel);
    double gb = bytes * arrays / 1e9;

    cJSON *row = sb_device_add_row(device, results);
    sb_json_add_string(row, "kernel", kernel_names[job->kernel]);
    sb_json_add_integer(row, "size_bytes", (int64_t)(job->count * sizeof(double)));
    sb_harness_report_rate(timing, gb, row, "gb_per_s");
    sb_json_add_figure(row, "cache_ratio", bytes / (double)device->info->last_level_bytes);
    sb_json_add_string(row, "source", sb_source_names[find_source(stream)]);
    if (find_source(stream) == SB_SOURCE_MEMORY) {
        sb_json_add_figure(row, "ceiling_gb_per_s", device->ceiling_gb_per_s);
        sb_device_add_share(device, 100 * gb / timing->pass_s.median / device->ceiling_gb_per_s,
                            row);
    }
    add_variant(stream, row);
    sb_harness_report(device, timing, results, row);
}

static bool measure(struct stream *stream, enum sb_stream_kernel kernel, struct sb_results *results,
                    struct sb_error *error)
{
    struct sb_timing timing;
    struct sb_trial trial = {
        .pass = make_pass(stream),
        .context = stream,
        .reset = reset,
        .verify = verify,
        .corrupt = corrupt,
    };
    const struct params *params = stream->params;
    const struct sb_stream_wishes wishes = {params->isa != 0, params->stores, params->access};
    stream->job.kernel = kernel;
    stream->job.isa = stream->isa;
    /* The reset comes first, so that no variant pays for touching new pages. */
    if (!reset(stream, error) ||
        !sb_stream_choose(&stream->job, &wishes, stream->device, &stream->sampling, error) ||
        !balance(stream, &trial.pass, error) ||
        !sb_harness_measure(stream->device, &stream->sampling, &trial, &timing, error))
        return false;
    add_row(stream, &timing, results);
    return true;
}

static bool run_on_device(struct sb_device *device, const void *values, struct sb_results *results,
                          struct sb_error *error)
{
    const struct params *params = values;
    struct stream stream = {
        .params = params,
        .device = device,
        .sampling = params->sampling,
        .job = {.seed = (uint64_t)params->seed, .tallies = device->tallies.data},
    };
    stream.sampling.duration_s /= (double)(count_rows(params) * device->count);
    bool ok = choose_isa(&stream, error) && prepare_arrays(&stream, error);
    for (enum sb_stream_kernel kernel = 0; ok && kernel < SB_STREAM_KERNELS; kernel++)
        ok = !is_selected(params, kernel) || measure(&stream, kernel, results, error);
    simrt_buffer_release(&stream.x);
    simrt_buffer_release(&stream.y);
    simrt_buffer_release(&stream.out);
    return ok;
}

static bool run(const void *values, struct sb_results *results, struct sb_error *error)
{
    const struct params *params = values;
    return sb_devices_run_each(params->device, (size_t)params->threads, run_on_device, params,
                               results, error);
}

static const struct sb_key keys[] = {
    SB_DEVICE_KEY(struct params),
    {"kernel", SB_KEY_CHOICE, offsetof(struct params, kernel), .neutral = true,
     .help = "Which kernel to run.", .fallback = "all", .choices = kernel_names},
    {"size", SB_KEY_SIZE, offsetof(struct params, size_bytes),
     .help = "The size of each array. Without it, four times the last-level caches, and at least "
             "256 MiB on a CPU or 1 GiB on a GPU.",
     .min = sizeof(double), .max = 0x1p63},
    {"threads", SB_KEY_INTEGER, offsetof(struct params, threads),
     .help = "CPU threads. Without it, one for each core that the affinity mask and the cgroup's "
             "quota allow.",
     .min = 1, .max = 65536},
    {"isa", SB_KEY_CHOICE, offsetof(struct params, isa),
     .help =
         "The CPU's instruction set; auto tries each vector set that it has and takes the fastest.",
     .fallback = "auto", .choices = isa_names},
    {"stores", SB_KEY_CHOICE, offsetof(struct params, stores),
     .help = "Whether the CPU's stores bypass the caches; auto tries both and takes the faster.",
     .fallback = "auto", .choices = store_names},
    {"access", SB_KEY_CHOICE, offsetof(struct params, access),
     .help = "How a CPU thread walks its share: in order, at four places side by side, or so with "
             "prefetches; auto tries each and takes the fastest.",
     .fallback = "auto", .choices = access_names},
    {"duration", SB_KEY_DURATION, offsetof(struct params, sampling.duration_s), .neutral = true,
     .help = "Keep sampling for this long in all, shared evenly among the rows.", .min = 0.001,
     .max = 0x1p63},
    SB_SAMPLING_KEYS(struct params, "1s"),
    {0},
};

static const struct sb_column columns[] = {
    SB_DEVICE_COLUMNS,
    {"kernel", SB_COLUMN_TEXT, .help = "Which one ran.", .heading = "kernel", .coordinate = true},
    {"size_bytes", SB_COLUMN_SIZE, .help = "The size of each array.", .heading = "size"},
    {"threads", SB_COLUMN_INTEGER, .help = "CPU threads.", .heading = "threads", .nullable = true},
    {"isa", SB_COLUMN_TEXT, .help = "The CPU's instruction set.", .nullable = true},
    {"stores", SB_COLUMN_TEXT, .help = "The CPU's kind of store: non_temporal or cached.",
     .nullable = true},
    {"access", SB_COLUMN_TEXT, .help = "How each CPU thread walked its share.", .nullable = true},
    {"block_threads", SB_COLUMN_INTEGER, .help = "Threads in a GPU block.", .nullable = true},
    {"block_reserved_kib", SB_COLUMN_INTEGER,
     .help = "Shared memory that a GPU block reserves, to limit the loads in flight.",
     .nullable = true},
    {"gb_per_s", SB_COLUMN_NUMBER,
     .help = "The median rate in 10^9 bytes a second, counting each array once, as STREAM does.",
     .heading = "GB/s", .metric = "bandwidth", .unit = "GB/s", .better = "higher"},
    SB_SPREAD_COLUMNS("gb_per_s"),
    {"ceiling_gb_per_s", SB_COLUMN_NUMBER,
     .help = "The pin bandwidth of the device's memory, if it is known and that is the source.",
     .nullable = true},
    {"ceiling_percent", SB_COLUMN_NUMBER, .help = "The rate's share of it.", .heading = "% peak",
     .nullable = true},
    SB_CEILING_BASIS_COLUMN,
    {"cache_ratio", SB_COLUMN_NUMBER,
     .help = "One array over the summed last-level caches of the cores in use.", .nullable = true},
    SB_SOURCE_COLUMN,
    SB_HARNESS_COLUMNS,
    {0},
};

const struct sb_workload sb_stream_workload = {
    .name = "stream",
    .summary = "Memory bandwidth: read, write, copy, scale, add, triad and dot",
    .example = "simbench bench stream\n"
               "simbench bench stream --kernel triad --threads 1 --csv triad.csv\n"
               "simbench bench stream --device cuda:all --size 2GiB",
    .traits = 1U << SB_TRAIT_MEMORY_BOUND,
    .params = keys,
    .params_size = sizeof(struct params),
    .columns = columns,
    .check = check_params,
    .promise = state_promise,
    .run = run,
};
