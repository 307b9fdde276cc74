#include "contract/quantity/quantity.h"

#include <math.h>

struct sb_quantity sb_quantity_read(struct sb_span text, const char *thousands,
                                    const struct sb_unit *wanted)
{
    struct sb_quantity quantity = {0};
    text = sb_span_trim(text);
    if (sb_unit_is_time(wanted))
        quantity.numeral = sb_duration_read(text);
    if (quantity.numeral.form && quantity.numeral.length == text.length) {
        quantity.suffix = (struct sb_span){"s", 1};
        return quantity;
    }
    quantity.numeral = sb_numeral_read(text, thousands);
    quantity.suffix = sb_span_from(text, quantity.numeral.length);
    sb_span_take_blanks(&quantity.suffix);
    return quantity;
}

void sb_quantity_convert(struct sb_quantity *quantity, const struct sb_conversion *conversion,
                         bool counts)
{
    struct sb_numeral *numeral = &quantity->numeral;
    double value = numeral->number.nearest;
    quantity->step = sb_power_of_ten(numeral->last_place);
    if (!conversion || sb_conversion_is_none(conversion)) {
        quantity->step = counts && numeral->form == SB_NUMBER_INTEGER ? 0 : quantity->step;
        return;
    }
    if (conversion->inverts) {
        value = sb_power_of_ten(conversion->tens) / value;
        quantity->step *= fabs(value / numeral->number.nearest);
    } else {
        value = sb_number_shift(value, numeral->last_place, conversion->tens);
        quantity->step = sb_power_of_ten(numeral->last_place + conversion->tens);
    }
    if (conversion->times != conversion->over) {
        value = value * conversion->times / conversion->over;
        quantity->step = quantity->step * conversion->times / conversion->over;
    }
    numeral->number = (struct sb_number){value + 0.0, 0};
    numeral->form = isfinite(value) ? SB_NUMBER_REAL : SB_NUMBER_NONE;
}
