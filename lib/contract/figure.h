/* A row's figure for a metric: its value, read whole and converted to the metric's unit. */
#ifndef SB_CONTRACT_FIGURE_H
#define SB_CONTRACT_FIGURE_H

#include "contract/quantity/quantity.h"
#include "contract/rows.h"

/* Set the members above the gap, leave the rest zero. */
struct sb_figure_reader {
    const struct sb_metric *metric;
    struct sb_findings *findings;
    struct sb_converter converter;

    struct sb_text unit;  /* a scale and a unit, put together */
    bool has_bare_figure; /* one without any unit */
};

/* False if the row has no figure. That is a violation, unless the metric lets rows lack one. */
bool sb_figure_read(struct sb_figure_reader *reader, const struct sb_rows *rows,
                    struct sb_quantity *figure);

/* After the last record: a unit that the document states only then is a violation. */
void sb_figure_check_late_unit(struct sb_figure_reader *reader, const struct sb_rows *rows);

#endif
