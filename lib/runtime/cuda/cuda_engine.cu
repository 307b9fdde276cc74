/* The CUDA back end. */
#include <cuda_runtime.h>
#include <stdio.h>
#include <string.h>

#include "kernels/cuda/gate.h"
#include "runtime/backend.h"

namespace
{

/* Well below the thousand or so launches after which a held stream would block the host. */
constexpr size_t MAX_REPEATS = 256;
constexpr uint64_t GATE_LIMIT_NS = 3000000000;
constexpr unsigned LINE_BYTES = 128;

struct cuda_state {
    int device;
    cudaStream_t stream;
    cudaEvent_t start, stop;
    sb_gate *gate; /* pinned, and mapped into the device */
};

/* Only an absent or too old GPU or driver is unsupported. A sick one must not pass for absent. */
simrt_status status_of(cudaError_t code)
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

bool check(cudaError_t code, const char *action, simrt_error *error)
{
    if (code == cudaSuccess)
        return true;
    cudaGetLastError(); /* or the next launch would report it again */
    return SIMRT_FAIL(error, status_of(code), "cannot %s: %s (%s)", action,
                      cudaGetErrorString(code), cudaGetErrorName(code));
}

cuda_state *state_of(const simrt_engine *engine)
{
    return static_cast<cuda_state *>(engine->state);
}

bool enter(const cuda_state *state, simrt_error *error)
{
    return check(cudaSetDevice(state->device), "use the GPU", error);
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
    info->multiprocessors = static_cast<unsigned>(properties.multiProcessorCount);
    info->reaches_pageable = properties.pageableMemoryAccess;
    /* Linux's HMM, the other way to reach pageable memory, does not serve HugeTLB. */
    info->reaches_hugetlb =
        properties.pageableMemoryAccess && properties.pageableMemoryAccessUsesHostPageTables;
    info->shares_managed = properties.concurrentManagedAccess;
}

bool open_engine(simrt_engine *engine, const simrt_engine_options *options, simrt_error *error)
{
    cuda_state *state = state_of(engine);
    cudaDeviceProp properties;
    state->device = static_cast<int>(options->device);
    if (!enter(state, error) ||
        !check(cudaGetDeviceProperties(&properties, state->device), "describe the GPU", error))
        return false;
    describe(properties, &engine->info);
    return check(cudaStreamCreateWithFlags(&state->stream, cudaStreamNonBlocking),
                 "create a stream", error) &&
           check(cudaEventCreate(&state->start), "create an event", error) &&
           check(cudaEventCreate(&state->stop), "create an event", error) &&
           check(cudaHostAlloc(&state->gate, sizeof *state->gate, cudaHostAllocMapped),
                 "allocate pinned memory", error);
}

void close_engine(simrt_engine *engine)
{
    const cuda_state *state = state_of(engine);
    if (!state->stream)
        return;
    cudaSetDevice(state->device);
    if (state->gate)
        cudaFreeHost(state->gate);
    if (state->stop)
        cudaEventDestroy(state->stop);
    if (state->start)
        cudaEventDestroy(state->start);
    cudaStreamDestroy(state->stream);
}

bool launch(const cuda_state *state, const simrt_task *task, simrt_error *error)
{
    return check(static_cast<cudaError_t>(task->cuda(task->arguments, state->stream)),
                 "launch a kernel", error);
}

bool finish(const cuda_state *state, simrt_error *error)
{
    return check(cudaStreamSynchronize(state->stream), "finish the GPU's work", error);
}

bool start_task(simrt_engine *engine, const simrt_task *task, simrt_error *error)
{
    const cuda_state *state = state_of(engine);
    return enter(state, error) && launch(state, task, error);
}

bool wait_for_task(simrt_engine *engine, simrt_error *error)
{
    const cuda_state *state = state_of(engine);
    return enter(state, error) && finish(state, error);
}

bool enqueue_timed(const cuda_state *state, const simrt_task *task, size_t repeats,
                   simrt_error *error)
{
    if (!check(cudaEventRecord(state->start, state->stream), "record an event", error))
        return false;
    for (size_t i = 0; i < repeats; i++)
        if (!launch(state, task, error))
            return false;
    return check(cudaEventRecord(state->stop, state->stream), "record an event", error);
}

/* The stream is held until all of it is enqueued, so the events see no gap that the host made. */
bool time_task(simrt_engine *engine, const simrt_task *task, size_t repeats, double *seconds,
               simrt_error *error)
{
    const cuda_state *state = state_of(engine);
    volatile sb_gate *gate = state->gate;
    gate->open = 0;
    gate->timed_out = 0;
    if (!enter(state, error) ||
        !check(static_cast<cudaError_t>(sb_cuda_gate(state->gate, GATE_LIMIT_NS, state->stream)),
               "launch a kernel", error))
        return false;
    bool enqueued = enqueue_timed(state, task, repeats, error);
    gate->open = 1;
    if (!enqueued) {
        cudaStreamSynchronize(state->stream);
        return false;
    }
    float milliseconds = 0;
    if (!finish(state, error) ||
        !check(cudaEventElapsedTime(&milliseconds, state->start, state->stop), "read the events",
               error))
        return false;
    *seconds = milliseconds * 1e-3;
    return !gate->timed_out ||
           SIMRT_FAIL(error, SIMRT_UNSUPPORTED,
                      "kernel launches block, as under CUDA_LAUNCH_BLOCKING=1 or a profiler, so "
                      "events cannot time the kernels alone; the host clock still works");
}

void *allocate(simrt_engine *engine, size_t bytes, simrt_error *error)
{
    void *data = nullptr;
    char action[64];
    snprintf(action, sizeof action, "allocate %zu bytes of GPU memory", bytes);
    bool ok = enter(state_of(engine), error) && check(cudaMalloc(&data, bytes), action, error);
    return ok ? data : nullptr;
}

void release(const simrt_buffer *buffer)
{
    cudaSetDevice(state_of(buffer->engine)->device);
    cudaFree(buffer->data);
}

bool copy(simrt_engine *engine, void *target, const void *source, size_t bytes, simrt_error *error)
{
    const cuda_state *state = state_of(engine);
    return enter(state, error) &&
           check(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, state->stream),
                 "copy to or from the GPU", error) &&
           finish(state, error);
}

