#include "report/group_findings.h"

#include <math.h>

#include "base/units.h"
#include "report/group_cases.h"
#include "report/sections.h"

enum {
    MOST_PARTNERS = 3,
};

/* One host in one case. */
struct telling {
    const struct sb_group_case *rounds;
    size_t member;
    const struct sb_host_blame *blame;
    const struct sb_case_evidence *const *results, *own; /* of its example */
    struct sb_text text;
    struct sb_arena *arena;
};

const char *sb_group_partners(const struct sb_group *group, struct sb_arena *arena)
{
    struct sb_text text = {0};
    size_t named = 0;
    for (size_t i = 0; i < group->count && named < MOST_PARTNERS; i++)
        if (i != group->rank)
            sb_text_printf(&text, "%s%s", named++ ? ", " : "",
                           sb_host_network_name(group->hosts[i]));
    if (named + 1 < group->count)
        sb_text_printf(&text, " and %zu more", group->count - 1 - named);
    return sb_text_finish(&text, arena);
}

static const char *tell_ratio(double ratio, struct sb_arena *arena)
{
    return ratio < 1 ? sb_arena_printf(arena, "%.0f%% of", 100 * ratio)
                     : sb_arena_printf(arena, "%.1f times", fmin(ratio, 1e9));
}

static const char *name_figure(const struct sb_figure *figure, struct sb_arena *arena)
{
    return sb_figure_name(figure->metric, figure->coordinate, arena);
}

static void tell_partners(struct telling *it)
{
    const struct sb_host_blame *blame = it->blame;
    bool are_pairs = it->rounds->blame.size == 2;
    const char *with = are_pairs ? "with" : "in", *noun = are_pairs ? "partner" : "group";
    if (blame->finding == SB_FINDING_ALWAYS && blame->charged == 2)
        sb_text_printf(&it->text, "%s both %ss", with, noun);
    else if (blame->finding == SB_FINDING_ALWAYS)
        sb_text_printf(&it->text, "%s all %zu %ss", with, blame->charged, noun);
    else if (blame->charged > 1)
        sb_text_printf(&it->text, "%s %zu of %zu %ss", with, blame->charged,
                       blame->good[0] + blame->good[1] + blame->bad[0] + blame->bad[1], noun);
    else
        sb_text_printf(&it->text, "with %s", sb_group_partners(&it->own->group, it->arena));
    if (blame->finding == SB_FINDING_ONE_WAY)
        sb_text_printf(&it->text, ", whenever %s runs the command",
                       blame->good[0] ? "another" : "it");
}

/* "its bandwidth in net is 26% of the fleet's with all 3 partners (with b: 2.6 against 10 GB/s)" */
static void tell_trouble(struct telling *it)
{
    const struct sb_group_result *group = it->blame->example;
    if (group->outcome == SB_GROUP_FAILED)
        sb_text_printf(&it->text, "%s failed %s", it->rounds->id,
                       it->blame->failed < it->blame->charged ? "or was slow " : "");
    else
        sb_text_printf(&it->text, "its %s in %s is %s the fleet's ",
                       name_figure(group->figure, it->arena), it->rounds->id,
                       tell_ratio(group->figure->median / group->usual, it->arena));
    tell_partners(it);
    sb_text_puts(&it->text, " (");
    if (it->blame->charged > 1)
        sb_text_printf(&it->text, "with %s: ", sb_group_partners(&it->own->group, it->arena));
    const struct sb_repetition *failure = sb_group_failure(it->results);
    if (failure)
        sb_text_printf(&it->text, "on %s, %s)", sb_host_network_name(failure->entry->host),
                       failure->reason);
    else
        sb_text_printf(&it->text, "%s against %s %s)", sb_format_figure(group->figure->median).text,
                       sb_format_figure(group->usual).text, group->figure->unit);
}

static void tell_command(struct telling *it, const char *hosts)
{
    sb_text_printf(&it->text, ": simbench run ... --case %s --hosts %s", it->rounds->id, hosts);
}

/* The host in the place that it had, and cleared ones that it has not met to fill a group; or NULL.
 * The search starts at the host, so that different hosts tend to get different partners. */
static const char *choose_group(const struct telling *it)
{
    const struct sb_blame *blame = &it->rounds->blame;
    const size_t rank = it->own->group.rank;
    struct sb_arena scratch = {0};
    struct sb_text hosts = {0};
    size_t *others = sb_arena_alloc(&scratch, blame->size, sizeof *others), count = 0;
    bool *has_met = NULL;
    for (size_t step = 1; step < blame->host_count && count + 1 < blame->size; step++) {
        size_t other = (it->member + step) % blame->host_count;
        if (blame->hosts[other].finding != SB_FINDING_CLEARED)
            continue;
        has_met = has_met ? has_met : sb_blame_partners(blame, it->member, &scratch);
        if (!has_met[other])
            others[count++] = other;
    }
    for (size_t i = 0; count + 1 == blame->size && i < blame->size; i++) {
        sb_text_separate(&hosts, ",");
        sb_text_puts(&hosts,
                     it->rounds->hosts[i == rank ? it->member : others[i - (i > rank)]].name);
    }
    sb_arena_release(&scratch);
    return hosts.length ? sb_text_finish(&hosts, it->arena) : NULL;
}

