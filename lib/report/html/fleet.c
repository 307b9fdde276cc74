/* How each figure is distributed over the hosts or GPUs of one model. */
#include <math.h>

#include "report/html/family.h"
#include "report/html/sections.h"
#include "report/html/strips.h"

/* Rows whose medians differ by more are drawn in percent of their own. */
#define ALIKE_RATIO 1.5

enum {
    MOST_CHARTS = 16,
    MOST_ROWS = 10,
    MOST_NAMED = 5,
    SLOTS = 160, /* along the axis, so that a row's size does not grow with the fleet */
};

struct chart {
    const struct sb_member *rows[MOST_ROWS];
    size_t row_count;
    struct sb_axis axis;
    bool is_relative;
    const struct sb_peer_group *floored; /* one that has a floor, or NULL */
};

static double shown_as(const struct chart *chart, const struct sb_peer_group *group, double value)
{
    return chart->is_relative ? value / group->median * 100 : value;
}

static bool is_anomalous(const struct sb_peer_group *group, const struct sb_peer *peer)
{
    return peer->outlier || peer->figure->median < group->floor;
}

static void choose_rows(struct sb_page *page, const struct sb_bin *family, struct chart *chart)
{
    double least = INFINITY, greatest = 0;
    chart->row_count = sb_family_choose(page, family, chart->rows, MOST_ROWS);
    for (size_t i = 0; i < chart->row_count; i++) {
        least = fmin(least, chart->rows[i]->group->median);
        greatest = fmax(greatest, chart->rows[i]->group->median);
    }
    chart->is_relative = least > 0 && greatest > ALIKE_RATIO * least;
}

static void describe_axis(struct chart *chart)
{
    for (size_t i = 0; i < chart->row_count; i++) {
        const struct sb_peer_group *group = chart->rows[i]->group;
        chart->axis.name = group->metric;
        chart->axis.unit = chart->is_relative ? "% of the median" : group->unit;
        chart->floored = isnan(group->floor) ? chart->floored : group;
        sb_axis_include(&chart->axis, shown_as(chart, group, group->low));
        sb_axis_include(&chart->axis, shown_as(chart, group, group->high));
        sb_axis_include(&chart->axis, shown_as(chart, group, group->floor));
        for (size_t j = 0; j < group->peer_count; j++)
            sb_axis_include(&chart->axis, shown_as(chart, group, group->peers[j].figure->median));
    }
}

/* Each slot's peers make one stroke, taller for more of them. */
static void put_crowd(struct sb_page *page, const struct chart *chart,
                      const struct sb_peer_group *group, bool anomalous)
{
    double counts[SLOTS + 1] = {0}, places[SLOTS + 1] = {0}, most = 8;
    for (size_t i = 0; i < group->peer_count; i++) {
        double value = shown_as(chart, group, group->peers[i].figure->median);
        double place = fmin(fmax(sb_axis_place(&chart->axis, value), 0), 100);
        size_t slot = (size_t)(place / 100 * SLOTS);
        if (is_anomalous(group, &group->peers[i]) != anomalous)
            continue;
        places[slot] += place;
        most = fmax(most, ++counts[slot]);
    }
    sb_page_put(page,
                "<svg viewBox=\"0 0 1000 100\" preserveAspectRatio=\"none\" overflow=\"visible\">"
                "<path class=\"%s\" d=\"",
                anomalous ? "crowd bad" : "crowd");
    for (size_t i = 0; i <= SLOTS; i++) {
        double half = 30 * sqrt((counts[i] - 1) / (most - 1));
        if (counts[i] > 0)
            sb_page_put(page, "M%.1f %.0fV%.0f", 10 * places[i] / counts[i], 50 - half, 50 + half);
    }
    sb_page_put(page, "\"/></svg>");
}

static const char *name_anomalies(struct sb_page *page, const struct sb_peer_group *group)
{
    struct sb_text text = {0};
    size_t count = 0;
    /* They are listed with the furthest off first. */
    for (size_t i = 0; i < page->report->anomaly_count; i++) {
        const struct sb_anomaly *anomaly = &page->report->anomalies[i];
        if (anomaly->group != group || count++ >= MOST_NAMED)
            continue;
        sb_text_separate(&text, "; ");
        sb_text_printf(&text, "%s: %s", anomaly->peer->label,
                       sb_page_amount(page, anomaly->peer->figure->median, group->unit));
    }
    if (count > MOST_NAMED)
        sb_text_printf(&text, "; and %zu more", count - MOST_NAMED);
    return sb_text_finish(&text, &page->arena);
}

static void put_row(struct sb_page *page, const struct chart *chart, const struct sb_member *row)
{
    const struct sb_peer_group *group = row->group;
    const struct sb_axis *axis = &chart->axis;
    const char *names = name_anomalies(page, group);
    sb_strip_begin(page, axis, sb_page_coordinate(page, row->coordinate),
                   sb_page_amount(page, group->median, group->unit),
                   sb_arena_printf(&page->arena, "median of %zu", group->peer_count));
    sb_strip_span(page, axis, "band", shown_as(chart, group, group->low),
                  shown_as(chart, group, group->high));
    sb_strip_rule(page, axis, "floor", shown_as(chart, group, group->floor));
    put_crowd(page, chart, group, false);
    if (*names)
        put_crowd(page, chart, group, true);
    sb_strip_rule(page, axis, "median", shown_as(chart, group, group->median));
    sb_strip_end(page, "bad", names);
}

static void put_chart(struct sb_page *page, const struct sb_bin *family)
{
    struct chart chart = {0};
    struct sb_text caption = {0};
    choose_rows(page, family, &chart);
    describe_axis(&chart);
    sb_family_figure_begin(page, family, true);
    sb_page_put(page, "<p class=\"keys\">");
    sb_page_key(page, "band", "within the outlier limits");
    sb_page_key(page, "median", "median");
    if (chart.floored)
        sb_page_key(page, "floor",
                    sb_arena_printf(&page->arena, "%s floor", chart.floored->floor_basis));
    sb_page_put(page, "</p>");
    sb_strips_begin(page, &chart.axis);
    for (size_t i = 0; i < chart.row_count; i++)
        put_row(page, &chart, chart.rows[i]);
    sb_strips_end(page, &chart.axis);
    sb_page_left_out(page, chart.row_count, family->count, "rows",
                     "Those with the most anomalies are drawn.");
    sb_text_printf(&caption,
                   "%s is better. A dot is one host or GPU, and a taller stroke is several. Those "
                   "outside the limits or below the floor are named under their row. Of two in the "
                   "middle, the better is the median.",
                   chart.rows[0]->group->higher_is_better ? "Higher" : "Lower");
    if (chart.floored && chart.floored->floor_source)
        sb_text_printf(&caption, " Floor: %s", chart.floored->floor_source);
    sb_page_figure_end(page, &caption);
}

void sb_html_fleet(struct sb_page *page)
{
    struct sb_bins families = sb_families_find(page, true);
    size_t shown = sb_bins_choose(&families, MOST_CHARTS);
    for (size_t i = 0; i < shown; i++)
        put_chart(page, &families.bins[i]);
    sb_page_left_out(page, shown, families.count, "charts",
                     "Those with the most anomalies are drawn.");
}
