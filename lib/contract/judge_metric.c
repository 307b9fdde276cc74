#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/stats.h"
#include "base/units.h"
#include "contract/coordinate.h"
#include "contract/judge.h"

void sb_metric_judge_init(struct sb_metric_judge *judge, const struct sb_metric *metric,
                          struct sb_judgement *judgement)
{
    *judge = (struct sb_metric_judge){
        .metric = metric,
        .findings = {judgement, metric->artifact, metric->name},
        .thresholds = {judgement, metric->artifact, metric->name, .threshold = true},
        .figures = {metric, &judge->findings, {&metric->measure}},
    };
}

static void add_place(const struct sb_metric_judge *judge, const char *before, enum sb_axes which,
                      struct sb_text *text)
{
    struct sb_text coordinate = {0};
    sb_coordinate_add(judge->metric, judge->key.data, which, &coordinate);
    if (coordinate.length)
        sb_text_printf(text, "%s%s", before, sb_excerpt(coordinate.data).text);
    sb_text_release(&coordinate);
}

static void report_threshold(struct sb_metric_judge *judge, const struct sb_rows *rows,
                             struct sb_number number)
{
    const struct sb_metric *metric = judge->metric;
    struct sb_value shown = rows->values[metric->slot];
    struct sb_formatted converted = sb_format_number(number.nearest);
    struct sb_text *text = sb_rows_begin_finding(rows, metric->slot, &judge->thresholds);
    if (!text)
        return;
    if (!shown.form || shown.number.nearest != number.nearest)
        sb_value_init(&shown, SB_VALUE_NUMBER, converted.text, strlen(converted.text));
    shown.number = number;
    sb_bounds_explain(&metric->bounds, &shown, text);
    if (*metric->unit)
        sb_text_printf(text, " %s", sb_excerpt(metric->unit).text);
    add_place(judge, ", at ", SB_AXES_OWN, text);
    sb_findings_end(&judge->thresholds);
}

static void check_unique(struct sb_metric_judge *judge, const struct sb_rows *rows)
{
    struct sb_text place = {0};
    sb_coordinate_add(judge->metric, judge->key.data, SB_AXES_UNIQUE, &place);
    uint64_t earlier = sb_repeats_note(&judge->repeats, &place, rows->line);
    sb_text_release(&place);
    struct sb_text *text = earlier == SB_NO_INDEX ? NULL : sb_findings_begin(&judge->findings);
    if (!text)
        return;
    sb_rows_add_place(rows, text);
    add_place(judge, ": ", SB_AXES_UNIQUE, text);
    sb_text_printf(text, " is a duplicate of line %" PRIu64 ", but must be unique", earlier);
    sb_findings_end(&judge->findings);
}

static struct sb_series *series_for_key(struct sb_metric_judge *judge)
{
    size_t count = judge->coordinates.count;
    if (count && !judge->metric->axis_count)
        return judge->series;
    size_t number =
        sb_dictionary_add(&judge->coordinates, sb_text_string(&judge->key), judge->key.length);
    if (number == count) {
        if ((count & (count - 1)) == 0)
            judge->series = sb_memory_resize(judge->series, 2 * count + 1, sizeof *judge->series);
        judge->series[count] = (struct sb_series){.step = INFINITY};
    }
    return &judge->series[number];
}

static void take_value(struct sb_metric_judge *judge, const struct sb_rows *rows)
{
    const struct sb_metric *metric = judge->metric;
    struct sb_quantity figure;
    if (!sb_figure_read(&judge->figures, rows, &figure) ||
        (metric->axis_count && !sb_coordinate_take(metric, rows, &judge->key, &judge->findings)))
        return;
    judge->row_count++;
    if (metric->has_unique)
        check_unique(judge, rows);
    if (!sb_bounds_hold(&metric->bounds, figure.numeral.number))
        report_threshold(judge, rows, figure.numeral.number);
    struct sb_series *series = series_for_key(judge);
    if ((series->count & (series->count - 1)) == 0)
        series->values = sb_memory_resize(series->values, 2 * series->count + !series->count,
                                          sizeof *series->values);
    series->values[series->count++] = figure.numeral.number.nearest;
    series->step = figure.step < series->step ? figure.step : series->step;
}

