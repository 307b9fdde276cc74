/* Items gathered by a key, so that what is alike is shown once and what matters comes first. */
#ifndef SB_REPORT_HTML_BINS_H
#define SB_REPORT_HTML_BINS_H

#include "contract/dictionary.h"

struct sb_bin {
    const void **items; /* at least one, in order of arrival */
    size_t count;
    size_t number; /* of the bin, in order of arrival */
    size_t rank;   /* for the caller to set */
};

/* Set `keys.arena`, where all of it lives, and leave the rest zero. */
struct sb_bins {
    struct sb_dictionary keys;
    struct sb_bin *bins;
    size_t count;
};

/* Returns the item's bin, which is valid until the next addition. */
struct sb_bin *sb_bins_add(struct sb_bins *bins, const void *item, const char *key_format, ...)
    SB_PRINTF(3, 4);

/* The highest rank first, and equals in order of arrival. Nothing may be added afterwards. */
void sb_bins_sort(struct sb_bins *bins);

/* Returns how many to show: at most `most`, which it moves to the front. They are those of the
 * highest ranks, in order of arrival. */
size_t sb_bins_choose(struct sb_bins *bins, size_t most);

#endif
