#include "bench/series_log.h"

#include <inttypes.h>
#include <math.h>

#include "host/sysfs.h"

static const struct sb_series_params *params_of(const struct sb_series_log *log)
{
    return log->lane->params;
}

void sb_series_log_say(const struct sb_series_log *log, const char *format, ...)
{
    struct sb_text line = {0};
    va_list arguments;
    sb_text_printf(&line, "%s: ", sb_device_label(&log->lane->device.choice).text);
    va_start(arguments, format);
    sb_text_vprintf(&line, format, arguments);
    va_end(arguments);
    log->results->sink.say(log->results->sink.context, line.data);
    sb_text_release(&line);
}

static void add_word(cJSON *row, const char *column, uint64_t word, unsigned bytes)
{
    char text[24];
    snprintf(text, sizeof text, "0x%0*" PRIx64, 2 * (int)bytes, word);
    sb_json_add_string(row, column, text);
}

static void add_damage(cJSON *row, const struct sb_damage *damage)
{
    if (!damage->place)
        return;
    sb_json_add_string(row, "wrong_in", damage->place);
    sb_json_add_integer(row, "offset_bytes", (int64_t)damage->mismatch.offset_bytes);
    add_word(row, "expected", damage->mismatch.expected, damage->word_bytes);
    add_word(row, "actual", damage->mismatch.actual, damage->word_bytes);
    sb_json_add_integer(row, "wrong_words", (int64_t)damage->wrong_words);
}

/* Rests do not count against the device, so it goes by the time spent working. */
static void judge_fall(struct sb_series_log *log, const struct sb_series_row *span, cJSON *row)
{
    struct sb_kind_totals *totals = &log->totals[span->kind];
    const char *kind = log->series->kinds[span->kind];
    double percent = sb_fall_add(&totals->fall, span->work / span->busy_s);
    bool is_fallen = percent >= params_of(log)->fall_percent;
    if (is_fallen) {
        sb_json_add_figure(row, "fall_percent", percent);
        totals->deepest_fall_percent = fmax(totals->deepest_fall_percent, percent);
    }
    if (is_fallen && !totals->is_fallen) {
        const char *reasons = sb_json_get_string(row, "throttle_reasons");
        sb_series_log_say(
            log, "warning: at %s, %s has stayed %.1f%% below its %s %s for %d rows; throttled: %s",
            sb_format_duration(span->end_s).text, kind, percent,
            sb_format_figure(totals->fall.held).text, log->series->rate_unit, SB_FALL_ROWS,
            reasons ? reasons : sb_json_get_text(row, "throttled"));
    }
    /* Half the way back, so that a rate near the threshold does not warn again and again. */
    totals->is_fallen =
        is_fallen || (totals->is_fallen && 2 * percent >= params_of(log)->fall_percent);
}

static void add_reasons(struct sb_series_log *log, struct sb_strings *known, const cJSON *row)
{
    struct sb_arena arena = {0};
    struct sb_strings reasons =
        sb_sysfs_split(sb_json_get_string(row, "throttle_reasons"), " ", &arena);
    for (size_t i = 0; i < reasons.count; i++)
        if (!sb_strings_contain(known, reasons.items[i]))
            sb_strings_add(known, sb_arena_strdup(&log->arena, reasons.items[i]), &log->arena);
    sb_arena_release(&arena);
}

static void add_to_totals(struct sb_series_log *log, const struct sb_series_row *span,
                          const cJSON *row)
{
    struct sb_kind_totals *totals = &log->totals[span->kind];
    double seconds = span->end_s - span->start_s, power_w = sb_json_get_number(row, "power_w");
    if (totals->rows++ == 0)
        totals->least_rate = totals->temperature_c = NAN;
    totals->work += span->work;
    totals->seconds += seconds;
    totals->least_rate = fmin(totals->least_rate, span->work / seconds);
    totals->ceiling_percent_s += sb_json_get_number(row, "ceiling_percent") * seconds;
    totals->temperature_c = fmax(totals->temperature_c, sb_json_get_number(row, "temperature_c"));
    totals->ecc_corrected = sb_json_get_number(row, "ecc_corrected");
    if (power_w > 0) {
        totals->power_sum_w += power_w;
        totals->power_rows++;
    }
    add_reasons(log, &totals->reasons, row);
}

static void note_latest(struct sb_series_log *log, const cJSON *row)
{
    const struct sb_series *series = log->series;
    double power_w = sb_json_get_number(row, "power_w");
    double temperature_c = sb_json_get_number(row, "temperature_c");
    const char *reasons = sb_json_get_string(row, "throttle_reasons");
    sb_text_truncate(&log->latest, 0);
    sb_text_printf(&log->latest, ", %s %s %s", sb_json_get_text(row, series->kind_column),
                   sb_format_figure(sb_json_get_number(row, series->rate_column)).text,
                   series->rate_unit);
    if (power_w > 0)
        sb_text_printf(&log->latest, ", %.0f W", power_w);
    if (temperature_c > 0)
        sb_text_printf(&log->latest, ", %.0f C", temperature_c);
    if (reasons)
        sb_text_printf(&log->latest, ", %s", reasons);
}

