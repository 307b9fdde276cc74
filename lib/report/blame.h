/* Who is at fault when a group of hosts is slow or fails. A group is as bad as its worst member, so
 * a good group clears its members, and a bad one accuses those that nothing clears. This knows
 * hosts only by number, and takes time in proportion to the members of all groups. */
#ifndef SB_REPORT_BLAME_H
#define SB_REPORT_BLAME_H

#include "evidence/figure.h"

enum sb_group_outcome {
    SB_GROUP_UNFINISHED, /* it says nothing of its members */
    SB_GROUP_REPLACED,   /* nor does one that a later run set aside */
    SB_GROUP_GOOD,
    SB_GROUP_SLOW,
    SB_GROUP_FAILED,
};

/* What became of a host, from the best on. */
enum sb_finding {
    SB_FINDING_NONE, /* none of its groups finished */
    SB_FINDING_CLEARED,
    SB_FINDING_LINK,    /* it is in a bad group whose members are all good in others */
    SB_FINDING_UNCLEAR, /* it is in no good group, but others may be the cause */
    SB_FINDING_OFTEN,   /* blamed: bad with many partners, though not with all */
    SB_FINDING_ONE_WAY, /* blamed: always bad as a group's first host, or always as another */
    SB_FINDING_ALWAYS,  /* blamed: bad with every partner */
};

struct sb_group_result {
    const size_t *members; /* the one that ran the command first */
    enum sb_group_outcome outcome;
    size_t run; /* groups of one run follow each other, the oldest run first */
    const struct sb_figure *figures;
    size_t figure_count;
    /* From sb_groups_grade: the figure that makes it slow, or else its leading one, or NULL. */
    const struct sb_figure *figure;
    double usual;          /* that figure in a good group */
    enum sb_finding cause; /* of a bad group: the gravest finding that explains it */
};

struct sb_host_blame {
    enum sb_finding finding;
    size_t good[2], bad[2]; /* its groups: those in which it was first, and the others */
    size_t charged, failed; /* the bad groups that its finding stands for; those that failed */
    const struct sb_group_result *example; /* one of them, and one that failed if any did */
    size_t since;                          /* good groups of earlier runs no longer clear it */
};

struct sb_blame {
    size_t host_count, size;
    struct sb_group_result *groups;
    size_t group_count;
    struct sb_host_blame *hosts; /* from sb_blame_find */
};

static inline bool sb_group_is_bad(const struct sb_group_result *group)
{
    return group->outcome >= SB_GROUP_SLOW;
}

static inline bool sb_finding_blames(enum sb_finding finding)
{
    return finding >= SB_FINDING_OFTEN;
}

/* Fills `hosts`, and each bad group's `cause`. Runs add to each other's evidence, except that a
 * blamed host that does well in a later run has been mended: its bad groups become REPLACED. */
void sb_blame_find(struct sb_blame *blame, struct sb_arena *arena);

/* For each host, whether it was in a bad group with `host`. */
bool *sb_blame_partners(const struct sb_blame *blame, size_t host, struct sb_arena *arena);

#endif
