/* The violations of one artifact or metric: the first few in words, and a count of the rest. */
#ifndef SB_CONTRACT_FINDINGS_H
#define SB_CONTRACT_FINDINGS_H

#include "contract/contract.h"

enum {
    SB_FINDINGS_KEPT = 10,
};

/* Set the members above the gap, leave the rest zero. */
struct sb_findings {
    struct sb_judgement *judgement;
    const char *artifact;
    const char *metric; /* or NULL */
    bool threshold, run_time_only;
    const char *hint; /* follows each message; or NULL */

    uint64_t count;
    const char *messages[SB_FINDINGS_KEPT];
    struct sb_text draft;
};

/* Counts a violation, and returns the text to word it in, or NULL if enough are worded. After
 * writing, call sb_findings_end. */
struct sb_text *sb_findings_begin(struct sb_findings *findings);
void sb_findings_end(struct sb_findings *findings);

/* The two above in one call. */
void sb_findings_add(struct sb_findings *findings, const char *format, ...) SB_PRINTF(2, 3);

/* Appends them to the judgement. */
void sb_findings_deliver(const struct sb_findings *findings);

#endif
