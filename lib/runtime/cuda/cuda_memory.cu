/* A GPU's buffers, and the bindings that CUDA gives. */
#include <stdio.h>
#include <string.h>

#include "runtime/cuda/cuda.cuh"

namespace simrt
{
namespace
{

/* CUDA carves smaller buffers out of blocks of this size, and would export the neighbours too. */
constexpr size_t BLOCK_BYTES = 2 << 20;

static_assert(sizeof(cudaIpcMemHandle_t) <= sizeof(simrt_handle::bytes), "a ticket holds it");

bool take(const simrt_engine *engine, size_t bytes, void **data, simrt_error *error)
{
    char action[64];
    snprintf(action, sizeof action, "allocate %zu bytes of GPU memory", bytes);
    return use(engine, error) && check(cudaMalloc(data, bytes), action, error);
}

bool allocate(simrt_buffer *buffer, simrt_error *error)
{
    return take(buffer->engine, buffer->bytes, &buffer->data, error);
}

bool lend(simrt_buffer *buffer, simrt_handle *handle, simrt_error *error)
{
    cudaIpcMemHandle_t own;
    size_t bytes = (buffer->bytes + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
    if (!take(buffer->engine, bytes, &buffer->data, error))
        return false;
    if (!check_feature(cudaIpcGetMemHandle(&own, buffer->data), "export GPU memory", error)) {
        cudaFree(buffer->data);
        return false;
    }
    memcpy(handle->bytes, &own, sizeof own);
    return true;
}

bool borrow(simrt_buffer *buffer, const simrt_handle *handle, simrt_error *error)
{
    cudaIpcMemHandle_t other;
    memcpy(&other, handle->bytes, sizeof other);
    return use(buffer->engine, error) &&
           check_feature(cudaIpcOpenMemHandle(&buffer->data, other, cudaIpcMemLazyEnablePeerAccess),
                         "import GPU memory", error);
}

void release(unsigned device, const simrt_buffer *buffer)
{
    cudaSetDevice(static_cast<int>(device));
    if (buffer->origin == SIMRT_IMPORTED)
        cudaIpcCloseMemHandle(buffer->data);
    else
        cudaFree(buffer->data);
}

bool free_bytes(simrt_engine *engine, size_t *bytes, simrt_error *error)
{
    size_t total = 0;
    return use(engine, error) &&
           check(cudaMemGetInfo(bytes, &total), "ask for the GPU's free memory", error);
}

void unshare(const simrt_shared *shared)
{
    cudaSetDevice(static_cast<int>(shared->engine->info.device));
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
        if (check_feature(code, "register host memory", error))
            return true;
        /* The range is sound, so this is about a kind of page that the driver cannot lock. */
        if (code == cudaErrorInvalidValue)
            error->status = SIMRT_UNSUPPORTED;
        return false;
    }
    unsigned combined = shared->binding == SIMRT_WRITE_COMBINED ? cudaHostAllocWriteCombined : 0;
    return check_feature(
        cudaHostAlloc(&shared->host, shared->bytes, cudaHostAllocMapped | combined),
        "allocate pinned memory", error);
}

bool share(simrt_shared *shared, simrt_error *error)
{
    if (shared->binding == SIMRT_DEVICE)
        return take(shared->engine, shared->bytes, &shared->device, error);
    if (!use(shared->engine, error))
        return false;
    if (shared->binding == SIMRT_MANAGED) {
        bool ok = check_feature(cudaMallocManaged(&shared->device, shared->bytes),
                                "allocate managed memory", error);
        shared->host = shared->device;
        return ok;
    }
    if (!lock_pages(shared, error))
        return false;
    /* Even with unified addresses, write-combined and registered memory may have two. */
    if (check_feature(cudaHostGetDevicePointer(&shared->device, shared->host, 0),
                      "map host memory into the GPU", error))
        return true;
    unshare(shared);
    return false;
}

} // namespace

const simrt_memory_operations cuda_memory = {allocate,   lend,  borrow,  release,
                                             free_bytes, share, unshare, nullptr};

} // namespace simrt
