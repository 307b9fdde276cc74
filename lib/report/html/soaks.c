/* What was watched over time: each soak's resources with their trends, and each burn-in. */
#include <math.h>
#include <string.h>

#include "base/stats.h"
#include "evidence/sheet.h"
#include "report/html/bins.h"
#include "report/html/plot.h"
#include "report/html/sections.h"
#include "soak/verdict/judge.h"

enum {
    MOST_SOAKS = 8,
    MOST_REMARKS = 12,
    LEAST_SAMPLES = 5, /* for a chart */
};

struct soak {
    const char *host;
    const struct sb_case_evidence *result;
    const struct sb_repetition *trial;
};

static const char *tone_of(const char *verdict)
{
    return strcmp(verdict, "bounded") == 0   ? "good"
           : strcmp(verdict, "growing") == 0 ? "bad"
                                             : "warn";
}

static const char *amount(struct sb_page *page, enum sb_soak_column resource, const cJSON *entry,
                          const char *key)
{
    double value = sb_json_get_number(entry, key);
    return isfinite(value) ? sb_arena_strdup(&page->arena, sb_soak_format(resource, value).text)
                           : "unknown";
}

static void put_resources(struct sb_page *page, const cJSON *resources)
{
    if (!sb_json_first(resources))
        return;
    sb_page_put(page, "<table class=\"words\"><thead><tr><th>Resource</th><th>Verdict</th>"
                      "<th>Growth an hour (95%% interval)</th><th>Allowed</th></tr></thead>\n");
    SB_SOAK_EACH_COLUMN (resource) {
        const cJSON *entry = sb_json_get(resources, sb_soak_columns[resource].name);
        const char *verdict = sb_json_get_text(entry, "verdict");
        if (!entry)
            continue;
        sb_page_put(page, "<tr><th>%s <small class=\"beside\">peak %s</small></th><td>",
                    sb_soak_columns[resource].label, amount(page, resource, entry, "peak"));
        sb_page_badge(page, tone_of(verdict), verdict);
        sb_page_put(page, "</td><td>%s", amount(page, resource, entry, "slope_per_hour"));
        if (isfinite(sb_json_get_number(entry, "slope_low_per_hour")))
            sb_page_put(page, " <small class=\"beside\">(%s to %s)</small>",
                        amount(page, resource, entry, "slope_low_per_hour"),
                        amount(page, resource, entry, "slope_high_per_hour"));
        sb_page_put(page, "</td><td>%s</td></tr>\n",
                    amount(page, resource, entry, "allowed_per_hour"));
    }
    sb_page_put(page, "</table>\n");
}

static void read_traces(const char *folder, struct sb_trace *traces)
{
    struct sb_sheet sheet;
    double last_s = 0;
    sb_sheet_open(&sheet, folder, SB_SAMPLES_FILE);
    while (sb_sheet_next(&sheet)) {
        double at_s = sb_sheet_number(&sheet, sb_soak_columns[SB_SOAK_ELAPSED_S].name);
        if (!(at_s >= last_s))
            continue;
        last_s = at_s;
        for (int i = 0; i < SB_SOAK_COLUMN_COUNT; i++) {
            double value = sb_sheet_number(&sheet, sb_soak_columns[i].name);
            if (!isnan(value))
                sb_trace_add(&traces[i], at_s, value);
        }
    }
    sb_sheet_release(&sheet);
}

/* The verdict keeps only the slope, so the line is laid where half of the samples are above it. */
static const struct sb_point *lay_trend(struct sb_page *page, const struct sb_trace *trace,
                                        const cJSON *entry)
{
    double from_s = sb_json_get_number(entry, "from_s"), middle_s = (from_s + trace->last_s) / 2;
    double slope = sb_json_get_number(entry, "slope_per_hour");
    size_t first = sb_trace_find(trace, from_s), count = trace->count - first;
    if (!isfinite(slope * middle_s) || !count)
        return NULL;
    double *levels = sb_arena_alloc(&page->arena, count, sizeof *levels);
    for (size_t i = 0; i < count; i++) {
        const struct sb_point *point = &trace->points[first + i];
        levels[i] = point->value - slope * (point->at_s - middle_s) / 3600;
    }
    double level = sb_stats_median(levels, count);
    struct sb_point *trend = sb_arena_alloc(&page->arena, 3, sizeof *trend);
    for (int i = 0; i < 3; i++) {
        double hours = (i - 1) * (middle_s - from_s) / 3600;
        trend[i] =
            (struct sb_point){middle_s + hours * 3600, level + slope * hours,
                              level + sb_json_get_number(entry, "slope_low_per_hour") * hours,
                              level + sb_json_get_number(entry, "slope_high_per_hour") * hours};
    }
    return trend;
}

