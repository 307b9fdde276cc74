/* For a file that cannot be read as its contract says: the keys with which it could. Each looks at
 * the file again, and advises only what would work. */
#ifndef SB_CONTRACT_ADVICE_H
#define SB_CONTRACT_ADVICE_H

#include "base/csv_read.h"
#include "base/json_scan.h"
#include "contract/rows.h"

/* Words the error for a header that lacks columns. */
void sb_advise_on_header(const struct sb_rows *rows, const struct sb_csv_reader *csv,
                         const struct sb_strings *missing, struct sb_error *error);

/* For a header that could not be read at all. The error stands unless there is a mend. */
void sb_advise_on_broken_header(const struct sb_rows *rows, const struct sb_csv_reader *csv,
                                struct sb_error *error);

/* Gives a fault in the syntax its place, at `token`. `skipped` lines came before the document. */
void sb_advise_on_json(const struct sb_rows *rows, const struct sb_json_token *token,
                       uint64_t skipped, struct sb_error *error);

#endif
