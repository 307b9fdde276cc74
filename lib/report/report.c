#include "report/report.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/rules.h"
#include "report/differences.h"
#include "report/group_cases.h"
#include "report/group_findings.h"
#include "report/merge.h"
#include "report/nodes.h"
#include "report/peers.h"

const char *const sb_report_verdict_names[] = {
    [SB_REPORT_PASSED] = "passed",       [SB_REPORT_UNDECIDED] = "undecided",
    [SB_REPORT_ANOMALOUS] = "anomalous", [SB_REPORT_INTERRUPTED] = "interrupted",
    [SB_REPORT_FAILED] = "failed",
};

const char *const sb_anomaly_kind_names[] = {"outlier", "below_floor", "gap",
                                             "blamed",  "bad_link",    "unclear"};

const struct sb_key sb_report_keys[] = {
    {.name = "latest",
     .type = SB_KEY_FLAG,
     .offset = offsetof(struct sb_report_options, latest),
     .help = "Count only each host's newest result of each case, as after a repair."},
    {.name = "outlier_threshold",
     .type = SB_KEY_NUMBER,
     .offset = offsetof(struct sb_report_options, outlier_threshold_percent),
     .value_name = "PERCENT",
     .fallback = "10",
     .max = 50,
     .help = "A figure within this much of its peers' median is never an outlier."},
    {0},
};

static int oldest_first(const void *a, const void *b)
{
    const struct sb_evidence *left = *(const struct sb_evidence *const *)a,
                             *right = *(const struct sb_evidence *const *)b;
    int order = strcmp(left->finished_at, right->finished_at);
    order = order ? order : strcmp(left->started_at, right->started_at);
    return order ? order : strcmp(left->archive->request.run_id, right->archive->request.run_id);
}

/* A copy of an archive, or a link to it, is not further evidence. */
static void order_archives(struct sb_report *report, const struct sb_evidence *archives,
                           size_t count)
{
    const struct sb_evidence **sorted = sb_arena_alloc(&report->arena, count, sizeof(void *));
    for (size_t i = 0; i < count; i++)
        sorted[i] = &archives[i];
    qsort((void *)sorted, count, sizeof(void *), oldest_first);
    report->archives = sorted;
    for (size_t i = 0; i < count; i++)
        if (!i || !sb_json_equal(sorted[i]->archive->campaign,
                                 sorted[report->archive_count - 1]->archive->campaign))
            sorted[report->archive_count++] = sorted[i];
}

static void add_failure(struct sb_report *report, struct sb_failure failure)
{
    *SB_ARENA_PUSH(&report->arena, report->failures, report->failure_count) = failure;
}

void sb_report_add_finding(struct sb_report *report, enum sb_anomaly_kind kind,
                           const struct sb_report_host *host, const struct sb_case_evidence *result,
                           struct sb_figure figure, const char *reason)
{
    struct {
        struct sb_figure figure;
        struct sb_peer peer;
        struct sb_peer_group group;
    } *names = sb_arena_alloc(&report->arena, 1, sizeof *names);
    names->figure = figure;
    names->peer = (struct sb_peer){
        .host = host, .label = host->label, .result = result, .figure = &names->figure};
    names->group = (struct sb_peer_group){.model = host->model,
                                          .case_id = result->id,
                                          .metric = figure.metric,
                                          .unit = figure.unit,
                                          .coordinate = figure.coordinate,
                                          .floor = NAN};
    *SB_ARENA_PUSH(&report->arena, report->anomalies, report->anomaly_count) =
        (struct sb_anomaly){&names->group, &names->peer, reason, kind};
}

static const char *reason_of(const struct sb_case_evidence *result, struct sb_arena *arena)
{
    const struct sb_repetition *worst = result->worst;
    size_t alike = sb_case_count_status(result, worst->status);
    const char *prefix =
        sb_statuses[worst->status].class == SB_CLASS_SKIPPED ? "required, but: " : "";
    if (result->trial_count == 1)
        return sb_arena_printf(arena, "%s%s", prefix, worst->reason);
    return sb_arena_printf(arena, "%sin %zu of %zu repetitions, first in number %" PRId64 ": %s",
                           prefix, alike, result->trial_count, worst->entry->repetition,
                           worst->reason);
}

bool sb_trial_is_bad(const struct sb_repetition *trial)
{
    enum sb_status_class class = sb_statuses[trial->status].class;
    return class == SB_CLASS_SKIPPED ? trial->entry->variant->definition->required
                                     : class != SB_CLASS_RECORDED;
}

const char *sb_failure_name(const struct sb_failure *failure)
{
    return failure->finding ? failure->finding : sb_statuses[failure->status].name;
}

