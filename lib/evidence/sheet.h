/* Reads a CSV file that simbench wrote into an archive, row by row and by the names of its columns:
 * a built-in workload's results.csv, or a soak's samples.csv. */
#ifndef SB_EVIDENCE_SHEET_H
#define SB_EVIDENCE_SHEET_H

#include "base/csv_read.h"

/* Zero is closed. */
struct sb_sheet {
    FILE *stream;
    struct sb_csv_reader reader;
    struct sb_strings columns;
    struct sb_arena arena;
};

/* A case that failed may have left no such file, or a torn one. So there are no errors: the rows
 * end where the file stops making sense. */
void sb_sheet_open(struct sb_sheet *sheet, const char *folder, const char *name);
bool sb_sheet_next(struct sb_sheet *sheet);

/* A cell of the current row, valid until the next; "" or NaN if it or its column is missing. */
const char *sb_sheet_text(const struct sb_sheet *sheet, const char *column);
double sb_sheet_number(const struct sb_sheet *sheet, const char *column);

void sb_sheet_release(struct sb_sheet *sheet);

#endif
