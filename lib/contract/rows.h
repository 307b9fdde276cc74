/* One pass over a source's file, which fills the source's slots row by row. */
#ifndef SB_CONTRACT_ROWS_H
#define SB_CONTRACT_ROWS_H

#include "contract/findings.h"
#include "contract/model.h"

struct sb_rows {
    const struct sb_source *source;
    FILE *stream;
    void (*take_row)(struct sb_rows *rows);
    void *context;
    struct sb_findings *faults; /* takes what is wrong with the file itself */
    bool has_malformed;

    /* One for each slot. Those of a row are valid in `take_row`, and fields after the pass. */
    struct sb_value *values;
    uint64_t line;         /* on which the row starts */
    struct sb_text path;   /* of a JSON record, or of its list */
    uint64_t index;        /* in that list, or SB_NO_INDEX */
    struct sb_span label;  /* the line before a pattern's value */
    size_t number_count;   /* among a CSV row's cells, up to two */
    struct sb_arena arena; /* holds the fields' text */
};

/* Each fails on a fault after which nothing can be read. */
bool sb_rows_read_csv(struct sb_rows *rows, struct sb_error *error);
bool sb_rows_read_json(struct sb_rows *rows, struct sb_error *error);
bool sb_rows_read_text(struct sb_rows *rows, struct sb_error *error);

/* Adds the row's place: "line 7", or "line 7, record /results/2". */
void sb_rows_add_place(const struct sb_rows *rows, struct sb_text *text);

/* A violation with the place of a row that cannot be read. Reading goes on. */
void sb_rows_report_malformed(struct sb_rows *rows, const char *format, ...) SB_PRINTF(2, 3);

/* Begins a violation with "line 7: 'size' " or "field '/size' ", for a predicate to follow. */
struct sb_text *sb_rows_begin_finding(const struct sb_rows *rows, size_t slot,
                                      struct sb_findings *findings);

/* Whether `where` keeps the row. A value that cannot be compared is a violation. */
bool sb_rows_match(const struct sb_rows *rows, const struct sb_filter *filter,
                   struct sb_findings *findings);

/* Whether the slot has a single value that is text; if not, that is a violation. */
bool sb_rows_check_plain(const struct sb_rows *rows, size_t slot, struct sb_findings *findings);

#endif
