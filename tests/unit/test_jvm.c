#include <stdlib.h>

#include "soak/heaps/jvm.h"
#include "tests/support/suite.h"

struct counter {
    uint32_t length, name_at, items, kind, value_at;
    char name[36];
    int64_t value;
};

static const struct {
    char magic[24];
    uint32_t first, count;
    struct counter counters[4];
} file = {"\xca\xfe\xc0\xc0",
          32,
          4,
          {{64, 20, 0, 'J', 56, "sun.gc.generation.0.space.0.used", 7},
           {64, 20, 0, 'J', 56, "sun.gc.generation.0.space.2.used", 1000},
           {64, 20, 0, 'J', 56, "sun.gc.collector.1.lastExitTime", 3},
           {64, 20, 0, 'J', 56, "sun.gc.generation.1.space.0.used", 5000000000}}};

START_TEST(what_survived_is_counted_and_new_objects_are_not)
{
    struct sb_jvm_counters counters;
    ck_assert(sb_jvm_parse((const char *)&file, sizeof file, &counters));
    ck_assert_double_eq(counters.survived_bytes, 5e9 + 1000);
    ck_assert_double_eq(counters.full_ticks, 3);
}
END_TEST

START_TEST(a_file_that_is_cut_or_damaged_is_read_within_its_bounds)
{
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        size_t length = 1 + sb_test_random(&seed) % sizeof file;
        char *copy = malloc(length);
        memcpy(copy, &file, length);
        bool is_whole = length == sizeof file, is_damaged = round % 2;
        if (is_damaged)
            copy[sb_test_random(&seed) % length] = (char)sb_test_random(&seed);
        struct sb_jvm_counters counters;
        bool is_read = sb_jvm_parse(copy, length, &counters);
        free(copy);
        if (counters.survived_bytes < 0 || (!is_damaged && is_read != is_whole))
            ck_abort_msg("%zu bytes gave %g", length, counters.survived_bytes);
    }
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, what_survived_is_counted_and_new_objects_are_not);
    tcase_add_test(tests, a_file_that_is_cut_or_damaged_is_read_within_its_bounds);
}
