/* The formats of a report, other than html/. The caller checks the stream. */
#ifndef SB_REPORT_FORMATS_H
#define SB_REPORT_FORMATS_H

#include "report/report.h"

void sb_report_write_text(const struct sb_report *report, FILE *stream);

/* A line for each node that did not pass: its name, a tab, and why. */
void sb_report_write_hosts(const struct sb_report *report, FILE *stream);

/* The document of results-schema/report.schema.json. */
void sb_report_write_json(const struct sb_report *report, FILE *stream);

/* Long tables are cut, and say so, to fit into a pull request's comment. */
void sb_report_write_markdown(const struct sb_report *report, FILE *stream);

/* It has a failure or an error if and only if the report's verdict is not a pass. */
void sb_report_write_junit(const struct sb_report *report, FILE *stream);

/* The text format, version 0.0.4. The families are fixed gauges without timestamps, and what a user
 * named is only ever the value of a label. */
void sb_report_write_prometheus(const struct sb_report *report, FILE *stream);

#endif
