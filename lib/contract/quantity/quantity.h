/* A printed figure, with whatever unit it has, as a number in a metric's unit. */
#ifndef SB_CONTRACT_QUANTITY_QUANTITY_H
#define SB_CONTRACT_QUANTITY_QUANTITY_H

#include "base/text.h"
#include "contract/quantity/numeral.h"
#include "contract/quantity/unit.h"

struct sb_quantity {
    struct sb_numeral numeral;
    struct sb_span suffix; /* what follows the numeral: a unit, a scale or nothing */
    double step;           /* what its last digit is worth; 0 for an exact count */
};

/* Splits "3277k", "1.9 ms" or "1m30s". The numeral has no form if the text starts with none. */
struct sb_quantity sb_quantity_read(struct sb_span text, const char *thousands,
                                    const struct sb_unit *wanted);

/* Makes the numeral's number and the step those of the wanted unit. `conversion` is possible, or
 * NULL for none. The number has no form if it is no longer finite. */
void sb_quantity_convert(struct sb_quantity *quantity, const struct sb_conversion *conversion,
                         bool counts);

#endif
