#include "report/merge.h"

#include <stdlib.h>
#include <string.h>

#include "contract/dictionary.h"

/* One result of a case, and the place in the report that it competes for. */
struct candidate {
    const struct sb_case_evidence *result;
    size_t definition, place, order;
};

/* A case on a host. */
struct place {
    size_t host, index;
    const struct candidate *chosen, *last_run;
    const struct candidate *fullest; /* of the runs since its definition last changed */
    bool redefined;
};

struct merge {
    struct sb_report *report;
    struct sb_dictionary identities, cases, definitions, texts;
    size_t *text_of;      /* by the number in `definitions` */
    struct place *places; /* by the number in `cases` */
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
            if (name >= next.count)
                sb_strings_add(&next, "", scratch);
            if (*whereabouts(host))
                next.items[name] = whereabouts(host);
            identities[i][j] = sb_dictionary_number(
                &merge->identities, sb_arena_printf(scratch, "%zu %s", name, next.items[name]));
        }
    }
    return identities;
}

/* The many cases of a matrix share one definition, which is as long as they are many. */
static size_t number_definition(struct merge *merge, const struct sb_case *definition)
{
    size_t known = merge->definitions.count;
    size_t number =
        sb_dictionary_add(&merge->definitions, (const void *)&definition, sizeof(void *));
    if (number == known) {
        struct sb_text text = {0};
        sb_json_print_compact(definition->node, &text);
        *SB_ARENA_PUSH(&merge->scratch, merge->text_of, known) =
            sb_dictionary_number(&merge->texts, text.data);
        sb_text_release(&text);
    }
    return merge->text_of[number];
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
            *SB_ARENA_PUSH(&merge->scratch, merge->places, merge->place_count) =
                (struct place){.host = number, .index = host->case_count};
            host->pasts = sb_arena_grow(&merge->report->arena, host->pasts, host->case_count,
                                        sizeof *host->pasts);
            host->cases = sb_arena_grow(&merge->report->arena, (void *)host->cases,
                                        host->case_count++, sizeof(void *));
        }
        struct candidate candidate = {result, number_definition(merge, result->definition), known,
                                      merge->candidate_count};
        *SB_ARENA_PUSH(&merge->scratch, merge->candidates, merge->candidate_count) = candidate;
    }
}

