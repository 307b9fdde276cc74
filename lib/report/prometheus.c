#include <math.h>
#include <string.h>

#include "base/units.h"
#include "contract/dictionary.h"
#include "core/clock.h"
#include "report/formats.h"
#include "report/nodes.h"

struct writer {
    FILE *stream;
    const char *family;
    struct sb_text labels; /* of the sample to come */
};

static void start_family(struct writer *writer, const char *name, const char *help)
{
    writer->family = name;
    fprintf(writer->stream, "# HELP %s %s\n# TYPE %s gauge\n", name, help, name);
}

/* Printable first, as in the archive's tables, so a value holds no line break. */
static void add_label(struct writer *writer, const char *name, const char *value)
{
    struct sb_text printable = {0};
    sb_text_add_printable(&printable, value, strlen(value));
    sb_text_separate(&writer->labels, ",");
    sb_text_printf(&writer->labels, "%s=\"", name);
    for (const char *at = sb_text_string(&printable); *at; at++) {
        if (*at == '\\' || *at == '"')
            sb_text_puts(&writer->labels, "\\");
        sb_text_add(&writer->labels, at, 1);
    }
    sb_text_puts(&writer->labels, "\"");
    sb_text_release(&printable);
}

/* What is unknown has no sample. */
static void end_sample(struct writer *writer, double value)
{
    bool labelled = writer->labels.length;
    if (isfinite(value))
        fprintf(writer->stream, "%s%s%s%s %s\n", writer->family, labelled ? "{" : "",
                sb_text_string(&writer->labels), labelled ? "}" : "", sb_format_number(value).text);
    sb_text_release(&writer->labels);
}

static void write_nodes(struct writer *writer, const struct sb_report *report)
{
    struct sb_arena arena = {0};
    start_family(writer, "simbench_host_passed", "1 if the host passed, and else 0.");
    for (const struct sb_node *node = report->nodes; node != report->nodes + report->node_count;
         node++) {
        add_label(writer, "host", node->name);
        add_label(writer, "verdict", sb_node_verdict_names[node->verdict]);
        add_label(writer, "reason", sb_excerpt(sb_node_explain(node, 1, &arena)).text);
        end_sample(writer, node->verdict == SB_NODE_PASSED);
    }
    sb_arena_release(&arena);
}

/* Archives from several machines may agree in every label, and a series must not repeat. */
static void write_archives(struct writer *writer, const struct sb_report *report)
{
    struct sb_dictionary seen = {0};
    start_family(writer, "simbench_campaign_info", "A campaign that these figures are from.");
    for (size_t i = 0; i < report->archive_count; i++) {
        const struct sb_archive *archive = report->archives[i]->archive;
        const struct sb_selection *selection = &archive->request.selection;
        add_label(writer, "run_id", archive->request.run_id);
        add_label(writer, "kind", sb_json_get_text(archive->campaign, "kind"));
        add_label(writer, "status", sb_campaign_status_name(report->archives[i]->tally->status));
        add_label(writer, "profile", selection->profile);
        add_label(writer, "filtered", sb_selection_is_filtered(selection) ? "true" : "false");
        add_label(writer, "version",
                  sb_json_get_text(sb_json_get(archive->campaign, "simbench"), "version"));
        size_t known = seen.count;
        end_sample(writer, sb_dictionary_number(&seen, writer->labels.data) == known ? 1 : NAN);
    }
    sb_dictionary_release(&seen);
}

static void write_campaign(struct writer *writer, const struct sb_report *report)
{
    start_family(writer, "simbench_campaign_passed", "1 if the campaign passed, and else 0.");
    end_sample(writer, report->tally.status == SB_CAMPAIGN_PASSED);

    start_family(writer, "simbench_campaign_finished_timestamp_seconds", "When it ended.");
    end_sample(writer, sb_clock_parse(report->archives[report->archive_count - 1]->finished_at));

    start_family(writer, "simbench_campaign_cases", "How many of its cases have each status.");
    for (int i = 0; i < SB_STATUS_COUNT; i++) {
        add_label(writer, "status", sb_statuses[i].name);
        end_sample(writer, (double)report->tally.counts[i]);
    }

    if (report->tally.attempts) {
        start_family(writer, "simbench_campaign_attempts", "How many earlier tries it has kept.");
        end_sample(writer, (double)report->tally.attempts);
    }

    start_family(writer, "simbench_campaign_anomalies", "How many anomalies it has.");
    end_sample(writer, (double)(report->anomaly_count + report->grave_difference_count));
}

