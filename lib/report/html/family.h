/* The peer groups that belong in one chart: one metric of one case on one model, at each of its
 * coordinates and each combination of the case's matrix. */
#ifndef SB_REPORT_HTML_FAMILY_H
#define SB_REPORT_HTML_FAMILY_H

#include "report/html/bins.h"
#include "report/html/page.h"

struct sb_member {
    const struct sb_peer_group *group;
    const char *coordinate; /* the group's, and the matrix's values */
    const char *facet;      /* what a split took out of that, for people; or "" */
};

size_t sb_member_anomalies(const struct sb_member *member);

/* Bins of struct sb_member, each ranked by its anomalies. */
struct sb_bins sb_families_find(struct sb_page *page, bool only_judged);

/* Up to `most` members in their order: those with the most anomalies, and then an even spread. */
size_t sb_family_choose(struct sb_page *page, const struct sb_bin *family,
                        const struct sb_member **chosen, size_t most);

/* The first few keys of its coordinates. */
struct sb_strings sb_family_keys(struct sb_page *page, const struct sb_bin *family);

/* Splits it by the key, other than `spared`, that has the fewest values: none if each has one value
 * or many. `spared` may be NULL. */
struct sb_bins sb_family_split(struct sb_page *page, const struct sb_bin *family,
                               const char *spared);

/* The title is the case and the metric; below it is where it ran, and where it did not pass. */
void sb_family_figure_begin(struct sb_page *page, const struct sb_bin *family, bool wide);

#endif