static void put_culprits(struct sb_page *page, enum sb_soak_column resource, const cJSON *culprits)
{
    if (!sb_json_first(culprits))
        return;
    sb_page_put(
        page,
        "<figure class=\"half\"><h4>Who holds the growth of %s</h4><table class=\"words\"><thead>"
        "<tr><th>Share</th><th>Process</th><th>What</th></tr></thead>\n",
        sb_soak_columns[resource].label);
    SB_JSON_EACH (culprit, culprits) {
        double pid = sb_json_get_number(culprit, "pid");
        sb_page_put(page, "<tr><td>%s%%</td><td>%s <code>%s</code></td><td>%s",
                    sb_format_figure(round(100 * sb_json_get_number(culprit, "share"))).text,
                    pid > 0 ? sb_format_number(pid).text : "", sb_json_get_text(culprit, "command"),
                    sb_json_get_text(culprit, "what"));
        SB_JSON_EACH (call, sb_json_get(culprit, "stack"))
            sb_page_put(page, "<code>%s</code><br>", cJSON_IsString(call) ? call->valuestring : "");
        sb_page_put(page, "</td></tr>\n");
    }
    sb_page_put(page, "</table></figure>\n");
}

/* `entry` is NULL for what is not judged. */
static void put_chart(struct sb_page *page, const char *where, enum sb_soak_column column,
                      const struct sb_trace *trace, const cJSON *entry)
{
    struct sb_text caption = {0};
    struct sb_plot plot = {
        .x = {.name = "time", .kind = SB_AXIS_SECONDS, .from_zero = true},
        .y = {.name = sb_soak_columns[column].label,
              .unit = sb_soak_columns[column].symbol ? sb_soak_columns[column].symbol : "",
              .kind = sb_soak_is_bytes(column) ? SB_AXIS_BYTES : SB_AXIS_WHOLE},
        .lines = &(struct sb_plot_line){.points = trace->points, .count = trace->count},
        .line_count = 1,
        .of_samples = true,
        .trend = lay_trend(page, trace, entry),
    };
    sb_page_figure_begin(
        page, sb_soak_columns[column].label,
        sb_page_join(page, where, sb_page_count(page, (size_t)trace->sample_count, "sample")),
        false);
    if (entry)
        sb_text_printf(&caption, "%s.", sb_json_get_text(entry, "reason"));
    else
        sb_text_puts(&caption, "Sampled, and not judged.");
    if (plot.trend)
        sb_text_puts(&caption, " The trend has the verdict's slope and 95% interval, and spans "
                               "what was judged; the start and the exit may lie below the axis.");
    sb_plot_draw(page, &plot, &caption);
    sb_page_figure_end(page, &caption);
    put_culprits(page, column, sb_json_get(entry, "culprits"));
}

/* The table says enough of a count that stayed level, and of a burn-in's own bounded resources. */
static bool is_worth_a_chart(enum sb_soak_column resource, const struct sb_trace *trace,
                             const cJSON *entry, bool is_burn_in)
{
    if (is_burn_in && strcmp(sb_json_get_text(entry, "verdict"), "bounded") == 0)
        return false;
    size_t first = sb_trace_find(trace, sb_json_get_number(entry, "from_s"));
    return sb_soak_is_bytes(resource) || sb_trace_least(trace, first, trace->count - first) <
                                             sb_trace_greatest(trace, first, trace->count);
}

static void put_charts(struct sb_page *page, const char *where, const char *folder,
                       const cJSON *resources, bool is_burn_in, bool with_gauges)
{
    struct sb_trace traces[SB_SOAK_COLUMN_COUNT] = {0};
    read_traces(folder, traces);
    with_gauges = with_gauges && traces[SB_SOAK_FDS_GPU].peak + traces[SB_SOAK_GPU_BYTES].peak > 0;
    for (enum sb_soak_column column = 0; column < SB_SOAK_COLUMN_COUNT; column++) {
        const struct sb_trace *trace = &traces[column];
        const cJSON *entry = sb_json_get(resources, sb_soak_columns[column].name);
        bool is_wanted = entry ? is_worth_a_chart(column, trace, entry, is_burn_in)
                               : sb_soak_columns[column].symbol && with_gauges;
        if (trace->count >= LEAST_SAMPLES && is_wanted)
            put_chart(page, where, column, trace, entry);
        sb_trace_release(&traces[column]);
    }
}

static void put_remarks(struct sb_page *page, const struct sb_repetition *trial,
                        const cJSON *verdict)
{
    struct sb_strings warnings = {0};
    for (size_t i = 0; i < trial->warnings.count; i++)
        sb_strings_add(&warnings, trial->warnings.items[i], &page->arena);
    SB_JSON_EACH (warning, sb_json_get(verdict, "warnings"))
        if (cJSON_IsString(warning))
            sb_strings_add(&warnings, warning->valuestring, &page->arena);
    sb_strings_sort_unique(&warnings);
    SB_JSON_EACH (finding, sb_json_get(verdict, "findings"))
        sb_page_put(page, "<p class=\"remark\"><b>%s</b>: %s</p>\n",
                    sb_json_get_text(finding, "classification"),
                    sb_json_get_text(finding, "reason"));
    for (size_t i = 0; i < warnings.count && i < MOST_REMARKS; i++)
        sb_page_put(page, "<p class=\"remark\"><b>warning</b>: %s</p>\n", warnings.items[i]);
    sb_page_left_out(page, MOST_REMARKS, warnings.count, "warnings", "soak.json has them all.");
}

