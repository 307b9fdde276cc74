/* OpenCL's kinds of memory. Each has other calls to copy it and to pass it to a kernel, so a device
 * keeps a list of its blocks, and finds the kind by the address. */
#include <stdlib.h>
#include <sys/mman.h>

#include "runtime/engine.h"
#include "runtime/opencl/opencl.h"

/* A driver may align to only 128 bytes. A page also lets it use a host pointer in place. */
#define ALIGNMENT ((size_t)4096)
#define NV_IN_HOST_MEMORY 1

struct simrt_cl_block {
    struct simrt_cl_block *next;
    enum simrt_binding kind; /* SIMRT_PINNED only for the pages of a mapped buffer */
    char *start;
    size_t bytes;
    void *allocation;
    cl_mem buffer;
    bool is_mapped;
};

static const char *const titles[SIMRT_ALL_BINDINGS] = {
    [SIMRT_USM_HOST] = "host memory of Intel's USM",
    [SIMRT_USM_SHARED] = "shared memory of Intel's USM",
    [SIMRT_USM_DEVICE] = "device memory of Intel's USM",
    [SIMRT_SVM_COARSE] = "coarse-grained SVM",
    [SIMRT_SVM_FINE] = "fine-grained SVM",
    [SIMRT_NV_HOST] = "host buffers of NVIDIA's",
};

static bool is_usm(const struct simrt_cl_block *block)
{
    return block && block->kind >= SIMRT_USM_HOST && block->kind <= SIMRT_USM_DEVICE;
}

static bool is_host_pointer(const struct simrt_cl_block *block)
{
    return block && block->kind == SIMRT_HOST_POINTER;
}

static struct simrt_cl_block *find(struct simrt_cl_device *device, const void *address,
                                   bool removes)
{
    pthread_mutex_lock(&device->mutex);
    struct simrt_cl_block **link = &device->blocks;
    while (*link && (uintptr_t)address - (uintptr_t)(*link)->start >= (*link)->bytes)
        link = &(*link)->next;
    struct simrt_cl_block *block = *link;
    if (block && removes)
        *link = block->next;
    pthread_mutex_unlock(&device->mutex);
    return block;
}

/* The host may use a buffer or coarse SVM only while it is mapped, and a kernel only while not. */
static cl_int set_mapped(const struct simrt_cl_device *device, struct simrt_cl_block *block,
                         bool is_mapped)
{
    const cl_map_flags both = CL_MAP_READ | CL_MAP_WRITE;
    cl_command_queue queue = device->own_queue;
    cl_int code = CL_SUCCESS;
    if (block->is_mapped == is_mapped || (!block->buffer && block->kind != SIMRT_SVM_COARSE))
        return code;
    if (block->buffer && is_mapped)
        block->start = simrt_cl.EnqueueMapBuffer(queue, block->buffer, CL_TRUE, both, 0,
                                                 block->bytes, 0, NULL, NULL, &code);
    else if (block->buffer)
        code = simrt_cl.EnqueueUnmapMemObject(queue, block->buffer, block->start, 0, NULL, NULL);
    else if (is_mapped)
        code =
            simrt_cl.EnqueueSVMMap(queue, CL_TRUE, both, block->start, block->bytes, 0, NULL, NULL);
    else
        code = simrt_cl.EnqueueSVMUnmap(queue, block->start, 0, NULL, NULL);
    if (code != CL_SUCCESS)
        return code;
    block->is_mapped = is_mapped;
    return simrt_cl.Finish(queue);
}