void sb_metric_judge_row(struct sb_metric_judge *judge, const struct sb_rows *rows)
{
    const struct sb_metric *metric = judge->metric;
    if (metric->source->slots[metric->slot].reach != SB_REACH_DOCUMENT &&
        sb_rows_match(rows, &metric->filter, &judge->findings))
        take_value(judge, rows);
}

static void report_not_found(struct sb_metric_judge *judge)
{
    const struct sb_metric *metric = judge->metric;
    const struct sb_text_layout *text = metric->source->layout.text;
    if (text)
        sb_findings_add(&judge->findings, "not found: no line matches '%s'",
                        sb_excerpt(text->row.pattern->text).text);
    else
        sb_findings_add(&judge->findings, "not found: no row%s has a value in '%s'",
                        metric->filter.count ? " matching 'where'" : "",
                        sb_excerpt(metric->source->slots[metric->slot].name).text);
}

void sb_metric_judge_end(struct sb_metric_judge *judge, const struct sb_rows *rows)
{
    const struct sb_metric *metric = judge->metric;
    if (metric->source->slots[metric->slot].reach == SB_REACH_DOCUMENT)
        take_value(judge, rows);
    else
        sb_figure_check_late_unit(&judge->figures, rows);
    if (!judge->findings.count && !judge->row_count && !metric->is_optional && metric->rows.min)
        report_not_found(judge);
    else if (!judge->findings.count && (judge->row_count || !metric->is_optional))
        sb_row_count_check(&metric->rows, judge->row_count, false, &judge->findings);
    judge->complete = !judge->findings.count;
}

/* Each series' coordinate. It has the axes that only tell rows apart where two would else be equal.
 */
static const char **name_series(const struct sb_metric_judge *judge, struct sb_arena *arena,
                                struct sb_arena *scratch)
{
    size_t count = judge->coordinates.count;
    const char **names = sb_arena_alloc(scratch, count, sizeof *names);
    size_t *numbers = sb_arena_alloc(scratch, count, sizeof *numbers);
    size_t *sharers = sb_arena_alloc(scratch, count, sizeof *sharers);
    struct sb_dictionary plain = {0};
    struct sb_text name = {0};
    for (size_t i = 0; i < count; i++) {
        sb_coordinate_add(judge->metric, sb_dictionary_key(&judge->coordinates, i).text,
                          SB_AXES_OWN, &name);
        names[i] = sb_text_finish(&name, arena);
        sharers[numbers[i] = sb_dictionary_number(&plain, names[i])]++;
    }
    for (size_t i = 0; i < count; i++) {
        if (sharers[numbers[i]] == 1)
            continue;
        sb_coordinate_add(judge->metric, sb_dictionary_key(&judge->coordinates, i).text,
                          SB_AXES_ALL, &name);
        names[i] = sb_text_finish(&name, arena);
    }
    sb_dictionary_release(&plain);
    return names;
}

static void deliver_measurements(const struct sb_metric_judge *judge)
{
    const struct sb_metric *metric = judge->metric;
    struct sb_judgement *judgement = judge->findings.judgement;
    struct sb_arena *arena = &judgement->arena, scratch = {0};
    struct sb_measurement measurement = {.metric = sb_arena_strdup(arena, metric->name),
                                         .unit = sb_arena_strdup(arena, metric->unit),
                                         .better = metric->better};
    const char **names = name_series(judge, arena, &scratch);
    for (size_t i = 0; i < judge->coordinates.count; i++) {
        const struct sb_series *series = &judge->series[i];
        measurement.coordinate = names[i];
        measurement.value = sb_stats_select_median(series->values, series->count);
        measurement.step = series->step;
        *SB_ARENA_PUSH(arena, judgement->measurements, judgement->measurement_count) = measurement;
    }
    sb_arena_release(&scratch);
}

void sb_metric_judge_deliver(struct sb_metric_judge *judge)
{
    sb_findings_deliver(&judge->findings);
    sb_findings_deliver(&judge->thresholds);
    if (judge->complete)
        deliver_measurements(judge);
    sb_metric_judge_release(judge);
}

void sb_metric_judge_release(struct sb_metric_judge *judge)
{
    for (size_t i = 0; i < judge->coordinates.count; i++)
        free(judge->series[i].values);
    free(judge->series);
    sb_dictionary_release(&judge->coordinates);
    sb_repeats_release(&judge->repeats);
    sb_text_release(&judge->figures.unit);
    sb_text_release(&judge->key);
}
