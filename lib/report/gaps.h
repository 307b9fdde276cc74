/* A dead GPU has no figure to be an outlier with. It shows only in what a host lacks. */
#ifndef SB_REPORT_GAPS_H
#define SB_REPORT_GAPS_H

#include "report/report.h"

/* Adds the gaps to the report's `anomalies`. Its hosts have their models. */
void sb_report_find_gaps(struct sb_report *report);

#endif
