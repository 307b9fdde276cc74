/* The inventory that differs from the majority's. */
#ifndef SB_REPORT_DIFFERENCES_H
#define SB_REPORT_DIFFERENCES_H

#include "report/report.h"

/* Fills the report's `differences`, once its hosts have models. */
void sb_report_find_differences(struct sb_report *report);

#endif