static cJSON *start_row(const struct sb_series_log *log, const struct sb_series_row *span)
{
    const struct sb_device *device = &log->lane->device;
    double seconds = span->end_s - span->start_s;
    cJSON *row = sb_device_describe(device, sb_json_object());
    sb_json_add_integer(row, "row", (int64_t)span->number);
    sb_json_add_number(row, "elapsed_s", ceil(span->end_s * 1e6) / 1e6);
    sb_json_add_figure(row, "span_s", seconds);
    sb_json_add_figure(row, "busy_percent", 100 * span->busy_s / seconds);
    if (device->info->workers)
        sb_json_add_integer(row, "threads", (int64_t)device->info->workers);
    sb_json_add_string(row, log->series->kind_column, log->series->kinds[span->kind]);
    sb_json_add_string(row, "result_scope", sb_scope_names[SIMRT_CLOCK_HOST]);
    sb_gauges_report(&log->gauges, row);
    return row;
}

bool sb_series_log_add(struct sb_series_log *log, const struct sb_series_row *span,
                       const struct sb_error *failure, struct sb_error *error)
{
    cJSON *row = start_row(log, span);
    sb_json_add_string(row, "check", failure ? "failed" : "passed");
    if (!failure)
        sb_json_add_figure(row, log->series->rate_column,
                           span->work / (span->end_s - span->start_s));
    log->series->describe(log->lane, span, row);
    if (failure) {
        add_damage(row, &span->damage);
        log->failure = *failure;
        log->failed_kind = span->kind;
    } else {
        judge_fall(log, span, row);
        note_latest(log, row);
    }
    add_to_totals(log, span, row);
    bool ok = log->results->sink.put_row(log->results->sink.context, row, error);
    cJSON_Delete(row);
    return ok;
}

void sb_series_log_progress(const struct sb_series_log *log, double elapsed_s)
{
    sb_series_log_say(log, "%s of %s%s", sb_format_duration(floor(elapsed_s)).text,
                      sb_format_duration(params_of(log)->duration_s).text,
                      sb_text_string(&log->latest));
}

static void add_totals(cJSON *row, const struct sb_device *device,
                       const struct sb_kind_totals *totals, bool passed)
{
    struct sb_text reasons = {0};
    sb_json_add_integer(row, "rows", (int64_t)totals->rows);
    if (passed) {
        sb_json_add_figure(row, "rate", totals->work / totals->seconds);
        sb_json_add_figure(row, "least", totals->least_rate);
        sb_device_add_share(device, totals->ceiling_percent_s / totals->seconds, row);
    }
    if (totals->deepest_fall_percent > 0)
        sb_json_add_figure(row, "fall_percent", totals->deepest_fall_percent);
    if (totals->power_rows)
        sb_json_add_figure(row, "power_w", totals->power_sum_w / (double)totals->power_rows);
    if (totals->rows)
        sb_json_add_number(row, "temperature_c", totals->temperature_c);
    if (totals->ecc_corrected > 0)
        sb_json_add_number(row, "ecc_corrected", totals->ecc_corrected);
    for (size_t i = 0; i < totals->reasons.count; i++) {
        sb_text_separate(&reasons, " ");
        sb_text_puts(&reasons, totals->reasons.items[i]);
    }
    sb_json_add_string(row, "throttle_reasons", reasons.data);
    sb_text_release(&reasons);
}

void sb_series_log_close(struct sb_series_log *log, unsigned due, bool faulty)
{
    bool is_wrong = log->failure.kind != SB_ERROR_NONE;
    for (int kind = 0; kind < SB_MAX_KINDS; kind++) {
        if (!log->totals[kind].rows && !(due >> kind & 1))
            continue;
        bool failed = is_wrong && kind == log->failed_kind;
        bool passed = log->totals[kind].rows && !is_wrong && !faulty;
        cJSON *row = sb_device_add_row(&log->lane->device, log->results);
        sb_json_add_string(row, log->series->kind_column, log->series->kinds[kind]);
        add_totals(row, &log->lane->device, &log->totals[kind], passed);
        if (!passed && !failed)
            sb_json_add_string(row, "check", "unfinished");
        else
            sb_results_set_check(log->results, row, failed ? &log->failure : NULL);
    }
    sb_text_release(&log->latest);
    sb_arena_release(&log->arena);
}
