#include <simrt.h>
#include <stdio.h>

#include "tiles.h"

static struct simrt_engine *engine;
static struct simrt_flow *flow;
static struct simrt_buffer tiles;
static struct simrt_error error;

static bool run(const struct simrt_tensor *tensors, unsigned count)
{
    do_step((enum step)(count - 1), tensors[0].data, count > 1 ? tensors[1].data : NULL,
            count > 2 ? tensors[2].data : NULL, tensors[0].shape[0]);
    return true;
}

size_t start_runtime(const struct matrix *matrix)
{
    static simrt_kernel *const kernels[] = {run, run, run};
    static const char *const names[] = {"factor", "solve", "update"};
    const size_t size = matrix->count * matrix->order;
    const struct simrt_flow_options options = {.kernels = {STEPS, kernels, NULL},
                                               .kernel_names = names};
    if ((engine = simrt_engine_open(&(struct simrt_engine_options){0}, &error)) &&
        simrt_buffer_wrap(&tiles, engine, matrix->tiles, size * size * sizeof(double), &error) &&
        (flow = simrt_flow_open(engine, &options, &error)))
        return simrt_engine_describe(engine)->workers;
    fprintf(stderr, "%s\n", error.message);
    return 0;
}

void add_task(const struct matrix *matrix, enum step step, size_t own, size_t first, size_t second)
{
    const size_t order = matrix->order, numbers[] = {own, first, second};
    struct simrt_view views[STEPS];
    for (size_t i = 0; i < STEPS; i++)
        views[i] = (struct simrt_view){i ? SIMRT_IN : SIMRT_IN_OUT,
                                       2,
                                       &tiles,
                                       .element_bytes = sizeof(double),
                                       .offset = numbers[i] * order * order,
                                       .shape = {order, order},
                                       .strides = {order, 1}};
    if (!error.status)
        simrt_flow_submit(flow, step, views, (size_t)step + 1, &error);
}

bool factorise(const struct matrix *matrix)
{
    list_tasks(matrix);
    return !error.status && simrt_flow_wait(flow, &error);
}

void stop_runtime(const struct matrix *matrix)
{
    (void)matrix;
    if (error.status)
        fprintf(stderr, "%s\n", error.message);
    simrt_flow_close(flow);
    simrt_engine_close(engine);
}
