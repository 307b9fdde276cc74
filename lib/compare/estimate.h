/* From one figure of two cases to the statistics that suit how they were run. */
#ifndef SB_COMPARE_ESTIMATE_H
#define SB_COMPARE_ESTIMATE_H

#include "compare/sequence.h"
#include "evidence/evidence.h"

/* Starting a command takes one campaign this much longer than another, such as a larger one. */
#define SB_LEAST_APART_S 0.0005

enum sb_design {
    SB_DESIGN_APART,       /* two campaigns, or two hosts */
    SB_DESIGN_INTERLEAVED, /* two cases of one host's campaign */
    SB_DESIGN_SEQUENCE,    /* the pairs of `ab` */
};

struct sb_pairing {
    const struct sb_case_evidence *cases[2];
    const struct sb_figure *figures[2];
    enum sb_design design;
    enum sb_look look; /* at a sequence */
};

/* The least difference in peak memory that can be told on the case's host, which is this one while
 * the case still runs. The kernel counts resident pages in batches, and maps files in runs. */
double sb_least_rss_bytes(const struct sb_case_evidence *result);

/* The change that matters, as a percentage: `percent`, or more where that would be a smaller amount
 * of time or memory than can be told. */
double sb_pairing_threshold(const struct sb_pairing *pairing, double percent);

/* Whether that side's peak memory is so small that the figure is only an upper bound. */
bool sb_pairing_is_at_floor(const struct sb_pairing *pairing, size_t side);

/* Whether the figure only explains the others, and decides nothing: a counter of `ab`'s. */
bool sb_pairing_only_explains(const struct sb_pairing *pairing);

struct sb_ratio sb_pairing_estimate(const struct sb_pairing *pairing, double threshold_percent,
                                    size_t family);

#endif
