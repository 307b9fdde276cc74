#include <pty.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/table.h"
#include "tests/support/suite.h"

static char printed[512];

static void print_sample(FILE *stream)
{
    struct sb_table table = {.columns = 3};
    sb_table_add(&table, SB_STYLE_PLAIN, "case");
    sb_table_add(&table, SB_STYLE_RIGHT, "GB/s");
    sb_table_add(&table, SB_STYLE_PLAIN, "status");
    sb_table_add(&table, SB_STYLE_PLAIN, "caf\xc3\xa9");
    sb_table_add(&table, SB_STYLE_RIGHT, "%d", 7);
    sb_table_add(&table, SB_STYLE_BAD, "FAIL");
    sb_table_add(&table, SB_STYLE_PLAIN, "a\nb");
    sb_table_add(&table, SB_STYLE_RIGHT, "%s", "");
    sb_table_print(&table, stream);
    sb_table_release(&table);
    fclose(stream);
}

START_TEST(columns_align_by_characters_and_lines_end_without_spaces)
{
    print_sample(fmemopen(printed, sizeof printed, "w"));
    ck_assert_str_eq(printed, "case    GB/s  status\n"
                              "caf\xc3\xa9       7  FAIL\n"
                              "a\\x0Ab\n");
}
END_TEST

START_TEST(a_very_long_cell_pads_no_other_row)
{
    struct sb_table table = {.columns = 2};
    FILE *stream = fmemopen(printed, sizeof printed, "w");
    for (int i = 0; i < 4; i++)
        sb_table_add(&table, SB_STYLE_PLAIN, "%0*d", i == 2 ? 200 : 1, i);
    sb_table_print(&table, stream);
    sb_table_release(&table);
    fclose(stream);
    ck_assert(sb_string_starts_with(printed, "0  1\n000"));
    assert_contains(printed, "002  3\n");
}
END_TEST

static const struct terminal {
    const char *name, *no_color;
    bool coloured;
} terminals[] = {{"xterm", "", true}, {"xterm", "1", false}, {"dumb", "", false}};

START_TEST(a_terminal_gets_colour_unless_it_declines)
{
    int screen, device;
    setenv("TERM", terminals[_i].name, 1);
    setenv("NO_COLOR", terminals[_i].no_color, 1);
    ck_assert(openpty(&screen, &device, NULL, NULL, NULL) == 0);
    print_sample(fdopen(device, "w"));
    size_t used = 0;
    for (ssize_t got; (got = read(screen, printed + used, sizeof printed - 1 - used)) > 0;)
        used += (size_t)got;
    if (terminals[_i].coloured)
        assert_contains(printed, "7  \033[31mFAIL\033[0m");
    else
        ck_assert(strstr(printed, "7  FAIL") && !strchr(printed, '\033'));
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, columns_align_by_characters_and_lines_end_without_spaces);
    tcase_add_test(tests, a_very_long_cell_pads_no_other_row);
    tcase_add_loop_test(tests, a_terminal_gets_colour_unless_it_declines, 0, SB_COUNT(terminals));
}
