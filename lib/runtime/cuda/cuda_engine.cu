/* An engine on a GPU: one stream, and what it takes to time it. */
#include <stdio.h>
#include <string.h>

#include "core/topology_numa.h"
#include "runtime/cuda/cuda.cuh"
#include "runtime/cuda/gate.h"

namespace simrt
{
namespace
{

/* Well below the thousand or so launches after which a held stream would block the host. */
constexpr size_t MAX_REPEATS = 256;
constexpr uint64_t GATE_LIMIT_NS = 3000000000;
constexpr unsigned LINE_BYTES = 128;

/* An engine's memory that is mapped into its device. */
struct page {
    simrt_signals signals;
    sb_gate gate;
};

struct cuda_state {
    cudaEvent_t start, stop;
    page *mapped;
};

cuda_state *state_of(const simrt_engine *engine)
{
    return static_cast<cuda_state *>(engine->state);
}

bool count_devices(unsigned *count, simrt_error *error)
{
    int driver = 0, found = 0;
    if (cudaDriverGetVersion(&driver) == cudaSuccess && driver == 0)
        return SIMRT_FAIL(error, SIMRT_UNSUPPORTED, "this host has no NVIDIA driver");
    if (!check(cudaGetDeviceCount(&found), "find a GPU", error))
        return false;
    *count = static_cast<unsigned>(found);
    return found > 0 || SIMRT_FAIL(error, SIMRT_UNSUPPORTED, "CUDA sees no GPU");
}

int numa_node_of(const cudaDeviceProp &properties)
{
    char address[32];
    snprintf(address, sizeof address, "%04x:%02x:%02x.0", properties.pciDomainID,
             properties.pciBusID, properties.pciDeviceID);
    return sb_topology_node_of_device("", address);
}

void describe(const cudaDeviceProp &properties, simrt_engine_info *info)
{
    snprintf(info->name, sizeof info->name, "%s", properties.name);
    memcpy(info->uuid, properties.uuid.bytes, sizeof info->uuid);
    info->uses_host_memory = properties.integrated;
    info->last_level_bytes = static_cast<uint64_t>(properties.l2CacheSize);
    /* CUDA does not give L1's size. Shared memory is carved out of it, and may take nearly all. */
    info->caches[0] = {1, properties.sharedMemPerMultiprocessor};
    info->caches[1] = {2, info->last_level_bytes};
    info->cache_count = 2;
    info->line_bytes = LINE_BYTES;
    info->max_repeats = MAX_REPEATS;
    info->architecture = static_cast<unsigned>(10 * properties.major + properties.minor);
    info->multiprocessors = static_cast<unsigned>(properties.multiProcessorCount);
    info->reaches_pageable = properties.pageableMemoryAccess;
    /* Linux's HMM, the other way to reach pageable memory, does not serve HugeTLB. */
    info->reaches_hugetlb =
        properties.pageableMemoryAccess && properties.pageableMemoryAccessUsesHostPageTables;
    info->shares_managed = properties.concurrentManagedAccess;
    info->copy_engines = static_cast<unsigned>(properties.asyncEngineCount);
    info->numa_node = numa_node_of(properties);
    info->pending_binding = SIMRT_PINNED;
}

bool open_engine(simrt_engine *engine, const simrt_engine_options *options, simrt_error *error)
{
    cuda_state *state = state_of(engine);
    cudaDeviceProp properties;
    if (!use(engine, error) ||
        !check(cudaGetDeviceProperties(&properties, static_cast<int>(options->device)),
               "describe the GPU", error))
        return false;
    describe(properties, &engine->info);
    if (!check(static_cast<cudaError_t>(sb_cuda_gate_load()), "load this build's kernels", error) ||
        !check(cudaEventCreate(&state->start), "create an event", error) ||
        !check(cudaEventCreate(&state->stop), "create an event", error) ||
        !check(cudaHostAlloc(&state->mapped, sizeof *state->mapped, cudaHostAllocMapped),
               "allocate pinned memory", error))
        return false;
    *state->mapped = {};
    engine->signals = &state->mapped->signals;
    return true;
}

void close_engine(simrt_engine *engine)
{
    const cuda_state *state = state_of(engine);
    if (!state->start)
        return;
    cudaSetDevice(static_cast<int>(engine->info.device));
    if (engine->signals)
        cudaFreeHost(state->mapped);
    if (state->stop)
        cudaEventDestroy(state->stop);
    cudaEventDestroy(state->start);
}

bool launch(const simrt_engine *engine, const simrt_task *task, simrt_error *error)
{
    /* An error that the caller has left behind would pass for this task's. */
    cudaGetLastError();
    return check(static_cast<cudaError_t>(task->cuda(task->arguments, engine->stream.state)),
                 "launch a kernel", error);
}

bool enqueue_task(simrt_engine *engine, const simrt_task *task, simrt_error *error)
{
    return use(engine, error) && launch(engine, task, error);
}

bool finish(simrt_engine *engine, simrt_error *error)
{
    return cuda_streams.finish(&engine->stream, error);
}

bool enqueue_timed(const simrt_engine *engine, const simrt_task *task, size_t repeats,
                   simrt_error *error)
{
    const cuda_state *state = state_of(engine);
    cudaStream_t stream = stream_of(&engine->stream);
    if (!check(cudaEventRecord(state->start, stream), "record an event", error))
        return false;
    for (size_t i = 0; i < repeats; i++)
        if (!launch(engine, task, error))
            return false;
    return check(cudaEventRecord(state->stop, stream), "record an event", error);
}

/* The stream is held until all of it is enqueued, so the events see no gap that the host made. */
bool time_task(simrt_engine *engine, const simrt_task *task, size_t repeats, double *seconds,
               simrt_error *error)
{
    const cuda_state *state = state_of(engine);
    volatile sb_gate *gate = &state->mapped->gate;
    gate->open = 0;
    gate->timed_out = 0;
    if (!use(engine, error) ||
        !check(static_cast<cudaError_t>(
                   sb_cuda_gate(&state->mapped->gate, GATE_LIMIT_NS, engine->stream.state)),
               "launch a kernel", error))
        return false;
    bool enqueued = enqueue_timed(engine, task, repeats, error);
    gate->open = 1;
    if (!enqueued) {
        simrt_error unused;
        finish(engine, &unused);
        return false;
    }
    float milliseconds = 0;
    if (!finish(engine, error) ||
        !check(cudaEventElapsedTime(&milliseconds, state->start, state->stop), "read the events",
               error))
        return false;
    *seconds = milliseconds * 1e-3;
    return !gate->timed_out ||
           SIMRT_FAIL(error, SIMRT_UNSUPPORTED,
                      "kernel launches block, as under CUDA_LAUNCH_BLOCKING=1 or a profiler, so "
                      "events cannot time the kernels alone; the host clock still works");
}

int launch_copy(const void *arguments, void *stream)
{
    const simrt_copy *copy = static_cast<const simrt_copy *>(arguments);
    return cudaMemcpyAsync(copy->target, copy->source, copy->bytes, cudaMemcpyDefault,
                           static_cast<cudaStream_t>(stream));
}

bool copy_and_finish(simrt_engine *engine, const simrt_copy *copy, simrt_error *error)
{
    simrt_error unused;
    /* A copy of pageable memory waits inside the call, and so may be the first to meet a fault. */
    bool added = cuda_streams.copy(&engine->stream, copy, error);
    return finish(engine, added ? error : &unused) && added;
}

/* Without access between the two, CUDA would copy through the host and not say so. */
bool connect(simrt_engine *engine, unsigned other_device, simrt_error *error)
{
    int own = static_cast<int>(engine->info.device), other = static_cast<int>(other_device);
    int linked = 0;
    if (!use(engine, error) ||
        !check(cudaDeviceCanAccessPeer(&linked, own, other), "ask for a link between GPUs", error))
        return false;
    if (!linked)
        return SIMRT_FAIL(error, SIMRT_UNSUPPORTED, "GPU %d has no direct link to GPU %d", own,
                          other);
    cudaError_t code = cudaDeviceEnablePeerAccess(other, 0);
    if (code != cudaErrorPeerAccessAlreadyEnabled)
        return check_feature(code, "link two GPUs", error);
    cudaGetLastError();
    return true;
}

} // namespace
} // namespace simrt

const simrt_operations simrt_cuda_operations = {
    sizeof(simrt::cuda_state),
    &simrt::cuda_streams,
    &simrt::cuda_events,
    &simrt::cuda_memory,
    simrt::count_devices,
    simrt::open_engine,
    simrt::close_engine,
    simrt::enqueue_task,
    simrt::enqueue_task, /* start */
    simrt::finish,
    simrt::time_task,
    simrt::copy_and_finish,
    nullptr, /* rest */
    simrt::connect,
    simrt::launch_copy,
    &simrt::cuda_graphs,
};
