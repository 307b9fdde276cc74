/* Finds a pattern's rows in a line: as it is written, or else loosely where that can be trusted. */
#ifndef SB_CONTRACT_TEXT_ROW_FINDER_H
#define SB_CONTRACT_TEXT_ROW_FINDER_H

#include "base/line_read.h"
#include "contract/text/pattern.h"

/* It must not move. */
struct sb_row_finder {
    const struct sb_pattern *pattern;
    struct sb_regex strict, loosened, *loose; /* `loose` is one of the two */
    /* What the first rows look like; 0 if there are none. A label is what precedes the match. */
    size_t row_words;
    uint64_t label;
    size_t usual_offset; /* of the last match that had that label */
    bool labels_vary;
    bool is_in_doubt; /* the last search passed over what may be a row in another unit */
};

void sb_row_finder_init(struct sb_row_finder *finder, const struct sb_pattern *pattern,
                        bool is_exact);

/* Reads on from the line at hand, until it has seen the first rows. */
bool sb_row_finder_survey(struct sb_row_finder *finder, struct sb_line_reader *lines,
                          struct sb_error *error);

/* The one of the two that has matched from that offset on, or NULL. */
struct sb_regex *sb_row_finder_next(struct sb_row_finder *finder, struct sb_span line, size_t from);

size_t sb_count_words(struct sb_span line);

void sb_row_finder_release(struct sb_row_finder *finder);

#endif