static void tell_doubt(struct telling *it, bool has_good_groups)
{
    const char *hosts = choose_group(it);
    if (!hosts && sb_case_is_on_all_hosts(it->own)) {
        sb_text_puts(
            &it->text,
            ". To tell, check the case itself, or run it with --hosts on each half of them");
        return;
    }
    if (!hosts) {
        sb_text_puts(&it->text, has_good_groups ? ". To tell, run it with more hosts or rounds"
                                                : ". No group did well, so check the case itself, "
                                                  "or run it with more hosts or rounds");
        return;
    }
    sb_text_printf(&it->text, ". To tell, run it with %s",
                   it->rounds->blame.size == 2 ? "a sound host" : "sound hosts");
    tell_command(it, hosts);
}

/* One that is in no finished group has a finding here only if its own status gives it none. */
static bool is_left_out(const struct sb_case_evidence *last, bool has_finished_groups)
{
    enum sb_status_class class = sb_statuses[last->worst->status].class;
    return class == SB_CLASS_SKIPPED
               ? has_finished_groups
               : class == SB_CLASS_RECORDED || sb_trouble_is_shared(last, last->worst);
}

static void add_finding(struct sb_report *report, const struct sb_group_case *rounds, size_t member,
                        enum sb_group_outcome best)
{
    struct telling it = {rounds, member, &rounds->blame.hosts[member],
                         .own = rounds->hosts[member].last, .arena = &report->arena};
    const struct sb_group_result *group = it.blame->example;
    struct sb_figure figure = {.metric = "result", .coordinate = "", .unit = ""};
    enum sb_anomaly_kind kind = SB_ANOMALY_UNCLEAR;
    if (group) {
        it.results = rounds->results[group - rounds->blame.groups];
        for (size_t i = 0; i < rounds->blame.size; i++)
            it.own = group->members[i] == member ? it.results[i] : it.own;
        figure = group->outcome == SB_GROUP_SLOW ? *group->figure : figure;
    }
    if (!group) {
        if (it.blame->finding != SB_FINDING_NONE || !is_left_out(it.own, best >= SB_GROUP_GOOD))
            return;
        sb_text_printf(&it.text, "none of its groups finished %s%s%s", rounds->id,
                       *it.own->worst->reason ? ": " : "", it.own->worst->reason);
        if (sb_case_is_on_all_hosts(it.own) && it.own->worst->is_settled)
            sb_text_printf(&it.text,
                           ". To test it, run --case %s with --hosts and without that host",
                           rounds->id);
    } else if (it.blame->finding == SB_FINDING_UNCLEAR) {
        sb_text_puts(&it.text, "cannot tell who is at fault: ");
        tell_trouble(&it);
        tell_doubt(&it, best == SB_GROUP_GOOD);
    } else if (it.blame->finding == SB_FINDING_LINK) {
        kind = SB_ANOMALY_BAD_LINK;
        sb_text_puts(&it.text, "a bad link: ");
        tell_trouble(&it);
        sb_text_puts(&it.text, ", though each does well with others. To test it again");
        tell_command(&it, sb_group_join(&it.own->group, ",", it.arena));
    } else {
        kind = SB_ANOMALY_BLAMED;
        tell_trouble(&it);
    }
    struct sb_case_evidence *all_rounds = sb_arena_alloc(it.arena, 1, sizeof *all_rounds);
    *all_rounds = *it.own;
    all_rounds->id = rounds->id;
    sb_report_add_finding(report, kind, rounds->hosts[member].host, all_rounds, figure,
                          sb_text_finish(&it.text, it.arena));
}

static void note_tier(struct sb_report *report, const struct sb_group_case *rounds)
{
    struct sb_arena *arena = &report->arena;
    for (size_t i = 0; i < rounds->norms.count; i++) {
        const struct sb_group_norm *norm = &rounds->norms.items[i];
        if (isnan(norm->tier))
            continue;
        sb_strings_add(&report->caveats,
                       sb_arena_printf(arena,
                                       "In %s, the %s of many groups is %s that of the best, as "
                                       "between switches. No host is blamed for that.",
                                       rounds->id, name_figure(norm->figure, arena),
                                       tell_ratio(norm->tier / norm->usual, arena)),
                       arena);
        return;
    }
}

void sb_report_add_group_findings(struct sb_report *report)
{
    for (size_t i = 0; i < report->group_case_count; i++) {
        const struct sb_group_case *rounds = &report->group_cases[i];
        enum sb_group_outcome best = SB_GROUP_UNFINISHED; /* of those that finished */
        for (size_t j = 0; j < rounds->blame.group_count && best != SB_GROUP_GOOD; j++)
            if (rounds->blame.groups[j].outcome >= SB_GROUP_GOOD)
                best = rounds->blame.groups[j].outcome;
        for (size_t j = 0; j < rounds->blame.host_count; j++)
            if (!rounds->hosts[j].has_moved_on)
                add_finding(report, rounds, j, best);
        note_tier(report, rounds);
    }
}