/* A workload that streams may be a probe, unless it is soaked. */
static bool is_burn_in(const struct sb_case_evidence *result)
{
    return sb_workload_has(result->workload, SB_TRAIT_SERIES) ||
           (sb_workload_has(result->workload, SB_TRAIT_STREAMS) && result->definition->soak);
}

static void put_soak(struct sb_page *page, const struct soak *soak)
{
    const struct sb_case_evidence *result = soak->result;
    const char *folder = sb_page_folder(page, result, soak->trial);
    cJSON *verdict = sb_document_read(sb_path_join(folder, SB_SOAK_FILE, &page->arena),
                                      SB_SOAK_VERSION, &(struct sb_error){0});
    struct sb_masks masks = sb_archive_masks(result->host->evidence->archive, soak->trial->entry);
    sb_masks_hide_in_json(&masks, cJSON_GetObjectItemCaseSensitive(verdict, "findings"));
    sb_masks_release(&masks);
    const cJSON *resources = sb_json_get(verdict, "resources");
    const char *where = sb_arena_printf(&page->arena, "%s on %s", result->id, soak->host);
    sb_page_put(page, "<h3>%s <small>%s", where, sb_format_duration(soak->trial->duration_s).text);
    if (result->trial_count > 1)
        sb_page_put(page, ", repetition %zu", (size_t)soak->trial->entry->repetition);
    if (verdict)
        sb_page_put(page, ", soak %s", sb_json_get_text(verdict, "status"));
    sb_page_put(page, "</small> ");
    sb_page_status(page, soak->trial->status);
    sb_page_put(page, "</h3>\n");
    put_remarks(page, soak->trial, verdict);
    put_resources(page, resources);
    sb_page_put(page, "<div class=\"figures\">\n");
    bool has_gauges = is_burn_in(result) && sb_html_burn_in(page, where, result, soak->trial);
    if (verdict)
        put_charts(page, where, folder, resources, is_burn_in(result), !has_gauges);
    sb_page_put(page, "</div>\n");
    cJSON_Delete(verdict);
}

struct search {
    struct sb_bins soaks, ids, anomalous;
    size_t unpassed;
};

/* Those that did not pass, then those with an anomaly or a warning, then one of each case. */
static void add_soaks(struct sb_page *page, struct search *search, const char *host,
                      const struct sb_case_evidence *result)
{
    bool has_anomaly = sb_bins_add(&search->anomalous, NULL, "%p", (const void *)result)->count > 1;
    for (size_t i = 0; i < result->trial_count; i++) {
        const struct sb_repetition *trial = &result->trials[i];
        if (!(trial->duration_s >= 0) || sb_statuses[trial->status].class == SB_CLASS_SKIPPED)
            continue;
        struct soak *soak = sb_arena_alloc(&page->arena, 1, sizeof *soak);
        *soak = (struct soak){host, result, trial};
        bool unpassed = trial->status != SB_RECORDED;
        bool is_first = sb_bins_add(&search->ids, NULL, "%s %d", result->id, unpassed)->count == 1;
        sb_bins_add(&search->soaks, soak, "%zu", search->soaks.count)->rank =
            8U * unpassed + 4U * has_anomaly + 2U * is_first + (trial->warnings.count > 0);
        search->unpassed += unpassed;
    }
}

void sb_html_soaks(struct sb_page *page)
{
    const struct sb_report *report = page->report;
    const struct sb_bins empty = {.keys.arena = &page->arena};
    struct search search = {empty, empty, empty, 0};
    for (size_t i = 0; i < report->anomaly_count; i++)
        sb_bins_add(&search.anomalous, NULL, "%p", (const void *)report->anomalies[i].peer->result);
    for (size_t i = 0; i < report->host_count; i++) {
        const struct sb_report_host *host = &report->hosts[i];
        for (size_t j = 0; j < host->case_count; j++)
            if (host->cases[j]->definition->soak || is_burn_in(host->cases[j]))
                add_soaks(page, &search, host->label, host->cases[j]);
    }
    size_t shown = sb_bins_choose(&search.soaks, MOST_SOAKS);
    for (size_t i = 0; i < shown; i++)
        put_soak(page, search.soaks.bins[i].items[0]);
    sb_page_left_out(page, shown, search.soaks.count, "soaks and burn-ins",
                     sb_arena_printf(&page->arena, "Of those, %zu did not pass.",
                                     search.unpassed > shown ? search.unpassed - shown : 0));
}
