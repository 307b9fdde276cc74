/* Which results of several archives count, and what their hosts are called. */
#ifndef SB_REPORT_MERGE_H
#define SB_REPORT_MERGE_H

#include "report/report.h"

/* Fills the report's `hosts`, `replaced` and `redefined_count` from its archives. */
void sb_report_merge(struct sb_report *report);

#endif
