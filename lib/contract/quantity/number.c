#include "contract/quantity/number.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/text.h"

__extension__ typedef unsigned __int128 wide_unsigned;

enum {
    HUGE_EXPONENT = 1 << 28,
};

/* digits * 10^exponent, unless `overflowed`. */
struct decimal {
    uint64_t digits;
    long exponent;
    bool overflowed;
};

/* Those that a double holds exactly. */
static const double powers_of_ten[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                       1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                       1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static inline const char *read_digits(const char *at, const char *end, struct decimal *decimal)
{
    uint64_t digits = decimal->digits;
    for (unsigned digit; at < end && (digit = (unsigned char)*at - (unsigned)'0') <= 9; at++) {
        if (__builtin_expect(digits >= UINT64_MAX / 10, 0))
            decimal->overflowed |= digits > UINT64_MAX / 10 || digit > UINT64_MAX % 10;
        digits = digits * 10 + digit;
    }
    decimal->digits = digits;
    return at;
}

static const char *skip_sign(const char *at, const char *end)
{
    return at + (at < end && (*at == '-' || *at == '+'));
}

/* Whether all from `at`, which follows an 'e', is an exponent. */
static bool read_exponent(const char *at, const char *end, struct decimal *decimal)
{
    struct decimal exponent = {0};
    const char *digits = skip_sign(at, end);
    if (digits == end || read_digits(digits, end, &exponent) != end)
        return false;
    if (exponent.overflowed || exponent.digits > HUGE_EXPONENT)
        decimal->overflowed = true;
    else
        decimal->exponent += *at == '-' ? -(long)exponent.digits : (long)exponent.digits;
    return true;
}

/* digits / 10^places, rounded once: the quotient has more than 64 bits, and its last one records
 * whether anything remained. This is the case of a double printed with all 17 digits. */
static double divide_exactly(uint64_t digits, int places)
{
    uint64_t fives = (uint64_t)ldexp(powers_of_ten[places], -places);
    int shift = 64 + __builtin_clzll(digits);
    wide_unsigned dividend = (wide_unsigned)digits << shift, quotient = dividend / fives;
    return ldexp((double)(quotient | (quotient * fives != dividend)), -shift - places);
}

static double nearest_double(const struct decimal *decimal, const char *text, const char *end)
{
    long places = labs(decimal->exponent);
    if (!decimal->overflowed && places < (long)SB_COUNT(powers_of_ten)) {
        if (decimal->digits <= 1ULL << 53)
            return decimal->exponent < 0 ? (double)decimal->digits / powers_of_ten[places]
                                         : (double)decimal->digits * powers_of_ten[places];
        if (decimal->exponent <= 0)
            return divide_exactly(decimal->digits, (int)places);
    }
    struct sb_text copy = {0};
    sb_text_add(&copy, text, (size_t)(end - text));
    double value = strtod(copy.data, NULL);
    sb_text_release(&copy);
    return value;
}

static double times_ten_to(double value, int tens)
{
    size_t places = (size_t)abs(tens);
    double power = places < SB_COUNT(powers_of_ten) ? powers_of_ten[places] : pow(10, abs(tens));
    return tens < 0 ? value / power : value * power;
}

double sb_power_of_ten(int tens)
{
    static const double small[] = {1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9};
    return tens <= 0 && -tens < (int)SB_COUNT(small) ? small[-tens] : times_ten_to(1, tens);
}

double sb_number_shift(double value, int last_place, int tens)
{
    double digits = times_ten_to(value, -last_place);
    return fabs(digits) < 1e15 && abs(last_place) < 100
               ? times_ten_to((double)(int64_t)(digits + copysign(0.5, digits)), last_place + tens)
               : times_ten_to(value, tens);
}

enum sb_number_form sb_number_read(const char *text, size_t length, struct sb_number *number,
                                   int *last_place)
{
    struct decimal decimal = {0};
    const char *end = text + length, *start = skip_sign(text, end);
    const char *at = read_digits(start, end, &decimal);
    bool has_digits = at > start, integer = at == end && !decimal.overflowed;
    if (at < end && *at == '.') {
        const char *fraction = at + 1;
        at = read_digits(fraction, end, &decimal);
        decimal.exponent = fraction - at;
        has_digits |= at > fraction;
    }
    if (!has_digits ||
        (at < end && !((*at == 'e' || *at == 'E') && read_exponent(at + 1, end, &decimal))))
        return SB_NUMBER_NONE;

    double nearest = integer ? (double)decimal.digits : nearest_double(&decimal, start, end);
    double rest = 0;
    *last_place = (int)decimal.exponent;
    if (nearest >= 0x1p53 && !decimal.overflowed && decimal.exponent == 0)
        rest = (double)(int64_t)(decimal.digits - (nearest < 0x1p64 ? (uint64_t)nearest : 0));
    /* Subtracting from zero gives no negative zero. */
    *number = *text == '-' ? (struct sb_number){0 - nearest, 0 - rest}
                           : (struct sb_number){nearest, rest};
    return !isfinite(nearest) ? SB_NUMBER_NONE : integer ? SB_NUMBER_INTEGER : SB_NUMBER_REAL;
}
