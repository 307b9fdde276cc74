/* Decimal numbers as contracts compare them: integers of up to 64 bits exactly, and all others as
 * the nearest double. */
#ifndef SB_CONTRACT_QUANTITY_NUMBER_H
#define SB_CONTRACT_QUANTITY_NUMBER_H

#include <stdbool.h>
#include <stddef.h>

enum sb_number_form {
    SB_NUMBER_NONE,    /* the text is no finite number */
    SB_NUMBER_INTEGER, /* a sign at most, and digits that fit in 64 bits */
    SB_NUMBER_REAL,
};

/* Equal numbers have equal bytes. */
struct sb_number {
    double nearest;
    double rest; /* what rounding took from an integer past 2^53 */
};

/* Takes what sb_parse_number takes, several times as fast. `text` need not end in NUL.
 * `last_place` gets the power of ten of its last digit. */
enum sb_number_form sb_number_read(const char *text, size_t length, struct sb_number *number,
                                   int *last_place);

static inline enum sb_number_form sb_number_parse(const char *text, size_t length,
                                                  struct sb_number *number)
{
    int unused;
    return sb_number_read(text, length, number, &unused);
}

double sb_power_of_ten(int tens);

/* A decimal that ends at `last_place`, times 10^tens: what its digits would give if they were
 * printed so. 1.9013 ms is then 1901.3 us, and not 1901.3000000000002. */
double sb_number_shift(double value, int last_place, int tens);

static inline bool sb_number_at_most(struct sb_number a, struct sb_number b)
{
    return a.nearest < b.nearest || (a.nearest == b.nearest && a.rest <= b.rest);
}

#endif
