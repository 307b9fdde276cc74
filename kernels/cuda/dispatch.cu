/* The tiny task on a GPU: for the runtime's scheduler, and as a kernel of CUDA's own. */
#include "kernels/dispatch.h"

#include <stdlib.h>

#include "runtime/simrt.cuh"

namespace
{

__device__ uint64_t &cell_of(const simrt_tensor &tensor)
{
    return *static_cast<uint64_t *>(tensor.data);
}

__device__ bool fold_task(const simrt_tensor *tensors, unsigned count)
{
    if (threadIdx.x == 0)
        cell_of(tensors[0]) =
            sb_fold(cell_of(tensors[0]), cell_of(tensors[1]), cell_of(tensors[count - 1]));
    return true;
}

struct operands {
    uint64_t *own;
    const uint64_t *first, *second;
};

__global__ void fold(operands cells)
{
    *cells.own = sb_fold(*cells.own, *cells.first, *cells.second);
}

operands operands_of(const sb_layers &layers, size_t task)
{
    return {layers.cells + layers.width + task, layers.cells + task,
            layers.cells + sb_second_input(layers.width, task)};
}

/* With the dependencies that the runtime infers, and no others. */
cudaError_t add_nodes(const sb_layers &layers, cudaGraph_t graph, cudaGraphNode_t *nodes)
{
    cudaError_t code = cudaSuccess;
    for (size_t task = 0; task < layers.tasks && !code; task++) {
        operands cells = operands_of(layers, task);
        void *arguments[] = {&cells};
        cudaKernelNodeParams kernel = {reinterpret_cast<void *>(fold), 1, 1, 0, arguments, nullptr};
        cudaGraphNode_t inputs[2] = {};
        size_t count = task < layers.width ? 0 : layers.width == 1 ? 1 : 2;
        if (count) {
            inputs[0] = nodes[task - layers.width];
            inputs[1] = nodes[sb_second_input(layers.width, task) - layers.width];
        }
        code = cudaGraphAddKernelNode(&nodes[task], graph, inputs, count, &kernel);
    }
    return code;
}

const sb_layers &layers_of(const void *layers)
{
    return *static_cast<const sb_layers *>(layers);
}

} // namespace

int sb_cuda_dispatch_kernels(const void *plan, void *stream)
{
    return simrt::schedule<32, 4, fold_task>(plan, stream);
}

int sb_cuda_layers_launch(const void *layers, void *stream)
{
    for (size_t task = 0; task < layers_of(layers).tasks; task++)
        fold<<<1, 1, 0, static_cast<cudaStream_t>(stream)>>>(operands_of(layers_of(layers), task));
    return cudaGetLastError();
}

int sb_cuda_layers_instantiate(const void *layers, void *)
{
    sb_layers &own = const_cast<sb_layers &>(layers_of(layers));
    auto *nodes = static_cast<cudaGraphNode_t *>(calloc(own.tasks, sizeof(cudaGraphNode_t)));
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t instance = nullptr;
    cudaError_t code = nodes ? cudaGraphCreate(&graph, 0) : cudaErrorMemoryAllocation;
    if (!code)
        code = add_nodes(own, graph, nodes);
    if (!code)
        code = cudaGraphInstantiateWithFlags(&instance, graph, 0);
    if (graph)
        cudaGraphDestroy(graph);
    free(nodes);
    own.instance = code ? nullptr : instance;
    return code;
}

int sb_cuda_layers_replay(const void *layers, void *stream)
{
    return cudaGraphLaunch(static_cast<cudaGraphExec_t>(layers_of(layers).instance),
                           static_cast<cudaStream_t>(stream));
}

int sb_cuda_layers_destroy(const void *layers, void *)
{
    return cudaGraphExecDestroy(static_cast<cudaGraphExec_t>(layers_of(layers).instance));
}
