#include "tests/support/graph_kernels.h"

#include "kernels/cuda/launch.cuh"
#include "runtime/simrt.cuh"

namespace
{

constexpr uint64_t PATIENCE_NS = 30000000000;

__device__ bool mix(const simrt_tensor *tensors, unsigned count)
{
    __shared__ uint64_t sum;
    if (threadIdx.x == 0)
        sum = 0;
    __syncthreads();
    sb_warp_add(&sum, mix_read(tensors, count, threadIdx.x, blockDim.x));
    for (unsigned view = 1; view < count; view++) {
        __syncthreads();
        mix_write(tensors, view, sum, threadIdx.x, blockDim.x);
    }
    return true;
}

__device__ bool check(const simrt_tensor *tensors, unsigned)
{
    return threadIdx.x + 1 != blockDim.x || !*static_cast<const char *>(tensors[1].data);
}

__device__ bool await_gate(const simrt_tensor *tensors, unsigned)
{
    volatile sb_gate *gate = recipe_of(tensors)->gate;
    for (uint64_t start_ns = sb_now_ns(); threadIdx.x == 0 && !gate->open;)
        if (sb_now_ns() - start_ns > PATIENCE_NS)
            return false;
    return true;
}

__device__ bool open_gate(const simrt_tensor *tensors, unsigned)
{
    volatile sb_gate *gate = recipe_of(tensors)->gate;
    if (threadIdx.x == 0)
        gate->open = 1;
    return true;
}

struct arguments {
    recipe own_recipe;
    simrt_tensor tensors[SIMRT_MAX_VIEWS];
};

__global__ void mix_alone(arguments given, unsigned count)
{
    given.tensors[0].data = &given.own_recipe;
    mix(given.tensors, count);
}

} // namespace

bool graph_test_mix_call(const simrt_tensor *tensors, unsigned count, void *stream)
{
    arguments given = {*recipe_of(tensors), {}};
    memcpy(given.tensors, tensors, count * sizeof *tensors);
    mix_alone<<<1, 64, 0, static_cast<cudaStream_t>(stream)>>>(given, count);
    return true;
}

int graph_test_kernels(const void *plan, void *stream)
{
    return simrt::schedule<64, 2, mix, check, await_gate, open_gate>(plan, stream);
}
