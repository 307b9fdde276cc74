/* The second half of a comparison: from rows that have their partners to verdicts. */
#ifndef SB_COMPARE_COMPARISON_VERDICT_H
#define SB_COMPARE_COMPARISON_VERDICT_H

#include "compare/comparison.h"
#include "compare/estimate.h"

/* A row before its verdict. Each text is "" if it does not apply. */
struct sb_match {
    struct sb_comparison_row row;
    const char *loss;   /* what B lacks of A's evidence */
    const char *bar;    /* why the two may not be judged */
    const char *remark; /* what else the reader should know */
    bool no_ratio;      /* even as a characterisation */
    struct sb_pairing pairing;
};

/* Fills the comparison's rows, counts and verdict. */
void sb_comparison_judge(struct sb_comparison *comparison, const struct sb_match *matches,
                         size_t count);

#endif
