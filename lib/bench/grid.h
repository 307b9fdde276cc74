/* Shows rows to people as grids, with a line for each policy and a column for each binding. */
#ifndef SB_BENCH_GRID_H
#define SB_BENCH_GRID_H

#include "base/table.h"
#include "bench/results.h"

struct sb_grid_mark {
    const char *value; /* in the rows */
    const char *text;  /* in the grid */
    enum sb_style style;
};

struct sb_grid {
    const char *title_column; /* with the device, it tells the grids apart */
    const char *value_column;
    const struct sb_grid_mark *marks; /* from best to worst; ends with zeroes */
};

/* A cell shows the worst of its rows, with * if they differ and ! if one failed its check. The rows
 * of one grid must follow each other. */
void sb_grid_write(const struct sb_grid *grid, const struct sb_results *results, FILE *stream);

#endif
