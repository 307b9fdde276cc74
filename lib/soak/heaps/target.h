/* A process whose memory is read from outside, while it runs.
 *
 * Nothing stops it, so whatever is read may be half written, and must be checked before use. The
 * reads go through /proc/PID/mem: process_vm_readv would unshare the pages that forks share. */
#ifndef SB_SOAK_HEAPS_TARGET_H
#define SB_SOAK_HEAPS_TARGET_H

#include <stdint.h>
#include <sys/types.h>

#include "core/arena.h"

struct sb_mapping {
    uint64_t start, end;
    const char *path; /* empty for anonymous memory */
    bool is_program;
};

struct sb_target {
    pid_t pid;
    int memory; /* negative if it may not be read */
    double now_s, rss_bytes;
    bool is_still; /* it has not run since this heap was last walked */
    /* Only while heaps are sought: where each file starts, and the anonymous writable memory. */
    struct sb_mapping *mappings;
    size_t mapping_count;
};

bool sb_target_list_mappings(struct sb_target *target, struct sb_arena *arena);

/* The first file whose own name starts with `prefix`, or for NULL the program. May be NULL. */
const struct sb_mapping *sb_target_find_file(const struct sb_target *target, const char *prefix);

/* Returns how many bytes were there. */
size_t sb_target_read_some(const struct sb_target *target, uint64_t address, void *bytes,
                           size_t size);

static inline bool sb_target_read(const struct sb_target *target, uint64_t address, void *bytes,
                                  size_t size)
{
    return sb_target_read_some(target, address, bytes, size) == size;
}

/* Zero if there is none. */
uint64_t sb_target_word(const struct sb_target *target, uint64_t address);

/* Whether it has ended or started another program since `memory` was opened. */
bool sb_target_is_replaced(const struct sb_target *target);

static inline bool sb_may_be_pointer(uint64_t word, uint64_t alignment)
{
    return word >= 0x10000 && word < UINT64_C(1) << 48 && word % alignment == 0;
}

#endif
