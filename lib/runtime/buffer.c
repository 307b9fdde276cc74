/* Buffers, and the copies that block. */
#include <stdatomic.h>
#include <stdlib.h>

#include "runtime/engine.h"

struct simrt_owners {
    atomic_size_t count;
    const struct simrt_memory_operations *memory;
    unsigned device;
    struct simrt_buffer buffer;
};

_Atomic uint64_t simrt_buffers_left_behind;

bool simrt_check_size(size_t bytes, struct simrt_error *error)
{
    return (bytes >= 1 && bytes <= PTRDIFF_MAX) ||
           SIMRT_FAIL(error, SIMRT_INVALID, "a buffer cannot have %zu bytes", bytes);
}

bool simrt_check_range(const void *data, size_t size, size_t offset, size_t bytes,
                       struct simrt_error *error)
{
    return (data && offset <= size && bytes <= size - offset) ||
           SIMRT_FAIL(error, SIMRT_INVALID, "%zu bytes at offset %zu lie outside a buffer of %zu",
                      bytes, offset, size);
}

bool simrt_buffer_take(struct simrt_buffer *buffer, struct simrt_handle *handle,
                       struct simrt_error *error)
{
    const struct simrt_memory_operations *memory = buffer->engine->operations->memory;
    struct simrt_owners *owners = simrt_allocate(sizeof *owners, "a buffer", error);
    bool ok = owners && (buffer->origin == SIMRT_EXPORTED   ? memory->lend(buffer, handle, error)
                         : buffer->origin == SIMRT_IMPORTED ? memory->borrow(buffer, handle, error)
                                                            : memory->allocate(buffer, error));
    if (!ok) {
        free(owners);
        *buffer = (struct simrt_buffer){0};
        return false;
    }
    *owners = (struct simrt_owners){1, memory, buffer->engine->info.device, *buffer};
    buffer->owners = owners;
    return true;
}

void simrt_owners_add(struct simrt_owners *owners)
{
    owners->count++;
}

void simrt_owners_remove(struct simrt_owners *owners)
{
    if (!owners || --owners->count)
        return;
    owners->memory->release(owners->device, &owners->buffer);
    free(owners);
}

bool simrt_buffer_allocate(struct simrt_buffer *buffer, struct simrt_engine *engine, size_t bytes,
                           struct simrt_error *error)
{
    struct simrt_buffer own = {.bytes = bytes, .engine = engine};
    bool ok = simrt_check_size(bytes, error) && simrt_enter(engine, error) &&
              simrt_leave(engine, simrt_buffer_take(&own, NULL, error));
    *buffer = ok ? own : (struct simrt_buffer){0};
    return ok;
}

/* It has no owners, so nobody frees it. */
bool simrt_buffer_wrap(struct simrt_buffer *buffer, struct simrt_engine *engine, void *data,
                       size_t bytes, struct simrt_error *error)
{
    *buffer = (struct simrt_buffer){0};
    if (engine->info.backend == SIMRT_OPENCL)
        return SIMRT_FAIL(error, SIMRT_UNSUPPORTED, "OpenCL cannot wrap memory: use a binding");
    if (!data)
        return SIMRT_FAIL(error, SIMRT_INVALID, "there is no memory to wrap");
    if (!simrt_check_size(bytes, error))
        return false;
    *buffer = (struct simrt_buffer){.data = data, .bytes = bytes, .engine = engine};
    return true;
}

bool simrt_engine_free_bytes(struct simrt_engine *engine, size_t *bytes, struct simrt_error *error)
{
    const struct simrt_memory_operations *memory = engine->operations->memory;
    if (!memory->free_bytes)
        return SIMRT_FAIL(error, SIMRT_UNSUPPORTED, "only a GPU tells its free memory");
    return simrt_enter(engine, error) &&
           simrt_leave(engine, memory->free_bytes(engine, bytes, error));
}

void simrt_buffer_release(struct simrt_buffer *buffer)
{
    struct simrt_owners *owners = buffer->origin == SIMRT_TEMPORARY ? NULL : buffer->owners;
    if (owners && owners->count > 1)
        simrt_buffers_left_behind++;
    simrt_owners_remove(owners);
    *buffer = (struct simrt_buffer){0};
}

static bool copy_and_wait(struct simrt_engine *engine, struct simrt_copy copy,
                          struct simrt_error *error)
{
    return simrt_enter(engine, error) &&
           simrt_leave(engine,
                       simrt_sound(engine, engine->operations->copy(engine, &copy, error), error));
}

bool simrt_buffer_upload(const struct simrt_buffer *buffer, size_t offset, const void *source,
                         size_t bytes, struct simrt_error *error)
{
    return simrt_check_range(buffer->data, buffer->bytes, offset, bytes, error) &&
           copy_and_wait(buffer->engine,
                         (struct simrt_copy){(char *)buffer->data + offset, source, bytes}, error);
}

bool simrt_buffer_download(const struct simrt_buffer *buffer, size_t offset, void *target,
                           size_t bytes, struct simrt_error *error)
{
    return simrt_check_range(buffer->data, buffer->bytes, offset, bytes, error) &&
           copy_and_wait(buffer->engine,
                         (struct simrt_copy){target, (char *)buffer->data + offset, bytes}, error);
}

bool simrt_buffer_copy(const struct simrt_buffer *target, size_t target_offset,
                       const struct simrt_buffer *source, size_t source_offset, size_t bytes,
                       struct simrt_error *error)
{
    if (!simrt_check_range(target->data, target->bytes, target_offset, bytes, error) ||
        !simrt_check_range(source->data, source->bytes, source_offset, bytes, error))
        return false;
    struct simrt_copy copy = {(char *)target->data + target_offset,
                              (char *)source->data + source_offset, bytes};
    uintptr_t to = (uintptr_t)copy.target, from = (uintptr_t)copy.source;
    if ((to < from ? from - to : to - from) < bytes)
        return SIMRT_FAIL(error, SIMRT_INVALID, "the two ranges of a copy overlap");
    return simrt_engine_connect(target->engine, source->engine, error) &&
           copy_and_wait(target->engine, copy, error);
}