static cl_int create_buffer(const struct simrt_cl_device *device, struct simrt_cl_block *block)
{
    cl_int code = CL_SUCCESS;
    if (block->kind == SIMRT_NV_HOST) {
        block->buffer = device->create_nv_buffer(device->context, CL_MEM_READ_WRITE,
                                                 NV_IN_HOST_MEMORY, block->bytes, NULL, &code);
        return code;
    }
    if (is_host_pointer(block)) {
        void *pages =
            mmap(NULL, block->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (pages == MAP_FAILED)
            return CL_OUT_OF_HOST_MEMORY;
        block->start = block->allocation = pages;
    }
    block->buffer = simrt_cl.CreateBuffer(
        device->context, block->allocation ? CL_MEM_USE_HOST_PTR : CL_MEM_ALLOC_HOST_PTR,
        block->bytes, block->allocation, &code);
    return code;
}

static cl_int create_pointer(const struct simrt_cl_device *device, struct simrt_cl_block *block)
{
    const struct simrt_cl_usm *usm = &device->usm;
    size_t bytes = block->bytes + ALIGNMENT;
    cl_svm_mem_flags flags = CL_MEM_READ_WRITE;
    if (block->kind == SIMRT_SVM_FINE)
        flags |= CL_MEM_SVM_FINE_GRAIN_BUFFER |
                 (device->live_bindings & 1U << SIMRT_SVM_FINE ? CL_MEM_SVM_ATOMICS : 0);
    block->allocation = !is_usm(block) ? simrt_cl.SVMAlloc(device->context, flags, bytes, 0)
                        : block->kind == SIMRT_USM_HOST
                            ? usm->host(device->context, NULL, bytes, 0, NULL)
                            : (block->kind == SIMRT_USM_SHARED ? usm->shared : usm->device)(
                                  device->context, device->id, NULL, bytes, 0, NULL);
    if (!block->allocation)
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    block->start = (char *)block->allocation + (-(uintptr_t)block->allocation & (ALIGNMENT - 1));
    return CL_SUCCESS;
}

static void destroy(const struct simrt_cl_device *device, struct simrt_cl_block *block)
{
    set_mapped(device, block, false);
    if (block->buffer)
        simrt_cl.ReleaseMemObject(block->buffer);
    if (block->allocation && is_host_pointer(block))
        munmap(block->allocation, block->bytes);
    else if (block->allocation && is_usm(block))
        device->usm.release(device->context, block->allocation);
    else if (block->allocation)
        simrt_cl.SVMFree(device->context, block->allocation);
    free(block);
}

static void *take(const struct simrt_engine *engine, enum simrt_binding kind, size_t bytes,
                  bool for_host, struct simrt_error *error)
{
    struct simrt_cl_device *device = simrt_cl_device(engine->info.device);
    if (bytes > engine->info.most_buffer_bytes - ALIGNMENT) {
        simrt_error_set(
            error, SIMRT_NO_MEMORY,
            "cannot allocate %zu bytes of memory: the OpenCL device gives less than %zu at once",
            bytes, engine->info.most_buffer_bytes);
        return NULL;
    }
    struct simrt_cl_block *block = simrt_allocate(sizeof *block, "a buffer", error);
    if (!block)
        return NULL;
    *block = (struct simrt_cl_block){.kind = kind, .bytes = bytes};
    cl_int code = kind == SIMRT_PINNED || kind >= SIMRT_HOST_POINTER
                      ? create_buffer(device, block)
                      : create_pointer(device, block);
    if (!simrt_cl_check(code ? code : set_mapped(device, block, for_host), "allocate memory",
                        error)) {
        destroy(device, block);
        return NULL;
    }
    pthread_mutex_lock(&device->mutex);
    block->next = device->blocks;
    device->blocks = block;
    pthread_mutex_unlock(&device->mutex);
    return block->start;
}

static bool has(const struct simrt_engine *engine, enum simrt_binding binding)
{
    return simrt_cl_device(engine->info.device)->bindings & 1U << binding;
}

static bool allocate(struct simrt_buffer *buffer, struct simrt_error *error)
{
    enum simrt_binding kind =
        has(buffer->engine, SIMRT_USM_DEVICE) ? SIMRT_USM_DEVICE : SIMRT_SVM_COARSE;
    return (buffer->data = take(buffer->engine, kind, buffer->bytes, false, error));
}

static void give_back(unsigned ordinal, const void *address)
{
    struct simrt_cl_device *device = simrt_cl_device(ordinal);
    destroy(device, find(device, address, true));
}

static void release(unsigned ordinal, const struct simrt_buffer *buffer)
{
    give_back(ordinal, buffer->data);
}

/* OpenCL does not tell what others have taken. */
static bool free_bytes(struct simrt_engine *engine, size_t *bytes, struct simrt_error *error)
{
    cl_ulong total = 0;
    cl_int code = simrt_cl.GetDeviceInfo(simrt_cl_device(engine->info.device)->id,
                                         CL_DEVICE_GLOBAL_MEM_SIZE, sizeof total, &total, NULL);
    *bytes = total;
    return simrt_cl_check(code, "ask for the device's memory", error);
}

static bool share(struct simrt_shared *shared, struct simrt_error *error)
{
    enum simrt_binding kind = shared->binding;
    if (shared->mapping)
        return SIMRT_FAIL(error, SIMRT_UNSUPPORTED, "OpenCL cannot register pages");
    if (kind == SIMRT_PINNED)
        kind = simrt_cl_device(shared->engine->info.device)->pinned_kind;
    else if (!has(shared->engine, kind))
        return SIMRT_FAIL(error, SIMRT_UNSUPPORTED, "this OpenCL device has no %s",
                          titles[kind] ? titles[kind] : "such memory, which is CUDA's");
    bool for_host = kind != SIMRT_USM_DEVICE;
    shared->device = take(shared->engine, kind, shared->bytes, for_host, error);
    shared->host = for_host ? shared->device : NULL;
    return shared->device;
}

static void end_sharing(const struct simrt_shared *shared)
{
    give_back(shared->engine->info.device, shared->device);
}

static bool hand_over(const struct simrt_shared *shared, bool to_host, struct simrt_error *error)
{
    struct simrt_cl_device *device = simrt_cl_device(shared->engine->info.device);
    struct simrt_cl_block *block = find(device, shared->device, false);
    return !block || block->kind == SIMRT_PINNED || block->kind == SIMRT_NV_HOST ||
           simrt_cl_check(set_mapped(device, block, to_host), "map or unmap memory", error);
}

const struct simrt_memory_operations simrt_cl_memory = {.allocate = allocate,
                                                        .release = release,
                                                        .free_bytes = free_bytes,
                                                        .share = share,
                                                        .unshare = end_sharing,
                                                        .hand_over = hand_over};

bool simrt_cl_is_buffer(struct simrt_cl_device *device, const void *address)
{
    const struct simrt_cl_block *block = find(device, address, false);
    return !address || (block && block->buffer);
}

cl_int simrt_cl_set_pointer(struct simrt_cl_device *device, cl_kernel kernel, cl_uint index,
                            const void *address)
{
    const struct simrt_cl_block *block = find(device, address, false);
    if (!address)
        return simrt_cl.SetKernelArg(kernel, index, sizeof(cl_mem), NULL);
    if (block && block->kind == SIMRT_PINNED)
        return simrt_cl_refuse(SIMRT_UNSUPPORTED, "this device's kernels cannot use pinned memory");
    if (block && block->buffer)
        return address == block->start
                   ? simrt_cl.SetKernelArg(kernel, index, sizeof(cl_mem), &block->buffer)
                   : simrt_cl_refuse(SIMRT_UNSUPPORTED, "a kernel takes such a buffer only whole");
    return (is_usm(block) ? device->usm.set_argument
                          : simrt_cl.SetKernelArgSVMPointer)(kernel, index, address);
}

int simrt_cl_launch_copy(const void *copy, void *queue)
{
    const struct simrt_copy *own = copy;
    struct simrt_cl_device *device = simrt_cl_device_of(queue);
    const struct simrt_cl_block *to = find(device, own->target, false),
                                *from = find(device, own->source, false);
    if (!own->bytes)
        return CL_SUCCESS;
    if (is_host_pointer(to) && !to->is_mapped)
        return simrt_cl.EnqueueWriteBuffer(queue, to->buffer, CL_FALSE,
                                           (size_t)((char *)own->target - to->start), own->bytes,
                                           own->source, 0, NULL, NULL);
    if (is_host_pointer(from) && !from->is_mapped)
        return simrt_cl.EnqueueReadBuffer(queue, from->buffer, CL_FALSE,
                                          (size_t)((const char *)own->source - from->start),
                                          own->bytes, own->target, 0, NULL, NULL);
    return (is_usm(to) || is_usm(from) ? device->usm.copy : simrt_cl.EnqueueSVMMemcpy)(
        queue, CL_FALSE, own->target, own->source, own->bytes, 0, NULL, NULL);
}
