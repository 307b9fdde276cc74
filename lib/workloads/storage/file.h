/* The file that `storage` reads: where it may lie, how it is made, and what it holds.
 *
 * It starts with a header that marks it as simbench's; the rest is a function of the seed and the
 * offset. No file that already exists is ever opened for writing. */
#ifndef SB_WORKLOADS_STORAGE_FILE_H
#define SB_WORKLOADS_STORAGE_FILE_H

#include <stdint.h>

#include "host/mount.h"

enum {
    SB_STORAGE_PAGE_BYTES = 4096, /* sizes and offsets are multiples of it */
    SB_STORAGE_LEAST_PROBE_BYTES = 512,
    SB_STORAGE_MOST_PROBE_BYTES = 64 << 10, /* Linux knows no larger sector */
};

struct sb_storage_wishes {
    const char *path;
    uint64_t size_bytes;
    int64_t seed;
    bool reuse, require_nvme;
};

struct sb_storage_file {
    const struct sb_storage_wishes *wishes;
    struct sb_mount mount;
    bool reused;
    size_t probe_bytes;         /* the least that direct I/O works with */
    int direct_fd, buffered_fd; /* -1 until it is open */
    struct sb_arena arena;
};

/* Whether figures from such a mount would be honest. If not, that is an SB_ERROR_UNSUPPORTED. */
bool sb_storage_check_mount(const struct sb_mount *mount, bool require_nvme,
                            struct sb_error *error);

/* Refuses what can be refused without writing. Release the file even if this fails. */
bool sb_storage_file_locate(struct sb_storage_file *file, const struct sb_storage_wishes *wishes,
                            struct sb_error *error);

/* Finds a size of direct I/O that works and divides `block_bytes`, and writes the file unless it is
 * reused. Without `reuse` its name is removed at once, so that not even a kill leaves it behind. */
bool sb_storage_file_prepare(struct sb_storage_file *file, uint64_t block_bytes,
                             struct sb_error *error);

void sb_storage_file_release(struct sb_storage_file *file);

/* Asks the kernel to drop its cached pages, which needs no privilege. Those in use stay. */
bool sb_storage_file_evict(const struct sb_storage_file *file, struct sb_error *error);

/* A page of the range that is cached is an SB_ERROR_EVIDENCE. */
bool sb_storage_file_check_cold(const struct sb_storage_file *file, uint64_t offset, size_t bytes,
                                struct sb_error *error);

/* Writes to `data` what belongs at `offset`. */
void sb_storage_fill(const struct sb_storage_wishes *wishes, uint64_t offset, void *data,
                     size_t bytes);

/* Compares every byte. A wrong one is an SB_ERROR_EVIDENCE. */
bool sb_storage_compare(const struct sb_storage_wishes *wishes, uint64_t offset, const void *data,
                        size_t bytes, struct sb_error *error);

#endif
