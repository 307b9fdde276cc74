/* Every case's status, with the hosts on which it is the same in one row. */
#include <math.h>

#include "base/stats.h"
#include "base/units.h"
#include "report/html/bins.h"
#include "report/html/sections.h"

enum {
    MOST_ROWS = 500,
    MOST_UNSTEADY = 20,
};

struct outcome {
    const char *host;
    const struct sb_case_evidence *result;
};

static const char *first_warning(const struct sb_case_evidence *result)
{
    for (size_t i = 0; i < result->trial_count; i++)
        if (result->trials[i].warnings.count)
            return result->trials[i].warnings.items[0];
    return "";
}

static const char *reason_of(const struct sb_case_evidence *result)
{
    return result->worst->reason;
}

/* The first such remark, and whose it is if the row's hosts do not all share it. */
static void put_remark(struct sb_page *page, const struct sb_bin *row, const char *prefix,
                       const char *(*remark_of)(const struct sb_case_evidence *))
{
    const struct outcome *first = NULL;
    size_t count = 0, alike = 0;
    for (size_t i = 0; i < row->count; i++) {
        const struct outcome *outcome = row->items[i];
        if (!*remark_of(outcome->result))
            continue;
        first = first ? first : outcome;
        count++;
        alike += strcmp(remark_of(outcome->result), remark_of(first->result)) == 0;
    }
    if (!first)
        return;
    sb_page_put(page, "<small>%s%s", prefix, remark_of(first->result));
    if (alike < row->count)
        sb_page_put(page, " (on %s; %zu of these %s have one)", first->host, count,
                    sb_case_has_partners(first->result) ? "results" : "hosts");
    sb_page_put(page, "</small>");
}

static void put_row(struct sb_page *page, const struct sb_bin *row)
{
    const struct sb_case_evidence *first = ((const struct outcome *)row->items[0])->result;
    struct sb_strings hosts = {0};
    double *durations_s = NULL;
    size_t runs = 0;
    for (size_t i = 0; i < row->count; i++) {
        const struct outcome *outcome = row->items[i];
        if (!i || hosts.items[hosts.count - 1] != outcome->host) /* or it is another round */
            sb_strings_add(&hosts, outcome->host, &page->arena);
        for (size_t j = 0; j < outcome->result->trial_count; j++)
            if (outcome->result->trials[j].duration_s >= 0)
                *SB_ARENA_PUSH(&page->arena, durations_s, runs) =
                    outcome->result->trials[j].duration_s;
    }
    sb_page_put(page, "<tr><th>%s</th><td>", first->case_id);
    sb_page_status(page, first->worst->status);
    sb_page_put(page, "</td><td class=\"nowrap\">");
    if (runs > 1)
        sb_page_put(page, "%zu × ", runs);
    if (runs)
        sb_page_put(page, "%s", sb_format_duration(sb_stats_median(durations_s, runs)).text);
    sb_page_put(page, "</td><td>%s",
                page->report->host_count == 1 ? ""
                : hosts.count > 8 && hosts.count == page->report->host_count
                    ? sb_arena_printf(&page->arena, "all %zu", hosts.count)
                    : sb_page_names(page, &hosts));
    put_remark(page, row, "", reason_of);
    put_remark(page, row, "warning: ", first_warning);
    sb_page_put(page, "</td></tr>\n");
}

static void put_slow_repetitions(struct sb_page *page)
{
    size_t count = 0;
    for (size_t i = 0; i < page->report->group_count; i++) {
        const struct sb_peer_group *group = &page->report->groups[i];
        for (const struct sb_peer *peer = group->peers; peer != group->peers + group->peer_count;
             peer++)
            if (peer->slow_repetitions && count++ < MOST_UNSTEADY)
                sb_page_put(
                    page,
                    "<p class=\"remark\"><b>warning</b>: %s on %s was worse than the median "
                    "by over a factor of two in %zu of %zu repetitions</p>\n",
                    sb_page_join(page, sb_page_subject(page, peer->result->id, group->metric),
                                 sb_page_coordinate(page, group->coordinate)),
                    peer->label, peer->slow_repetitions, peer->figure->count);
    }
    sb_page_left_out(page, MOST_UNSTEADY, count, "such warnings", "The text format has them all.");
}

void sb_html_cases(struct sb_page *page)
{
    struct sb_bins rows = {.keys.arena = &page->arena}, ids = {.keys.arena = &page->arena};
    for (size_t i = 0; i < page->report->host_count; i++) {
        const struct sb_report_host *host = &page->report->hosts[i];
        for (size_t j = 0; j < host->case_count; j++) {
            struct outcome *outcome = sb_arena_alloc(&page->arena, 1, sizeof *outcome);
            *outcome = (struct outcome){host->label, host->cases[j]};
            sb_bins_add(&ids, outcome, "%s", outcome->result->case_id);
        }
    }
    for (size_t i = 0; i < ids.count; i++) {
        for (size_t j = 0; j < ids.bins[i].count; j++) {
            const struct outcome *outcome = ids.bins[i].items[j];
            const struct sb_repetition *worst = outcome->result->worst;
            sb_bins_add(&rows, outcome, "%zu %d", i, (int)worst->status)->rank =
                2U * sb_trial_is_bad(worst) + (worst->status != SB_RECORDED);
        }
    }
    size_t shown = sb_bins_choose(&rows, MOST_ROWS);
    if (!shown)
        return;
    sb_page_put(page,
                "<p class=\"lead\">A case has the status of its worst repetition. RECORDED "
                "means that it ran and its contract held.</p>\n<table class=\"stack\"><thead>"
                "<tr><th>Case</th><th>Status</th><th>Median time</th><th>%s</th></tr></thead>\n",
                page->report->host_count == 1 ? "Remarks" : "Hosts");
    for (size_t i = 0; i < shown; i++)
        put_row(page, &rows.bins[i]);
    sb_page_put(page, "</table>\n");
    sb_page_left_out(page, shown, rows.count, "rows",
                     "Failures and skips are kept first; cases.csv has them all.");
    put_slow_repetitions(page);
}
