#include "manifest/host_range.h"

#include "tests/support/suite.h"

static struct sb_arena arena;
static struct sb_error error;

static const char *const examples[][2] = {
    {"gpu", "gpu"},
    {"gpu[08-10,3]", "gpu08, gpu09, gpu10, gpu3"},
    {"n[9-10].lab", "n9.lab, n10.lab"},
    {"r[1-2]n[1-2]", "r1n1, r1n2, r2n1, r2n2"},
};

START_TEST(ranges_keep_their_order_and_their_zeros)
{
    struct sb_strings hosts = {0};
    struct sb_text list = {0};
    ck_assert(sb_host_range_expand(examples[_i][0], 4, &hosts, &arena, &error));
    sb_text_add_list(&list, &hosts);
    ck_assert_str_eq(sb_text_finish(&list, &arena), examples[_i][1]);
}
END_TEST

static const char *const malformed[] = {"n[",       "n]",     "n[]",   "n[1-]",
                                        "n[-1]",    "n[2-1]", "n[1,]", "n[a]",
                                        "n[1-2-3]", "n[[1]]", "n[ 1]", "n[12345678901]"};

START_TEST(a_malformed_range_is_refused)
{
    ck_assert(!sb_host_range_expand(malformed[_i], 100, &(struct sb_strings){0}, &arena, &error));
    assert_contains(error.message, "is not a host range");
}
END_TEST

START_TEST(expansion_stops_at_the_limit)
{
    struct sb_strings hosts = {0};
    ck_assert(!sb_host_range_expand("n[0-999999999]x[0-999999999]", 50, &hosts, &arena, &error));
    assert_contains(error.message, "limit");
    ck_assert_uint_eq(hosts.count, 50);
}
END_TEST

START_TEST(any_text_gives_hosts_without_brackets_or_an_error)
{
    uint64_t seed = 2;
    int accepted = 0;
    for (int round = 0; round < 20000; round++) {
        char pattern[8] = {0};
        struct sb_strings hosts = {0};
        for (size_t i = 0; i + 1 < sizeof pattern; i++)
            pattern[i] = "[]-,012n"[sb_test_random(&seed) % 8];
        if (!sb_host_range_expand(pattern, 1000, &hosts, &arena, &error))
            continue;
        accepted += strchr(pattern, '[') != NULL;
        ck_assert_uint_gt(hosts.count, 0);
        for (size_t i = 0; i < hosts.count; i++)
            ck_assert_ptr_null(strpbrk(hosts.items[i], "[]"));
    }
    ck_assert_int_gt(accepted, 100);
}
END_TEST

START_TEST(a_list_is_its_patterns_whatever_stands_between_them)
{
    uint64_t seed = 5;
    for (int round = 0; round < 200; round++) {
        struct sb_text list = {0}, expected = {0}, found = {0};
        struct sb_strings hosts = {0};
        for (int i = 0; i < 2; i++) {
            const char *const *example = examples[sb_test_random(&seed) % SB_COUNT(examples)];
            sb_text_puts(&list, example[0]);
            for (uint64_t gaps = 1 + sb_test_random(&seed) % 3; gaps; gaps--)
                sb_text_add(&list, &", \t\n"[sb_test_random(&seed) % 4], 1);
            sb_text_separate(&expected, ", ");
            sb_text_puts(&expected, example[1]);
        }
        ck_assert(sb_host_list_expand(sb_text_finish(&list, &arena), 8, &hosts, &arena, &error));
        sb_text_add_list(&found, &hosts);
        ck_assert_str_eq(sb_text_finish(&found, &arena), sb_text_finish(&expected, &arena));
    }
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, a_list_is_its_patterns_whatever_stands_between_them);
    tcase_add_loop_test(tests, ranges_keep_their_order_and_their_zeros, 0, SB_COUNT(examples));
    tcase_add_loop_test(tests, a_malformed_range_is_refused, 0, SB_COUNT(malformed));
    tcase_add_test(tests, expansion_stops_at_the_limit);
    tcase_add_test(tests, any_text_gives_hosts_without_brackets_or_an_error);
}
