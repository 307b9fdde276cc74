/* PCRE2 on lines of any bytes, at a cost that grows no faster than the text.
 *
 * A pattern with only ASCII in it matches bytes, and any other matches UTF-8 characters. */
#ifndef SB_CONTRACT_TEXT_REGEX_H
#define SB_CONTRACT_TEXT_REGEX_H

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/span.h"
#include "core/error.h"

bool sb_regex_is_utf(const char *text);

/* The caller frees it with pcre2_code_free. NULL if it is no pattern for one line. */
pcre2_code *sb_regex_compile(const char *text, uint32_t options, struct sb_error *error);

/* A `check` for a key. */
bool sb_regex_check(const char *text, struct sb_error *error);

/* Set `text`, which sb_regex_check accepts, and leave the rest zero. */
struct sb_regex {
    const char *text;
    /* The same matches, for long lines; or NULL. */
    const char *careful_text;
    bool is_too_costly; /* it has given up, and finds nothing any more */
    bool is_anchored;   /* known after the first search */

    pcre2_code *fast, *counted;
    pcre2_match_data *data;
    pcre2_match_context *fast_context, *counted_context;
    pcre2_jit_stack *stack;
    const PCRE2_SIZE *offsets;
    const char *subject;
    bool has_jit;
    uint64_t searches;
    int64_t credit, weight;
    size_t position, furthest_item, furthest_position;
};

/* The first match that starts at `from` or later. Only at 0 may it be empty. */
bool sb_regex_find(struct sb_regex *regex, struct sb_span line, size_t from);

/* Of the last match: group 0 is all of it. The text is NULL if the group took no part. */
static inline struct sb_span sb_regex_group(const struct sb_regex *regex, uint32_t number)
{
    const PCRE2_SIZE *pair = regex->offsets + 2 * (size_t)number;
    return pair[0] > pair[1] || pair[0] == PCRE2_UNSET
               ? (struct sb_span){0}
               : (struct sb_span){regex->subject + pair[0], pair[1] - pair[0]};
}

/* The first letter of the last (*MARK) that the last match passed, or 0. */
char sb_regex_mark(const struct sb_regex *regex);

/* For a line that does not match: how far into the pattern any attempt got, and in `length` how far
 * into the line it was then. */
size_t sb_regex_progress(struct sb_regex *regex, struct sb_span line, size_t *length);

/* Fails, with the cause, if it has given up. */
bool sb_regex_check_cost(const struct sb_regex *regex, uint64_t line, struct sb_error *error);

void sb_regex_release(struct sb_regex *regex);

#endif
