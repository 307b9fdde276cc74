#include "report/gaps.h"

#include <string.h>

#include "contract/dictionary.h"

/* So that every format can show it, a gap is an anomaly of a figure that counts things. */
static void add_gap(struct sb_report *report, const struct sb_report_host *host,
                    const struct sb_case_evidence *result, const char *things, const char *reason)
{
    sb_report_add_finding(report, SB_ANOMALY_GAP, host, result,
                          (struct sb_figure){.metric = things, .coordinate = "", .unit = ""},
                          reason);
    report->gap_count++;
}

static const char *kind_of(const struct sb_report_host *host, struct sb_arena *arena)
{
    return sb_arena_printf(arena, "%s %s", host->newest->host->platform->name, host->model);
}

/* The fullest host of each kind. One of a few with a card too many is no model for the rest. */
static const struct sb_report_host **
find_fullest(const struct sb_report *report, struct sb_dictionary *kinds, struct sb_arena *scratch)
{
    const size_t count = report->host_count, rarest_share = 10;
    struct sb_dictionary fittings = {.arena = scratch};
    size_t *of_kind = sb_arena_alloc(scratch, count, sizeof *of_kind);
    size_t *so_fitted = sb_arena_alloc(scratch, count, sizeof *so_fitted);
    const struct sb_report_host **best = sb_arena_alloc(scratch, count, sizeof(void *));
    for (size_t i = 0; i < count; i++)
        of_kind[sb_dictionary_number(kinds, kind_of(&report->hosts[i], scratch))]++;
    for (const struct sb_report_host *host = report->hosts; host != report->hosts + count; host++) {
        size_t kind = sb_dictionary_number(kinds, kind_of(host, scratch)),
               gpus = host->newest->machine.gpu_count;
        size_t alike = ++so_fitted[sb_dictionary_number(
            &fittings, sb_arena_printf(scratch, "%zu %zu", kind, gpus))];
        if (alike * rarest_share >= of_kind[kind] &&
            (!best[kind] || gpus > best[kind]->newest->machine.gpu_count))
            best[kind] = host;
    }
    return best;
}

static void find_lost_gpus(struct sb_report *report, struct sb_arena *scratch)
{
    static const struct sb_case_evidence no_case = {.id = "(host)"};
    struct sb_dictionary kinds = {.arena = scratch};
    const struct sb_report_host **best = find_fullest(report, &kinds, scratch);
    for (size_t i = 0; i < report->host_count; i++) {
        const struct sb_report_host *host = &report->hosts[i];
        const struct sb_report_host *other =
            best[sb_dictionary_number(&kinds, kind_of(host, scratch))];
        size_t own = host->newest->machine.gpu_count,
               most = other ? other->newest->machine.gpu_count : 0;
        if (!host->newest->machine.known || own >= most)
            continue;
        const char *found = host->newest->machine.lists_gpus
                                ? sb_arena_printf(scratch, "it has %zu", own)
                                : "its driver gives no list";
        add_gap(report, host, &no_case, "GPUs",
                sb_arena_printf(&report->arena, "%s, and %s has %zu", found, other->label, most));
    }
}

/* The results of one case on hosts that should be alike. */
struct census {
    struct sb_dictionary cases, yields;
    struct tally {
        size_t results, usual, usual_count;
    } * tallies;
    size_t *counts; /* by the number in `yields` */
    struct sb_arena *arena;
};

/* Any other is a failure already, was never meant to run, or is judged with its group. */
static bool is_counted(const struct sb_case_evidence *result)
{
    enum sb_status status = result->worst->status;
    return !sb_case_has_partners(result) &&
           (status == SB_RECORDED ||
            (status == SB_SKIP_PRECONDITION && !sb_trial_is_bad(result->worst)));
}

