#include "cmd/soak_summary.h"

#include <math.h>
#include <string.h>

#include "base/table.h"
#include "soak/verdict/judge.h"

/* A chart's height stands for this share of the peak at least, so that noise looks flat. */
#define LEAST_RANGE 0.04

enum {
    CHART_WIDTH = 24,
};

static void add_chart(struct sb_text *chart, const struct sb_trace *trace, double end_s)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    double sums[CHART_WIDTH] = {0}, counts[CHART_WIDTH] = {0}, lowest = INFINITY, highest = 0;
    size_t width = trace->count / 2 < CHART_WIDTH ? (trace->count + 1) / 2 : CHART_WIDTH;
    for (size_t i = 0; i < trace->count; i++) {
        double place = trace->points[i].at_s / fmax(end_s, 1e-9) * (double)width;
        size_t column = (size_t)fmin(place, (double)width - 1);
        sums[column] += trace->points[i].value;
        counts[column]++;
    }
    for (size_t i = 0; i < width; i++) {
        sums[i] /= counts[i];
        if (!i && width > 1)
            continue; /* the start would dwarf the rest */
        lowest = fmin(lowest, sums[i]);
        highest = fmax(highest, sums[i]);
    }
    double range = fmax(highest - lowest, LEAST_RANGE * highest);
    size_t top = SB_COUNT(bars) - 1;
    for (size_t i = 0; i < width; i++) {
        double height = fmin(fmax((sums[i] - lowest) / range, 0), 1);
        sb_text_puts(chart, counts[i] > 0 ? bars[(size_t)round((double)top * height)] : " ");
    }
}

static void add_amount(struct sb_table *table, enum sb_soak_column resource, double amount)
{
    sb_table_add(table, SB_STYLE_RIGHT, "%s",
                 isnan(amount) ? "" : sb_soak_format(resource, amount).text);
}

static void add_resource(struct sb_table *table, const cJSON *entry, enum sb_soak_column resource,
                         const struct sb_soak_samples *samples)
{
    const char *verdict = sb_json_get_text(entry, "verdict");
    struct sb_text chart = {0};
    add_chart(&chart, &samples->traces[resource], samples->last_s);
    sb_table_add(table, SB_STYLE_PLAIN, "%s", entry->string);
    sb_table_add(table, SB_STYLE_PLAIN, "%s", sb_text_string(&chart));
    add_amount(table, resource, sb_json_get_number(entry, "peak"));
    add_amount(table, resource, sb_json_get_number(entry, "slope_per_hour"));
    add_amount(table, resource, sb_json_get_number(entry, "allowed_per_hour"));
    sb_table_add(table,
                 strcmp(verdict, "bounded") == 0   ? SB_STYLE_GOOD
                 : strcmp(verdict, "growing") == 0 ? SB_STYLE_BAD
                                                   : SB_STYLE_WARNING,
                 "%s", verdict);
    sb_text_release(&chart);
}

static void print_resources(const cJSON *resources, const char *samples_path)
{
    static const char *const headings[] = {"RESOURCE", "OVER THE RUN", "PEAK",
                                           "PER HOUR", "ALLOWED",      "VERDICT"};
    struct sb_table table = {.columns = SB_COUNT(headings)};
    struct sb_soak_samples samples;
    /* The verdict has already said so if they cannot be read. */
    sb_soak_samples_read(&samples, samples_path, &(struct sb_error){0});
    for (size_t i = 0; i < table.columns; i++)
        sb_table_add(&table, i >= 2 && i <= 4 ? SB_STYLE_RIGHT : SB_STYLE_PLAIN, "%s", headings[i]);
    SB_SOAK_EACH_COLUMN (resource) {
        const cJSON *entry = sb_json_get(resources, sb_soak_columns[resource].name);
        if (entry)
            add_resource(&table, entry, resource, &samples);
    }
    if (samples.row_count)
        sb_table_print(&table, stdout);
    sb_table_release(&table);
    sb_soak_samples_release(&samples);
}

static void print_line(const char *label, const char *text)
{
    struct sb_text line = {0};
    struct sb_arena arena = {0};
    text = sb_masks_hide(NULL, text, &arena);
    sb_text_add_printable(&line, text, strlen(text));
    sb_arena_release(&arena);
    printf("%s: %s\n", label, sb_text_string(&line));
    sb_text_release(&line);
}

static void print_warnings(const cJSON *document)
{
    SB_JSON_EACH (warning, sb_json_get(document, "warnings"))
        print_line("warning", cJSON_IsString(warning) ? warning->valuestring : "");
}

static void print_gpu(const cJSON *gpu)
{
    struct sb_text line = {0}, reasons = {0};
    double power_w = sb_json_get_number(gpu, "max_power_w");
    double temperature_c = sb_json_get_number(gpu, "max_temperature_c");
    sb_text_puts(&line, sb_json_get_text(gpu, "uuid"));
    if (!isnan(power_w))
        sb_text_printf(&line, ", up to %.0f W", power_w);
    if (!isnan(temperature_c))
        sb_text_printf(&line, ", up to %.0f C", temperature_c);
    SB_JSON_EACH (reason, sb_json_get(gpu, "throttle")) {
        sb_text_separate(&reasons, ", ");
        sb_text_puts(&reasons, cJSON_IsString(reason) ? reason->valuestring : "?");
    }
    if (reasons.length)
        sb_text_printf(&line, "; clocks held by %s", reasons.data);
    print_line("gpu", sb_text_string(&line));
    sb_text_release(&line);
    sb_text_release(&reasons);
}

bool sb_soak_summary_print(const struct sb_record *record)
{
    struct sb_arena arena = {0};
    const cJSON *monitor = sb_json_get(record->root, "monitor");
    cJSON *verdict = monitor ? sb_document_read(sb_path_join(record->folder, SB_SOAK_FILE, &arena),
                                                SB_SOAK_VERSION, &(struct sb_error){0})
                             : NULL;
    bool found = verdict;
    if (found) {
        printf("\nSoak of %s/%s %s after %s\n", sb_json_get_text(record->root, "platform"),
               sb_json_get_text(record->root, "id"),
               strcmp(sb_json_get_text(verdict, "status"), "inconclusive") == 0
                   ? "is inconclusive"
                   : sb_json_get_text(verdict, "status"),
               sb_format_duration(sb_json_get_number(verdict, "duration_s")).text);
        print_resources(sb_json_get(verdict, "resources"),
                        sb_path_join(record->folder, SB_SAMPLES_FILE, &arena));
        SB_JSON_EACH (gpu, sb_json_get(monitor, "gpus"))
            print_gpu(gpu);
        print_warnings(record->root);
        print_warnings(verdict);
        SB_JSON_EACH (finding, sb_json_get(verdict, "findings"))
            print_line(sb_json_get_text(finding, "classification"),
                       sb_json_get_text(finding, "reason"));
    }
    cJSON_Delete(verdict);
    sb_arena_release(&arena);
    return found;
}
