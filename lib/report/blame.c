#include "report/blame.h"

#include <math.h>

/* How often bad links that fall at random may look like a bad host, for it to be blamed. */
#define MOST_CHANCE 0.05

static size_t sum(const size_t by_role[2])
{
    return by_role[0] + by_role[1];
}

static bool is_one_way(const struct sb_host_blame *host, bool role)
{
    return !host->good[role] && host->bad[role] > 1 && host->good[!role] > host->bad[!role];
}

static bool is_often_bad(const struct sb_host_blame *host, bool role)
{
    (void)role;
    return sum(host->good) && sum(host->bad) > 2 && 3 * sum(host->bad) >= sum(host->good);
}

static bool is_never_good(const struct sb_host_blame *host, bool role)
{
    (void)role;
    return !sum(host->good);
}

/* A bad group is a witness against a host if that is its only suspect. One witness is never enough,
 * since the link may be at fault. Hosts that are sometimes good come first, so that their partners
 * are not left as the only suspects. */
static const struct pattern {
    enum sb_finding finding;
    bool (*suspects)(const struct sb_host_blame *host, bool role);
    size_t witnesses;
} patterns[] = {
    {SB_FINDING_ONE_WAY, is_one_way, 2},
    {SB_FINDING_OFTEN, is_often_bad, 3},
    {SB_FINDING_ALWAYS, is_never_good, 2},
};

/* Returns how many of the groups finished. */
static size_t count_groups(struct sb_blame *blame, size_t first, size_t end)
{
    size_t finished = 0;
    for (size_t i = 0; i < blame->host_count; i++)
        blame->hosts[i] = (struct sb_host_blame){.since = blame->hosts[i].since};
    for (const struct sb_group_result *group = blame->groups + first; group != blame->groups + end;
         group++) {
        finished += group->outcome >= SB_GROUP_GOOD;
        for (size_t i = 0; i < blame->size; i++) {
            struct sb_host_blame *host = &blame->hosts[group->members[i]];
            host->good[i > 0] += group->outcome == SB_GROUP_GOOD && group->run >= host->since;
            host->bad[i > 0] += sb_group_is_bad(group);
        }
    }
    return finished;
}

static enum sb_finding gravest(const struct sb_blame *blame, const struct sb_group_result *group)
{
    enum sb_finding finding = SB_FINDING_LINK;
    for (size_t i = 0; i < blame->size; i++)
        if (blame->hosts[group->members[i]].finding > finding)
            finding = blame->hosts[group->members[i]].finding;
    return finding;
}

static void hear_witness(const struct sb_blame *blame, const struct sb_group_result *group,
                         const struct pattern *pattern, size_t *witnesses)
{
    size_t suspects = 0, suspect = 0;
    for (size_t i = 0; i < blame->size; i++) {
        const struct sb_host_blame *host = &blame->hosts[group->members[i]];
        if (pattern->suspects(host, i > 0))
            suspect = group->members[i], suspects++;
        else if (host->finding != SB_FINDING_CLEARED)
            return;
    }
    witnesses[suspect] += suspects == 1 && !sb_finding_blames(gravest(blame, group));
}

/* Where many bad groups have no such host, as behind a bad switch, it takes more witnesses. */
static void blame_for(struct sb_blame *blame, size_t end, size_t finished,
                      const struct pattern *pattern, struct sb_arena *scratch)
{
    size_t *witnesses = sb_arena_alloc(scratch, blame->host_count, sizeof *witnesses), strays = 0;
    for (size_t i = 0; i < end; i++)
        if (sb_group_is_bad(&blame->groups[i]))
            hear_witness(blame, &blame->groups[i], pattern, witnesses);
    for (const struct sb_group_result *group = blame->groups; group != blame->groups + end;
         group++) {
        bool is_stray = sb_group_is_bad(group) && !sb_finding_blames(gravest(blame, group));
        for (size_t i = 0; i < blame->size; i++)
            is_stray &= witnesses[group->members[i]] < pattern->witnesses;
        strays += is_stray;
    }
    for (size_t i = 0; i < blame->host_count; i++)
        if (witnesses[i] >= pattern->witnesses &&
            (double)blame->host_count *
                    pow((double)strays / (double)finished, (double)witnesses[i]) <
                MOST_CHANCE)
            blame->hosts[i].finding = pattern->finding;
}

