/* Whether a figure has changed, from pairs of runs in random order. The answer stays valid however
 * often it is asked for while the pairs come in. docs/compare-method.md gives the method. */
#ifndef SB_COMPARE_SEQUENCE_H
#define SB_COMPARE_SEQUENCE_H

#include "compare/ratio.h"

enum {
    SB_FEWEST_PAIRS = 10, /* fewer can settle nothing before the last look */
};

enum sb_look {
    SB_LOOK_QUICK, /* gives no interval */
    SB_LOOK_FULL,
    SB_LOOK_LAST, /* the pairs ended for another reason than their values, such as the time */
};

/* The question is in pairs. */
struct sb_ratio sb_sequence_judge(const struct sb_ratio_question *question, bool lower_is_worse,
                                  enum sb_look look);

#endif
