/* What artifacts and metrics ask of their rows as a whole: `rows` and `unique`. */
#ifndef SB_CONTRACT_ROW_RULES_H
#define SB_CONTRACT_ROW_RULES_H

#include "contract/dictionary.h"
#include "contract/findings.h"

#define SB_NO_INDEX UINT64_MAX

struct sb_row_count {
    int64_t min, max;
};

/* `rows` may be NULL, for at least one. */
struct sb_row_count sb_row_count_read(const cJSON *rows, struct sb_arena *arena,
                                      struct sb_faults *faults);

void sb_row_count_check(const struct sb_row_count *count, int64_t found, bool is_filtered,
                        struct sb_findings *findings);

/* Zero is empty. */
struct sb_repeats {
    struct sb_dictionary seen;
    uint64_t *places;
};

/* The place at which the key was first noted, or SB_NO_INDEX if it is new. */
uint64_t sb_repeats_note(struct sb_repeats *repeats, const struct sb_text *key, uint64_t place);
void sb_repeats_release(struct sb_repeats *repeats);

#endif
