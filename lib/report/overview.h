/* The nodes that did not pass, in few enough lines for a first screen. */
#ifndef SB_REPORT_OVERVIEW_H
#define SB_REPORT_OVERVIEW_H

#include "report/report.h"

struct sb_overview {
    const char *summary; /* "6 of 17 hosts did not pass"; NULL if all did */
    /* A line for each node; or if they are too many, for the commonest kinds of trouble. */
    struct sb_overview_line {
        const char *hosts;
        enum sb_node_verdict verdict;
        const char *reason;
    } * lines;
    size_t line_count;
    bool is_grouped; /* so a table of every such node must follow */
};

struct sb_overview sb_report_overview(const struct sb_report *report, struct sb_arena *arena);

/* Adds the names as Slurm writes them: "gpu[01-04,09],login". Sorts the list. */
void sb_text_add_host_ranges(struct sb_text *text, struct sb_strings *names);

#endif
