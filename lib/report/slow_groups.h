/* Which groups of hosts are slow. One sick host spoils many groups, and in a small fleet most, so
 * the usual figure is sought among the best groups, and not at the median as in norm.h. */
#ifndef SB_REPORT_SLOW_GROUPS_H
#define SB_REPORT_SLOW_GROUPS_H

#include "report/blame.h"

/* One metric at one coordinate, over all groups. */
struct sb_group_norm {
    const struct sb_figure *figure; /* the first group's */
    size_t count;
    double usual, lowest, highest; /* `usual` is the median if the figure is not judged */
    bool judged;
    /* A level that is worse than `usual`, but shared by too many hosts to be their fault, as
     * between switches. Groups are then held to it. NaN if there is none. */
    double tier;
};

struct sb_group_norms {
    struct sb_group_norm *items;
    size_t count;
};

/* Makes the GOOD groups that are slow SLOW, and sets `figure` and `usual` of all that have one. */
struct sb_group_norms sb_groups_grade(struct sb_blame *blame, double threshold_percent,
                                      struct sb_arena *arena);

#endif
