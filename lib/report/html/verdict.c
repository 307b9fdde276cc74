/* What a reader sees first: the verdict, the failures and the anomalies. */
#include <string.h>

#include "report/html/bins.h"
#include "report/html/sections.h"
#include "report/nodes.h"
#include "report/overview.h"

enum {
    MOST_FAILURES = 60,
    MOST_ANOMALIES = 100,
    TAIL_BYTES = 1500,
    TAIL_LINES = 10,
};

#define IN_TEXT "The text and JUnit formats list them all."

static void put_count(struct sb_page *page, size_t count, const char *what, const char *tone)
{
    if (count || !*tone)
        sb_page_put(page, "<li class=\"%s\"><b>%zu</b> %s</li>", tone, count, what);
}

static void put_node_badge(struct sb_page *page, enum sb_node_verdict verdict)
{
    sb_page_badge(page, verdict == SB_NODE_FAILED ? "bad" : "warn", sb_node_verdict_names[verdict]);
}

static void put_overview(struct sb_page *page)
{
    struct sb_overview overview = sb_report_overview(page->report, &page->arena);
    if (!overview.summary)
        return;
    sb_page_put(page, "<p>%s</p><ul class=\"hosts\">\n", overview.summary);
    for (size_t i = 0; i < overview.line_count; i++) {
        sb_page_put(page, "<li><b>%s</b> ", overview.lines[i].hosts);
        put_node_badge(page, overview.lines[i].verdict);
        sb_page_put(page, " %s</li>\n", overview.lines[i].reason);
    }
    sb_page_put(page, "</ul>\n");
}

/* Unlike every other list on the page, this one is never cut. */
void sb_html_nodes(struct sb_page *page)
{
    const struct sb_report *report = page->report;
    if (!sb_report_overview(report, &page->arena).is_grouped)
        return;
    sb_page_put(page, "<table class=\"stack\"><thead><tr><th>Host</th><th>Verdict</th><th>Reason"
                      "</th></tr></thead>\n");
    for (size_t i = 0; i < report->unpassed_count; i++) {
        sb_page_put(page, "<tr><th>%s</th><td>", report->nodes[i].name);
        put_node_badge(page, report->nodes[i].verdict);
        sb_page_put(page, "</td><td>%s</td></tr>\n",
                    sb_node_explain(&report->nodes[i], 1, &page->arena));
    }
    sb_page_put(page, "</table>\n");
}

void sb_html_verdict(struct sb_page *page)
{
    static const char *const tones[] = {[SB_REPORT_PASSED] = "good",
                                        [SB_REPORT_UNDECIDED] = "warn",
                                        [SB_REPORT_ANOMALOUS] = "warn",
                                        [SB_REPORT_INTERRUPTED] = "warn",
                                        [SB_REPORT_FAILED] = "bad"};
    const struct sb_report *report = page->report;
    const struct sb_evidence *newest = report->archives[report->archive_count - 1];
    size_t earlier = report->archive_count - 1;
    sb_page_put(page, "<header><p class=\"product\">simbench report · %s</p>\n<h1>%s",
                sb_arena_printf(&page->arena, "%.10s", newest->finished_at),
                newest->archive->request.run_id);
    if (earlier)
        sb_page_put(page, " <small>and %s</small>", sb_page_count(page, earlier, "earlier run"));
    sb_page_put(page, "</h1>\n<div class=\"verdict %s\"><p class=\"headline\">%s</p>\n",
                tones[report->verdict], report->headline);
    put_overview(page);
    for (size_t i = 0; i < report->caveats.count; i++)
        sb_page_put(page, "<p>%s</p>\n", report->caveats.items[i]);
    sb_page_put(page, "</div>\n<ul class=\"counts\">");
    size_t hosts = 0;
    struct sb_bins identities = {.keys.arena = &page->arena};
    for (size_t i = 0; i < report->host_count; i++)
        hosts += sb_bins_add(&identities, NULL, "%zu", report->hosts[i].identity)->count == 1;
    put_count(page, hosts, hosts == 1 ? "host" : "hosts", "");
    put_count(page, sb_tally_count(&report->tally, SB_CLASS_RECORDED), "recorded", "");
    put_count(page, sb_tally_count(&report->tally, SB_CLASS_FAILED), "failed", "bad");
    put_count(page, sb_tally_count(&report->tally, SB_CLASS_STOPPED), "unfinished", "warn");
    put_count(page, sb_tally_count(&report->tally, SB_CLASS_SKIPPED), "skipped", "mute");
    size_t anomalies = report->anomaly_count + report->grave_difference_count;
    put_count(page, anomalies, anomalies == 1 ? "anomaly" : "anomalies", "warn");
    sb_page_put(page, "</ul></header>\n");
}

