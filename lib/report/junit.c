/* JUnit's XML as Jenkins and GitLab read it. There is no <system-out> or <system-err>: in those,
 * both take a line of a log for an order to attach a file. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "report/formats.h"
#include "report/nodes.h"
#include "report/sections.h"

enum outcome {
    PASSED,
    FAILURE,
    ERROR,
    SKIPPED,
    OUTCOME_COUNT,
};

struct test {
    const char *class, *name;
    enum outcome outcome;
    const char *type, *message;
    double time_s;
};

struct suite {
    struct sb_text body;
    size_t counts[OUTCOME_COUNT];
    double time_s;
};

static void add_escaped(struct sb_text *out, const char *text)
{
    struct sb_text printable = {0};
    sb_text_add_printable(&printable, text, strlen(text));
    for (const char *at = sb_text_string(&printable); *at; at++) {
        if (strchr("<>&\"", *at)) {
            sb_text_printf(out, "&#%d;", *at);
        } else if (sb_string_starts_with(at, "\xEF\xBF\xBE") ||
                   sb_string_starts_with(at, "\xEF\xBF\xBF")) {
            /* They are UTF-8, but no characters to XML. */
            sb_text_printf(out, "\\xEF\\xBF\\x%02X", (unsigned char)at[2]);
            at += 2;
        } else {
            sb_text_add(out, at, 1);
        }
    }
    sb_text_release(&printable);
}

static void add_attribute(struct sb_text *out, const char *name, const char *value)
{
    sb_text_printf(out, " %s=\"", name);
    add_escaped(out, value);
    sb_text_puts(out, "\"");
}

static void add_test(struct suite *suite, struct test test)
{
    static const char *const elements[] = {
        [FAILURE] = "failure", [ERROR] = "error", [SKIPPED] = "skipped"};
    struct sb_text *out = &suite->body;
    double time_s = test.time_s > 0 ? test.time_s : 0;
    suite->counts[test.outcome]++;
    suite->time_s += time_s;
    sb_text_puts(out, "    <testcase");
    add_attribute(out, "classname", test.class);
    add_attribute(out, "name", test.name);
    sb_text_printf(out, " time=\"%.3f\"%s>\n", time_s, test.outcome == PASSED ? "/" : "");
    if (test.outcome == PASSED)
        return;
    sb_text_printf(out, "      <%s", elements[test.outcome]);
    if (test.outcome != SKIPPED)
        add_attribute(out, "type", test.type);
    add_attribute(out, "message", test.message);
    sb_text_printf(out, ">%s: ", test.type);
    add_escaped(out, test.message);
    sb_text_printf(out, "</%s>\n    </testcase>\n", elements[test.outcome]);
}

static void add_totals(struct sb_text *out, const struct suite *suite)
{
    const size_t *counts = suite->counts;
    sb_text_printf(out, " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" time=\"%.3f\"",
                   counts[PASSED] + counts[FAILURE] + counts[ERROR] + counts[SKIPPED],
                   counts[FAILURE], counts[ERROR], suite->time_s);
}

/* Releases the suite. */
static void add_suite(struct suite *all, const char *name, struct suite *suite)
{
    if (!suite->body.length)
        return;
    sb_text_puts(&all->body, "  <testsuite");
    add_attribute(&all->body, "name", name);
    add_totals(&all->body, suite);
    sb_text_printf(&all->body, " skipped=\"%zu\">\n%s  </testsuite>\n", suite->counts[SKIPPED],
                   suite->body.data);
    for (int i = 0; i < OUTCOME_COUNT; i++)
        all->counts[i] += suite->counts[i];
    all->time_s += suite->time_s;
    sb_text_release(&suite->body);
}

/* An error is a case that could not give its verdict. */
static enum outcome outcome_of(const struct sb_repetition *trial)
{
    if (!sb_trial_is_bad(trial))
        return trial->status == SB_RECORDED ? PASSED : SKIPPED;
    return sb_statuses[trial->status].resumed ? ERROR : FAILURE;
}

static void add_case(struct suite *suite, const struct sb_report_host *host,
                     const struct sb_case_evidence *result, struct sb_arena *arena)
{
    const char *class = sb_arena_printf(arena, "%s.%s", host->label, result->definition->suite);
    for (size_t i = 0; i < result->trial_count; i++) {
        const struct sb_repetition *trial = &result->trials[i];
        const char *name = result->trial_count == 1
                               ? result->id
                               : sb_arena_printf(arena, "%s (repetition %" PRId64 ")", result->id,
                                                 trial->entry->repetition);
        add_test(suite,
                 (struct test){class, name, outcome_of(trial), sb_statuses[trial->status].name,
                               trial->reason, trial->duration_s});
    }
}