static const char *name_trial(const struct sb_case_evidence *result,
                              const struct sb_repetition *trial, struct sb_arena *arena)
{
    return result->trial_count == 1 ? result->id
                                    : sb_arena_printf(arena, "%s (repetition %" PRId64 ")",
                                                      result->id, trial->entry->repetition);
}

struct sb_failure sb_failure_of_host(const char *host, const struct sb_case_evidence *result,
                                     struct sb_arena *arena)
{
    const struct sb_attempts *attempts = &result->lost->attempts;
    const struct sb_attempt *attempt = sb_attempts_finding(attempts);
    return (struct sb_failure){.host = host,
                               .subject = name_trial(result, result->lost, arena),
                               .status = SB_FAIL_TRANSPORT,
                               .reason = sb_attempt_describe(attempts, attempt, arena),
                               .finding = sb_causes[attempt->cause].finding};
}

static void count_attempts(struct sb_report *report, const char *host,
                           const struct sb_case_evidence *result, const struct sb_repetition *trial)
{
    struct sb_arena *arena = &report->arena;
    const struct sb_attempts *attempts = &trial->attempts;
    report->tally.attempts += attempts->count;
    report->tally.host_findings += sb_attempts_finding(attempts) != NULL;
    for (size_t i = 0; i < attempts->count; i++) {
        struct sb_earlier_try earlier = {
            host, name_trial(result, trial, arena),
            sb_attempt_describe(attempts, &attempts->items[i], arena),
            sb_attempt_folder(sb_case_folder(".", trial->entry, arena), i + 1, arena)};
        *SB_ARENA_PUSH(arena, report->tries, report->try_count) = earlier;
    }
}

/* The host's failures start at `first`. One of them stands for all rounds that ended alike. */
static void add_case_failure(struct sb_report *report, size_t first, const char *host,
                             const struct sb_case_evidence *result)
{
    for (size_t i = first; sb_case_has_partners(result) && i < report->failure_count; i++) {
        struct sb_failure *other = &report->failures[i];
        if (other->result && other->status == result->worst->status &&
            strcmp(other->result->case_id, result->case_id) == 0) {
            other->more_rounds++;
            return;
        }
    }
    add_failure(report, (struct sb_failure){host, result->id, result->worst->status,
                                            reason_of(result, &report->arena), .result = result});
}

static void name_group(struct sb_failure *failure, struct sb_arena *arena)
{
    struct sb_text text = {0};
    if (!failure->result || !sb_case_has_partners(failure->result))
        return;
    sb_text_printf(&text, "with %s", sb_group_partners(&failure->result->group, arena));
    if (failure->more_rounds)
        sb_text_printf(&text, ", and in %zu more round%s", failure->more_rounds,
                       failure->more_rounds == 1 ? "" : "s");
    sb_text_printf(&text, ": %s", failure->reason);
    failure->reason = sb_text_finish(&text, arena);
}

static void count_host(struct sb_report *report, const struct sb_report_host *host)
{
    const struct sb_host_evidence *newest = host->newest;
    struct sb_tally *tally = &report->tally;
    size_t not_run = 0, first = report->failure_count;
    tally->failed_preflights += newest->status == SB_FAIL_PREFLIGHT;
    tally->failed_transports += newest->status == SB_FAIL_TRANSPORT;
    tally->pending_preflights += newest->status == SB_NOT_RUN;
    if (newest->status != SB_RECORDED)
        add_failure(report,
                    (struct sb_failure){host->label, "(host)", newest->status,
                                        *newest->reason ? newest->reason : "it was not reached",
                                        .result = NULL});
    for (size_t i = 0; i < host->case_count; i++) {
        const struct sb_case_evidence *result = host->cases[i];
        enum sb_status status = result->worst->status;
        for (size_t j = 0; j < result->trial_count; j++) {
            const struct sb_repetition *trial = &result->trials[j];
            tally->counts[trial->status]++;
            tally->required_skips +=
                sb_statuses[trial->status].class == SB_CLASS_SKIPPED && sb_trial_is_bad(trial);
            count_attempts(report, host->label, result, trial);
        }
        if (result->lost)
            add_failure(report, sb_failure_of_host(host->label, result, &report->arena));
        if (!sb_trial_is_bad(result->worst) || (result->host == newest && status == newest->status))
            continue;
        if (status == SB_NOT_RUN)
            not_run++;
        else
            add_case_failure(report, first, host->label, result);
    }
    for (size_t i = first; i < report->failure_count; i++)
        name_group(&report->failures[i], &report->arena);
    if (not_run)
        add_failure(report,
                    (struct sb_failure){host->label, "(host)", SB_NOT_RUN,
                                        sb_arena_printf(&report->arena,
                                                        "the campaign stopped before the end of "
                                                        "%zu of its cases",
                                                        not_run),
                                        .result = NULL});
}

