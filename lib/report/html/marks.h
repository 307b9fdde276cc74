/* What `simbench history` finds in a report's archives, as marks on the trend's charts. */
#ifndef SB_REPORT_HTML_MARKS_H
#define SB_REPORT_HTML_MARKS_H

#include "compare/history.h"
#include "report/html/bins.h"
#include "report/html/plot.h"

struct sb_marks {
    struct sb_history history;
    struct sb_bins starts;
    const char *failure; /* why there are none, or NULL */
};

/* Release `history` before the section ends. */
void sb_marks_find(struct sb_marks *marks, struct sb_page *page);

/* The change of that figure that began in the report's archive of that index, or NULL. */
const struct sb_history_change *sb_marks_at(const struct sb_marks *marks, size_t archive,
                                            const struct sb_case_evidence *result,
                                            const struct sb_figure *figure);

/* 3 if it stands, 2 if it is confirmed, else 1; 0 for NULL. */
size_t sb_marks_rank(const struct sb_history_change *change);

/* Marks each run at which some of these began, and names them in the caption. They are by run. */
void sb_marks_put(struct sb_page *page, const struct sb_history_change *const *changes,
                  size_t count, struct sb_plot *plot, struct sb_text *caption);

#endif
