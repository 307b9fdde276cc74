/* What the files of the CUDA back end share. */
#ifndef SIMRT_CUDA_CUDA_CUH
#define SIMRT_CUDA_CUDA_CUH

#include <cuda_runtime.h>

#include "runtime/backend.h"

namespace simrt
{

extern const simrt_stream_operations cuda_streams;
extern const simrt_event_operations cuda_events;
extern const simrt_memory_operations cuda_memory;
extern const simrt_graph_operations cuda_graphs;

/* Only an absent or too old GPU or driver is unsupported. A sick one must not pass for absent. */
inline simrt_status status_of(cudaError_t code)
{
    switch (code) {
    case cudaErrorMemoryAllocation:
        return SIMRT_NO_MEMORY;
    case cudaErrorNoDevice:
    case cudaErrorInsufficientDriver:
    case cudaErrorStubLibrary:
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorUnsupportedPtxVersion:
        return SIMRT_UNSUPPORTED;
    default:
        return SIMRT_FAULT;
    }
}

inline bool check(cudaError_t code, const char *action, simrt_error *error)
{
    if (code == cudaSuccess)
        return true;
    cudaGetLastError(); /* or the next launch would report it again */
    return SIMRT_FAIL(error, status_of(code), "cannot %s: %s (%s)", action,
                      cudaGetErrorString(code), cudaGetErrorName(code));
}

/* A board, a sandbox or a limit on locked memory may refuse one feature on a healthy GPU. */
inline bool check_feature(cudaError_t code, const char *action, simrt_error *error)
{
    if (check(code, action, error))
        return true;
    if (code == cudaErrorNotSupported || code == cudaErrorOperatingSystem ||
        code == cudaErrorPeerAccessUnsupported)
        error->status = SIMRT_UNSUPPORTED;
    return false;
}

inline bool use(unsigned device, simrt_error *error)
{
    return check(cudaSetDevice(static_cast<int>(device)), "use the GPU", error);
}

inline bool use(const simrt_engine *engine, simrt_error *error)
{
    return use(engine->info.device, error);
}

inline cudaStream_t stream_of(const simrt_stream *stream)
{
    return static_cast<cudaStream_t>(stream->state);
}

inline cudaEvent_t event_of(const simrt_event *event)
{
    return static_cast<cudaEvent_t>(event->state);
}

} // namespace simrt

#endif
