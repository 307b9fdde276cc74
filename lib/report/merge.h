/* Which results of several archives count, and what their hosts are called. */
#ifndef SB_REPORT_MERGE_H
#define SB_REPORT_MERGE_H

#include "report/report.h"

/* Fills the report's `hosts`, `host_numbers`, `replaced` and `redefined_count` from its archives.
 */
void sb_report_merge(struct sb_report *report);

/* Takes the results whose addresses are in `outdated` from the hosts, as if they were replaced. */
void sb_report_set_aside(struct sb_report *report, const struct sb_dictionary *outdated);

#endif
