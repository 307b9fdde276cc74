#include "runtime/cuda/gate.h"

#include "runtime/simrt.cuh"

static __global__ void hold(volatile sb_gate *gate, uint64_t limit_ns)
{
    uint64_t start_ns = simrt::detail::now_ns();
    while (!gate->open) {
        if (simrt::detail::now_ns() - start_ns > limit_ns) {
            gate->timed_out = 1;
            return;
        }
    }
}

int sb_cuda_gate(sb_gate *gate, uint64_t limit_ns, void *stream)
{
    hold<<<1, 1, 0, static_cast<cudaStream_t>(stream)>>>(gate, limit_ns);
    return cudaGetLastError();
}

int sb_cuda_gate_load(void)
{
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, hold);
}
