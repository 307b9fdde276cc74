/* The page in the making, and the parts that all of its sections are built from. */
#ifndef SB_REPORT_HTML_PAGE_H
#define SB_REPORT_HTML_PAGE_H

#include "report/report.h"

/* Set `report`, and leave the rest zero. */
struct sb_page {
    const struct sb_report *report;
    struct sb_text html;
    size_t figure_count;
    struct sb_arena arena;
};

/* The only way onto the page. The format is markup, and whatever fills a %s is text, fit for an
 * element or an attribute in double quotes; a very long one is cut. It knows %s, %zu, %f and %%. */
void sb_page_put(struct sb_page *page, const char *format, ...) SB_PRINTF(2, 3);

/* A tone is "good", "warn", "bad" or "mute". A badge shows it by its symbol too. */
void sb_page_badge(struct sb_page *page, const char *tone, const char *text);
void sb_page_status(struct sb_page *page, enum sb_status status);

/* A term and its value in a <dl>, or nothing if the value is NULL or empty. */
void sb_page_term(struct sb_page *page, const char *term, const char *value);

/* `wide` takes the page's whole width. The caption is released. */
void sb_page_figure_begin(struct sb_page *page, const char *title, const char *subtitle, bool wide);
void sb_page_figure_end(struct sb_page *page, struct sb_text *caption);

/* One entry of a legend, in <p class="keys">: a sample of the style, and its meaning. */
void sb_page_key(struct sb_page *page, const char *style, const char *meaning);

/* Names where any variant of the case did not pass, if it did not. Its figures may lack those runs,
 * or have broken a threshold, and a chart that is passed on alone must say so. */
void sb_page_unpassed(struct sb_page *page, const struct sb_case *definition);

/* If `total` is above `shown`: "Left out: 3 of 53 WHAT. WHERE". */
void sb_page_left_out(struct sb_page *page, size_t shown, size_t total, const char *what,
                      const char *where);

/* Texts, which last until the section ends. An amount may be any double, and its unit "". */
const char *sb_page_amount(struct sb_page *page, double value, const char *unit);
const char *sb_page_count(struct sb_page *page, size_t count, const char *noun);
/* "kernel=copy;size_bytes=4096" as "copy, size 4 KiB": a word stands without its key. */
const char *sb_page_coordinate(struct sb_page *page, const char *coordinate);
/* "a, b, c and 497 more": a few, or for those that a reader must act on, many. */
const char *sb_page_names(struct sb_page *page, const struct sb_strings *names);
const char *sb_page_culprits(struct sb_page *page, const struct sb_strings *names);
/* Joins two texts with a dot; either may be empty. */
const char *sb_page_join(struct sb_page *page, const char *first, const char *second);

/* A case and its metric, unless the id says it already. */
const char *sb_page_subject(struct sb_page *page, const char *case_id, const char *metric);

/* Where a trial's files are, or with a NULL `result` where they lie inside the archive. */
const char *sb_page_folder(struct sb_page *page, const struct sb_case_evidence *result,
                           const struct sb_repetition *trial);

#endif
