#include "report/group_cases.h"

#include <stdlib.h>
#include <string.h>

#include "report/merge.h"

/* A host's result of one round. */
struct part {
    const struct sb_case_evidence *result;
    size_t group_case, member, run;
    bool has_finished; /* its group */
};

struct gathering {
    struct sb_report *report;
    struct sb_dictionary cases, members, places; /* `places` numbers the parts */
    size_t *member_numbers;                      /* by the number in `members` */
    struct part *parts;
    size_t part_count;
    struct sb_dictionary outdated; /* results, by their addresses */
    struct sb_arena scratch;
};

/* Not a finding about the host's hardware, and not a loss or a stop. */
static bool is_failure_of_case(enum sb_status status)
{
    return sb_statuses[status].class == SB_CLASS_FAILED && !sb_statuses[status].resumed &&
           status != SB_FAIL_HEALTH && status != SB_FAIL_UNTESTED;
}

bool sb_trouble_is_shared(const struct sb_case_evidence *result, const struct sb_repetition *trial)
{
    return sb_case_has_partners(result) && (is_failure_of_case(trial->status) ||
                                            (trial->is_settled && !trial->fault_count &&
                                             sb_statuses[trial->status].class != SB_CLASS_STOPPED));
}

const struct sb_repetition *sb_group_failure(const struct sb_case_evidence *const *results)
{
    for (size_t i = 0; i < results[0]->group.count; i++)
        for (size_t j = 0; j < results[i]->trial_count; j++)
            if (is_failure_of_case(results[i]->trials[j].status))
                return &results[i]->trials[j];
    return NULL;
}

static size_t place_of(struct gathering *all, const struct sb_host *host,
                       const struct sb_case_evidence *round)
{
    const void *key[] = {host, round->trials->entry->variant};
    return sb_dictionary_add(&all->places, (const void *)key, sizeof key);
}

static void add_part(struct gathering *all, size_t run, size_t host,
                     const struct sb_case_evidence *result)
{
    struct sb_report *report = all->report;
    struct sb_text key = {0};
    sb_text_printf(&key, "%zu %zu %s %s", report->options.latest ? 0 : run, result->group.count,
                   result->host->host->platform->name, result->case_id);
    size_t number = sb_dictionary_number(&all->cases, key.data), known = all->members.count;
    sb_text_release(&key);
    if (number == report->group_case_count)
        *SB_ARENA_PUSH(&report->arena, report->group_cases, report->group_case_count) =
            (struct sb_group_case){result->case_id, .blame.size = result->group.count};

    struct sb_group_case *rounds = &report->group_cases[number];
    size_t at = sb_dictionary_add(&all->members, (size_t[]){number, host}, 2 * sizeof(size_t));
    if (at == known) {
        *SB_ARENA_PUSH(&all->scratch, all->member_numbers, known) = rounds->blame.host_count;
        *SB_ARENA_PUSH(&report->arena, rounds->hosts, rounds->blame.host_count) =
            (struct sb_group_host){&report->hosts[host],
                                   .name = sb_host_network_name(result->host->host)};
    }
    rounds->hosts[all->member_numbers[at]].last = result;
    place_of(all, result->host->host, result);
    *SB_ARENA_PUSH(&all->scratch, all->parts, all->part_count) =
        (struct part){result, number, all->member_numbers[at], run, false};
}

/* A plan has an entry for every member of a group, and a verified archive a record for each. */
static void add_group(struct gathering *all, const struct part *first)
{
    struct sb_arena *arena = &all->report->arena;
    struct sb_group_case *rounds = &all->report->group_cases[first->group_case];
    const struct sb_case_evidence *result = first->result;
    size_t size = rounds->blame.size, count = rounds->blame.group_count;
    size_t *members = sb_arena_alloc(arena, size, sizeof *members);
    const struct sb_case_evidence **results = sb_arena_alloc(arena, size, sizeof(void *));
    for (size_t i = 0; i < size; i++) {
        size_t place = place_of(all, result->group.hosts[i], result);
        if (place >= all->part_count)
            return;
        members[i] = all->parts[place].member;
        results[i] = all->parts[place].result;
    }
    *SB_ARENA_PUSH(arena, rounds->results, count) = results;
    *SB_ARENA_PUSH(arena, rounds->blame.groups, rounds->blame.group_count) =
        (struct sb_group_result){members,
                                 sb_group_failure(results) ? SB_GROUP_FAILED
                                 : sb_case_yield(result)   ? SB_GROUP_GOOD
                                                           : SB_GROUP_UNFINISHED,
                                 first->run, result->figures, .figure_count = result->figure_count};
    for (size_t i = 0; i < size; i++)
        all->parts[place_of(all, result->group.hosts[i], result)].has_finished =
            rounds->blame.groups[count - 1].outcome != SB_GROUP_UNFINISHED;
}

static int by_number(const void *a, const void *b)
{
    size_t left = *(const size_t *)a, right = *(const size_t *)b;
    return (left > right) - (left < right);
}