static bool is_inventory(const struct sb_evidence *archive)
{
    return archive->archive->request.selection.hosts_only;
}

/* The one way to fail with nothing to point at. */
static bool skipped_all(const struct sb_tally *tally)
{
    struct sb_tally with_a_record = *tally;
    with_a_record.counts[SB_RECORDED]++;
    return tally->status != SB_CAMPAIGN_PASSED &&
           sb_tally_decide(&with_a_record, false) == SB_CAMPAIGN_PASSED;
}

static void note_if_skipped_all(struct sb_report *report, const char *name,
                                const struct sb_tally *tally)
{
    if (skipped_all(tally))
        add_failure(report, (struct sb_failure){name, "(campaign)", SB_SKIP_PRECONDITION,
                                                "nothing was recorded: every case was skipped",
                                                .result = NULL});
}

static void judge(struct sb_report *report)
{
    bool inventories = true;
    for (size_t i = 0; i < report->host_count; i++)
        count_host(report, &report->hosts[i]);
    for (size_t i = 0; i < report->archive_count; i++) {
        const struct sb_evidence *archive = report->archives[i];
        inventories = inventories && is_inventory(archive);
        if (!report->options.latest)
            note_if_skipped_all(report, archive->archive->request.run_id, archive->tally);
    }
    report->tally.status = sb_tally_decide(&report->tally, inventories);
    if (report->options.latest)
        note_if_skipped_all(report, "all", &report->tally);
    if (report->failure_count && report->tally.status == SB_CAMPAIGN_PASSED)
        report->tally.status = SB_CAMPAIGN_FAILED;
    report->verdict = report->tally.status == SB_CAMPAIGN_INTERRUPTED ? SB_REPORT_INTERRUPTED
                      : report->tally.status == SB_CAMPAIGN_FAILED    ? SB_REPORT_FAILED
                      : report->anomaly_count || report->grave_difference_count
                          ? SB_REPORT_ANOMALOUS
                          : SB_REPORT_PASSED;
}

static void add_count(struct sb_text *text, size_t count, const char *one, const char *several)
{
    if (!count)
        return;
    sb_text_separate(text, ", ");
    sb_text_printf(text, "%zu %s", count, count == 1 ? one : several);
}

/* A host may have such an anomaly in several cases. */
static size_t count_hosts_with(const struct sb_report *report, enum sb_anomaly_kind kind)
{
    struct sb_arena scratch = {0};
    struct sb_dictionary hosts = {.arena = &scratch};
    for (size_t i = 0; i < report->anomaly_count; i++)
        if (report->anomalies[i].kind == kind)
            sb_dictionary_number(&hosts, report->anomalies[i].peer->host->label);
    sb_arena_release(&scratch);
    return hosts.count;
}

static const char *write_headline(struct sb_report *report)
{
    const char *name = sb_report_verdict_names[report->verdict];
    struct sb_text causes = {0}, text = {0};
    size_t outliers = 0, below_floor = 0;
    for (size_t i = 0; i < report->group_count; i++) {
        outliers += report->groups[i].outlier_count;
        below_floor += report->groups[i].below_floor_count;
    }
    sb_tally_explain(&report->tally, &causes);
    add_count(&causes, count_hosts_with(report, SB_ANOMALY_BLAMED), "host to blame",
              "hosts to blame");
    add_count(&causes, count_hosts_with(report, SB_ANOMALY_BAD_LINK), "end of a bad link",
              "ends of bad links");
    add_count(&causes, count_hosts_with(report, SB_ANOMALY_UNCLEAR), "host in doubt",
              "hosts in doubt");
    add_count(&causes, report->gap_count, "gap", "gaps");
    add_count(&causes, outliers, "outlier", "outliers");
    add_count(&causes, below_floor, "figure below its floor", "figures below their floors");
    add_count(&causes, report->grave_difference_count, "odd driver, link width or power limit",
              "odd drivers, link widths or power limits");
    const struct sb_comparison *comparison = report->comparison;
    if (comparison && (!comparison->passed || sb_comparison_is_undecided(comparison))) {
        sb_text_separate(&causes, ", ");
        sb_text_puts(&causes, comparison->passed ? "the comparison is not settled"
                                                 : "the comparison failed");
    }
    sb_text_printf(&text, "%c%s%s%s (%zu recorded, %zu skipped)", toupper(*name), name + 1,
                   causes.length ? ": " : "", sb_text_string(&causes),
                   report->tally.counts[SB_RECORDED],
                   sb_tally_count(&report->tally, SB_CLASS_SKIPPED));
    sb_text_release(&causes);
    return sb_text_finish(&text, &report->arena);
}

