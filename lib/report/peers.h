/* Is this number normal? Each figure beside those of the same model, and beside its floor. */
#ifndef SB_REPORT_PEERS_H
#define SB_REPORT_PEERS_H

#include "report/report.h"

/* Fills the models of the report's hosts, and then its `groups` and `anomalies`. */
void sb_report_find_anomalies(struct sb_report *report);

#endif
