#include "workloads/storage/ring.h"

#include <errno.h>
#include <inttypes.h>
#include <liburing.h>
#include <stdlib.h>
#include <string.h>

#include "core/arena.h"
#include "core/clock.h"

/* Linux 6.1's SINGLE_ISSUER and DEFER_TASKRUN, which older headers lack: completions wait until
 * this thread asks for them, and do not interrupt it. */
#define QUIET_SETUP (1U << 12 | 1U << 13)

enum {
    /* A copy to a GPU costs some microseconds whatever its size. */
    UPLOAD_BYTES = 2 << 20,
};

struct sb_storage_ring {
    struct io_uring uring;
};

/* One load under way. */
struct progress {
    struct sb_storage_ring *ring;
    const struct sb_storage_load *load;
    uint32_t *arrived_bytes;         /* of each block */
    size_t started, whole, uploaded; /* blocks; the last two count only from the first on */
    unsigned in_flight;
};

static bool can_read(struct io_uring *uring)
{
    struct io_uring_probe *probe = io_uring_get_probe_ring(uring);
    bool supported = probe && io_uring_opcode_supported(probe, IORING_OP_READ);
    io_uring_free_probe(probe);
    return supported;
}

struct sb_storage_ring *sb_storage_ring_open(struct sb_error *error)
{
    struct sb_storage_ring *ring = sb_memory_resize(NULL, 1, sizeof *ring);
    int status = io_uring_queue_init(SB_STORAGE_MAX_DEPTH, &ring->uring, QUIET_SETUP);
    if (status == -EINVAL)
        status = io_uring_queue_init(SB_STORAGE_MAX_DEPTH, &ring->uring, 0);
    if (status == 0 && can_read(&ring->uring))
        return ring;
    if (status == 0)
        io_uring_queue_exit(&ring->uring);
    free(ring);
    const char *cause = status == -EPERM || status == -EACCES
                            ? "a seccomp filter, as containers have, a security module or the "
                              "sysctl kernel.io_uring_disabled forbids it"
                        : status == -ENOSYS ? "the kernel lacks it, or a seccomp filter hides it"
                        : status == -ENOMEM ? "ulimit -l may be too low"
                        : status == 0       ? "it needs Linux 5.6"
                                            : "the kernel refuses a ring";
    sb_error_set(error, SB_ERROR_UNSUPPORTED, "io_uring cannot be used: %s (%s)", cause,
                 strerror(status ? -status : EOPNOTSUPP));
    return NULL;
}

void sb_storage_ring_close(struct sb_storage_ring *ring)
{
    if (ring)
        io_uring_queue_exit(&ring->uring);
    free(ring);
}

static char *landing_of(const struct sb_storage_load *load, size_t block)
{
    return load->relay ? load->relay + block % 2 * load->block_bytes
                       : load->memory + block * load->block_bytes;
}

/* Submits at once: reads that go in together are merged into larger ones, which is another block
 * size than the row names. */
static bool start_read(struct progress *progress, size_t block, struct sb_error *error)
{
    const struct sb_storage_load *load = progress->load;
    struct io_uring_sqe *entry = io_uring_get_sqe(&progress->ring->uring);
    if (!entry)
        return SB_FAIL(error, SB_ERROR_SYSTEM, "io_uring's queue is full");
    uint32_t have = progress->arrived_bytes[block], rest = (uint32_t)load->block_bytes - have;
    char *place = landing_of(load, block) + have;
    io_uring_prep_read(entry, load->fd, place, rest, load->offsets[block] + have);
    entry->user_data = block;
    int status = io_uring_submit(&progress->ring->uring);
    if (status != 1)
        return SB_FAIL(error, SB_ERROR_SYSTEM, "io_uring takes no read: %s",
                       strerror(status < 0 ? -status : EAGAIN));
    progress->in_flight++;
    return true;
}

static bool await_read(struct progress *progress, size_t *block, int *result,
                       struct sb_error *error)
{
    struct io_uring_cqe *completion = NULL;
    int status;
    while ((status = io_uring_wait_cqe(&progress->ring->uring, &completion)) == -EINTR)
        continue;
    if (status < 0 || !completion)
        return SB_FAIL(error, SB_ERROR_SYSTEM, "cannot wait for io_uring: %s", strerror(-status));
    *block = completion->user_data;
    *result = completion->res;
    io_uring_cqe_seen(&progress->ring->uring, completion);
    progress->in_flight--;
    return true;
}

static bool finish_read(struct progress *progress, struct sb_error *error)
{
    const struct sb_storage_load *load = progress->load;
    size_t block = 0;
    int result = 0;
    if (!await_read(progress, &block, &result, error))
        return false;
    uint64_t offset = load->offsets[block] + progress->arrived_bytes[block];
    if (result < 0)
        return SB_FAIL(error, SB_ERROR_SYSTEM, "cannot read at byte %" PRIu64 ": %s", offset,
                       strerror(-result));
    if (result == 0)
        return SB_FAIL(error, SB_ERROR_EVIDENCE, "the file ends before byte %" PRIu64, offset);
    progress->arrived_bytes[block] += (uint32_t)result;
    return progress->arrived_bytes[block] == load->block_bytes ||
           start_read(progress, block, error);
}

static void place_arrived(struct progress *progress)
{
    const struct sb_storage_load *load = progress->load;
    for (; progress->whole < load->count &&
           progress->arrived_bytes[progress->whole] == load->block_bytes;
         progress->whole++)
        if (load->relay)
            memcpy(load->memory + progress->whole * load->block_bytes,
                   landing_of(load, progress->whole), load->block_bytes);
}

static bool upload_arrived(struct progress *progress, struct sb_error *error)
{
    const struct sb_storage_load *load = progress->load;
    size_t offset = progress->uploaded * load->block_bytes;
    size_t bytes = progress->whole * load->block_bytes - offset;
    if (bytes < UPLOAD_BYTES && progress->whole < load->count)
        return true;
    progress->uploaded = progress->whole;
    struct simrt_error fault;
    return simrt_buffer_upload(load->target, offset, load->memory + offset, bytes, &fault) ||
           SB_FAIL(error, SB_ERROR_SYSTEM, "%s", fault.message);
}

static bool read_all(struct progress *progress, struct sb_error *error)
{
    const struct sb_storage_load *load = progress->load;
    for (;;) {
        while (progress->in_flight < load->depth && progress->started < load->count)
            if (!start_read(progress, progress->started++, error))
                return false;
        place_arrived(progress);
        if (load->target && !upload_arrived(progress, error))
            return false;
        if (!progress->in_flight)
            return true;
        if (!finish_read(progress, error))
            return false;
    }
}

bool sb_storage_ring_load(struct sb_storage_ring *ring, const struct sb_storage_load *load,
                          double *seconds, struct sb_error *error)
{
    struct sb_arena arena = {0};
    struct progress progress = {
        ring, load, .arrived_bytes = sb_arena_alloc(&arena, load->count, sizeof(uint32_t))};
    double start_s = sb_clock_now_s();
    bool ok = read_all(&progress, error);
    *seconds = sb_clock_now_s() - start_s;
    /* After a failure, the reads in flight must not land in memory that has a new use. */
    while (progress.in_flight &&
           await_read(&progress, &(size_t){0}, &(int){0}, &(struct sb_error){0}))
        continue;
    sb_arena_release(&arena);
    return ok;
}
