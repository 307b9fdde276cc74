/* GPU tasks that are an ordinary launch and a call of cuBLAS: fills a matrix, and squares it.
 *
 *     nvcc -arch=native $(pkg-config --cflags simrt) -c calls.cu
 *     c++ calls.o $(pkg-config --libs simrt) -lcublas -o calls && ./calls
 */
#include <cublas_v2.h>
#include <simrt.h>
#include <stdio.h>

enum {
    FILL,
    SQUARE,
};

constexpr unsigned ORDER = 256;

static cublasHandle_t cublas;

static __global__ void fill_row(float *matrix, float value)
{
    matrix[blockIdx.x * ORDER + threadIdx.x] = value;
}

/* The second view is of host memory, so the call may read it. */
static bool fill(const simrt_tensor *tensors, unsigned, void *stream)
{
    fill_row<<<ORDER, ORDER, 0, static_cast<cudaStream_t>(stream)>>>(
        static_cast<float *>(tensors[0].data), *static_cast<const float *>(tensors[1].data));
    return true;
}

static bool square(const simrt_tensor *tensors, unsigned, void *stream)
{
    const float one = 1, zero = 0, *matrix = static_cast<const float *>(tensors[0].data);
    return !cublasSetStream(cublas, static_cast<cudaStream_t>(stream)) &&
           !cublasSgemm(cublas, CUBLAS_OP_N, CUBLAS_OP_N, ORDER, ORDER, ORDER, &one, matrix, ORDER,
                        matrix, ORDER, &zero, static_cast<float *>(tensors[1].data), ORDER);
}

static simrt_view all_of(simrt_access access, const simrt_buffer *buffer)
{
    return {access, 1, buffer, nullptr, sizeof(float), 0, {ORDER * ORDER}, {1}};
}

int main()
{
    static simrt_call *const calls[] = {fill, square};
    const float two = 2;
    float corner = 0;
    simrt_engine_options on_gpu = {};
    on_gpu.backend = SIMRT_CUDA;
    simrt_flow_options options = {};
    options.kernels.count = 2;
    options.calls = calls;

    simrt_error error = {SIMRT_FAULT, "cannot start cuBLAS"};
    simrt_buffer matrix = {}, product = {};
    const simrt_view filled[] = {all_of(SIMRT_OUT, &matrix),
                                 {SIMRT_IN, 0, nullptr, &two, sizeof two, 0, {}, {}}};
    const simrt_view squared[] = {all_of(SIMRT_IN, &matrix), all_of(SIMRT_OUT, &product)};
    simrt_flow *flow = nullptr;
    simrt_engine *engine = simrt_engine_open(&on_gpu, &error);
    bool ok = engine && !cublasCreate(&cublas) &&
              simrt_buffer_allocate(&matrix, engine, sizeof(float[ORDER][ORDER]), &error) &&
              simrt_buffer_allocate(&product, engine, matrix.bytes, &error) &&
              (flow = simrt_flow_open(engine, &options, &error)) &&
              simrt_flow_submit(flow, FILL, filled, 2, &error) &&
              simrt_flow_submit(flow, SQUARE, squared, 2, &error) &&
              simrt_flow_wait(flow, &error) &&
              simrt_buffer_download(&product, 0, &corner, sizeof corner, &error);
    if (ok)
        printf("a corner of the square is %g\n", corner);
    else
        fprintf(stderr, "calls: %s\n", error.message);

    simrt_flow_close(flow);
    if (cublas)
        cublasDestroy(cublas);
    simrt_buffer_release(&matrix);
    simrt_buffer_release(&product);
    simrt_engine_close(engine);
    return !ok;
}