/* Of groups with the same hosts, only those of the newest run count. Their first must be the same
 * too, or another direction was tested; but a group of all hosts has no other way round. */
static void replace_repeats(struct sb_group_case *rounds, struct sb_arena *scratch)
{
    struct sb_blame *blame = &rounds->blame;
    struct sb_dictionary sets = {.arena = scratch};
    size_t *runs = sb_arena_alloc(scratch, blame->group_count, sizeof *runs);
    size_t *set = sb_arena_alloc(scratch, blame->size, sizeof *set);
    for (size_t i = blame->group_count; i--;) {
        struct sb_group_result *group = &blame->groups[i];
        if (group->outcome == SB_GROUP_UNFINISHED)
            continue;
        size_t fixed = !sb_case_is_on_all_hosts(*rounds->results[i]);
        memcpy(set, group->members, blame->size * sizeof *set);
        qsort(set + fixed, blame->size - fixed, sizeof *set, by_number);
        size_t *newest = &runs[sb_dictionary_add(&sets, set, blame->size * sizeof *set)];
        if (*newest > group->run)
            group->outcome = SB_GROUP_REPLACED;
        else
            *newest = group->run;
    }
}

/* A group of all hosts has another size in each run on other hosts, and such groups are not judged
 * together. So a host's newest one that finished stands for all before it. */
static void find_moves(struct gathering *all)
{
    struct sb_dictionary finishers = {.arena = &all->scratch};
    for (size_t i = all->part_count; i--;) {
        const struct part *part = &all->parts[i];
        struct sb_group_case *rounds = &all->report->group_cases[part->group_case];
        struct sb_group_host *member = &rounds->hosts[part->member];
        if (!sb_case_is_on_all_hosts(part->result))
            continue;
        const char *key =
            sb_arena_printf(&all->scratch, "%td %s", member->host - all->report->hosts, rounds->id);
        if (member->last == part->result)
            member->has_moved_on = sb_dictionary_find(&finishers, key, strlen(key)) != SB_NOT_FOUND;
        if (part->has_finished)
            sb_dictionary_number(&finishers, key);
    }
}

/* A run on a few hosts has other rounds than the first one had, so no id replaces these results. A
 * host's own trouble is outdated once it has run again. What it shared is outdated with its group,
 * or if that never finished, once one of the group has run again. */
static void find_outdated(struct gathering *all, const struct sb_group_case *rounds)
{
    const struct sb_blame *blame = &rounds->blame;
    size_t *newest = sb_arena_alloc(&all->scratch, blame->host_count, sizeof *newest);
    for (size_t i = 0; i < blame->group_count; i++)
        for (size_t j = 0; blame->groups[i].outcome >= SB_GROUP_GOOD && j < blame->size; j++)
            newest[blame->groups[i].members[j]] = blame->groups[i].run;
    for (size_t i = 0; i < blame->group_count; i++) {
        const struct sb_group_result *group = &blame->groups[i];
        bool is_over = group->outcome == SB_GROUP_REPLACED;
        for (size_t j = 0; group->outcome == SB_GROUP_UNFINISHED && j < blame->size; j++)
            is_over |= newest[group->members[j]] > group->run;
        for (size_t j = 0; j < blame->size; j++) {
            const struct sb_case_evidence *result = rounds->results[i][j];
            if (rounds->hosts[group->members[j]].has_moved_on ||
                (sb_trouble_is_shared(result, result->worst) && !result->lost
                     ? is_over
                     : newest[group->members[j]] > group->run &&
                           (is_over || result->lost || sb_trial_is_bad(result->worst))))
                sb_dictionary_add(&all->outdated, (const void *)&result, sizeof(void *));
        }
    }
}

void sb_report_judge_group_cases(struct sb_report *report)
{
    struct gathering all = {.report = report};
    all.cases.arena = all.members.arena = all.places.arena = all.outdated.arena = &all.scratch;
    for (size_t run = 0; run < report->archive_count; run++)
        for (size_t i = 0; i < report->archives[run]->host_count; i++) {
            const struct sb_host_evidence *host = &report->archives[run]->hosts[i];
            for (size_t j = 0; j < host->case_count; j++)
                if (sb_case_has_partners(&host->cases[j]))
                    add_part(&all, run, report->host_numbers[run][i], &host->cases[j]);
        }
    for (size_t i = 0; i < all.part_count; i++)
        if (!all.parts[i].result->group.rank)
            add_group(&all, &all.parts[i]);
    find_moves(&all);
    for (size_t i = 0; i < report->group_case_count; i++) {
        struct sb_group_case *rounds = &report->group_cases[i];
        replace_repeats(rounds, &all.scratch);
        rounds->norms = sb_groups_grade(&rounds->blame, report->options.outlier_threshold_percent,
                                        &report->arena);
        sb_blame_find(&rounds->blame, &report->arena);
        find_outdated(&all, rounds);
    }
    sb_report_set_aside(report, &all.outdated);
    sb_arena_release(&all.scratch);
}
