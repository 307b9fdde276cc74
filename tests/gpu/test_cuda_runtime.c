/* The runtime's conformance suite on a real GPU. */
#define BACKEND SIMRT_CUDA
#define GPU_KERNELS graph_test_kernels
#include "tests/support/runtime_engines.h"
#include "tests/support/runtime_injection.h"
#include "tests/support/runtime_pending.h"
#include "tests/support/runtime_routes.h"

enum {
    CUDA_ERROR_MEMORY_ALLOCATION = 2,
};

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

#define TAKE(call, handle) (strikes() ? CUDA_ERROR_MEMORY_ALLOCATION : track_handle(call, handle))

WRAP(int, cudaMalloc, void **memory, size_t bytes)
{
    return TAKE(__real_cudaMalloc(memory, bytes), memory);
}

WRAP(int, cudaHostAlloc, void **memory, size_t bytes, unsigned flags)
{
    return TAKE(__real_cudaHostAlloc(memory, bytes, flags), memory);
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

#define WRAP_RELEASE(name)                                                                         \
    WRAP(int, name, void *handle)                                                                  \
    {                                                                                              \
        untrack(handle);                                                                           \
        return __real_##name(handle);                                                              \
    }

WRAP_RELEASE(cudaFree)
WRAP_RELEASE(cudaFreeHost)
WRAP_RELEASE(cudaStreamDestroy)
WRAP_RELEASE(cudaEventDestroy)

void sb_test_register(TCase *tests)
{
    register_engine_tests(tests);
    register_pending_tests(tests);
    register_injection_tests(tests);
    register_route_tests(tests);
}
