/* What the blame says of each host, in words. */
#ifndef SB_REPORT_GROUP_FINDINGS_H
#define SB_REPORT_GROUP_FINDINGS_H

#include "report/report.h"

/* Adds an anomaly for each host that a case on groups does not clear, and a caveat for a tier. */
void sb_report_add_group_findings(struct sb_report *report);

/* "b", "b, c, d" or "b, c, d and 4 more": the hosts other than its own. */
const char *sb_group_partners(const struct sb_group *group, struct sb_arena *arena);

#endif