static void gather_hosts(struct merge *merge)
{
    struct sb_report *report = merge->report;
    struct sb_dictionary seen = {.arena = &merge->scratch};
    size_t **identities = identify_hosts(merge);
    report->host_numbers = sb_arena_alloc(&report->arena, report->archive_count, sizeof(size_t *));
    for (size_t i = 0; i < report->archive_count; i++) {
        report->host_numbers[i] =
            sb_arena_alloc(&report->arena, report->archives[i]->host_count, sizeof(size_t));
        for (size_t j = 0; j < report->archives[i]->host_count; j++) {
            const struct sb_host_evidence *from = &report->archives[i]->hosts[j];
            size_t identity = identities[i][j];
            size_t number = report->options.latest
                                ? sb_dictionary_add(&seen, &identity, sizeof identity)
                                : report->host_count;
            if (number == report->host_count)
                *SB_ARENA_PUSH(&report->arena, report->hosts, report->host_count) =
                    (struct sb_report_host){.label = from->name, .identity = identity};
            report->host_numbers[i][j] = number;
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
    int order = strcmp(left->result->ran_at, right->result->ran_at);
    return order ? order : (left->order > right->order) - (left->order < right->order);
}

static bool has_failed(const struct sb_case_evidence *result)
{
    return sb_statuses[result->worst->status].class == SB_CLASS_FAILED || result->lost;
}

/* A skip, a stop or a host that was not reached tells nothing of how the case fares there. */
static bool has_run(const struct candidate *candidate)
{
    return candidate->result->lost ||
           (!sb_statuses[candidate->result->worst->status].resumed &&
            (has_failed(candidate->result) || sb_case_yield(candidate->result)));
}

/* Only a run takes the place of a run that failed. One that passed, and may have been slow, gives
 * way also to what cannot pass: a stop, or a GPU that has since fallen off the bus. */
static const struct candidate *choose(const struct candidate *last_run,
                                      const struct candidate *newer)
{
    const struct sb_repetition *worst = newer->result->worst;
    bool counts_against = sb_trial_is_bad(worst) || worst->status == SB_SKIP_PRECONDITION;
    return !last_run || has_run(newer) || (counts_against && !has_failed(last_run->result))
               ? newer
               : last_run;
}

static void note_replaced(struct sb_report *report, const struct sb_report_host *host,
                          const struct sb_case_evidence *older, bool changed)
{
    struct sb_failure failure = {host->label, older->id, older->worst->status, older->worst->reason,
                                 .result = older};
    if (sb_statuses[failure.status].class != SB_CLASS_FAILED)
        failure = sb_failure_of_host(host->label, older, &report->arena);
    failure.reason = sb_arena_printf(&report->arena, "in %s: %s%s",
                                     older->host->evidence->archive->request.run_id, failure.reason,
                                     changed ? "; the case has changed since" : "");
    *SB_ARENA_PUSH(&report->arena, report->replaced, report->replaced_count) = failure;
}

static void admit(struct sb_report *report, struct place *place, const struct candidate *newer)
{
    const struct candidate *older = place->chosen, *fullest = place->fullest;
    place->chosen = choose(place->last_run, newer);
    if (older && older != place->chosen && has_failed(older->result))
        note_replaced(report, &report->hosts[place->host], older->result,
                      older->definition != newer->definition);
    if (!has_run(newer))
        return;
    place->last_run = newer;
    place->redefined |= fullest && fullest->definition != newer->definition;
    if (!fullest || fullest->definition != newer->definition ||
        sb_case_yield(newer->result) >= sb_case_yield(fullest->result))
        place->fullest = newer;
}

static void choose_results(struct merge *merge)
{
    struct sb_report *report = merge->report;
    if (merge->candidate_count)
        qsort(merge->candidates, merge->candidate_count, sizeof *merge->candidates, by_time);
    for (size_t i = 0; i < merge->candidate_count; i++)
        admit(report, &merge->places[merge->candidates[i].place], &merge->candidates[i]);
    for (size_t i = 0; i < merge->place_count; i++) {
        const struct place *place = &merge->places[i];
        const struct candidate *chosen = place->chosen, *fullest = place->fullest;
        struct sb_report_host *host = &report->hosts[place->host];
        bool has_less = fullest && sb_case_yield(chosen->result) < sb_case_yield(fullest->result);
        host->cases[place->index] = chosen->result;
        host->pasts[place->index] =
            (struct sb_past){chosen->definition, has_less ? fullest->result : NULL};
        report->redefined_count += place->redefined;
    }
}

void sb_report_set_aside(struct sb_report *report, const struct sb_dictionary *outdated)
{
    for (struct sb_report_host *host = report->hosts; host != report->hosts + report->host_count;
         host++) {
        size_t kept = 0;
        for (size_t i = 0; i < host->case_count; i++) {
            const struct sb_case_evidence *result = host->cases[i];
            if (sb_dictionary_find(outdated, (const void *)&result, sizeof(void *)) ==
                SB_NOT_FOUND) {
                host->pasts[kept] = host->pasts[i];
                host->cases[kept++] = result;
            } else if (has_failed(result)) {
                note_replaced(report, host, result, false);
            }
        }
        host->case_count = kept;
    }
}

void sb_report_merge(struct sb_report *report)
{
    struct merge merge = {.report = report};
    merge.identities.arena = merge.cases.arena = &merge.scratch;
    merge.definitions.arena = merge.texts.arena = &merge.scratch;
    gather_hosts(&merge);
    tell_apart(&merge, machine_suffix);
    tell_apart(&merge, run_suffix);
    tell_apart(&merge, number_suffix);
    choose_results(&merge);
    sb_arena_release(&merge.scratch);
}