static size_t number_case(struct census *census, const char *kind,
                          const struct sb_report_host *host, size_t place)
{
    size_t known = census->cases.count;
    size_t number = sb_dictionary_number(
        &census->cases, sb_arena_printf(census->arena, "%zu %s %s", host->pasts[place].definition,
                                        host->cases[place]->id, kind));
    if (number == known)
        census->tallies =
            sb_arena_grow(census->arena, census->tallies, known, sizeof(struct tally));
    return number;
}

static void count_result(struct census *census, size_t number, size_t yield)
{
    size_t known = census->yields.count;
    size_t at = sb_dictionary_add(&census->yields, (size_t[]){number, yield}, 2 * sizeof(size_t));
    if (at == known)
        census->counts = sb_arena_grow(census->arena, census->counts, known, sizeof(size_t));
    struct tally *tally = &census->tallies[number];
    size_t count = ++census->counts[at];
    tally->results++;
    if (count > tally->usual_count || (count == tally->usual_count && yield > tally->usual)) {
        tally->usual = yield;
        tally->usual_count = count;
    }
}

/* What was there in one repetition and not in another, or NULL. */
static const char *tell_lapse(const struct sb_case_evidence *result, struct sb_arena *arena)
{
    size_t recorded = sb_case_count_status(result, SB_RECORDED);
    if (recorded && recorded < result->trial_count)
        return sb_arena_printf(arena, "it ran in only %zu of %zu repetitions: %s", recorded,
                               result->trial_count, result->worst->reason);
    for (size_t i = 0; i < result->figure_count; i++)
        if (result->figures[i].device && result->figures[i].count < recorded)
            return sb_arena_printf(arena, "device %s is in only %zu of %zu repetitions",
                                   result->figures[i].device, result->figures[i].count, recorded);
    return NULL;
}

/* How others, or this host before, had more to show; or NULL. */
static const char *tell_shortfall(const struct sb_case_evidence *result,
                                  const struct sb_case_evidence *fuller, const struct tally *tally,
                                  struct sb_arena *arena)
{
    size_t yield = sb_case_yield(result);
    bool unusual = yield < tally->usual && 2 * tally->usual_count >= tally->results;
    if (!unusual && !fuller)
        return NULL;
    const char *where =
        unusual ? sb_arena_printf(arena, "on %zu of %zu alike hosts", tally->usual_count,
                                  tally->results)
                : sb_arena_printf(arena, "in %s", fuller->host->evidence->archive->request.run_id);
    if (!yield)
        return sb_arena_printf(arena, "it ran %s, but was skipped: %s", where,
                               result->worst->reason);
    return sb_arena_printf(arena, "only %zu, against %zu %s", result->figure_count,
                           unusual ? tally->usual - 1 : fuller->figure_count, where);
}

void sb_report_find_gaps(struct sb_report *report)
{
    struct sb_arena scratch = {0};
    struct census census = {.cases.arena = &scratch, .yields.arena = &scratch, .arena = &scratch};
    find_lost_gpus(report, &scratch);
    for (size_t i = 0; i < report->host_count; i++) {
        const struct sb_report_host *host = &report->hosts[i];
        const char *kind = kind_of(host, &scratch);
        for (size_t j = 0; j < host->case_count; j++)
            if (is_counted(host->cases[j]))
                count_result(&census, number_case(&census, kind, host, j),
                             sb_case_yield(host->cases[j]));
    }
    for (size_t i = 0; i < report->host_count; i++) {
        const struct sb_report_host *host = &report->hosts[i];
        const char *kind = kind_of(host, &scratch);
        for (size_t j = 0; j < host->case_count; j++) {
            const struct sb_case_evidence *result = host->cases[j];
            if (!is_counted(result))
                continue;
            size_t number = number_case(&census, kind, host, j);
            const char *reason = tell_lapse(result, &report->arena);
            if (!reason)
                reason = tell_shortfall(result, host->pasts[j].fuller, &census.tallies[number],
                                        &report->arena);
            if (reason)
                add_gap(report, host, result, "figures", reason);
        }
    }
    sb_arena_release(&scratch);
}
