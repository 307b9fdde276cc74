/* A verdict for each machine, with its reasons in plain words. */
#ifndef SB_REPORT_NODES_H
#define SB_REPORT_NODES_H

#include "report/report.h"

/* Fills in the report's nodes from its failures, anomalies and differences. */
void sb_report_judge_nodes(struct sb_report *report);

/* Its first reasons, up to `most`, and how many more there are. */
const char *sb_node_explain(const struct sb_node *node, size_t most, struct sb_arena *arena);

#endif