static void add_caveat(struct sb_report *report, const char *what, size_t count, size_t total)
{
    if (count)
        sb_strings_add(&report->caveats,
                       sb_arena_printf(&report->arena, "%s: %zu of %zu.", what, count, total),
                       &report->arena);
}

static void list_caveats(struct sb_report *report)
{
    size_t filtered = 0, dirty = 0, warned = 0, cases = 0, alone = 0, unsteady = 0, figures = 0;
    size_t results = 0, retried = 0, not_judged = 0;
    for (size_t i = 0; i < report->archive_count; i++)
        filtered += sb_selection_is_filtered(&report->archives[i]->archive->request.selection);
    for (size_t i = 0; i < report->host_count; i++) {
        const struct sb_report_host *host = &report->hosts[i];
        results += host->case_count;
        dirty += *host->newest->machine.commit && !host->newest->machine.clean;
        for (size_t j = 0; j < host->case_count; j++)
            for (size_t k = 0; k < host->cases[j]->trial_count; k++, cases++) {
                warned += host->cases[j]->trials[k].warnings.count > 0;
                retried += host->cases[j]->trials[k].attempts.count > 0;
                not_judged += host->cases[j]->trials[k].rules != SB_RULES;
            }
    }
    for (size_t i = 0; i < report->group_count; i++) {
        const struct sb_peer_group *group = &report->groups[i];
        figures += group->peer_count;
        alone += group->judged || !isnan(group->floor) ? 0 : group->peer_count;
        for (size_t j = 0; j < group->peer_count; j++)
            unsteady += group->peers[j].slow_repetitions > 0;
    }
    for (size_t i = 0; i < report->group_case_count; i++) {
        const struct sb_group_norms *norms = &report->group_cases[i].norms;
        for (const struct sb_group_norm *norm = norms->items; norm != norms->items + norms->count;
             norm++) {
            figures += norm->count;
            alone += norm->count == 1;
        }
    }
    add_caveat(report, "Campaigns that ran only a part of their profile", filtered,
               report->archive_count);
    size_t imported = 0;
    for (size_t i = 0; i < report->archive_count; i++)
        imported += report->archives[i]->archive->request.is_imported;
    add_caveat(report, "Archives that were imported, and say nothing about a host", imported,
               report->archive_count);
    add_caveat(report, "Hosts whose checkout was not clean", dirty, report->host_count);
    add_caveat(report, "Cases that were changed before they ran again", report->redefined_count,
               results);
    add_caveat(report, "Cases with an earlier, unfinished try", retried, cases);
    add_caveat(report, "Cases whose verdicts other rules gave, and stand as recorded", not_judged,
               cases);
    add_caveat(report, "Cases with warnings", warned, cases);
    add_caveat(report, "Figures that were far worse in some repetitions", unsteady, figures);
    add_caveat(report, "Figures with no peer and no floor to be judged by", alone, figures);
}

void sb_report_build(struct sb_report *report, const struct sb_evidence *archives, size_t count,
                     const struct sb_report_options *options)
{
    *report = (struct sb_report){.options = *options};
    order_archives(report, archives, count);
    sb_report_merge(report);
    sb_report_judge_group_cases(report);
    sb_report_find_anomalies(report);
    sb_report_add_group_findings(report);
    sb_report_find_differences(report);
    judge(report);
    sb_report_judge_nodes(report);
    report->headline = write_headline(report);
    list_caveats(report);
}

bool sb_report_compare(struct sb_report *report, const struct sb_evidence *baseline,
                       const struct sb_comparison_options *options, struct sb_error *error)
{
    const struct sb_evidence *newest = report->archives[report->archive_count - 1];
    struct sb_comparison *comparison = sb_arena_alloc(&report->arena, 1, sizeof *comparison);
    struct sb_text summary = {0};
    report->comparison = comparison;
    report->baseline = baseline;
    if (!sb_comparison_make(comparison, baseline ? baseline : newest, newest, options, error))
        return false;
    if (!comparison->passed)
        report->verdict = SB_REPORT_FAILED;
    else if (report->verdict == SB_REPORT_PASSED && sb_comparison_is_undecided(comparison))
        report->verdict = SB_REPORT_UNDECIDED;
    report->headline = write_headline(report);
    sb_text_puts(&summary, "Comparison. ");
    sb_comparison_add_summary(comparison, &summary);
    sb_strings_add(&report->caveats, sb_text_finish(&summary, &report->arena), &report->arena);
    for (size_t i = 0; i < comparison->warnings.count; i++)
        sb_strings_add(&report->caveats, comparison->warnings.items[i], &report->arena);
    return true;
}

void sb_report_release(struct sb_report *report)
{
    if (report->comparison)
        sb_comparison_release(report->comparison);
    sb_arena_release(&report->arena);
    *report = (struct sb_report){0};
}
