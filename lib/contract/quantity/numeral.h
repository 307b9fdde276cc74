/* Numbers as people and tools print them: with separators, a typographic minus, or as a duration.
 */
#ifndef SB_CONTRACT_QUANTITY_NUMERAL_H
#define SB_CONTRACT_QUANTITY_NUMERAL_H

#include "base/span.h"
#include "contract/quantity/number.h"
#include "core/error.h"

#define SB_TYPOGRAPHIC_MINUS "\xe2\x88\x92"

struct sb_numeral {
    enum sb_number_form form;
    struct sb_number number;
    int last_place; /* the power of ten of its last digit */
    size_t length;  /* of its digits and separators, even if they make no number */
    bool is_grouped;
    bool is_ambiguous; /* "1,234" has no form, since the comma could be either */
};

/* Each reads from the start of the text. `thousands` is the separator that a contract names, or
 * NULL. With "." the decimal mark is a comma. */
struct sb_numeral sb_numeral_read(struct sb_span text, const char *thousands);

/* In seconds: "1m2.5s", "1 h 20 min", "1:02.5" or "2-03:00:00". It has at least two parts. */
struct sb_numeral sb_duration_read(struct sb_span text);

/* The length of the separator of digits that the text starts with, or 0. */
size_t sb_numeral_mark_length(struct sb_span text, const char *thousands);

/* A `check` for the key `thousands`. */
bool sb_thousands_check(const char *thousands, struct sb_error *error);

#endif
