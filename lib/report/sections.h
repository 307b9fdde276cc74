/* A report as tables of plain text, the most urgent first. */
#ifndef SB_REPORT_SECTIONS_H
#define SB_REPORT_SECTIONS_H

#include "report/report.h"

struct sb_section {
    const char *title;
    const char *const *headings; /* one that starts with '>' is over figures */
    size_t columns;
    struct sb_strings cells; /* row by row */
};

struct sb_sections {
    struct sb_section *items; /* none is empty */
    size_t count;
};

struct sb_sections sb_report_sections(const struct sb_report *report, bool with_nodes,
                                      struct sb_arena *arena);

/* "bandwidth (kernel=copy)" */
const char *sb_figure_name(const char *metric, const char *coordinate, struct sb_arena *arena);

/* "from 100 to 90 GB/s, 0.9x [0.89, 0.91]", and the row's reason. */
const char *sb_row_finding(const struct sb_comparison_row *row, struct sb_arena *arena);

#endif
