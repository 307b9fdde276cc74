/* The `dispatch` workload: what it costs to run a task that does next to nothing. */
#include "kernels/dispatch.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/clock.h"
#include "workloads/graph/program.h"

enum {
    LAUNCHES = SB_GRAPH_METHODS,
    CUDA_GRAPH,
    /* What the host needs for a task of a whole graph, with room to spare. */
    TASK_BYTES = 1024,
};

static const char *const method_names[] = {SB_GRAPH_METHOD_NAMES, "launches", "cuda_graph", "all",
                                           NULL};
/* The baseline that the others are compared with comes first. */
static const int method_order[] = {CUDA_GRAPH, LAUNCHES, SB_STREAMING, SB_WHOLE, SB_REPLAY};
static const size_t usual_widths[] = {1, 16, 128};

struct params {
    struct sb_graph_params graph;
    int64_t tasks, width;
};

/* One device's run, at one width. */
struct dispatch {
    struct sb_program program;
    struct sb_layers layers;
    struct simrt_buffer cells;
    uint64_t *expected, *found;
    uint64_t resets;
    double cuda_graph_s; /* for a pass, or NaN */
};

static size_t count_widths(const struct params *params)
{
    return params->width ? 1 : SB_COUNT(usual_widths);
}

static size_t width_at(const struct params *params, size_t index)
{
    return params->width ? (size_t)params->width : usual_widths[index];
}

static bool check_params(const void *values, struct sb_error *error)
{
    const struct params *params = values;
    size_t widest = width_at(params, count_widths(params) - 1);
    if ((size_t)params->tasks < 2 * widest)
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "'tasks' must be at least two layers of the 'width' %zu, got %" PRId64,
                       widest, params->tasks);
    return sb_graph_check(&params->graph, method_names, error);
}

static void state_promise(const void *values, struct sb_promise *promise)
{
    const struct params *params = values;
    promise->rows_per_device =
        sb_graph_promise(&params->graph, method_names, promise) * count_widths(params);
    sb_promise_integer(promise, "tasks", (uint64_t)params->tasks);
    for (size_t i = 0; i < count_widths(params); i++)
        sb_promise_integer(promise, "width", width_at(params, i));
}

static bool submit(void *context, struct simrt_flow *flow, struct simrt_error *fault)
{
    const struct dispatch *run = context;
    const size_t width = run->layers.width;
    struct simrt_view views[] = {
        {SIMRT_IN_OUT, .buffer = &run->cells, .element_bytes = sizeof(uint64_t)},
        {SIMRT_IN, .buffer = &run->cells, .element_bytes = sizeof(uint64_t)},
        {SIMRT_IN, .buffer = &run->cells, .element_bytes = sizeof(uint64_t)},
    };
    for (size_t task = 0; task < run->layers.tasks; task++) {
        views[0].offset = width + task;
        views[1].offset = task;
        views[2].offset = sb_second_input(width, task);
        if (!simrt_flow_submit(flow, 0, views, width == 1 ? 2 : 3, fault))
            return false;
    }
    return true;
}

static size_t count_cells(const struct dispatch *run)
{
    return run->layers.width + run->layers.tasks;
}

static bool reset(void *context, struct sb_error *error)
{
    struct dispatch *run = context;
    struct sb_device *device = run->program.device;
    uint64_t seed = sb_random_at((uint64_t)run->program.params->seed, run->resets++);
    for (size_t i = 0; i < count_cells(run); i++)
        run->expected[i] = sb_random_at(seed, i);
    return simrt_buffer_upload(&run->cells, 0, run->expected, run->cells.bytes, &device->fault) ||
           sb_device_fail(device, error);
}

static bool verify(void *context, uint64_t passes, struct sb_error *error)
{
    struct dispatch *run = context;
    struct sb_device *device = run->program.device;
    const size_t width = run->layers.width;
    uint64_t *cells = run->expected;
    if (!simrt_buffer_download(&run->cells, 0, run->found, run->cells.bytes, &device->fault))
        return sb_device_fail(device, error);
    for (uint64_t pass = 0; pass < passes; pass++)
        for (size_t task = 0; task < run->layers.tasks; task++)
            cells[width + task] =
                sb_fold(cells[width + task], cells[task], cells[sb_second_input(width, task)]);
    for (size_t i = 0; i < count_cells(run); i++)
        if (run->found[i] != cells[i])
            return SB_FAIL(error, SB_ERROR_EVIDENCE,
                           "cell %zu of %zu differs from the serial result after %" PRIu64
                           " passes",
                           i, count_cells(run), passes);
    return true;
}

static bool corrupt(void *context, struct sb_error *error)
{
    struct dispatch *run = context;
    const uint64_t wrong = 0;
    return simrt_buffer_upload(&run->cells, run->cells.bytes - sizeof wrong, &wrong, sizeof wrong,
                               &run->program.device->fault) ||
           sb_device_fail(run->program.device, error);
}

static bool enqueue(struct dispatch *run, enum sb_kernel kernel, struct sb_error *error)
{
    struct sb_device *device = run->program.device;
    const struct simrt_task task = sb_device_task(device, kernel, &run->layers);
    return simrt_engine_enqueue(device->engine, &task, &device->fault) ||
           sb_device_fail(device, error);
}

static bool launch_each(void *context, struct sb_error *error)
{
    return enqueue(context, SB_KERNEL_LAYERS_LAUNCH, error);
}

static bool launch_graph(void *context, struct sb_error *error)
{
    return enqueue(context, SB_KERNEL_LAYERS_REPLAY, error);
}