static void write_anomalies(struct writer *writer, const struct sb_report *report)
{
    start_family(writer, "simbench_anomaly", "1 for each anomaly, with its kind as the reason.");
    for (size_t i = 0; i < report->anomaly_count; i++) {
        const struct sb_peer *peer = report->anomalies[i].peer;
        add_label(writer, "platform", peer->host->label);
        add_label(writer, "case", peer->result->id);
        add_label(writer, "metric", peer->figure->metric);
        add_label(writer, "coordinate", peer->figure->coordinate);
        add_label(writer, "reason", sb_anomaly_kind_names[report->anomalies[i].kind]);
        end_sample(writer, 1);
    }
    for (size_t i = 0; i < report->difference_count; i++) {
        add_label(writer, "platform", report->differences[i].label);
        add_label(writer, "metric", report->differences[i].fact);
        add_label(writer, "reason", "inventory");
        end_sample(writer, report->differences[i].grave ? 1 : NAN);
    }
}

static void add_case_labels(struct writer *writer, const char *host,
                            const struct sb_case_evidence *result, int64_t repetition)
{
    add_label(writer, "platform", host);
    add_label(writer, "case", result->id);
    add_label(writer, "repetition", sb_format_number((double)repetition).text);
}

static void write_statuses(struct writer *writer, const char *host,
                           const struct sb_case_evidence *result)
{
    for (size_t i = 0; i < result->trial_count; i++) {
        add_case_labels(writer, host, result, result->trials[i].entry->repetition);
        add_label(writer, "suite", result->definition->suite);
        add_label(writer, "status", sb_statuses[result->trials[i].status].name);
        end_sample(writer, 1);
    }
}

static void write_durations(struct writer *writer, const char *host,
                            const struct sb_case_evidence *result)
{
    for (size_t i = 0; i < result->trial_count; i++) {
        add_case_labels(writer, host, result, result->trials[i].entry->repetition);
        end_sample(writer, result->trials[i].duration_s);
    }
}

static void write_figures(struct writer *writer, const char *host,
                          const struct sb_case_evidence *result)
{
    for (size_t i = 0; i < result->figure_count; i++) {
        const struct sb_figure *figure = &result->figures[i];
        for (size_t j = 0; j < figure->count; j++) {
            add_case_labels(writer, host, result, figure->repetitions[j]);
            add_label(writer, "metric", figure->metric);
            add_label(writer, "coordinate", figure->coordinate);
            add_label(writer, "unit", figure->unit);
            add_label(writer, "better", figure->higher_is_better ? "higher" : "lower");
            end_sample(writer, figure->values[j]);
        }
    }
}

static const struct {
    const char *name, *help;
    void (*write)(struct writer *writer, const char *host, const struct sb_case_evidence *result);
} case_families[] = {
    {"simbench_case_status", "1, with the case's status as a label.", write_statuses},
    {"simbench_case_duration_seconds", "How long the case's command ran.", write_durations},
    {"simbench_metric_value", "A row of metrics.csv, in the unit of its label.", write_figures},
};

void sb_report_write_prometheus(const struct sb_report *report, FILE *stream)
{
    struct writer writer = {.stream = stream};
    write_nodes(&writer, report);
    write_archives(&writer, report);
    write_campaign(&writer, report);
    write_anomalies(&writer, report);
    if (report->comparison) {
        start_family(&writer, "simbench_comparison_passed",
                     "1 if the comparison passed, and else 0.");
        end_sample(&writer, report->comparison->passed);
        start_family(&writer, "simbench_comparison_undecided",
                     "1 if it passed but leaves a regression open, and else 0.");
        end_sample(&writer, sb_comparison_is_undecided(report->comparison));
    }
    for (size_t i = 0; i < SB_COUNT(case_families); i++) {
        start_family(&writer, case_families[i].name, case_families[i].help);
        for (size_t j = 0; j < report->host_count; j++)
            for (size_t k = 0; k < report->hosts[j].case_count; k++)
                case_families[i].write(&writer, report->hosts[j].label, report->hosts[j].cases[k]);
    }
}
