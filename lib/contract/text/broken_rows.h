/* Finds the rows that a pattern misses because they are not on one line: a name on the line before
 * its value, and a row that a log line has cut in two. */
#ifndef SB_CONTRACT_TEXT_BROKEN_ROWS_H
#define SB_CONTRACT_TEXT_BROKEN_ROWS_H

#include "contract/model.h"
#include "contract/text/row_finder.h"

/* Set the members above the gap, leave the rest zero. */
struct sb_broken_rows {
    const struct sb_bound_pattern *row;
    size_t value_slot;
    struct sb_row_finder *finder;

    struct sb_text passed; /* lines that were no rows and are not yet tried as heads, with LFs */
    size_t last_start;     /* of the last of them */
    struct sb_text head;   /* the start of a row, as far as a line had one */
    size_t head_progress;
    struct sb_text joined;
};

/* A line that is no row. */
void sb_broken_rows_pass(struct sb_broken_rows *broken, struct sb_span line);

/* After a row, no earlier line can start another. */
static inline void sb_broken_rows_forget(struct sb_broken_rows *broken)
{
    broken->passed.length = broken->head.length = broken->head_progress = 0;
}

/* Whether a line that is no row could be the end of one. */
bool sb_broken_rows_may_end(const struct sb_broken_rows *broken, struct sb_span line);

/* Whether the line before is this one's name. If so, the loose pattern has matched `joined`. */
bool sb_broken_rows_join_name(struct sb_broken_rows *broken, struct sb_span line);

/* Whether the line completes `head`, which may lose its last words for that. */
bool sb_broken_rows_is_cut(struct sb_broken_rows *broken, struct sb_span line);

void sb_broken_rows_release(struct sb_broken_rows *broken);

#endif
