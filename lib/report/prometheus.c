#include "report/prometheus.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "base/units.h"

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

static double unix_time_s(const char *timestamp)
{
    struct tm parts = {0};
    return strptime(timestamp, "%Y-%m-%dT%H:%M:%S", &parts) ? (double)timegm(&parts) : NAN;
}

static void write_campaign(struct writer *writer, const struct sb_archive *archive,
                           const struct sb_tally *tally)
{
    const struct sb_selection *selection = &archive->request.selection;
    const cJSON *program = sb_json_get(archive->campaign, "simbench");
    bool filtered =
        selection->platforms.count || selection->suites.count || selection->case_globs.count;
    start_family(writer, "simbench_campaign_info", "The campaign that these figures are from.");
    add_label(writer, "run_id", archive->request.run_id);
    add_label(writer, "kind", sb_json_get_text(archive->campaign, "kind"));
    add_label(writer, "status", sb_campaign_status_name(tally->status));
    add_label(writer, "profile", selection->profile);
    add_label(writer, "filtered", filtered ? "true" : "false");
    add_label(writer, "version", sb_json_get_text(program, "version"));
    end_sample(writer, 1);

    start_family(writer, "simbench_campaign_passed", "1 if the campaign passed, and else 0.");
    end_sample(writer, tally->status == SB_CAMPAIGN_PASSED);

    start_family(writer, "simbench_campaign_finished_timestamp_seconds", "When it ended.");
    end_sample(writer, unix_time_s(sb_json_get_text(archive->campaign, "finished_at")));

    start_family(writer, "simbench_campaign_cases", "How many of its cases have each status.");
    for (int i = 0; i < SB_STATUS_COUNT; i++) {
        add_label(writer, "status", sb_statuses[i].name);
        end_sample(writer, (double)tally->counts[i]);
    }
}

static void add_case_labels(struct writer *writer, const struct sb_entry *entry)
{
    add_label(writer, "platform", entry->host->name);
    add_label(writer, "case", entry->variant->id);
    add_label(writer, "repetition", sb_format_number((double)entry->repetition).text);
}

static void write_status(struct writer *writer, const struct sb_entry *entry,
                         const struct sb_record *record)
{
    add_case_labels(writer, entry);
    add_label(writer, "suite", entry->variant->definition->suite);
    add_label(writer, "status", sb_statuses[record->status].name);
    end_sample(writer, 1);
}

static void write_duration(struct writer *writer, const struct sb_entry *entry,
                           const struct sb_record *record)
{
    add_case_labels(writer, entry);
    end_sample(writer, sb_json_get_number(record->root, "duration_s"));
}

static void write_figures(struct writer *writer, const struct sb_entry *entry,
                          const struct sb_record *record)
{
    static const char *const labels[] = {"metric", "coordinate", "unit", "better"};
    if (!sb_statuses[record->status].has_metrics)
        return;
    SB_JSON_EACH (measurement, sb_json_get(record->root, "measurements")) {
        add_case_labels(writer, entry);
        for (size_t i = 0; i < SB_COUNT(labels); i++)
            add_label(writer, labels[i], sb_json_get_text(measurement, labels[i]));
        end_sample(writer, sb_json_get_number(measurement, "value"));
    }
}

static const struct {
    const char *name, *help;
    void (*write)(struct writer *writer, const struct sb_entry *entry,
                  const struct sb_record *record);
} case_families[] = {
    {"simbench_case_status", "1, with the case's status as a label.", write_status},
    {"simbench_case_duration_seconds", "How long the case's command ran.", write_duration},
    {"simbench_metric_value", "A row of metrics.csv, in the unit of its label.", write_figures},
};

bool sb_prometheus_write(const struct sb_archive *archive, const struct sb_tally *tally,
                         FILE *stream, struct sb_error *error)
{
    struct writer writer = {.stream = stream};
    write_campaign(&writer, archive, tally);
    /* A family's samples must stand together, so the records are read once for each. */
    for (size_t i = 0; i < SB_COUNT(case_families); i++) {
        start_family(&writer, case_families[i].name, case_families[i].help);
        SB_PLAN_EACH (entry, &archive->plan) {
            struct sb_record record;
            bool ok = sb_record_read(&record, archive, entry, error);
            if (ok)
                case_families[i].write(&writer, entry, &record);
            sb_record_release(&record);
            if (!ok)
                return false;
        }
    }
    return true;
}
