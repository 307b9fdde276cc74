/* The page's sections, in its order. One that has nothing to show adds nothing; html.c gives the
 * others their headings. */
#ifndef SB_REPORT_HTML_SECTIONS_H
#define SB_REPORT_HTML_SECTIONS_H

#include "report/html/page.h"

void sb_html_verdict(struct sb_page *page);
void sb_html_nodes(struct sb_page *page);
void sb_html_failures(struct sb_page *page);
void sb_html_anomalies(struct sb_page *page);
void sb_html_attempts(struct sb_page *page);
void sb_html_measurements(struct sb_page *page);
void sb_html_visibility(struct sb_page *page);
void sb_html_soaks(struct sb_page *page);
void sb_html_fleet(struct sb_page *page);
void sb_html_heat_maps(struct sb_page *page);
void sb_html_comparison(struct sb_page *page);
void sb_html_trend(struct sb_page *page);
void sb_html_cases(struct sb_page *page);
void sb_html_inventory(struct sb_page *page);
bool sb_html_provenance(struct sb_page *page, struct sb_error *error);

/* A part of sb_html_soaks: the figures of a workload whose rows are a time series. Returns whether
 * they show a GPU's power and temperature. */
bool sb_html_burn_in(struct sb_page *page, const char *where, const struct sb_case_evidence *result,
                     const struct sb_repetition *trial);

#endif
