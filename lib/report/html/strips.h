/* A chart of labelled rows along one axis. Labels are HTML, so that they wrap and can be found.
 *
 * Call sb_strips_begin; then for each row sb_strip_begin, the marks from back to front, and
 * sb_strip_end; then sb_strips_end. A mark at NaN is not drawn. */
#ifndef SB_REPORT_HTML_STRIPS_H
#define SB_REPORT_HTML_STRIPS_H

#include "report/html/axis.h"
#include "report/html/page.h"

/* Fits the axis. */
void sb_strips_begin(struct sb_page *page, struct sb_axis *axis);
void sb_strips_end(struct sb_page *page, const struct sb_axis *axis);

void sb_strip_begin(struct sb_page *page, const struct sb_axis *axis, const char *label,
                    const char *value, const char *detail);
/* A note that is not empty goes under the row, in that tone. */
void sb_strip_end(struct sb_page *page, const char *tone, const char *note);

/* Along the row: "bar", "band" or "whisker". It ends where the axis does. */
void sb_strip_span(struct sb_page *page, const struct sb_axis *axis, const char *style, double from,
                   double to);
/* Across it: "ceiling", "floor", "median" or "base". */
void sb_strip_rule(struct sb_page *page, const struct sb_axis *axis, const char *style, double at);
void sb_strip_dot(struct sb_page *page, const struct sb_axis *axis, const char *tone, double at);

#endif
