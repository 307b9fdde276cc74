#include "workloads/storage/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "kernels/common.h"

#define MAGIC "simbench storage"

enum {
    WRITE_BYTES = 4 << 20,
};

struct header {
    char magic[sizeof MAGIC - 1];
    int64_t seed;
    uint64_t size_bytes;
};

void sb_storage_fill(const struct sb_storage_wishes *wishes, uint64_t offset, void *data,
                     size_t bytes)
{
    uint64_t *words = data, seed = (uint64_t)wishes->seed, first = offset / sizeof *words;
    for (size_t i = 0; i < bytes / sizeof *words; i++)
        words[i] = sb_random_at(seed, first + i);
    if (offset == 0) {
        struct header header = {.seed = wishes->seed, .size_bytes = wishes->size_bytes};
        memcpy(header.magic, MAGIC, sizeof header.magic);
        memcpy(data, &header, sizeof header);
    }
}

bool sb_storage_compare(const struct sb_storage_wishes *wishes, uint64_t offset, const void *data,
                        size_t bytes, struct sb_error *error)
{
    uint64_t page[SB_STORAGE_PAGE_BYTES / sizeof(uint64_t)];
    const unsigned char *actual = data, *expected = (const unsigned char *)page;
    for (size_t at = 0; at < bytes; at += sizeof page) {
        sb_storage_fill(wishes, offset + at, page, sizeof page);
        if (memcmp(actual + at, page, sizeof page) == 0)
            continue;
        size_t i = 0;
        while (i < sizeof page - 1 && actual[at + i] == expected[i])
            i++;
        return SB_FAIL(error, SB_ERROR_EVIDENCE,
                       "byte %" PRIu64 " of the file arrived as 0x%02x, not 0x%02x",
                       offset + at + i, actual[at + i], expected[i]);
    }
    return true;
}

bool sb_storage_check_mount(const struct sb_mount *mount, bool require_nvme, struct sb_error *error)
{
    static const char *const natures[] = {
        [SB_DRIVE_DISK] = "is not on an NVMe drive",
        [SB_DRIVE_VIRTUAL] = "is on a virtual device",
        [SB_DRIVE_STACKED] = "is on a stacked device",
        [SB_DRIVE_HIDDEN] = "hides its device",
        [SB_DRIVE_MEMORY] = "keeps its files in memory, so no read would reach a device",
        [SB_DRIVE_NONE] = "has no block device, so nothing could prove that a read reached one",
    };
    const struct sb_drive *drive = &mount->drive;
    bool is_never_fit = drive->kind == SB_DRIVE_MEMORY || drive->kind == SB_DRIVE_NONE;
    if (!is_never_fit && (!require_nvme || drive->kind == SB_DRIVE_NVME))
        return true;
    return SB_FAIL(error, SB_ERROR_UNSUPPORTED, "the %s mount '%s' from '%s' %s%s",
                   sb_excerpt(mount->file_system).text, sb_excerpt(mount->point).text,
                   sb_excerpt(mount->source).text, natures[drive->kind],
                   is_never_fit ? "" : ", and require_nvme is set");
}

/* A hole, or space that is only reserved, reads as zeroes at the speed of memory. */
static bool check_not_sparse(int fd, enum sb_error_kind kind, struct sb_error *error)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot examine it");
    off_t hole = lseek(fd, 0, SEEK_HOLE);
    if (hole >= 0 && hole < status.st_size)
        return SB_FAIL(error, kind, "it is sparse: no data is stored at byte %jd", (intmax_t)hole);
    if (status.st_blocks * S_BLKSIZE < status.st_size)
        return SB_FAIL(error, kind, "it is sparse: only %jd of its %jd bytes are stored",
                       (intmax_t)status.st_blocks * S_BLKSIZE, (intmax_t)status.st_size);
    return true;
}

static bool check_own(const struct sb_storage_file *file, off_t size_bytes, struct sb_error *error)
{
    const struct sb_storage_wishes *wishes = file->wishes;
    struct header header;
    if (pread(file->buffered_fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.magic, MAGIC, sizeof header.magic) != 0)
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "it exists, and simbench did not create it; name a new file");
    if (header.size_bytes != (uint64_t)size_bytes)
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "it has %jd bytes and should have %" PRIu64
                       "; unless another run is still writing it, remove it",
                       (intmax_t)size_bytes, header.size_bytes);
    if (!wishes->reuse)
        return SB_FAIL(error, SB_ERROR_INPUT, "an earlier run kept it; set reuse, or remove it");
    if (header.size_bytes != wishes->size_bytes || header.seed != wishes->seed)
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "it was written with size %" PRIu64 " and seed %" PRId64
                       "; ask for those, or remove it",
                       header.size_bytes, header.seed);
    return true;
}

