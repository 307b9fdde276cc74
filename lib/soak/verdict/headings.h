/* What the heading of a column in somebody's samples means: "Memory (MiB)" is memory_bytes. */
#ifndef SB_SOAK_VERDICT_HEADINGS_H
#define SB_SOAK_VERDICT_HEADINGS_H

#include "soak/columns.h"

struct sb_heading {
    bool is_known;
    enum sb_soak_column column;
    double scale; /* from the heading's unit to the column's */
};

/* Fails if it looks like that of a resource, but the resource or its unit is in doubt. */
bool sb_heading_read(const char *text, struct sb_heading *heading, struct sb_error *error);

#endif
