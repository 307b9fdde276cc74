/* A chart's axis: round ticks and a title for any finite values, however few, equal or huge. */
#ifndef SB_REPORT_HTML_AXIS_H
#define SB_REPORT_HTML_AXIS_H

#include "core/arena.h"

enum sb_axis_kind {
    SB_AXIS_PLAIN,
    SB_AXIS_WHOLE, /* no tick between integers */
    SB_AXIS_BYTES,
    SB_AXIS_SECONDS,
};

struct sb_tick {
    double value;
    const char *label;
};

/* Set the first five as needed, include the values, and fit it. */
struct sb_axis {
    const char *name, *unit; /* bytes and seconds have their own units */
    enum sb_axis_kind kind;
    bool from_zero;
    double log_from_ratio; /* of greatest to least, at least 4, that makes it logarithmic; or 0 */

    bool has_values;
    double least, greatest;

    const char *title;
    struct sb_tick *ticks;
    size_t tick_count;
    bool logarithmic;
    double scale, start, end; /* the ends are in units of `scale`, or are logarithms */
};

/* Ignores what is not finite. */
void sb_axis_include(struct sb_axis *axis, double value);
void sb_axis_fit(struct sb_axis *axis, struct sb_arena *arena);

/* In percent of the axis, and finite whatever the value: far off it if need be. */
double sb_axis_place(const struct sb_axis *axis, double value);

#endif