/* Reads from further back than it keeps, so that no secret is cut in two. */
static bool read_tail(const char *path, const struct sb_masks *masks, struct sb_text *tail)
{
    char bytes[TAIL_BYTES + SB_LONGEST_URL_START];
    struct sb_mask_filter filter = {.masks = masks};
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool is_cut = fseeko(file, -(off_t)sizeof bytes, SEEK_END) == 0 && ftello(file) > 0;
    sb_mask_filter_feed(&filter, bytes, fread(bytes, 1, sizeof bytes, file), tail);
    sb_mask_filter_feed(&filter, NULL, 0, tail);
    sb_mask_filter_release(&filter);
    fclose(file);
    return is_cut;
}

static void put_stderr(struct sb_page *page, const struct sb_failure *failure)
{
    const struct sb_case_evidence *result = failure->result;
    struct sb_masks masks = sb_archive_masks(result->host->evidence->archive, result->worst->entry);
    struct sb_text tail = {0};
    bool is_cut = read_tail(
        sb_path_join(sb_page_folder(page, result, result->worst), "stderr.log", &page->arena),
        &masks, &tail);
    size_t end = tail.length, first = end > TAIL_BYTES ? end - TAIL_BYTES : 0;
    const char *bytes = sb_text_string(&tail);
    while (end > first && (bytes[end - 1] == '\n' || bytes[end - 1] == '\r'))
        end--;
    size_t start = end;
    for (int lines = 0; start > first && (bytes[start - 1] != '\n' || ++lines < TAIL_LINES);)
        start--;
    if (end > first)
        sb_page_put(page, "<p class=\"source\">%s%s/stderr.log</p><pre>%s",
                    is_cut || start ? "The end of " : "", sb_page_folder(page, NULL, result->worst),
                    (is_cut || first) && start == first ? "…" : "");
    for (size_t at = start, length; at < end; at += length + 1) {
        struct sb_text piece = {0};
        for (length = 0;
             at + length < end && bytes[at + length] != '\n' && bytes[at + length] != '\t';)
            length++;
        bool is_crlf = length && bytes[at + length] == '\n' && bytes[at + length - 1] == '\r';
        sb_text_add_printable(&piece, bytes + at, length - is_crlf);
        sb_page_put(page, "%s", sb_masks_hide(NULL, sb_text_string(&piece), &page->arena));
        sb_text_add(&page->html, bytes + at + length, at + length < end);
        sb_text_release(&piece);
    }
    if (end > first)
        sb_page_put(page, "</pre>");
    sb_text_release(&tail);
    sb_masks_release(&masks);
}

static void put_failure(struct sb_page *page, const struct sb_bin *alike, bool with_stderr)
{
    const struct sb_failure *failure = alike->items[0];
    struct sb_strings hosts = {0};
    for (size_t i = 0; i < alike->count; i++)
        sb_strings_add(&hosts, ((const struct sb_failure *)alike->items[i])->host, &page->arena);
    sb_page_put(page, "<li><p>");
    if (failure->finding)
        sb_page_badge(page, "bad", failure->finding);
    else
        sb_page_status(page, failure->status);
    sb_page_put(page, " <b>%s</b> on %s</p><p>%s</p>", failure->subject,
                sb_page_culprits(page, &hosts), failure->reason);
    if (with_stderr && failure->result)
        put_stderr(page, failure);
    sb_page_put(page, "</li>\n");
}

