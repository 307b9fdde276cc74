/* The inventory that differs from the majority's. */
#ifndef SB_REPORT_ODDITIES_H
#define SB_REPORT_ODDITIES_H

#include "report/report.h"

/* Fills the report's `oddities`, once its hosts have models. */
void sb_report_find_oddities(struct sb_report *report);

#endif
