/* The quick ways to read a number and to find a median, each against the plain way. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/stats.h"
#include "base/units.h"
#include "contract/quantity/number.h"
#include "tests/support/judging.h"

static void check_number(const char *text)
{
    struct sb_error error;
    struct sb_number number;
    double expected;
    bool valid = sb_parse_number(text, &expected, &error);
    bool parsed = sb_number_parse(text, strlen(text), &number) != SB_NUMBER_NONE;
    if (parsed != valid || (valid && number.nearest != expected))
        ck_abort_msg("'%s' is read otherwise than by strtod", text);
}

START_TEST(numbers_are_rounded_as_by_strtod)
{
    static const char *const pieces[] = {
        "0", "1", "9", "25", "0000000", "9007199254740993",     ".",
        ".", "-", "+", "e",  "E-",      "18446744073709551615", " ",
        "x"};
    uint64_t state = 1;
    for (int i = 0; i < 100000; i++) {
        struct sb_text text = {0};
        for (uint64_t count = sb_test_random(&state) % 6; count; count--)
            sb_text_puts(&text, SB_TEST_PICK(&state, pieces));
        check_number(sb_text_string(&text));
        sb_text_truncate(&text, 0);
        uint64_t digits = sb_test_random(&state);
        sb_text_printf(&text, "%" PRIu64 "e%d", digits >> i % 16, i % 61 - 30);
        check_number(text.data);
        /* Halfway between two doubles, or a hair beside it. */
        sb_text_truncate(&text, 0);
        sb_text_printf(&text, "%" PRIu64 ".%s", digits >> 12 | UINT64_C(1) << 52,
                       i % 3 == 0   ? "5"
                       : i % 3 == 1 ? "499"
                                    : "501");
        check_number(text.data);
        sb_text_release(&text);
    }
}
END_TEST

static struct sb_number integer(const char *sign, uint64_t digits)
{
    char text[24];
    struct sb_number number;
    int length = snprintf(text, sizeof text, "%s%" PRIu64, sign, digits);
    ck_assert(sb_number_parse(text, (size_t)length, &number) == SB_NUMBER_INTEGER);
    return number;
}

START_TEST(neighbouring_integers_keep_their_order)
{
    uint64_t state = 2;
    for (int i = 0; i < 2000; i++) {
        uint64_t low = i % 2 ? sb_test_random(&state) >> i % 13 : UINT64_MAX - 1 - (uint64_t)i;
        ck_assert(sb_number_at_most(integer("", low), integer("+", low + 1)));
        ck_assert(!sb_number_at_most(integer("", low + 1), integer("", low)));
        ck_assert(!sb_number_at_most(integer("-", low), integer("-", low + 1)));
    }
}
END_TEST

START_TEST(the_median_is_that_of_the_sorted_values)
{
    uint64_t state = 3;
    double values[300], sorted[300];
    for (int round = 0; round < 3000; round++) {
        size_t count = 1 + sb_test_random(&state) % SB_COUNT(values);
        uint64_t kinds = 1 + sb_test_random(&state) % (round % 2 ? 4 : 1000);
        for (size_t i = 0; i < count; i++)
            values[i] = sorted[i] = (double)(round % 5 ? sb_test_random(&state) % kinds : i);
        ck_assert(sb_stats_select_median(values, count) == sb_stats_median(sorted, count));
    }
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, numbers_are_rounded_as_by_strtod);
    tcase_add_test(tests, neighbouring_integers_keep_their_order);
    tcase_add_test(tests, the_median_is_that_of_the_sorted_values);
}