static bool open_existing(struct sb_storage_file *file, struct sb_error *error)
{
    /* Before it is opened, since that alone may act on a device or wait on a FIFO. */
    struct stat status;
    if (stat(file->wishes->path, &status) != 0 || !S_ISREG(status.st_mode))
        return SB_FAIL(error, SB_ERROR_INPUT, "it is not a plain file; name a new file");
    file->buffered_fd = open(file->wishes->path, O_RDONLY | O_CLOEXEC);
    if (file->buffered_fd < 0)
        return SB_FAIL_ERRNO(error, SB_ERROR_INPUT, "it exists and cannot be read");
    file->reused = true;
    return check_not_sparse(file->buffered_fd, SB_ERROR_INPUT, error) &&
           check_own(file, status.st_size, error) &&
           sb_mount_find("", file->buffered_fd, &file->mount, &file->arena, error);
}

static bool find_folder_mount(struct sb_storage_file *file, struct sb_error *error)
{
    int folder =
        open(sb_path_parent(file->wishes->path, &file->arena), O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return SB_FAIL_ERRNO(error, SB_ERROR_INPUT, "cannot open its folder");
    bool ok = sb_mount_find("", folder, &file->mount, &file->arena, error);
    close(folder);
    return ok;
}

bool sb_storage_file_locate(struct sb_storage_file *file, const struct sb_storage_wishes *wishes,
                            struct sb_error *error)
{
    *file = (struct sb_storage_file){wishes, .direct_fd = -1, .buffered_fd = -1};
    return (sb_path_exists(wishes->path) ? open_existing(file, error)
                                         : find_folder_mount(file, error)) &&
           sb_storage_check_mount(&file->mount, wishes->require_nvme, error);
}

/* Some file systems take O_DIRECT and use the cache all the same, which the counters show. `sent`
 * has room for the way back too. */
static bool try_direct_io(const struct sb_storage_file *file, int fd, char *sent,
                          struct sb_error *error)
{
    const size_t bytes = file->probe_bytes;
    char *received = memset(sent + bytes, 0, bytes);
    const struct sb_drive *drive = &file->mount.drive;
    sb_storage_fill(file->wishes, SB_STORAGE_PAGE_BYTES, sent, bytes);
    errno = EIO; /* for a short transfer, which sets none */
    if (fcntl(fd, F_SETFL, O_DIRECT) != 0 || pwrite(fd, sent, bytes, 0) != (ssize_t)bytes ||
        fdatasync(fd) != 0)
        return SB_FAIL_ERRNO(error, errno == EINVAL ? SB_ERROR_UNSUPPORTED : SB_ERROR_SYSTEM,
                             "cannot write");
    struct sb_read_counts before = sb_read_counts_take("", drive);
    errno = EIO;
    if (pread(fd, received, bytes, 0) != (ssize_t)bytes)
        return SB_FAIL_ERRNO(error, errno == EINVAL ? SB_ERROR_UNSUPPORTED : SB_ERROR_SYSTEM,
                             "cannot read");
    if (memcmp(sent, received, bytes) != 0)
        return SB_FAIL(error, SB_ERROR_EVIDENCE, "other bytes came back than were written");
    struct sb_read_counts counted = sb_read_counts_since("", drive, &before);
    if (sb_read_counts_prove(&counted, drive, (double)bytes, error))
        return true;
    error->kind = SB_ERROR_UNSUPPORTED;
    return false;
}

/* A drive refuses less than a sector, and btrfs passes less than a block through the cache. Below
 * an overlay neither size is told, so each is tried. */
static bool find_direct_size(struct sb_storage_file *file, int fd, uint64_t block_bytes,
                             struct sb_error *error)
{
    char *memory =
        aligned_alloc(SB_STORAGE_MOST_PROBE_BYTES, 2 * (size_t)SB_STORAGE_MOST_PROBE_BYTES);
    if (!memory)
        return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot allocate memory");
    bool ok;
    file->probe_bytes = SB_STORAGE_LEAST_PROBE_BYTES;
    while (!(ok = try_direct_io(file, fd, memory, error)) && error->kind == SB_ERROR_UNSUPPORTED &&
           file->probe_bytes < SB_STORAGE_MOST_PROBE_BYTES &&
           block_bytes % (2 * file->probe_bytes) == 0)
        file->probe_bytes *= 2;
    free(memory);
    double sector_bytes = file->mount.drive.logical_block_bytes;
    if (!ok && error->kind == SB_ERROR_UNSUPPORTED && sector_bytes > (double)file->probe_bytes)
        return SB_FAIL(error, SB_ERROR_UNSUPPORTED,
                       "its drive has sectors of %s; set 'block_size' to a multiple of that",
                       sb_format_size((uint64_t)sector_bytes).text);
    return ok || SB_FAIL_WITHIN(error, "an O_DIRECT write-read-compare of %s failed",
                                sb_format_size(file->probe_bytes).text);
}

/* In a file of its own, beside the real one even if a link leads there. */
static bool probe(struct sb_storage_file *file, uint64_t block_bytes, struct sb_error *error)
{
    char *real = realpath(file->wishes->path, NULL);
    char *name = sb_path_join(sb_path_parent(real ? real : file->wishes->path, &file->arena),
                              ".simbench-probe-XXXXXX", &file->arena);
    free(real);
    int fd = mkostemp(name, O_CLOEXEC);
    if (fd < 0)
        return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot create a file in its folder");
    unlink(name);
    bool ok = find_direct_size(file, fd, block_bytes, error);
    close(fd);
    return ok;
}

static bool check_room(int fd, uint64_t bytes, struct sb_error *error)
{
    struct statvfs space;
    struct rlimit limit;
    if (fstatvfs(fd, &space) == 0 &&
        (double)space.f_bavail * (double)space.f_frsize < (double)bytes)
        return SB_FAIL(error, SB_ERROR_UNSUPPORTED, "it needs %s, and its file system has %s free",
                       sb_format_size(bytes).text,
                       sb_format_size((uint64_t)space.f_bavail * space.f_frsize).text);
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < bytes)
        return SB_FAIL(error, SB_ERROR_UNSUPPORTED, "it needs %s, and ulimit -f allows %s",
                       sb_format_size(bytes).text, sb_format_size(limit.rlim_cur).text);
    return true;
}

