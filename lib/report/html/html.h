/* A report as one page of HTML and SVG, which needs no network and no script. */
#ifndef SB_REPORT_HTML_HTML_H
#define SB_REPORT_HTML_HTML_H

#include "report/report.h"

/* The bytes depend only on what the archives hold, and their number is bounded whatever the size of
 * the campaign: the page says what it leaves out. The caller checks the stream. */
bool sb_html_write(const struct sb_report *report, FILE *stream, struct sb_error *error);

#endif
