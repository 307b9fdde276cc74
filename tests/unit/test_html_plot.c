#include "report/html/plot.h"
#include "tests/support/suite.h"

/* The y axis for 100 samples that leak from 1000 to 1010, with one of them changed. */
static struct sb_axis axis_with(size_t index, double value)
{
    struct sb_point points[100];
    for (size_t i = 0; i < SB_COUNT(points); i++) {
        double sample = i == index ? value : 1000 + (double)i / 10;
        points[i] = (struct sb_point){(double)i, sample, sample, sample};
    }
    const struct sb_point trend[] = {
        {9, 1000.9, 1000.9, 1000.9}, {54, 1005.4, 1005.4, 1005.4}, {99, 1009.9, 1009.9, 1009.9}};
    struct sb_page page = {0};
    struct sb_text caption = {0};
    struct sb_plot plot = {
        .x = {.name = "time"},
        .y = {.name = "memory"},
        .lines = &(struct sb_plot_line){.points = points, .count = SB_COUNT(points)},
        .line_count = 1,
        .of_samples = true,
        .trend = trend,
    };
    sb_plot_draw(&page, &plot, &caption);
    sb_text_release(&caption);
    sb_text_release(&page.html);
    sb_arena_release(&page.arena);
    return (struct sb_axis){.least = plot.y.least, .greatest = plot.y.greatest};
}

START_TEST(the_start_and_the_exit_do_not_flatten_a_leak)
{
    ck_assert_double_ge(axis_with(0, 1).least, 1000);
    ck_assert_double_ge(axis_with(99, 1).least, 1000);
}
END_TEST

START_TEST(a_dip_in_between_and_any_peak_are_on_the_axis)
{
    ck_assert_double_eq(axis_with(50, 1).least, 1);
    ck_assert_double_eq(axis_with(0, 5000).greatest, 5000);
    ck_assert_double_eq(axis_with(99, 5000).greatest, 5000);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, the_start_and_the_exit_do_not_flatten_a_leak);
    tcase_add_test(tests, a_dip_in_between_and_any_peak_are_on_the_axis);
}