/* A failure says most. A figure's direction is as the first host sees it. */
static int aptness(const struct sb_group_result *group, size_t host)
{
    return 2 * (int)group->outcome + (group->members[0] == host);
}

static void charge(struct sb_blame *blame, struct sb_group_result *group)
{
    group->cause = gravest(blame, group);
    for (size_t i = 0; i < blame->size; i++) {
        struct sb_host_blame *host = &blame->hosts[group->members[i]];
        if (group->cause == SB_FINDING_LINK)
            host->finding = SB_FINDING_LINK;
        else if (host->finding <= SB_FINDING_LINK)
            continue;
        host->charged++;
        host->failed += group->outcome == SB_GROUP_FAILED;
        if (!host->example ||
            aptness(group, group->members[i]) > aptness(host->example, group->members[i]))
            host->example = group;
    }
}

static void judge(struct sb_blame *blame, size_t end, struct sb_arena *scratch)
{
    size_t finished = count_groups(blame, 0, end);
    for (struct sb_host_blame *host = blame->hosts; host != blame->hosts + blame->host_count;
         host++)
        host->finding = sum(host->good)  ? SB_FINDING_CLEARED
                        : sum(host->bad) ? SB_FINDING_UNCLEAR
                                         : SB_FINDING_NONE;
    for (size_t i = 0; i < SB_COUNT(patterns); i++)
        blame_for(blame, end, finished, &patterns[i], scratch);
    for (size_t i = 0; i < end; i++)
        if (sb_group_is_bad(&blame->groups[i]))
            charge(blame, &blame->groups[i]);
}

/* A host that was bad in only one role must do well in that one. */
static bool is_mended(const struct sb_blame *before, const struct sb_blame *now,
                      const struct sb_group_result *group)
{
    for (size_t i = 0; i < before->size; i++) {
        enum sb_finding finding = before->hosts[group->members[i]].finding;
        const struct sb_host_blame *host = &now->hosts[group->members[i]];
        bool is_role_bound =
            finding == SB_FINDING_ONE_WAY || !before->hosts[group->members[i]].bad[i == 0];
        bool did_well =
            is_role_bound ? host->good[i > 0] > host->bad[i > 0] : sum(host->good) > sum(host->bad);
        if (sb_finding_blames(finding) && !did_well)
            return false;
    }
    return sb_finding_blames(group->cause);
}

/* Sets aside what the run from `first` to `end` shows to be out of date, good or bad. */
static void admit_run(struct sb_blame *blame, size_t first, size_t end, struct sb_arena *scratch)
{
    struct sb_blame now = *blame;
    now.hosts = sb_arena_alloc(scratch, blame->host_count, sizeof *now.hosts);
    count_groups(&now, first, end);
    for (struct sb_group_result *old = blame->groups; old != blame->groups + first; old++)
        if (sb_group_is_bad(old) && is_mended(blame, &now, old))
            old->outcome = SB_GROUP_REPLACED;
    for (size_t i = 0; i < blame->host_count; i++)
        if (!sum(now.hosts[i].good) && sum(now.hosts[i].bad) > 1)
            blame->hosts[i].since = blame->groups[first].run;
}

void sb_blame_find(struct sb_blame *blame, struct sb_arena *arena)
{
    blame->hosts = sb_arena_alloc(arena, blame->host_count, sizeof *blame->hosts);
    for (size_t first = 0, end = 0; first < blame->group_count; first = end) {
        struct sb_arena scratch = {0};
        while (end < blame->group_count && blame->groups[end].run == blame->groups[first].run)
            end++;
        admit_run(blame, first, end, &scratch);
        judge(blame, end, &scratch);
        sb_arena_release(&scratch);
    }
}

bool *sb_blame_partners(const struct sb_blame *blame, size_t host, struct sb_arena *arena)
{
    bool *has_met = sb_arena_alloc(arena, blame->host_count, sizeof *has_met);
    for (const struct sb_group_result *group = blame->groups;
         group != blame->groups + blame->group_count; group++) {
        bool is_in = false;
        for (size_t i = 0; sb_group_is_bad(group) && i < blame->size; i++)
            is_in |= group->members[i] == host;
        for (size_t i = 0; is_in && i < blame->size; i++)
            has_met[group->members[i]] = true;
    }
    return has_met;
}
