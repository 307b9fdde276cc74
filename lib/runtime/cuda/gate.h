/* Holds a stream until the host lets it go. */
#ifndef SB_RUNTIME_CUDA_GATE_H
#define SB_RUNTIME_CUDA_GATE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Lives in mapped host memory. The host zeroes both before the launch. */
struct sb_gate {
    uint32_t open;      /* set by the host */
    uint32_t timed_out; /* set by the device if it gave up waiting */
};

/* Enqueues a kernel that ends when the gate opens, or after `limit_ns`. Returns a cudaError_t. */
int sb_cuda_gate(struct sb_gate *gate, uint64_t limit_ns, void *stream);

/* Loads that kernel, which fails if this build has no code for the GPU. Returns a cudaError_t. */
int sb_cuda_gate_load(void);

#ifdef __cplusplus
}
#endif

#endif