/* What is wrong with more than one case, or with none. GitLab drops a test whose name repeats. */
static void add_findings(struct suite *suite, const struct sb_report *report,
                         struct sb_arena *arena)
{
    static const char *const types[] = {"OUTLIER", "BELOW_FLOOR", "GAP",
                                        "BLAMED",  "BAD_LINK",    "UNCLEAR"};
    for (size_t i = 0; i < report->failure_count; i++) {
        const struct sb_failure *failure = &report->failures[i];
        const char *status = sb_failure_name(failure);
        if (!failure->result)
            add_test(suite,
                     (struct test){sb_arena_printf(arena, "%s.campaign", failure->host),
                                   sb_arena_printf(arena, "%s %s", failure->subject, status),
                                   failure->finding ? FAILURE : ERROR, status, failure->reason, 0});
    }
    for (size_t i = 0; i < report->anomaly_count; i++) {
        const struct sb_peer *peer = report->anomalies[i].peer;
        const char *figure = sb_figure_name(peer->figure->metric, peer->figure->coordinate, arena);
        add_test(suite,
                 (struct test){sb_arena_printf(arena, "%s.anomalies", peer->host->label),
                               sb_arena_printf(arena, "%s %s", peer->result->id, figure), FAILURE,
                               types[report->anomalies[i].kind], report->anomalies[i].reason, 0});
    }
    for (size_t i = 0; i < report->difference_count; i++) {
        const struct sb_inventory_difference *difference = &report->differences[i];
        if (difference->grave)
            add_test(suite, (struct test){"inventory",
                                          sb_arena_printf(arena, "%s %s", difference->label,
                                                          difference->fact),
                                          FAILURE, "INVENTORY",
                                          sb_arena_printf(arena, "%s, where most have %s",
                                                          difference->value, difference->usual),
                                          0});
    }
}

static void add_comparison(struct suite *suite, const struct sb_comparison *comparison,
                           struct sb_arena *arena)
{
    if (!comparison->matched)
        add_test(suite, (struct test){"comparison", "(any figure)", FAILURE, "missing",
                                      "nothing was compared", 0});
    for (size_t i = 0; i < comparison->row_count; i++) {
        const struct sb_comparison_row *row = &comparison->rows[i];
        if (!row->fails && row->verdict != SB_COMPARISON_INCONCLUSIVE)
            continue;
        const char *figure = sb_figure_name(row->metric, row->coordinate, arena);
        add_test(suite, (struct test){sb_arena_printf(arena, "%s.comparison", row->platform),
                                      sb_arena_printf(arena, "%s %s", row->case_id, figure),
                                      row->fails ? FAILURE : SKIPPED,
                                      sb_comparison_verdict_names[row->verdict],
                                      sb_row_finding(row, arena), 0});
    }
}

/* A report may pass though every case of one host was skipped. */
static void add_nodes(struct suite *suite, const struct sb_report *report, struct sb_arena *arena)
{
    for (size_t i = 0; i < report->unpassed_count; i++) {
        const struct sb_node *node = &report->nodes[i];
        enum outcome outcome = report->verdict <= SB_REPORT_UNDECIDED ? SKIPPED
                               : node->verdict == SB_NODE_FAILED      ? FAILURE
                                                                      : ERROR;
        add_test(suite,
                 (struct test){"hosts", node->name, outcome, sb_node_verdict_names[node->verdict],
                               sb_node_explain(node, node->reason_count, arena), 0});
    }
}

void sb_report_write_junit(const struct sb_report *report, FILE *stream)
{
    struct sb_arena arena = {0};
    struct sb_text totals = {0};
    struct suite all = {0}, nodes = {0}, findings = {0};
    add_nodes(&nodes, report, &arena);
    add_suite(&all, "(hosts that did not pass)", &nodes);
    for (size_t i = 0; i < report->host_count; i++) {
        const struct sb_report_host *host = &report->hosts[i];
        struct suite suite = {0};
        for (size_t j = 0; j < host->case_count; j++)
            add_case(&suite, host, host->cases[j], &arena);
        add_suite(&all, host->label, &suite);
    }
    add_findings(&findings, report, &arena);
    if (report->comparison)
        add_comparison(&findings, report->comparison, &arena);
    add_suite(&all, "(findings)", &findings);
    add_totals(&totals, &all);
    fprintf(stream,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<testsuites name=\"simbench\"%s>\n%s</testsuites>\n",
            totals.data, sb_text_string(&all.body));
    sb_text_release(&totals);
    sb_text_release(&all.body);
    sb_arena_release(&arena);
}
