/* Buffers on the CPU. A shared one is a file without a name, so nothing outlives a killed process.
 * The importer opens it through the exporter's /proc/PID/fd. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/topology_numa.h"
#include "runtime/cpu/cpu.h"

/* Of a buffer's start and length: the usual huge page. */
#define GRAIN_BYTES ((size_t)2 << 20)

struct address {
    int64_t descriptor;
    uint64_t device, inode;
};

static bool lacks_memory(const struct simrt_buffer *buffer, struct simrt_error *error)
{
    return SIMRT_FAIL(error, SIMRT_NO_MEMORY, "cannot allocate %zu bytes of memory: %s",
                      buffer->bytes, strerror(errno));
}

/* Where pages have 64 KiB, a huge one has 512 MiB. It would hold the shares of many workers, and
 * lie on the NUMA node of only one. */
static bool suits_huge_pages(const struct simrt_engine *engine, size_t page_bytes)
{
    return page_bytes <= GRAIN_BYTES || !engine ||
           !sb_topology_spans_nodes(&engine->topology, engine->info.cpus, engine->info.workers);
}

static bool allocate(struct simrt_buffer *buffer, struct simrt_error *error)
{
    size_t length = simrt_round_up(buffer->bytes, GRAIN_BYTES),
           page_bytes = simrt_page_bytes(SIMRT_THP);
    size_t alignment = page_bytes > GRAIN_BYTES && page_bytes <= length ? page_bytes : GRAIN_BYTES;
    char *mapping =
        mmap(NULL, length + alignment, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return lacks_memory(buffer, error);
    size_t head = simrt_round_up((uintptr_t)mapping, alignment) - (uintptr_t)mapping;
    if (head)
        munmap(mapping, head);
    munmap(mapping + head + length, alignment - head);
    /* Only advice: a kernel without huge pages refuses it, and the memory works all the same. */
    madvise(mapping + head, length,
            suits_huge_pages(buffer->engine, page_bytes) ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    buffer->data = mapping + head;
    return true;
}

static bool map_file(struct simrt_buffer *buffer, int descriptor, struct simrt_error *error)
{
    void *data = mmap(NULL, buffer->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (data == MAP_FAILED)
        return lacks_memory(buffer, error);
    buffer->data = data;
    return true;
}

static bool lend(struct simrt_buffer *buffer, struct simrt_handle *handle,
                 struct simrt_error *error)
{
    struct stat status;
    buffer->descriptor = memfd_create("simrt", MFD_CLOEXEC);
    if (buffer->descriptor < 0)
        return SIMRT_FAIL(error, SIMRT_FAULT, "cannot create shared memory: %s", strerror(errno));
    bool sized = ftruncate(buffer->descriptor, (off_t)buffer->bytes) == 0 &&
                 fstat(buffer->descriptor, &status) == 0;
    if (!sized)
        lacks_memory(buffer, error);
    if (!sized || !map_file(buffer, buffer->descriptor, error)) {
        close(buffer->descriptor);
        return false;
    }
    struct address address = {buffer->descriptor, status.st_dev, status.st_ino};
    memcpy(handle->bytes, &address, sizeof address);
    return true;
}

static bool is_lent(const struct stat *status, const struct address *address, size_t bytes)
{
    return status->st_dev == address->device && status->st_ino == address->inode &&
           (size_t)status->st_size == bytes;
}

static bool borrow(struct simrt_buffer *buffer, const struct simrt_handle *handle,
                   struct simrt_error *error)
{
    struct address address;
    struct stat status;
    char path[64];
    memcpy(&address, handle->bytes, sizeof address);
    snprintf(path, sizeof path, "/proc/%d/fd/%d", handle->exporter, (int)address.descriptor);
    /* By now the number may be that of another file, which must not even be opened. */
    errno = ENOENT;
    bool found = stat(path, &status) == 0 && is_lent(&status, &address, buffer->bytes);
    int descriptor = found ? open(path, O_RDWR | O_CLOEXEC) : -1;
    found = descriptor >= 0 && fstat(descriptor, &status) == 0 &&
            is_lent(&status, &address, buffer->bytes);
    if (!found && errno == ENOENT)
        simrt_error_set(error, SIMRT_INVALID, "process %d no longer has what it exported",
                        handle->exporter);
    else if (!found)
        simrt_error_set(error, SIMRT_FAULT, "cannot open %s: %s", path, strerror(errno));
    bool ok = found && map_file(buffer, descriptor, error);
    if (descriptor >= 0)
        close(descriptor);
    return ok;
}

static void release(unsigned device, const struct simrt_buffer *buffer)
{
    (void)device;
    munmap(buffer->data, buffer->origin == SIMRT_OWN ? simrt_round_up(buffer->bytes, GRAIN_BYTES)
                                                     : buffer->bytes);
    if (buffer->origin == SIMRT_EXPORTED)
        close(buffer->descriptor);
}

const struct simrt_memory_operations simrt_cpu_memory = {
    .allocate = allocate,
    .lend = lend,
    .borrow = borrow,
    .release = release,
};
