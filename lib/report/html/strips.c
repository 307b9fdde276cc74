#include "report/html/strips.h"

#include <math.h>

static double place_within(const struct sb_axis *axis, double value)
{
    return fmin(fmax(sb_axis_place(axis, value), 0), 100);
}

void sb_strips_begin(struct sb_page *page, struct sb_axis *axis)
{
    sb_axis_fit(axis, &page->arena);
    sb_page_put(page, "<div class=\"strips\">\n");
}

void sb_strips_end(struct sb_page *page, const struct sb_axis *axis)
{
    sb_page_put(page, "<div class=\"axis\"><svg aria-hidden=\"true\">"
                      "<line class=\"base\" x2=\"100%%\"/>");
    for (size_t i = 0; i < axis->tick_count; i++)
        sb_page_put(page, "<text class=\"x\" x=\"%.2f%%\" y=\"16\">%s</text>",
                    sb_axis_place(axis, axis->ticks[i].value), axis->ticks[i].label);
    sb_page_put(page, "</svg><p class=\"x\">%s</p></div></div>\n", axis->title);
}

void sb_strip_begin(struct sb_page *page, const struct sb_axis *axis, const char *label,
                    const char *value, const char *detail)
{
    sb_page_put(page,
                "<div class=\"strip\"><span class=\"label\">%s</span><span class=\"value\">%s "
                "<small>%s</small></span><svg aria-hidden=\"true\">",
                label, value, detail);
    for (size_t i = 0; i < axis->tick_count; i++)
        sb_strip_rule(page, axis, "grid", axis->ticks[i].value);
}

void sb_strip_end(struct sb_page *page, const char *tone, const char *note)
{
    sb_page_put(page, "</svg>");
    if (*note)
        sb_page_put(page, "<p class=\"%s\">%s</p>", tone, note);
    sb_page_put(page, "</div>\n");
}

void sb_strip_span(struct sb_page *page, const struct sb_axis *axis, const char *style, double from,
                   double to)
{
    if (!isnan(from) && !isnan(to))
        sb_page_put(page,
                    "<line class=\"%s\" x1=\"%.2f%%\" x2=\"%.2f%%\" y1=\"50%%\" y2=\"50%%\"/>",
                    style, place_within(axis, from), place_within(axis, to));
}

void sb_strip_rule(struct sb_page *page, const struct sb_axis *axis, const char *style, double at)
{
    if (isfinite(at))
        sb_page_put(page, "<line class=\"%s\" x1=\"%.2f%%\" x2=\"%.2f%%\" y2=\"100%%\"/>", style,
                    place_within(axis, at), place_within(axis, at));
}

void sb_strip_dot(struct sb_page *page, const struct sb_axis *axis, const char *tone, double at)
{
    if (isfinite(at))
        sb_page_put(page, "<circle class=\"%s\" cx=\"%.2f%%\" cy=\"50%%\" r=\"4\"/>", tone,
                    place_within(axis, at));
}
