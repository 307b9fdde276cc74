#include "report/html/plot.h"

#include <math.h>

#include "base/units.h"

/* Samples are not joined across a gap of that share of the axis and that many usual steps. */
#define GAP_PERCENT 3.0
#define GAP_STEPS 8.0
/* The share of a soak after which its command may be exiting. */
#define EXIT_FROM 0.97

enum {
    MOST_DOTS = 300,
    MOST_COLUMNS = 400,
    LEAST_COLUMNS = 60,
    COLUMNS_OF_ALL_LINES = 2400,
};

/* The inner image is this many units to the percent, and its y grows downwards. */
#define UNITS 20.0

static double down(const struct sb_plot *plot, double value)
{
    return 100 - sb_axis_place(&plot->y, value);
}

static void put_vertex(struct sb_page *page, const struct sb_plot *plot, const char *command,
                       double x, double y)
{
    sb_page_put(page, "%s%.0f %.0f", command, UNITS * sb_axis_place(&plot->x, x),
                UNITS * down(plot, y));
}

/* The rise from nothing at the start and the fall at the exit would dwarf a slow leak, so they are
 * shown in full only if they are small. */
static void include_lines(struct sb_plot *plot)
{
    struct sb_axis unsettled = {0};
    for (size_t i = 0; i < plot->line_count; i++) {
        for (size_t j = 0; j < plot->lines[i].count; j++) {
            const struct sb_point *point = &plot->lines[i].points[j];
            bool is_settled = !plot->trend || (point->at_s >= plot->trend[0].at_s &&
                                               point->at_s < EXIT_FROM * plot->trend[2].at_s);
            struct sb_axis *y = is_settled ? &plot->y : &unsettled;
            sb_axis_include(&plot->x, point->at_s);
            sb_axis_include(y, point->value);
            sb_axis_include(y, point->low);
            sb_axis_include(y, point->high);
        }
    }
    if (!unsettled.has_values)
        return;
    if (!plot->y.has_values || unsettled.greatest > plot->y.greatest)
        sb_axis_include(&plot->y, unsettled.greatest);
    if (plot->y.least - unsettled.least <= plot->y.greatest - plot->y.least)
        sb_axis_include(&plot->y, unsettled.least);
}

static void fit(struct sb_page *page, struct sb_plot *plot)
{
    include_lines(plot);
    for (size_t i = 0; i < plot->event_count; i++)
        sb_axis_include(&plot->x, plot->events[i].at);
    for (size_t i = 0; plot->trend && i < 3; i++)
        sb_axis_include(&plot->y, plot->trend[i].value);
    if (plot->ceiling > 0)
        sb_axis_include(&plot->y, plot->ceiling);
    if (!plot->x.tick_count)
        sb_axis_fit(&plot->x, &page->arena);
    sb_axis_fit(&plot->y, &page->arena);
}

static const char *style_of(struct sb_page *page, const struct sb_plot_line *line)
{
    return sb_arena_printf(&page->arena, "s%zu", line->style % SB_PLOT_STYLES);
}

static void put_legend(struct sb_page *page, const struct sb_plot *plot)
{
    sb_page_put(page, "<p class=\"keys\">");
    for (const struct sb_plot_line *line = plot->lines; line != plot->lines + plot->line_count;
         line++)
        if (line->label && *line->label)
            sb_page_key(page, sb_arena_printf(&page->arena, "line %s", style_of(page, line)),
                        line->label);
    if (plot->trend)
        sb_page_key(page, "trend", "fitted trend");
    if (plot->ceiling > 0)
        sb_page_key(page, "ceiling",
                    sb_arena_printf(&page->arena, "%sceiling, %s",
                                    plot->is_ceiling_derived ? "derived " : "",
                                    sb_page_amount(page, plot->ceiling, plot->y.unit)));
    sb_page_put(page, "</p>\n");
}

static void put_level(struct sb_page *page, const char *style, double y)
{
    sb_page_put(page, "<line class=\"%s\" x2=\"100%%\" y1=\"%.2f%%\" y2=\"%.2f%%\"/>", style, y, y);
}

static void put_frame(struct sb_page *page, const struct sb_plot *plot)
{
    for (size_t i = 0; i < plot->y.tick_count; i++) {
        double y = down(plot, plot->y.ticks[i].value);
        put_level(page, "grid", y);
        sb_page_put(page, "<text class=\"y\" x=\"-7\" y=\"%.2f%%\" dy=\"4\">%s</text>\n", y,
                    plot->y.ticks[i].label);
    }
    put_level(page, "base", 100);
    for (size_t i = 0; i < plot->x.tick_count; i++) {
        double x = sb_axis_place(&plot->x, plot->x.ticks[i].value);
        sb_page_put(page,
                    "<line class=\"base\" x1=\"%.2f%%\" x2=\"%.2f%%\" y1=\"100%%\" y2=\"102%%\"/>"
                    "<text class=\"x\" x=\"%.2f%%\" y=\"100%%\" dy=\"18\">%s</text>\n",
                    x, x, x, plot->x.ticks[i].label);
    }
    for (size_t i = 0; i < plot->event_count; i++) {
        double x = sb_axis_place(&plot->x, plot->events[i].at);
        sb_page_put(page,
                    "<g class=\"event %s\"><line x1=\"%.2f%%\" x2=\"%.2f%%\" y2=\"100%%\"/>"
                    "<text x=\"%.2f%%\" y=\"12\" dx=\"%s\" text-anchor=\"%s\">%s</text></g>\n",
                    plot->events[i].tone, x, x, x, x < 12 ? "4" : "-4", x < 12 ? "start" : "end",
                    plot->events[i].label);
    }
}