/* Hundreds of one kind, each with its own figures, must not crowd out the only one of another. */
static void put_failures(struct sb_page *page, const struct sb_failure *failures, size_t count,
                         bool with_stderr)
{
    struct sb_bins alike = {.keys.arena = &page->arena}, kinds = {.keys.arena = &page->arena};
    for (const struct sb_failure *failure = failures; failure != failures + count; failure++) {
        const char *status = sb_failure_name(failure);
        struct sb_bin *bin =
            sb_bins_add(&alike, failure, "%s %s %s", status, failure->subject, failure->reason);
        if (bin->count == 1)
            bin->rank = count - sb_bins_add(&kinds, bin, "%s %s", status, failure->subject)->count;
    }
    size_t chosen = sb_bins_choose(&alike, MOST_FAILURES), shown = 0;
    sb_page_put(page, "<ul class=\"findings\">\n");
    for (size_t i = 0; i < chosen; i++) {
        put_failure(page, &alike.bins[i], with_stderr);
        shown += alike.bins[i].count;
    }
    sb_page_put(page, "</ul>\n");
    sb_page_left_out(page, shown, count, "failures", IN_TEXT);
}

void sb_html_failures(struct sb_page *page)
{
    const struct sb_report *report = page->report;
    if (report->failure_count)
        put_failures(page, report->failures, report->failure_count, true);
    if (!report->replaced_count)
        return;
    sb_page_put(page, "<h3>Set aside for a newer result</h3>\n");
    put_failures(page, report->replaced, report->replaced_count, false);
}

void sb_html_attempts(struct sb_page *page)
{
    const struct sb_report *report = page->report;
    if (!report->try_count)
        return;
    sb_page_put(page,
                "<p class=\"lead\">Tries that did not finish, before the one that counts. The "
                "archive keeps what each left.</p>\n<table class=\"stack\"><thead><tr><th>Case"
                "</th><th>Host</th><th>How it ended</th></tr></thead>\n");
    for (size_t i = 0; i < report->try_count && i < MOST_ANOMALIES; i++)
        sb_page_put(page, "<tr><th>%s</th><td>%s</td><td>%s<small>%s</small></td></tr>\n",
                    report->tries[i].subject, report->tries[i].host, report->tries[i].account,
                    report->tries[i].folder);
    sb_page_put(page, "</table>\n");
    sb_page_left_out(page, MOST_ANOMALIES, report->try_count, "attempts",
                     "The text format has them all.");
}

void sb_html_anomalies(struct sb_page *page)
{
    const struct sb_report *report = page->report;
    struct sb_bins bins = {.keys.arena = &page->arena};
    if (!report->anomaly_count)
        return;
    /* A slow GPU is slow in each kernel, and one row is enough to say so. */
    for (size_t i = 0; i < report->anomaly_count; i++) {
        const struct sb_anomaly *anomaly = &report->anomalies[i];
        sb_bins_add(&bins, anomaly, "%s\n%s\n%s", anomaly->peer->label, anomaly->group->case_id,
                    anomaly->group->metric);
    }
    size_t shown = 0;
    sb_page_put(page,
                "<p class=\"lead\">Figures that are missing, unlike those of the same hardware, or "
                "below a known floor, and trouble between hosts. The missing and the furthest off "
                "come first.</p>\n<table class=\"stack\">"
                "<thead><tr><th>Where</th><th>Figure</th><th>Finding</th></tr></thead>\n");
    for (size_t i = 0; i < bins.count && i < MOST_ANOMALIES; i++) {
        const struct sb_anomaly *anomaly = bins.bins[i].items[0];
        const struct sb_peer_group *group = anomaly->group;
        struct sb_strings others = {0};
        for (size_t j = 1; j < bins.bins[i].count; j++) {
            const struct sb_anomaly *other = bins.bins[i].items[j];
            sb_strings_add(&others, sb_page_coordinate(page, other->group->coordinate),
                           &page->arena);
        }
        sb_page_put(page, "<tr><th>%s</th><td>%s</td><td>%s<small>%s%s</small></td></tr>\n",
                    anomaly->peer->label,
                    sb_page_join(page,
                                 sb_page_subject(page, anomaly->peer->result->id, group->metric),
                                 sb_page_coordinate(page, group->coordinate)),
                    anomaly->reason, others.count ? "Also: " : "", sb_page_names(page, &others));
        shown += bins.bins[i].count;
    }
    sb_page_put(page, "</table>\n");
    sb_page_left_out(page, shown, report->anomaly_count, "anomalies", IN_TEXT);
}
