#include "report/merge.h"

#include <stdlib.h>
#include <string.h>

#include "contract/dictionary.h"

/* One result of a case, and the place in the report that it competes for. */
struct candidate {
    const struct sb_case_evidence *result;
    size_t host, place, order;
};

struct merge {
    struct sb_report *report;
    struct sb_dictionary identities, cases;
    size_t *places; /* by the number in `cases` */
    size_t place_count;
    struct candidate *candidates;
    size_t candidate_count;
    struct sb_arena scratch;
};

/* Platforms that are local, or on any node, have one name on many machines. */
static const char *whereabouts(const struct sb_host_evidence *host)
{
    return host->host->address ? host->host->address : host->machine.hostname;
}

/* A host that was never reached did not say where it is: it is taken for the next of its name. */
static size_t **identify_hosts(struct merge *merge)
{
    const struct sb_report *report = merge->report;
    struct sb_arena *scratch = &merge->scratch;
    struct sb_dictionary names = {.arena = scratch};
    struct sb_strings next = {0};
    size_t **identities = sb_arena_alloc(scratch, report->archive_count, sizeof *identities);
    for (size_t i = report->archive_count; i--;) {
        const struct sb_evidence *archive = report->archives[i];
        identities[i] = sb_arena_alloc(scratch, archive->host_count, sizeof **identities);
        for (size_t j = 0; j < archive->host_count; j++) {
            const struct sb_host_evidence *host = &archive->hosts[j];
            size_t name = sb_dictionary_number(&names, host->name);
            if (name == next.count)
                sb_strings_add(&next, "", scratch);
            if (*whereabouts(host))
                next.items[name] = whereabouts(host);
            identities[i][j] = sb_dictionary_number(
                &merge->identities, sb_arena_printf(scratch, "%zu %s", name, next.items[name]));
        }
    }
    return identities;
}

static void add_candidates(struct merge *merge, size_t number, const struct sb_host_evidence *from)
{
    struct sb_report_host *host = &merge->report->hosts[number];
    host->newest = from;
    for (size_t i = 0; i < from->case_count; i++) {
        const struct sb_case_evidence *result = &from->cases[i];
        size_t known = sb_dictionary_number(
            &merge->cases, sb_arena_printf(&merge->scratch, "%zu %s", number, result->id));
        if (known == merge->place_count) {
            *SB_ARENA_PUSH(&merge->scratch, merge->places, merge->place_count) = host->case_count;
            *SB_ARENA_PUSH(&merge->report->arena, host->cases, host->case_count) = NULL;
        }
        struct candidate candidate = {result, number, merge->places[known], merge->candidate_count};
        *SB_ARENA_PUSH(&merge->scratch, merge->candidates, merge->candidate_count) = candidate;
    }
}

static void gather_hosts(struct merge *merge)
{
    struct sb_report *report = merge->report;
    struct sb_dictionary seen = {.arena = &merge->scratch};
    size_t **identities = identify_hosts(merge);
    for (size_t i = 0; i < report->archive_count; i++) {
        for (size_t j = 0; j < report->archives[i]->host_count; j++) {
            const struct sb_host_evidence *from = &report->archives[i]->hosts[j];
            size_t identity = identities[i][j];
            size_t number = report->options.latest
                                ? sb_dictionary_add(&seen, &identity, sizeof identity)
                                : report->host_count;
            if (number == report->host_count)
                *SB_ARENA_PUSH(&report->arena, report->hosts, report->host_count) =
                    (struct sb_report_host){.label = from->name, .identity = identity};
            add_candidates(merge, number, from);
        }
    }
}

static const char *machine_suffix(struct merge *merge, const struct sb_report_host *host)
{
    const char *place = whereabouts(host->newest);
    return *place ? sb_arena_printf(&merge->scratch, "@%s", place) : "";
}

static const char *run_suffix(struct merge *merge, const struct sb_report_host *host)
{
    return sb_arena_printf(&merge->scratch, " (%s)",
                           host->newest->evidence->archive->request.run_id);
}

static const char *number_suffix(struct merge *merge, const struct sb_report_host *host)
{
    return sb_arena_printf(&merge->scratch, " #%td", host - merge->report->hosts + 1);
}

/* Lengthens the labels that several hosts share, where that tells any of them apart. */
static void tell_apart(struct merge *merge,
                       const char *(*suffix)(struct merge *, const struct sb_report_host *))
{
    struct sb_report *report = merge->report;
    struct sb_dictionary labels = {.arena = &merge->scratch};
    const char **firsts = sb_arena_alloc(&merge->scratch, report->host_count, sizeof *firsts);
    bool *varies = sb_arena_alloc(&merge->scratch, report->host_count, sizeof *varies);
    for (size_t i = 0; i < report->host_count; i++) {
        const char *own = suffix(merge, &report->hosts[i]);
        size_t label = sb_dictionary_number(&labels, report->hosts[i].label);
        firsts[label] = firsts[label] ? firsts[label] : own;
        varies[label] |= strcmp(firsts[label], own) != 0;
    }
    for (struct sb_report_host *host = report->hosts; host != report->hosts + report->host_count;
         host++)
        if (varies[sb_dictionary_number(&labels, host->label)])
            host->label = sb_arena_printf(&report->arena, "%s%s", host->label, suffix(merge, host));
}

/* By the case's own time, since a resumed archive holds results of several days. */
static int by_time(const void *a, const void *b)
{
    const struct candidate *left = a, *right = b;
    int order = strcmp(left->result->finished_at, right->result->finished_at);
    return order ? order : (left->order > right->order) - (left->order < right->order);
}

static enum sb_status_class class_of(const struct sb_case_evidence *result)
{
    return sb_statuses[result->worst->status].class;
}

static void note_replaced(struct sb_report *report, const struct sb_report_host *host,
                          const struct sb_case_evidence *older,
                          const struct sb_case_evidence *newer)
{
    bool same = sb_json_equal(older->definition->node, newer->definition->node);
    *SB_ARENA_PUSH(&report->arena, report->replaced, report->replaced_count) = (struct sb_failure){
        host->label, older->id, older->worst->status,
        sb_arena_printf(&report->arena, "in %s: %s%s",
                        older->host->evidence->archive->request.run_id, older->worst->reason,
                        same ? "" : "; the case has changed since"),
        older};
}

/* Only a run takes the place of a failure. A GPU that has since fallen off the bus is a skip. */
static void choose_results(struct merge *merge)
{
    if (merge->candidate_count)
        qsort(merge->candidates, merge->candidate_count, sizeof *merge->candidates, by_time);
    for (size_t i = 0; i < merge->candidate_count; i++) {
        const struct candidate *candidate = &merge->candidates[i];
        const struct sb_report_host *host = &merge->report->hosts[candidate->host];
        const struct sb_case_evidence *older = host->cases[candidate->place];
        enum sb_status_class class = class_of(candidate->result);
        if (older && class_of(older) == SB_CLASS_FAILED) {
            if (class == SB_CLASS_SKIPPED || class == SB_CLASS_STOPPED)
                continue;
            note_replaced(merge->report, host, older, candidate->result);
        }
        host->cases[candidate->place] = candidate->result;
    }
}

void sb_report_merge(struct sb_report *report)
{
    struct merge merge = {.report = report};
    merge.identities.arena = merge.cases.arena = &merge.scratch;
    gather_hosts(&merge);
    tell_apart(&merge, machine_suffix);
    tell_apart(&merge, run_suffix);
    tell_apart(&merge, number_suffix);
    choose_results(&merge);
    sb_arena_release(&merge.scratch);
}
