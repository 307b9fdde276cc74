/* A history for programs, as JSON and CSV: see history.h. */
#include <math.h>

#include "base/csv_write.h"
#include "compare/history.h"

enum {
    DOCUMENT_VERSION = 1,
};

static const char *better(const struct sb_figure *figure)
{
    return figure->higher_is_better ? "higher" : "lower";
}

static const char *commit_of(const struct sb_history_case *of)
{
    return *of->commit ? of->commit : NULL;
}

static void put_point(struct sb_csv_writer *csv, const struct sb_history_figure *figure,
                      const struct sb_history_point *point)
{
    const struct sb_figure *kind = &figure->terms[point->terms].figure;
    const char *cells[] = {point->of->run->id, point->of->run->started_at,
                           point->of->commit,  figure->platform,
                           figure->case_id,    figure->metric,
                           figure->coordinate};
    for (size_t i = 0; i < point->count; i++) {
        for (size_t j = 0; j < SB_COUNT(cells); j++)
            sb_csv_put_text(csv, cells[j]);
        sb_csv_put_integer(csv, point->repetitions[i]);
        sb_csv_put_number(csv, point->values[i]);
        sb_csv_put_text(csv, kind->unit);
        sb_csv_put_text(csv, better(kind));
        sb_csv_end_row(csv);
    }
}

void sb_history_write_csv(const struct sb_history *history, FILE *stream)
{
    struct sb_csv_writer csv = {.stream = stream};
    fputs("run,time,commit,platform,case,metric,coordinate,repetition,value,unit,better\n", stream);
    for (size_t i = 0; i < history->figure_count; i++)
        for (size_t j = 0; j < history->figures[i].point_count; j++)
            put_point(&csv, &history->figures[i], &history->figures[i].points[j]);
}

static cJSON *describe_figure(cJSON *list, const struct sb_history_figure *figure)
{
    cJSON *item = sb_json_add_object(list, NULL);
    sb_json_add_string(item, "platform", figure->platform);
    sb_json_add_string(item, "case", figure->case_id);
    sb_json_add_string(item, "metric", figure->metric);
    sb_json_add_string(item, "coordinate", figure->coordinate);
    return item;
}

static void describe_start(cJSON *item, const struct sb_history_case *before,
                           const struct sb_history_case *first)
{
    sb_json_add_string(item, "first_run", first->run->id);
    sb_json_add_string(item, "previous_run", before->run->id);
    sb_json_add_string(item, "commit_before", commit_of(before));
    sb_json_add_string(item, "commit_after", commit_of(first));
}

static void describe_change(cJSON *list, const struct sb_history_change *change)
{
    const struct sb_figure *kind = &change->figure->terms[change->first->terms].figure;
    cJSON *item = describe_figure(list, change->figure);
    sb_json_add_string(item, "kind", change->first < change->last ? "creep" : "step");
    sb_json_add_number(item, "ratio", change->ratio);
    describe_start(item, change->before->of, change->first->of);
    sb_json_add_string(item, "last_run", change->last->of->run->id);
    sb_json_add_string(item, "state", sb_history_change_state(change));
    sb_json_add_bool(item, "worse", change->found.is_worse);
    sb_json_add_number(item, "before", change->found.before);
    sb_json_add_number(item, "after", change->found.after);
    sb_json_add_string(item, "unit", kind->unit);
    sb_json_add_string(item, "better", better(kind));
}

static void describe_breaks(cJSON *list, const struct sb_history *history)
{
    for (size_t i = 0; i < history->break_count; i++) {
        const struct sb_history_break *each = &history->breaks[i];
        cJSON *item = sb_json_add_object(list, NULL);
        sb_json_add_string(item, "platform", each->platform);
        sb_json_add_string(item, "what", each->what);
        describe_start(item, each->before, each->first);
        sb_json_add_integer(item, "figure_count", (int64_t)each->figure_count);
    }
}

static void describe_figures(cJSON *root, const struct sb_history *history)
{
    cJSON *missing = sb_json_add_array(root, "missing"), *all = sb_json_add_array(root, "figures");
    for (size_t i = 0; i < history->figure_count; i++) {
        const struct sb_history_figure *figure = &history->figures[i];
        size_t missed = sb_history_runs_missed(history, figure);
        cJSON *item = describe_figure(all, figure);
        sb_json_add_integer(item, "run_count", (int64_t)figure->point_count);
        sb_json_add_number(item, "least_step_percent", 100 * figure->least_step);
        if (!missed)
            continue;
        item = describe_figure(missing, figure);
        sb_json_add_string(item, "last_run", history->runs[history->run_count - 1 - missed]->id);
        sb_json_add_integer(item, "runs_missed", (int64_t)missed);
    }
}

static void describe_runs(cJSON *list, const struct sb_history *history)
{
    for (size_t i = 0; i < history->run_count; i++) {
        const struct sb_history_run *run = history->runs[i];
        cJSON *item = sb_json_add_object(list, NULL);
        sb_json_add_string(item, "run_id", run->id);
        sb_json_add_string(item, "archive", run->name);
        sb_json_add_string(item, "time", run->finished_at);
        sb_json_add_string(item, "status", sb_campaign_status_name(run->status));
    }
}

cJSON *sb_history_describe(const struct sb_history *history)
{
    static const char *const verdicts[] = {[SB_HISTORY_PASSED] = "passed",
                                           [SB_HISTORY_REGRESSED] = "regressed",
                                           [SB_HISTORY_UNDECIDED] = "undecided"};
    cJSON *root = sb_json_object();
    struct sb_text summary = {0};
    sb_history_add_summary(history, &summary);
    sb_json_add_integer(root, "schema_version", DOCUMENT_VERSION);
    sb_json_add_bool(root, "passed", history->verdict == SB_HISTORY_PASSED);
    sb_json_add_string(root, "verdict", verdicts[history->verdict]);
    sb_json_add_string(root, "summary", summary.data);
    sb_text_release(&summary);
    cJSON *changes = sb_json_add_array(root, "changes");
    cJSON *unconfirmed = sb_json_add_array(root, "unconfirmed");
    for (size_t i = 0; i < history->change_count; i++) {
        const struct sb_history_change *change = &history->changes[i];
        describe_change(change->found.is_confirmed ? changes : unconfirmed, change);
    }
    describe_breaks(sb_json_add_array(root, "setup_changes"), history);
    describe_figures(root, history);
    describe_runs(sb_json_add_array(root, "runs"), history);
    return root;
}
