/* The kernels of graph.c for a GPU, in the same order. All threads of a block call each. */
#include <simrt.cuh>

constexpr unsigned THREADS = 32;

static __device__ bool twice(const simrt_tensor *tensors, unsigned count)
{
    const simrt_tensor &tile = tensors[0];
    for (unsigned i = threadIdx.x; i < tile.shape[0] * tile.shape[1]; i += THREADS)
        static_cast<int *>(tile.data)[i / tile.shape[1] * tile.strides[0] + i % tile.shape[1]] *= 2;
    return count == 1;
}

static __device__ bool sum(const simrt_tensor *tensors, unsigned count)
{
    int total = 0;
    for (unsigned i = threadIdx.x; i < tensors[0].shape[0]; i += THREADS)
        total += static_cast<const int *>(tensors[0].data)[i];
    for (unsigned distance = THREADS / 2; distance; distance /= 2)
        total += __shfl_down_sync(~0U, total, distance);
    if (threadIdx.x == 0)
        *static_cast<int *>(tensors[1].data) = total;
    return count == 2;
}

extern "C" int gpu_kernels(const void *plan, void *stream)
{
    return simrt::schedule<THREADS, 4, twice, sum>(plan, stream);
}
