/* A chart of lines against two axes.
 *
 * The SVG has no fixed width. Text and dots are placed in percent, and lines lie in an inner image
 * that stretches, so type and strokes keep their size from a phone to a wide screen. */
#ifndef SB_REPORT_HTML_PLOT_H
#define SB_REPORT_HTML_PLOT_H

#include "report/html/axis.h"
#include "report/html/page.h"
#include "soak/verdict/trace.h"

enum {
    SB_PLOT_STYLES = 8, /* each has its own colour and dashes */
};

struct sb_plot_line {
    const char *label; /* NULL keeps it out of the legend */
    size_t style;
    /* By `at_s`, which is any x. `low` and `high` are its interval or NaN; in a plot of samples,
     * the extremes of those that it stands for. */
    const struct sb_point *points;
    size_t count;
};

/* A place on the x axis, with a word or two. */
struct sb_plot_event {
    double at;
    const char *label, *tone;
};

/* Describe the axes, and leave zero what is not needed. The plot fits the axes to what it draws,
 * except an x axis that has ticks. */
struct sb_plot {
    struct sb_axis x, y;
    struct sb_plot_line *lines;
    size_t line_count;
    bool of_samples;
    struct sb_plot_event *events;
    size_t event_count;
    double ceiling; /* drawn if above zero */
    bool is_ceiling_derived;
    /* Its start, middle and end, with their intervals. Before it and at its very end, a line may
     * run off the bottom. */
    const struct sb_point *trend;
};

/* A dense line is thinned to the extremes of each narrow column, and the caption then says so. */
void sb_plot_draw(struct sb_page *page, struct sb_plot *plot, struct sb_text *caption);

#endif