static bool measure_cuda_graph(struct dispatch *run, struct sb_error *error)
{
    double start_s = sb_clock_now_s();
    if (!enqueue(run, SB_KERNEL_LAYERS_INSTANTIATE, error))
        return false;
    double build_s = sb_clock_now_s() - start_s;
    bool ok = sb_program_measure_baseline(&run->program, launch_graph, error);
    enqueue(run, SB_KERNEL_LAYERS_DESTROY, &(struct sb_error){0});
    run->program.build_s = build_s;
    run->cuda_graph_s = run->program.timing.pass_s.median;
    return ok;
}

static bool measure(struct dispatch *run, int method, struct sb_results *results,
                    struct sb_error *error)
{
    struct sb_program *program = &run->program;
    if (!reset(run, error) ||
        !(method == CUDA_GRAPH ? measure_cuda_graph(run, error)
          : method == LAUNCHES ? sb_program_measure_baseline(program, launch_each, error)
                               : sb_program_measure(program, (enum sb_graph_method)method, error)))
        return false;
    cJSON *row = sb_device_add_row(program->device, results);
    sb_json_add_integer(row, "width", (int64_t)run->layers.width);
    sb_json_add_string(row, "method", method_names[method]);
    sb_json_add_integer(row, "tasks", (int64_t)run->layers.tasks);
    sb_harness_report_time(&program->timing, 1e9 / (double)run->layers.tasks, row, "task_ns");
    sb_json_add_figure(row, "speedup", run->cuda_graph_s / program->timing.pass_s.median);
    sb_program_report(program, results, row);
    return true;
}

static bool run_width(struct sb_device *device, const struct params *params, size_t width,
                      struct sb_results *results, struct sb_error *error)
{
    struct dispatch run = {
        .program = {device, &params->graph, sb_device_graph_kernels(device, SB_GRAPH_DISPATCH),
                    .submit = submit, .reset = reset, .verify = verify, .corrupt = corrupt},
        .layers = {.width = width, .tasks = (size_t)params->tasks},
        .cuda_graph_s = NAN,
    };
    if (!simrt_buffer_allocate(&run.cells, device->engine, count_cells(&run) * sizeof(uint64_t),
                               &device->fault))
        return sb_device_fail(device, error);
    run.layers.cells = run.cells.data;
    run.expected = sb_memory_resize(NULL, 2 * count_cells(&run), sizeof *run.expected);
    run.found = run.expected + count_cells(&run);
    bool ok = true;
    for (size_t i = 0; ok && i < SB_COUNT(method_order); i++)
        ok = !sb_graph_has_method(&params->graph, method_names, method_order[i]) ||
             measure(&run, method_order[i], results, error);
    free(run.expected);
    if (!device->abandoned)
        simrt_buffer_release(&run.cells);
    return ok;
}

static bool run_on_device(struct sb_device *device, const void *values, struct sb_results *results,
                          struct sb_error *error)
{
    const struct params *params = values;
    bool ok = sb_host_check_room((double)params->tasks * TASK_BYTES, error);
    for (size_t i = 0; ok && i < count_widths(params); i++)
        ok = run_width(device, params, width_at(params, i), results, error);
    return ok;
}

static bool run(const void *values, struct sb_results *results, struct sb_error *error)
{
    const struct sb_graph_params *params = values;
    return sb_devices_run_each(params->device, (size_t)params->threads, run_on_device, values,
                               results, error);
}

static const struct sb_key keys[] = {
    {"tasks", SB_KEY_INTEGER, offsetof(struct params, tasks), .help = "The tasks of a pass.",
     .fallback = "4096", .min = 2, .max = 1 << 26},
    {"width", SB_KEY_INTEGER, offsetof(struct params, width),
     .help = "The tasks of a layer; 1 is a chain. Without it, 1, 16 and 128.", .min = 1,
     .max = 1 << 25},
    SB_GRAPH_KEYS(method_names,
                  "How to run them. Plain launches and a CUDA graph are a GPU's baselines."),
    {0},
};

static const struct sb_column columns[] = {
    SB_DEVICE_COLUMNS,
    {"width", SB_COLUMN_INTEGER, .help = "The tasks of a layer.", .heading = "width",
     .coordinate = true},
    SB_METHOD_COLUMN,
    {"tasks", SB_COLUMN_INTEGER, .help = "The tasks of a pass.", .heading = "tasks",
     .coordinate = true},
    {"task_ns", SB_COLUMN_NUMBER, .help = "The median time of a pass, over its tasks.",
     .heading = "ns a task", .metric = "task_time", .unit = "ns", .better = "lower"},
    SB_SPREAD_COLUMNS("task_ns"),
    {"speedup", SB_COLUMN_NUMBER, .help = "The time of the row cuda_graph, over this one's.",
     .heading = "speedup", .nullable = true},
    SB_PROGRAM_COLUMNS,
    {0},
};

const struct sb_workload sb_dispatch_workload = {
    .name = "dispatch",
    .needs = SB_RUNS_GRAPHS,
    .summary = "The cost of a tiny task in a graph, beside plain launches and CUDA Graphs",
    .example = "simbench bench dispatch\n"
               "simbench bench dispatch --device cuda\n"
               "simbench bench dispatch --method replay --tasks 1000000",
    .params = keys,
    .params_size = sizeof(struct params),
    .columns = columns,
    .check = check_params,
    .promise = state_promise,
    .run = run,
};
