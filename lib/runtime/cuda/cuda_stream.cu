/* CUDA's streams. */
#include "runtime/cuda/cuda.cuh"

namespace simrt
{
namespace
{

bool open_stream(simrt_stream *stream, simrt_error *error)
{
    cudaStream_t own = nullptr;
    bool ok =
        use(stream->engine, error) &&
        check(cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking), "create a stream", error);
    stream->state = ok ? own : nullptr;
    return ok;
}

void close_stream(const simrt_stream *stream)
{
    cudaSetDevice(static_cast<int>(stream->engine->info.device));
    cudaStreamDestroy(stream_of(stream));
}

bool add_copy(const simrt_stream *stream, const simrt_copy *copy, simrt_error *error)
{
    return use(stream->engine, error) &&
           check(static_cast<cudaError_t>(simrt_cuda_operations.launch_copy(copy, stream->state)),
                 "copy to or from the GPU", error);
}

bool add_record(const simrt_stream *stream, const simrt_event *event, simrt_error *error)
{
    return use(stream->engine, error) &&
           check(cudaEventRecord(event_of(event), stream_of(stream)), "record an event", error);
}

bool add_await(const simrt_stream *stream, const simrt_event *event, simrt_error *error)
{
    return use(stream->engine, error) &&
           check(cudaStreamWaitEvent(stream_of(stream), event_of(event)), "await an event", error);
}

bool finish(const simrt_stream *stream, simrt_error *error)
{
    return (use(stream->engine, error) &&
            check(cudaStreamSynchronize(stream_of(stream)), "finish the GPU's work", error)) ||
           simrt_fault_keep(stream->engine, error);
}

} // namespace

const simrt_stream_operations cuda_streams = {open_stream, close_stream, add_copy,
                                              add_record,  add_await,    finish};

} // namespace simrt
