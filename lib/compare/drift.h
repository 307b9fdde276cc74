/* How far a change in the host, between two runs of a case, could have moved one of its figures. */
#ifndef SB_COMPARE_DRIFT_H
#define SB_COMPARE_DRIFT_H

#include "evidence/evidence.h"

/* Each is the logarithm of a ratio of times, B over A. All are zero for a figure that does not
 * depend on the host's speed, and if either run has no record of its host's state. */
struct sb_drift {
    double slower, faster; /* the most that the host could have done each way: not negative */
    double least_faster;   /* what it is shown to have done at least, in B's favour */
    double probe, waiting; /* as they were measured */
};

struct sb_drift_side {
    const struct sb_repetition *trials;
    size_t trial_count;
    const struct sb_figure *figure;
};

/* Without `same_host`, the hosts' own speeds are what is being compared, so only waiting counts. */
struct sb_drift sb_drift_between(const struct sb_drift_side given[2], bool same_host);

/* Adds "the host ran 12% slower for B", or the like for the direction that is asked for. */
void sb_drift_describe(const struct sb_drift *drift, bool slower, struct sb_text *text);

#endif