bool free_bytes(simrt_engine *engine, size_t *bytes, simrt_error *error)
{
    size_t total = 0;
    return enter(state_of(engine), error) &&
           check(cudaMemGetInfo(bytes, &total), "ask for the GPU's free memory", error);
}

/* A board, a sandbox or a limit on locked memory may refuse one binding on a healthy GPU. */
bool check_binding(cudaError_t code, const char *action, simrt_error *error)
{
    if (check(code, action, error))
        return true;
    if (code == cudaErrorNotSupported || code == cudaErrorOperatingSystem)
        error->status = SIMRT_UNSUPPORTED;
    return false;
}

void unshare(const simrt_shared *shared)
{
    cudaSetDevice(state_of(shared->engine)->device);
    if (shared->mapping)
        cudaHostUnregister(shared->host);
    else if (shared->binding == SIMRT_MANAGED || shared->binding == SIMRT_DEVICE)
        cudaFree(shared->device);
    else
        cudaFreeHost(shared->host);
}

bool lock_pages(simrt_shared *shared, simrt_error *error)
{
    if (shared->mapping) {
        cudaError_t code =
            cudaHostRegister(shared->host, shared->paged_bytes, cudaHostRegisterMapped);
        if (check_binding(code, "register host memory", error))
            return true;
        /* The range is sound, so this is about a kind of page that the driver cannot lock. */
        if (code == cudaErrorInvalidValue)
            error->status = SIMRT_UNSUPPORTED;
        return false;
    }
    unsigned combined = shared->binding == SIMRT_WRITE_COMBINED ? cudaHostAllocWriteCombined : 0;
    return check_binding(
        cudaHostAlloc(&shared->host, shared->bytes, cudaHostAllocMapped | combined),
        "allocate pinned memory", error);
}

bool share(simrt_shared *shared, simrt_error *error)
{
    if (shared->binding == SIMRT_DEVICE) {
        shared->device = allocate(shared->engine, shared->bytes, error);
        return shared->device != nullptr;
    }
    if (!enter(state_of(shared->engine), error))
        return false;
    if (shared->binding == SIMRT_MANAGED) {
        bool ok = check_binding(cudaMallocManaged(&shared->device, shared->bytes),
                                "allocate managed memory", error);
        shared->host = shared->device;
        return ok;
    }
    if (!lock_pages(shared, error))
        return false;
    /* Even with unified addresses, write-combined and registered memory may have two. */
    if (check_binding(cudaHostGetDevicePointer(&shared->device, shared->host, 0),
                      "map host memory into the GPU", error))
        return true;
    unshare(shared);
    return false;
}

} // namespace

const simrt_operations simrt_cuda_operations = {
    sizeof(cuda_state), count_devices, open_engine, close_engine, start_task,
    wait_for_task,      time_task,     allocate,    release,      copy,
    free_bytes,         nullptr,       share,       unshare,
};
