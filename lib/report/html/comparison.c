/* The ratios of a comparison, with their intervals against the threshold. */
#include <math.h>

#include "report/html/sections.h"
#include "report/html/strips.h"

enum {
    MOST_ROWS = 60,
    MOST_CHANGES = 30,
};

static const char *tone_of(const struct sb_comparison_row *row)
{
    return row->fails                               ? "bad"
           : row->verdict == SB_COMPARISON_IMPROVED ? "good"
           : row->verdict == SB_COMPARISON_SAME     ? "mute"
                                                    : "warn";
}

static const char *name_of(struct sb_page *page, const struct sb_comparison_row *row)
{
    const char *host = page->report->comparison->b->host_count > 1 ? row->platform : "";
    return sb_page_join(page, sb_page_join(page, host, row->case_id),
                        sb_page_join(page, row->metric, sb_page_coordinate(page, row->coordinate)));
}

static double percent(double ratio)
{
    return 100 * (ratio - 1);
}

static void put_ratio(struct sb_page *page, const struct sb_axis *axis,
                      const struct sb_comparison_row *row)
{
    const struct sb_ratio *estimate = &row->estimate;
    double change = percent(estimate->ratio);
    const char *value =
        sb_arena_printf(&page->arena, fabs(change) < 1e4 ? "%+.1f%% %s" : "%+.3g%% %s", change,
                        sb_comparison_verdict_names[row->verdict]);
    const char *detail = sb_arena_printf(&page->arena, "%s → %s; %s is better",
                                         sb_page_amount(page, estimate->centre_a, ""),
                                         sb_page_amount(page, estimate->centre_b, row->unit),
                                         row->higher_is_better ? "higher" : "lower");
    sb_strip_begin(page, axis, name_of(page, row), value, detail);
    sb_strip_span(page, axis, "band", -row->threshold_percent, row->threshold_percent);
    sb_strip_rule(page, axis, "base", 0);
    sb_page_put(page, "<g class=\"%s\">", tone_of(row));
    sb_strip_span(page, axis, "whisker", percent(estimate->corrected_low),
                  percent(estimate->corrected_high));
    sb_strip_span(page, axis, "whisker thick", percent(estimate->low), percent(estimate->high));
    sb_strip_dot(page, axis, "", change);
    sb_page_put(page, "</g>");
    sb_strip_end(page, row->fails ? "bad" : "mute", row->reason);
}

static bool has_ratio(const struct sb_comparison_row *row)
{
    return isfinite(percent(row->estimate.ratio));
}

static void put_chart(struct sb_page *page, const struct sb_comparison_row *rows, size_t count)
{
    struct sb_axis axis = {.name = "change from the baseline", .unit = "%", .from_zero = true};
    struct sb_text caption = {0};
    for (const struct sb_comparison_row *row = rows; row != rows + count; row++) {
        double change = percent(row->estimate.ratio);
        /* Two repetitions can give an interval that would squeeze all else into a line. */
        const double marks[] = {change, -row->threshold_percent, row->threshold_percent,
                                percent(row->estimate.low), percent(row->estimate.high)};
        for (size_t i = 0; has_ratio(row) && i < SB_COUNT(marks); i++)
            if (fabs(marks[i] - change) <= 50 || i < 3)
                sb_axis_include(&axis, marks[i]);
    }
    if (!axis.has_values)
        return;
    sb_page_figure_begin(page, "B against the baseline A", "", true);
    sb_page_put(page, "<p class=\"keys\">");
    sb_page_key(page, "band", "within the threshold");
    sb_page_key(page, "whisker thick", "95% interval");
    sb_page_key(page, "whisker", "corrected for the number of figures");
    sb_page_put(page, "</p>");
    sb_strips_begin(page, &axis);
    for (const struct sb_comparison_row *row = rows; row != rows + count; row++)
        if (has_ratio(row))
            put_ratio(page, &axis, row);
    sb_strips_end(page, &axis);
    sb_text_puts(&caption, "Intervals are over repetitions, and one that reaches the end of the "
                           "axis may go on. A figure has regressed or improved when its corrected "
                           "interval lies wholly beyond the threshold.");
    sb_page_figure_end(page, &caption);
}

static void put_rows_without_ratio(struct sb_page *page, const struct sb_comparison_row *rows,
                                   size_t count)
{
    sb_page_put(page, "<table class=\"stack\">\n");
    for (const struct sb_comparison_row *row = rows; row != rows + count; row++) {
        if (has_ratio(row))
            continue;
        sb_page_put(page, "<tr><th>%s</th><td>", name_of(page, row));
        sb_page_badge(page, tone_of(row), sb_comparison_verdict_names[row->verdict]);
        sb_page_put(page, "</td><td>%s</td></tr>\n", row->reason);
    }
    sb_page_put(page, "</table>\n");
}

static void put_changes(struct sb_page *page, const struct sb_comparison *comparison)
{
    sb_page_put(page, "<h3>What differs between the two</h3><dl>\n");
    for (size_t i = 0; i < comparison->change_count && i < MOST_CHANGES; i++) {
        const struct sb_comparison_change *change = &comparison->changes[i];
        sb_page_put(page, "<div><dt>%s</dt><dd>%s → %s",
                    sb_page_join(page, change->case_id ? change->case_id : "", change->what),
                    change->before, change->after);
        if (change->platform)
            sb_page_put(page, " <small>on %s</small>",
                        change->platform_count > 1
                            ? sb_page_count(page, change->platform_count, "host")
                            : change->platform);
        sb_page_put(page, "</dd></div>\n");
    }
    sb_page_put(page, "</dl>\n");
    sb_page_left_out(page, MOST_CHANGES, comparison->change_count, "differences",
                     "simbench compare --json has them all.");
}

static const char *side(struct sb_page *page, const struct sb_evidence *evidence, size_t index)
{
    const struct sb_comparison_options *options = &page->report->comparison->options;
    const char *platform = options->platforms[index], *id = options->cases[index];
    return sb_page_join(page, evidence->archive->request.run_id,
                        sb_page_join(page, platform ? platform : "", id ? id : ""));
}

void sb_html_comparison(struct sb_page *page)
{
    const struct sb_comparison *comparison = page->report->comparison;
    if (!comparison)
        return;
    size_t shown = comparison->row_count < MOST_ROWS ? comparison->row_count : MOST_ROWS;
    struct sb_text summary = {0};
    sb_comparison_add_summary(comparison, &summary);
    sb_page_put(page, "<p class=\"lead\">A is <b>%s</b>, and B is <b>%s</b>. %s</p>\n",
                side(page, comparison->a, 0), side(page, comparison->b, 1),
                sb_text_finish(&summary, &page->arena));
    if (shown) {
        put_chart(page, comparison->rows, shown);
        put_rows_without_ratio(page, comparison->rows, shown);
    }
    sb_page_left_out(page, shown, comparison->row_count, "rows",
                     "The worst are shown; simbench compare --all has the rest.");
    if (comparison->change_count)
        put_changes(page, comparison);
}
