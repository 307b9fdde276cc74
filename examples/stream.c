/* Adds up the squares of an array, part by part, with tasks that run as they are submitted.
 *
 *     cc stream.c $(pkg-config --cflags --libs simrt) -o stream
 *     SIMRT_TRACE=trace.json SIMRT_DOT=tasks.dot ./stream
 */
#include <simrt.h>
#include <stdio.h>

enum {
    SQUARE,
    ADD
};
enum {
    PARTS = 4,
    LENGTH = 1 << 18
};

static bool square(const struct simrt_tensor *tensors, unsigned count)
{
    double *part = tensors[0].data;
    for (size_t i = 0; i < tensors[0].shape[0]; i++)
        part[i] *= part[i];
    return count == 1;
}

static bool add(const struct simrt_tensor *tensors, unsigned count)
{
    const double *part = tensors[0].data;
    double sum = 0;
    for (size_t i = 0; i < tensors[0].shape[0]; i++)
        sum += part[i];
    *(double *)tensors[1].data += sum;
    return count == 2;
}

/* No square waits for another. Each sum waits for its square, and for the sum before it. */
static bool submit(struct simrt_flow *flow, const struct simrt_buffer *values,
                   const struct simrt_buffer *total, struct simrt_error *error)
{
    bool ok = true;
    for (size_t part = 0; ok && part < PARTS; part++) {
        struct simrt_view views[] = {
            {SIMRT_IN_OUT, 1, values, .element_bytes = sizeof(double), .offset = part * LENGTH,
             .shape = {LENGTH}, .strides = {1}},
            {SIMRT_IN_OUT, 0, total, .element_bytes = sizeof(double)},
        };
        ok = simrt_flow_submit(flow, SQUARE, views, 1, error);
        views[0].access = SIMRT_IN;
        ok = ok && simrt_flow_submit(flow, ADD, views, 2, error);
    }
    return ok;
}

int main(void)
{
    static simrt_kernel *const kernels[] = {square, add};
    static const char *const names[] = {"square", "add"};
    static double numbers[PARTS * LENGTH], sum;
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        numbers[i] = 2;
    const struct simrt_flow_options options = {SIMRT_STREAMING, .kernels = {2, kernels, NULL},
                                               .kernel_names = names};
    struct simrt_error error;
    struct simrt_buffer values, total;
    struct simrt_flow *flow = NULL;
    struct simrt_engine *engine =
        simrt_engine_open(&(struct simrt_engine_options){.backend = SIMRT_CPU}, &error);

    bool ok = engine && simrt_buffer_wrap(&values, engine, numbers, sizeof numbers, &error) &&
              simrt_buffer_wrap(&total, engine, &sum, sizeof sum, &error) &&
              (flow = simrt_flow_open(engine, &options, &error)) &&
              submit(flow, &values, &total, &error) && simrt_flow_wait(flow, &error);
    if (ok)
        printf("the squares add up to %.0f\n", sum);
    else
        fprintf(stderr, "stream: %s\n", error.message);
    simrt_flow_close(flow);
    simrt_engine_close(engine);
    return !ok;
}
