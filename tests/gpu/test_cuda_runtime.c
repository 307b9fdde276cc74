/* The runtime's conformance suite on a real GPU. */
#define BACKEND SIMRT_CUDA
#define GPU_KERNELS graph_test_kernels
#include "tests/support/cuda_calls.h"
#include "tests/support/runtime_engines.h"
#include "tests/support/runtime_injection.h"
#include "tests/support/runtime_pending.h"
#include "tests/support/runtime_routes.h"

WRAP(void *, simrt_allocate, size_t bytes, const char *what, struct simrt_error *cause)
{
    return track(__real_simrt_allocate(strikes() ? PTRDIFF_MAX : bytes, what, cause));
}

/* Memory, streams and events all have a pointer for a handle. */
static int track_handle(int code, void *const *handle)
{
    if (code == 0)
        track(*handle);
    return code;
}

#define RISK(call) (strikes() ? CUDA_ERROR_MEMORY_ALLOCATION : (call))
#define TAKE(call, handle) RISK(track_handle(call, handle))

WRAP(int, cudaMalloc, void **memory, size_t bytes)
{
    return TAKE(__real_cudaMalloc(memory, bytes), memory);
}

WRAP(int, cudaHostAlloc, void **memory, size_t bytes, unsigned flags)
{
    return TAKE(__real_cudaHostAlloc(memory, bytes, flags), memory);
}

WRAP(int, cudaMallocManaged, void **memory, size_t bytes, unsigned flags)
{
    return TAKE(__real_cudaMallocManaged(memory, bytes, flags), memory);
}

WRAP(int, cudaHostRegister, void *memory, size_t bytes, unsigned flags)
{
    return TAKE(__real_cudaHostRegister(memory, bytes, flags), &memory);
}

WRAP(int, cudaHostGetDevicePointer, void **device, void *host, unsigned flags)
{
    return RISK(__real_cudaHostGetDevicePointer(device, host, flags));
}

WRAP(int, cudaStreamCreateWithFlags, void **stream, unsigned flags)
{
    return TAKE(__real_cudaStreamCreateWithFlags(stream, flags), stream);
}

WRAP(int, cudaEventCreate, void **event)
{
    return TAKE(__real_cudaEventCreate(event), event);
}

WRAP(int, cudaEventCreateWithFlags, void **event, unsigned flags)
{
    return TAKE(__real_cudaEventCreateWithFlags(event, flags), event);
}

/* CUDA's handles of memory and of an event both have this form, and are passed by value. */
struct ipc_handle {
    char reserved[64];
};

WRAP(int, cudaIpcGetMemHandle, struct ipc_handle *handle, void *memory)
{
    return RISK(__real_cudaIpcGetMemHandle(handle, memory));
}

WRAP(int, cudaIpcGetEventHandle, struct ipc_handle *handle, void *event)
{
    return RISK(__real_cudaIpcGetEventHandle(handle, event));
}

WRAP(int, cudaIpcOpenMemHandle, void **memory, struct ipc_handle handle, unsigned flags)
{
    return TAKE(__real_cudaIpcOpenMemHandle(memory, handle, flags), memory);
}

WRAP(int, cudaIpcOpenEventHandle, void **event, struct ipc_handle handle)
{
    return TAKE(__real_cudaIpcOpenEventHandle(event, handle), event);
}

/* The steps of the device's clock. */

#define RISK_IF_TIMING(call) (is_timing ? RISK(call) : (call))

WRAP(int, sb_cuda_gate, struct sb_gate *gate, uint64_t limit_ns, void *stream)
{
    return RISK_IF_TIMING(__real_sb_cuda_gate(gate, limit_ns, stream));
}

WRAP(int, cudaEventRecord, void *event, void *stream)
{
    return RISK_IF_TIMING(__real_cudaEventRecord(event, stream));
}

WRAP(int, cudaMemcpyAsync, void *target, const void *source, size_t bytes, int kind, void *stream)
{
    return RISK_IF_TIMING(__real_cudaMemcpyAsync(target, source, bytes, kind, stream));
}

#define WRAP_RELEASE(name)                                                                         \
    WRAP(int, name, void *handle)                                                                  \
    {                                                                                              \
        untrack(handle);                                                                           \
        return __real_##name(handle);                                                              \
    }

WRAP_RELEASE(cudaFree)
WRAP_RELEASE(cudaFreeHost)
WRAP_RELEASE(cudaHostUnregister)
WRAP_RELEASE(cudaIpcCloseMemHandle)
WRAP_RELEASE(cudaStreamDestroy)
WRAP_RELEASE(cudaEventDestroy)

void sb_test_register(TCase *tests)
{
    register_engine_tests(tests);
    register_pending_tests(tests);
    register_injection_tests(tests);
    register_route_tests(tests);
}
