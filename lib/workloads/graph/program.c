#include "workloads/graph/program.h"

#include <math.h>

#include "core/clock.h"

enum {
    /* Well below the steps after which an engine makes its caller wait. */
    MAX_BATCH = 128,
};

static bool is_all(const char *const *names, int method)
{
    return !names[method + 1];
}

static bool on_gpu(const struct sb_graph_params *params)
{
    return sb_device_names_gpu(params->device);
}

bool sb_graph_has_method(const struct sb_graph_params *params, const char *const *names, int method)
{
    return is_all(names, params->method) ? method < SB_GRAPH_METHODS || on_gpu(params)
                                         : method == params->method;
}

bool sb_graph_check(const struct sb_graph_params *params, const char *const *names,
                    struct sb_error *error)
{
    if (on_gpu(params))
        return !params->threads ||
               SB_FAIL(error, SB_ERROR_INPUT, "'threads' is for the CPU, and the device is %s",
                       params->device);
    return params->method < SB_GRAPH_METHODS || is_all(names, params->method) ||
           SB_FAIL(error, SB_ERROR_INPUT, "the method %s needs a GPU, and the device is %s",
                   names[params->method], params->device);
}

size_t sb_graph_promise(const struct sb_graph_params *params, const char *const *names,
                        struct sb_promise *promise)
{
    size_t count = 0;
    promise->device = params->device;
    promise->direction = "tasks within the device";
    promise->result_scope = sb_scope_names[SIMRT_CLOCK_HOST];
    promise->timing_boundary = "the host's clock, from the first submission or launch to the end "
                               "of the wait";
    for (int method = 0; !is_all(names, method); method++) {
        if (sb_graph_has_method(params, names, method)) {
            sb_promise_text(promise, "method", names[method]);
            count++;
        }
    }
    return count;
}

static bool run_passes(struct sb_program *program, size_t count, struct sb_error *error)
{
    struct sb_device *device = program->device;
    struct simrt_error *fault = &device->fault;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        if (program->baseline && !program->baseline(program, error))
            return false;
        if (program->graph)
            ok = simrt_graph_replay(program->graph, fault);
        if (program->flow)
            ok = program->submit(program, program->flow, fault) &&
                 simrt_flow_wait(program->flow, fault);
    }
    return (ok && (!program->graph || simrt_graph_wait(program->graph, fault)) &&
            simrt_engine_wait(device->engine, fault)) ||
           sb_device_fail(device, error);
}

/* A task that runs too early finds what the pass before has left, which is right if that had the
 * same inputs. So the first pass on new ones is checked too. */
static bool verify(void *context, uint64_t passes, struct sb_error *error)
{
    struct sb_program *program = context;
    return program->verify(program, passes, error) &&
           (!program->vary || (program->vary(program, error) && run_passes(program, 1, error))) &&
           program->reset(program, error) && run_passes(program, 1, error) &&
           program->verify(program, 1, error);
}

static bool time_passes(void *context, size_t repeats, double *seconds, struct sb_error *error)
{
    double start_s = sb_clock_now_s();
    bool ok = run_passes(context, repeats, error);
    *seconds = sb_clock_now_s() - start_s;
    return ok;
}

static bool measure(struct sb_program *program, struct sb_error *error)
{
    program->sampling = program->params->sampling;
    program->sampling.clock = SIMRT_CLOCK_HOST;
    const struct sb_trial trial = {.time = time_passes,
                                   .max_batch = MAX_BATCH,
                                   .context = program,
                                   .reset = program->reset,
                                   .verify = verify,
                                   .corrupt = program->corrupt};
    /* The first pass allocates and loads, and would have the warm-up size its batches by that. */
    return run_passes(program, 1, error) &&
           sb_harness_measure(program->device, &program->sampling, &trial, &program->timing, error);
}

static bool prepare(struct sb_program *program, enum sb_graph_method method,
                    struct simrt_error *fault)
{
    const struct sb_graph_params *params = program->params;
    const struct simrt_flow_options options = {
        .mode = method == SB_STREAMING ? SIMRT_STREAMING : SIMRT_WHOLE,
        .kernels = program->kernels,
        .task_window = (size_t)params->task_window,
        .dep_pool = (size_t)params->dep_pool,
        .heap_bytes = params->heap_bytes ? params->heap_bytes : program->heap_bytes,
        .stall_timeout_s = params->stall_timeout_s,
    };
    double start_s = sb_clock_now_s();
    if (!(program->flow = simrt_flow_open(program->device->engine, &options, fault)))
        return false;
    if (method != SB_REPLAY)
        return true;
    if (!program->submit(program, program->flow, fault))
        return false;
    program->totals = simrt_flow_count(program->flow);
    program->graph = simrt_graph_capture(&program->flow, fault);
    program->build_s = sb_clock_now_s() - start_s;
    return program->graph != NULL;
}

static void forget(struct sb_program *program)
{
    program->totals = (struct simrt_flow_totals){0};
    program->build_s = NAN;
    program->baseline = NULL;
}

bool sb_program_measure(struct sb_program *program, enum sb_graph_method method,
                        struct sb_error *error)
{
    struct sb_device *device = program->device;
    forget(program);
    device->fault.status = SIMRT_OK;
    bool ok = prepare(program, method, &device->fault) ? measure(program, error)
                                                       : sb_device_fail(device, error);
    device->abandoned =
        !ok && (device->fault.status == SIMRT_TIMEOUT || device->fault.status == SIMRT_FAULT);
    if (device->abandoned)
        return false;
    simrt_flow_close(program->flow);
    program->flow = NULL;
    return (simrt_graph_release(&program->graph, &device->fault) ||
            sb_device_fail(device, error)) &&
           ok;
}

bool sb_program_measure_baseline(struct sb_program *program,
                                 bool (*pass)(void *context, struct sb_error *error),
                                 struct sb_error *error)
{
    forget(program);
    program->baseline = pass;
    return measure(program, error);
}

void sb_program_report(const struct sb_program *program, struct sb_results *results, cJSON *row)
{
    if (!sb_device_is_gpu(program->device))
        sb_json_add_integer(row, "threads", (int64_t)program->device->info->workers);
    if (program->totals.tasks)
        sb_json_add_integer(row, "dependencies", (int64_t)program->totals.dependencies);
    sb_json_add_figure(row, "build_ms", program->build_s * 1e3);
    sb_harness_report(program->device, &program->timing, results, row);
}
