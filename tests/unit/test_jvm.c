#include <math.h>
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
    struct counter counters[2];
} file = {"\xca\xfe\xc0\xc0",
          32,
          2,
          {{64, 20, 0, 'J', 56, "sun.gc.generation.0.space.0.used", 7},
           {64, 20, 0, 'J', 56, "sun.gc.generation.1.space.0.used", 5000000000}}};

START_TEST(the_old_generation_is_found)
{
    ck_assert_double_eq(sb_jvm_heap_bytes((const char *)&file, sizeof file), 5e9);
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
        double bytes = sb_jvm_heap_bytes(copy, length);
        free(copy);
        if (bytes < 0 || (!is_damaged && (bool)isnan(bytes) == is_whole))
            ck_abort_msg("%zu bytes gave %g", length, bytes);
    }
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, the_old_generation_is_found);
    tcase_add_test(tests, a_file_that_is_cut_or_damaged_is_read_within_its_bounds);
}
