/* A row's place among a metric's figures: as a key for look-ups, and as metrics.csv has it. */
#ifndef SB_CONTRACT_COORDINATE_H
#define SB_CONTRACT_COORDINATE_H

#include "contract/rows.h"

enum sb_axes {
    SB_AXES_ALL,
    SB_AXES_OWN,    /* without those that only tell rows apart */
    SB_AXES_UNIQUE, /* those of `unique` */
};

/* Replaces `key` by the row's values of all axes. One that it must have and lacks is a violation.
 */
bool sb_coordinate_take(const struct sb_metric *metric, const struct sb_rows *rows,
                        struct sb_text *key, struct sb_findings *findings);

/* Adds "key=value;..." for some axes of such a key. */
void sb_coordinate_add(const struct sb_metric *metric, const char *key, enum sb_axes which,
                       struct sb_text *text);

#endif