/* The points from `first` on that share a column, as one with their extremes. Returns the next. */
static size_t merge_column(const struct sb_plot *plot, const struct sb_plot_line *line,
                           size_t first, double width_percent, struct sb_point *merged)
{
    double end = sb_axis_place(&plot->x, line->points[first].at_s) + width_percent;
    size_t next = first;
    *merged = (struct sb_point){line->points[first].at_s, line->points[first].value, NAN, NAN};
    do {
        const struct sb_point *point = &line->points[next++];
        merged->low = fmin(merged->low, plot->of_samples ? point->low : point->value);
        merged->high = fmax(merged->high, plot->of_samples ? point->high : point->value);
    } while (next < line->count && sb_axis_place(&plot->x, line->points[next].at_s) < end);
    return next;
}

static void put_line(struct sb_page *page, const struct sb_plot *plot,
                     const struct sb_plot_line *line, double width_percent)
{
    double gap =
        plot->of_samples ? fmax(GAP_PERCENT, GAP_STEPS * 100 / (double)line->count) : INFINITY;
    double last = 0;
    sb_page_put(page, "<path class=\"line %s\" d=\"", style_of(page, line));
    for (size_t i = 0; i < line->count;) {
        bool starts = !i || sb_axis_place(&plot->x, line->points[i].at_s) -
                                    sb_axis_place(&plot->x, line->points[i - 1].at_s) >
                                gap;
        struct sb_point column;
        i = merge_column(plot, line, i, width_percent, &column);
        bool falls = !starts && fabs(column.high - last) < fabs(column.low - last);
        last = falls ? column.low : column.high;
        put_vertex(page, plot, starts ? "M" : "L", column.at_s, falls ? column.high : column.low);
        if (starts || column.high > column.low)
            sb_page_put(page, "V%.0f", UNITS * down(plot, last));
    }
    sb_page_put(page, "\"/>\n");
}

static void put_trend(struct sb_page *page, const struct sb_plot *plot)
{
    const struct sb_point *trend = plot->trend;
    if (!isnan(trend->low) && !isnan(trend->high)) {
        sb_page_put(page, "<path class=\"wedge\" d=\"");
        for (size_t i = 0; i < 3; i++)
            put_vertex(page, plot, i ? "L" : "M", trend[i].at_s, trend[i].low);
        for (size_t i = 3; i--;)
            put_vertex(page, plot, "L", trend[i].at_s, trend[i].high);
        sb_page_put(page, "Z\"/>");
    }
    sb_page_put(page, "<path class=\"trend\" d=\"");
    put_vertex(page, plot, "M", trend[0].at_s, trend[0].value);
    put_vertex(page, plot, "L", trend[2].at_s, trend[2].value);
    sb_page_put(page, "\"/>\n");
}

static void put_dots(struct sb_page *page, const struct sb_plot *plot,
                     const struct sb_plot_line *line)
{
    sb_page_put(page, "<g class=\"%s\">", style_of(page, line));
    for (const struct sb_point *point = line->points; point != line->points + line->count;
         point++) {
        double x = sb_axis_place(&plot->x, point->at_s);
        if (!plot->of_samples && point->high > point->low)
            sb_page_put(page,
                        "<line class=\"whisker\" x1=\"%.2f%%\" x2=\"%.2f%%\" y1=\"%.2f%%\" "
                        "y2=\"%.2f%%\"/>",
                        x, x, down(plot, point->low), down(plot, point->high));
        if (down(plot, point->value) <= 100.01)
            sb_page_put(
                page, "<circle cx=\"%.2f%%\" cy=\"%.2f%%\" r=\"2.5\"><title>%s</title></circle>\n",
                x, down(plot, point->value),
                sb_page_amount(page, point->value, plot->y.unit ? plot->y.unit : ""));
    }
    sb_page_put(page, "</g>");
}

void sb_plot_draw(struct sb_page *page, struct sb_plot *plot, struct sb_text *caption)
{
    size_t total = 0, longest = 0;
    for (size_t i = 0; i < plot->line_count; i++) {
        total += plot->lines[i].count;
        longest = plot->lines[i].count > longest ? plot->lines[i].count : longest;
    }
    double columns =
        fmax(fmin(COLUMNS_OF_ALL_LINES / (double)plot->line_count, MOST_COLUMNS), LEAST_COLUMNS);
    bool is_thinned = (double)longest > columns;
    bool has_dots = plot->of_samples ? longest <= 12 : total <= MOST_DOTS;
    fit(page, plot);
    put_legend(page, plot);
    sb_page_put(page,
                "<div class=\"plot\"><p class=\"y\">%s</p>"
                "<svg role=\"img\" aria-label=\"%s against %s\">\n",
                plot->y.title, plot->y.title, plot->x.title);
    put_frame(page, plot);
    if (plot->ceiling > 0)
        put_level(page, "ceiling", down(plot, plot->ceiling));
    /* A margin of 2% above and below keeps a line at the axis's end from being clipped. */
    sb_page_put(page, "<svg y=\"-2%%\" height=\"104%%\" viewBox=\"0 -40 2000 2080\" "
                      "preserveAspectRatio=\"none\">\n");
    for (size_t i = 0; i < plot->line_count; i++)
        put_line(page, plot, &plot->lines[i], is_thinned ? 100 / columns : 0);
    if (plot->trend)
        put_trend(page, plot);
    sb_page_put(page, "</svg>");
    for (size_t i = 0; has_dots && i < plot->line_count; i++)
        put_dots(page, plot, &plot->lines[i]);
    sb_page_put(page, "</svg><p class=\"x\">%s</p></div>\n", plot->x.title);
    if (is_thinned)
        sb_text_puts(caption, " Thinned to the least and greatest value of each narrow column.");
    if (!has_dots && !plot->of_samples)
        sb_text_puts(caption, " The points are too many to draw their intervals.");
}
