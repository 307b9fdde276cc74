#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/html/plot.h"
#include "tests/support/suite.h"

static void release(struct sb_page *page)
{
    sb_text_release(&page->html);
    sb_arena_release(&page->arena);
}

START_TEST(what_fills_a_format_stays_text)
{
    struct sb_page page = {0};
    sb_page_put(&page, "<p title=\"%s\">%s %zu %.1f%%</p>", "\"'><", "&\xeb\x1b%s\xc3\xa9",
                (size_t)7, 0.25 + 1);
    ck_assert_str_eq(page.html.data,
                     "<p title=\"&#34;&#39;&#62;&#60;\">&#38;\\xEB\\x1B%s\xc3\xa9 7 1.2%</p>");
    release(&page);
}
END_TEST

START_TEST(a_long_text_is_cut_between_characters)
{
    struct sb_page page = {0};
    struct sb_text text = {0};
    for (int i = 0; i < 5000; i++)
        sb_text_puts(&text, "€");
    sb_page_put(&page, "%s", text.data);
    ck_assert_uint_lt(page.html.length, 2100);
    ck_assert(strstr(page.html.data, "€… (cut)"));
    sb_text_release(&text);
    release(&page);
}
END_TEST

START_TEST(axes_have_round_ticks_and_name_their_unit)
{
    static const struct {
        struct sb_axis axis;
        double least, greatest;
        const char *expected;
    } examples[] = {
        {{.unit = "GB/s", .from_zero = true}, 3100, 3352, "x (GB/s): 0 1000 2000 3000 4000"},
        {{.unit = "1/s"}, 1.1e7, 1.9e7, "x (1/s, ×1e6): 10 12 14 16 18 20"},
        {{.unit = "%"}, -3, 1.5, "x (%): -3 -2 -1 0 1 2"},
        {{.kind = SB_AXIS_WHOLE}, 4, 4, "x: 3 4 5"},
        {{.kind = SB_AXIS_SECONDS}, 0, 7 * 86400, "x (days): 0 2 4 6"},
        {{.kind = SB_AXIS_BYTES}, 0x1p30, 0x1.8p30, "x (MiB): 1000 1200 1400 1600"},
        {{.unit = "ns", .log_from_ratio = 40}, 1.7, 190, "x (ns, log scale): 2 5 10 20 50 100 200"},
        {{.kind = SB_AXIS_BYTES, .log_from_ratio = 8},
         4096,
         0x1p28,
         "x (log scale): 4 KiB 64 KiB 1 MiB 16 MiB 256 MiB"},
    };
    for (size_t i = 0; i < SB_COUNT(examples); i++) {
        struct sb_page page = {0};
        struct sb_axis axis = examples[i].axis;
        axis.name = "x";
        sb_axis_include(&axis, examples[i].least);
        sb_axis_include(&axis, examples[i].greatest);
        sb_axis_fit(&axis, &page.arena);
        sb_page_put(&page, "%s:", axis.title);
        for (size_t j = 0; j < axis.tick_count; j++)
            sb_page_put(&page, " %s", axis.ticks[j].label);
        ck_assert_str_eq(page.html.data, examples[i].expected);
        release(&page);
    }
}
END_TEST

static double any_value(unsigned short *seed)
{
    static const double awkward[] = {0, 1, 4096, 1e300, 1e-300, DBL_MAX, DBL_MIN, DBL_TRUE_MIN};
    double draw = erand48(seed), sign = erand48(seed) < 0.2 ? -1 : 1;
    return sign * (draw < 0.3   ? awkward[(size_t)nrand48(seed) % SB_COUNT(awkward)]
                   : draw < 0.5 ? pow(10, 600 * erand48(seed) - 300)
                                : pow(10, 12 * erand48(seed) - 3));
}

START_TEST(any_values_lie_on_an_axis_with_distinct_labels)
{
    unsigned short seed[3] = {1, 2, 3};
    for (int round = 0; round < 5000; round++) {
        struct sb_arena arena = {0};
        struct sb_axis axis = {.name = "x",
                               .kind = (enum sb_axis_kind)(round % 4),
                               .from_zero = round % 3 == 0,
                               .log_from_ratio = round % 5 < 2 ? 8 : 0};
        double a = any_value(seed), b = round % 7 ? any_value(seed) : a;
        sb_axis_include(&axis, a);
        sb_axis_include(&axis, b);
        sb_axis_include(&axis, NAN);
        sb_axis_fit(&axis, &arena);
        ck_assert_msg(fabs(sb_axis_place(&axis, a) - 50) < 50.01 &&
                          fabs(sb_axis_place(&axis, b) - 50) < 50.01 && axis.tick_count >= 2 &&
                          axis.tick_count <= 9,
                      "round %d: %g and %g give %zu ticks", round, a, b, axis.tick_count);
        for (size_t i = 1; i < axis.tick_count; i++)
            ck_assert_msg(strcmp(axis.ticks[i].label, axis.ticks[i - 1].label) != 0 &&
                              strlen(axis.ticks[i].label) <= 7,
                          "%g and %g give the label %s", a, b, axis.ticks[i].label);
        sb_arena_release(&arena);
    }
}
END_TEST

/* The highest and lowest vertex of the first line, in percent of the y axis; and its pieces. */
static size_t read_line(const char *html, double *lowest, double *highest)
{
    const char *at = strstr(strstr(html, "preserveAspectRatio"), " d=\"") + strlen(" d=\"");
    size_t pieces = 0;
    for (char *end; *at != '"'; at = end) {
        double y = strtod(at + 1, &end);
        y = 100 - (*at == 'V' ? y : strtod(end, &end)) / 20;
        pieces += *at == 'M';
        *lowest = fmin(*lowest, y);
        *highest = fmax(*highest, y);
    }
    return pieces;
}

START_TEST(a_week_of_samples_keeps_one_spike_one_dip_and_its_gap)
{
    struct sb_page page = {0};
    struct sb_trace trace = {0};
    struct sb_text caption = {0};
    for (int at_s = 0; at_s < 7 * 86400; at_s++)
        if (at_s / 86400 != 5)
            sb_trace_add(&trace, at_s, at_s == 123457 ? 90 : at_s == 300001 ? 10 : 50 + at_s % 2);
    struct sb_plot plot = {
        .x = {.name = "time", .kind = SB_AXIS_SECONDS},
        .y = {.name = "level", .from_zero = true},
        .lines = &(struct sb_plot_line){.points = trace.points, .count = trace.count},
        .line_count = 1,
        .of_samples = true,
    };
    double lowest = 100, highest = 0;
    sb_plot_draw(&page, &plot, &caption);
    ck_assert_uint_eq(read_line(page.html.data, &lowest, &highest), 2);
    ck_assert_double_eq_tol(lowest, 10, 0.1);
    ck_assert_double_eq_tol(highest, 90, 0.1);
    ck_assert_uint_lt(page.html.length, 10000);
    ck_assert(strstr(caption.data, "Thinned"));
    sb_text_release(&caption);
    sb_trace_release(&trace);
    release(&page);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, what_fills_a_format_stays_text);
    tcase_add_test(tests, a_long_text_is_cut_between_characters);
    tcase_add_test(tests, axes_have_round_ticks_and_name_their_unit);
    tcase_add_test(tests, any_values_lie_on_an_axis_with_distinct_labels);
    tcase_add_test(tests, a_week_of_samples_keeps_one_spike_one_dip_and_its_gap);
}
