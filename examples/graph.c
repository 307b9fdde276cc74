/* Doubles a matrix tile by tile and sums its rows, as a graph that is captured once and replayed.
 *
 *     cc graph.c $(pkg-config --cflags --libs simrt) -o graph && ./graph
 *
 * On a GPU:
 *
 *     nvcc -std=c++17 -arch=native $(pkg-config --cflags simrt) -c graph_kernels.cu
 *     cc -DON_GPU graph.c graph_kernels.o $(pkg-config --cflags --libs simrt) -o graph && ./graph
 */
#include <simrt.h>
#include <stdio.h>

enum {
    TWICE,
    SUM,
};

enum {
    ORDER = 64,
    TILE = 16,
};

static bool twice(const struct simrt_tensor *tensors, unsigned count)
{
    int *tile = tensors[0].data;
    for (size_t row = 0; row < tensors[0].shape[0]; row++)
        for (size_t column = 0; column < tensors[0].shape[1]; column++)
            tile[row * tensors[0].strides[0] + column] *= 2;
    return count == 1;
}

static bool sum(const struct simrt_tensor *tensors, unsigned count)
{
    int total = 0;
    for (size_t i = 0; i < tensors[0].shape[0]; i++)
        total += ((const int *)tensors[0].data)[i];
    *(int *)tensors[1].data = total;
    return count == 2;
}

static simrt_kernel *const cpu_kernels[] = {twice, sum};

#ifdef ON_GPU
int gpu_kernels(const void *plan, void *stream);
#define BACKEND SIMRT_CUDA
#else
#define gpu_kernels NULL
#define BACKEND SIMRT_CPU
#endif

/* No tile waits for another, and a row's sum only for the four tiles that it crosses. */
static bool submit(struct simrt_flow *flow, const struct simrt_buffer *matrix,
                   const struct simrt_buffer *sums, struct simrt_error *error)
{
    for (size_t row = 0; row < ORDER; row += TILE) {
        for (size_t column = 0; column < ORDER; column += TILE) {
            const struct simrt_view tile = {SIMRT_IN_OUT,
                                            2,
                                            matrix,
                                            .element_bytes = sizeof(int),
                                            .offset = row * ORDER + column,
                                            .shape = {TILE, TILE},
                                            .strides = {ORDER, 1}};
            if (!simrt_flow_submit(flow, TWICE, &tile, 1, error))
                return false;
        }
    }
    for (size_t row = 0; row < ORDER; row++) {
        const struct simrt_view views[] = {
            {SIMRT_IN, 1, matrix, .element_bytes = sizeof(int), .offset = row * ORDER,
             .shape = {ORDER}, .strides = {1}},
            {SIMRT_OUT, 0, sums, .element_bytes = sizeof(int), .offset = row},
        };
        if (!simrt_flow_submit(flow, SUM, views, 2, error))
            return false;
    }
    return true;
}

int main(void)
{
    static int ones[ORDER * ORDER], found[ORDER];
    for (size_t i = 0; i < sizeof ones / sizeof *ones; i++)
        ones[i] = 1;
    const struct simrt_flow_options options = {SIMRT_WHOLE,
                                               .kernels = {2, cpu_kernels, gpu_kernels}};
    struct simrt_error error;
    struct simrt_buffer matrix = {0}, sums = {0};
    struct simrt_flow *flow = NULL;
    struct simrt_graph *graph = NULL;
    struct simrt_engine *engine =
        simrt_engine_open(&(struct simrt_engine_options){.backend = BACKEND}, &error);

    bool ok = engine && simrt_buffer_allocate(&matrix, engine, sizeof ones, &error) &&
              simrt_buffer_allocate(&sums, engine, sizeof found, &error) &&
              (flow = simrt_flow_open(engine, &options, &error)) &&
              submit(flow, &matrix, &sums, &error) &&
              (graph = simrt_graph_capture(&flow, &error)) &&
              simrt_buffer_upload(&matrix, 0, ones, sizeof ones, &error);
    for (int i = 0; ok && i < 3; i++)
        ok = simrt_graph_replay(graph, &error);
    ok = ok && simrt_buffer_download(&sums, 0, found, sizeof found, &error);
    if (ok)
        printf("the last row sums to %d\n", found[ORDER - 1]);
    else
        fprintf(stderr, "graph: %s\n", error.message);

    simrt_flow_close(flow);
    ok = simrt_graph_release(&graph, &error) && ok;
    simrt_buffer_release(&matrix);
    simrt_buffer_release(&sums);
    simrt_engine_close(engine);
    return !ok;
}