static bool write_contents(const struct sb_storage_wishes *wishes, int fd, struct sb_error *error)
{
    void *chunk = aligned_alloc(SB_STORAGE_MOST_PROBE_BYTES, WRITE_BYTES);
    bool ok = chunk != NULL;
    /* Only so that it lies in few pieces; not every file system can. */
    fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)wishes->size_bytes);
    for (uint64_t offset = 0; ok && offset < wishes->size_bytes; offset += WRITE_BYTES) {
        uint64_t left = wishes->size_bytes - offset;
        size_t bytes = left < WRITE_BYTES ? left : WRITE_BYTES;
        sb_storage_fill(wishes, offset, chunk, bytes);
        ok = sb_file_write_all(fd, chunk, bytes);
    }
    ok = (ok && fsync(fd) == 0) || SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot write it");
    free(chunk);
    return ok;
}

/* The same file, whatever has become of its name. */
static bool open_again(int fd, int flags, int *again, struct sb_error *error)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    *again = open(path, flags | O_RDONLY | O_CLOEXEC);
    return *again >= 0 || SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot open it for reading");
}

static bool create(struct sb_storage_file *file, struct sb_error *error)
{
    const struct sb_storage_wishes *wishes = file->wishes;
    int fd = open(wishes->path, O_WRONLY | O_CREAT | O_EXCL | O_DIRECT | O_CLOEXEC, 0666);
    if (fd < 0)
        return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot create it");
    if (!wishes->reuse)
        unlink(wishes->path);
    bool ok = check_room(fd, wishes->size_bytes, error) && write_contents(wishes, fd, error) &&
              check_not_sparse(fd, SB_ERROR_UNSUPPORTED, error) &&
              open_again(fd, 0, &file->buffered_fd, error);
    if (!ok && wishes->reuse)
        unlink(wishes->path);
    close(fd);
    return ok;
}

bool sb_storage_file_prepare(struct sb_storage_file *file, uint64_t block_bytes,
                             struct sb_error *error)
{
    if (!probe(file, block_bytes, error) || (!file->reused && !create(file, error)))
        return false;
    /* A copy of such a file may still be dirty, and dirty pages cannot be dropped. */
    if (fdatasync(file->buffered_fd) != 0)
        return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot flush it");
    return open_again(file->buffered_fd, O_DIRECT, &file->direct_fd, error);
}

void sb_storage_file_release(struct sb_storage_file *file)
{
    if (file->wishes && file->direct_fd >= 0)
        close(file->direct_fd);
    if (file->wishes && file->buffered_fd >= 0)
        close(file->buffered_fd);
    sb_arena_release(&file->arena);
    *file = (struct sb_storage_file){0};
}

bool sb_storage_file_evict(const struct sb_storage_file *file, struct sb_error *error)
{
    errno = posix_fadvise(file->buffered_fd, 0, 0, POSIX_FADV_DONTNEED);
    return !errno || SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot drop the file's cached pages");
}

bool sb_storage_file_check_cold(const struct sb_storage_file *file, uint64_t offset, size_t bytes,
                                struct sb_error *error)
{
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE), length = bytes + offset % page_bytes;
    off_t start = (off_t)(offset - offset % page_bytes);
    void *view = mmap(NULL, length, PROT_READ, MAP_SHARED, file->buffered_fd, start);
    if (view == MAP_FAILED)
        return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot map the file");
    size_t pages = (length + page_bytes - 1) / page_bytes, cached = 0;
    unsigned char *states = sb_memory_resize(NULL, pages, 1);
    bool ok = mincore(view, length, states) == 0 ||
              SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot see what is cached of the file");
    for (size_t i = 0; ok && i < pages; i++)
        cached += states[i] & 1;
    free(states);
    munmap(view, length);
    if (cached)
        return SB_FAIL(error, SB_ERROR_EVIDENCE,
                       "%zu of the file's pages stay cached: another process uses it, or it is "
                       "another user's and read-only",
                       cached);
    return ok;
}
