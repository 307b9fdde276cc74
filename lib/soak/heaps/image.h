/* A 64-bit program or library as a process has loaded it. Its file is never opened, so it may be
 * deleted or lie in a container. */
#ifndef SB_SOAK_HEAPS_IMAGE_H
#define SB_SOAK_HEAPS_IMAGE_H

#include "soak/heaps/target.h"

enum {
    SB_IMAGE_MOST_SEGMENTS = 4,
    SB_IMAGE_MATCH_WORDS = 48,
};

struct sb_image {
    const struct sb_target *target;
    uint64_t start, end;
    uint64_t bias; /* from an address in the file to one in the process */
    uint64_t hashes, symbols, names;
    struct sb_segment {
        uint64_t start, initialised_end, end;
    } data[SB_IMAGE_MOST_SEGMENTS]; /* the writable ones */
    size_t data_count;
};

/* `file` may be NULL, which fails. */
bool sb_image_open(struct sb_image *image, const struct sb_target *target,
                   const struct sb_mapping *file);

/* The address of what it exports under that name, or zero. */
uint64_t sb_image_symbol(const struct sb_image *image, const char *name);

/* Opens the program if that exports `symbol`, and else the library whose name has that prefix. */
bool sb_image_open_owner(struct sb_image *image, const struct sb_target *target, const char *symbol,
                         const char *prefix);

/* Gets the SB_IMAGE_MATCH_WORDS words at `address`. */
typedef bool sb_image_matcher(const uint64_t *words, uint64_t address, void *context);

enum sb_image_part {
    SB_IMAGE_INITIALISED_DATA,
    SB_IMAGE_ALL_DATA,
};

/* Finds a variable that has no symbol by its contents: the first word, other than zero, at which
 * `matches` holds. Returns its address, or zero. */
uint64_t sb_image_scan(const struct sb_image *image, enum sb_image_part part,
                       sb_image_matcher *matches, void *context);

#endif
