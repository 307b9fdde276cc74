#include "contract/judge.h"

#include <math.h>

#include "base/units.h"
#include "contract/lines.h"
#include "contract/open.h"
#include "contract/text/screen.h"

/* The judges of a whole contract, or those that one pass over a source serves. */
struct panel {
    struct sb_artifact_judge **artifacts;
    size_t artifact_count;
    struct sb_metric_judge **metrics;
    size_t metric_count;
};

/* The answers to `when` and `unless`, so that a file is searched once for each pattern. */
struct gates {
    const struct sb_scene *scene;
    struct sb_dictionary asked;
    enum answer {
        NOT_FOUND,
        FOUND,
        UNREADABLE
    } * answers;
};

static bool (*const readers[])(struct sb_rows *, struct sb_error *) = {
    [SB_FORMAT_CSV] = sb_rows_read_csv,
    [SB_FORMAT_JSON] = sb_rows_read_json,
    [SB_FORMAT_TEXT] = sb_rows_read_text,
};

static struct panel empty_panel(size_t artifact_room, size_t metric_room, struct sb_arena *arena)
{
    return (struct panel){
        .artifacts = sb_arena_alloc(arena, artifact_room, sizeof(struct sb_artifact_judge *)),
        .metrics = sb_arena_alloc(arena, metric_room, sizeof(struct sb_metric_judge *)),
    };
}

static void take_row(struct sb_rows *rows)
{
    const struct panel *panel = rows->context;
    for (size_t i = 0; i < panel->artifact_count; i++)
        sb_artifact_judge_row(panel->artifacts[i], rows);
    for (size_t i = 0; i < panel->metric_count; i++)
        sb_metric_judge_row(panel->metrics[i], rows);
}

/* A fault of the file itself is told once, by the first that reads it. */
static struct sb_findings *first_findings(const struct panel *panel)
{
    return panel->artifact_count ? &panel->artifacts[0]->findings : &panel->metrics[0]->findings;
}

static void read_rows(const struct sb_source *source, FILE *stream, struct panel *panel)
{
    struct sb_error error;
    struct sb_rows rows = {source, stream, take_row, panel, .faults = first_findings(panel)};
    rows.values = sb_arena_alloc(&rows.arena, source->slot_count, sizeof *rows.values);
    for (size_t slot = 0; slot < source->slot_count; slot++)
        rows.values[slot] = (struct sb_value){.text = "", .thousands = source->layout.thousands};
    bool whole = readers[source->layout.format](&rows, &error);
    if (!whole)
        sb_findings_add(rows.faults, "%s", error.message);
    whole &= !rows.has_malformed;
    for (size_t i = 0; whole && i < panel->artifact_count; i++)
        sb_artifact_judge_end(panel->artifacts[i], &rows);
    for (size_t i = 0; whole && i < panel->metric_count; i++)
        sb_metric_judge_end(panel->metrics[i], &rows);
    sb_text_release(&rows.path);
    sb_arena_release(&rows.arena);
}

/* Without escape sequences, but with what was later written over. */
static FILE *open_as_printed(const struct sb_scene *scene, const struct sb_location *location,
                             struct sb_error *error)
{
    FILE *stream = sb_scene_open(scene, location, error);
    return stream ? sb_screen_open(stream, false, error) : NULL;
}

/* What was written over is no figure, but it was once shown, so a threshold still holds for it. */
static void bound_overwritten(const struct sb_scene *scene, struct sb_metric_judge *judge)
{
    struct sb_error error;
    struct sb_metric_judge again, *only = &again;
    const struct sb_source *source = judge->metric->source;
    FILE *stream = open_as_printed(scene, &source->location, &error);
    if (!stream) {
        sb_findings_add(&judge->findings, "%s", error.message);
        return;
    }
    sb_metric_judge_init(&again, judge->metric, judge->findings.judgement);
    read_rows(source, stream, &(struct panel){.metrics = &only, .metric_count = 1});
    judge->thresholds = again.thresholds;
    sb_metric_judge_release(&again);
    fclose(stream);
}

static void judge_source(const struct sb_source *source, const struct sb_scene *scene,
                         struct panel *panel)
{
    struct sb_error error;
    FILE *stream = sb_scene_open(scene, &source->location, &error);
    bool is_read = source->layout.format;
    for (size_t i = 0; stream && i < panel->artifact_count; i++) {
        sb_artifact_judge_file(panel->artifacts[i], fileno(stream), scene->at_run_time);
        is_read |= sb_artifact_has_lines(panel->artifacts[i]->artifact);
    }
    if (stream && is_read)
        stream = sb_screen_open(stream, source->layout.format == SB_FORMAT_TEXT, &error);
    if (!stream) {
        sb_findings_add(first_findings(panel), "%s", error.message);
        return;
    }
    for (size_t i = 0; i < panel->artifact_count; i++)
        if (sb_artifact_has_lines(panel->artifacts[i]->artifact))
            sb_lines_judge(panel->artifacts[i]->artifact, stream, &panel->artifacts[i]->findings);
    if (source->layout.format)
        read_rows(source, stream, panel);
    bool was_drawn = fileno(stream) < 0;
    fclose(stream);
    /* A pattern has its source to itself. */
    if (source->layout.text && was_drawn && sb_bounds_exist(&panel->metrics[0]->metric->bounds) &&
        !panel->metrics[0]->thresholds.count)
        bound_overwritten(scene, panel->metrics[0]);
}

static enum answer ask(struct gates *gates, const struct sb_location *location, const char *pattern,
                       struct sb_findings *findings)
{
    struct sb_arena *arena = gates->asked.arena;
    size_t count = gates->asked.count;
    size_t number =
        sb_dictionary_number(&gates->asked, sb_arena_printf(arena, "%d%s\n%s", location->origin,
                                                            location->path, pattern));
    if (number < count)
        return gates->answers[number];
    struct sb_error error;
    bool is_found = false;
    FILE *stream = open_as_printed(gates->scene, location, &error);
    bool ok = stream && sb_lines_find(stream, pattern, &is_found, &error);
    if (!ok)
        sb_findings_add(findings, "%s", error.message);
    if (stream)
        fclose(stream);
    return *SB_ARENA_PUSH(arena, gates->answers, count) = !ok        ? UNREADABLE
                                                          : is_found ? FOUND
                                                                     : NOT_FOUND;
}

static bool applies(struct gates *gates, const struct sb_line_condition *gate,
                    const struct sb_source *source, struct sb_findings *findings)
{
    return (!gate->when || ask(gates, &source->location, gate->when, findings) == FOUND) &&
           (!gate->unless || ask(gates, &source->location, gate->unless, findings) == NOT_FOUND);
}

static void select_judges(const struct panel *all, const struct sb_source *source,
                          struct gates *gates, struct panel *panel)
{
    panel->artifact_count = panel->metric_count = 0;
    for (size_t i = 0; i < all->artifact_count; i++) {
        struct sb_artifact_judge *judge = all->artifacts[i];
        if (judge->artifact->source == source &&
            applies(gates, &judge->artifact->gate, source, &judge->findings))
            panel->artifacts[panel->artifact_count++] = judge;
    }
    for (size_t i = 0; i < all->metric_count; i++) {
        struct sb_metric_judge *judge = all->metrics[i];
        if (judge->metric->source == source &&
            applies(gates, &judge->metric->gate, source, &judge->findings))
            panel->metrics[panel->metric_count++] = judge;
    }
}

/* Of a metric's entries, the first that has a figure for a coordinate gives it. */
static void drop_repeats(struct sb_judgement *judgement)
{
    struct sb_dictionary figures = {0};
    struct sb_text key = {0};
    for (size_t i = 0; i < judgement->measurement_count; i++, key.length = 0) {
        const struct sb_measurement *found = &judgement->measurements[i];
        size_t count = figures.count;
        sb_text_printf(&key, "%s\n%s", found->metric, found->coordinate);
        if (sb_dictionary_number(&figures, key.data) == count)
            judgement->measurements[count] = *found;
    }
    judgement->measurement_count = figures.count;
    sb_dictionary_release(&figures);
    sb_text_release(&key);
}

/* Though a metric may find nothing, a case with metrics must have measured something, and a
 * threshold must have been tried. */
static void check_figures(const struct sb_contract *contract, struct sb_judgement *judgement)
{
    struct sb_dictionary names = {0};
    struct sb_findings findings = {judgement, .artifact = contract->metrics->artifact};
    for (size_t i = 0; i < judgement->measurement_count; i++)
        sb_dictionary_number(&names, judgement->measurements[i].metric);
    if (!judgement->measurement_count)
        sb_findings_add(&findings, "none of the metrics found a figure");
    for (size_t i = 0; i < contract->metric_count && !findings.count; i++) {
        const struct sb_metric *metric = &contract->metrics[i];
        if (sb_bounds_exist(&metric->bounds) &&
            sb_dictionary_find(&names, metric->name, strlen(metric->name)) == SB_NOT_FOUND)
            sb_findings_add(&findings, "metric '%s' has a threshold, but found no figure",
                            sb_excerpt(metric->name).text);
    }
    sb_findings_deliver(&findings);
    sb_dictionary_release(&names);
}

static void bound_measure(const struct sb_bounds *bounds, const struct sb_measure_info *info,
                          double value, struct sb_judgement *judgement)
{
    struct sb_findings findings = {judgement, "measure", info->name, .threshold = true};
    struct sb_formatted text = sb_format_number(value);
    struct sb_value shown = {.number.nearest = value};
    if (sb_bounds_hold(bounds, shown.number))
        return;
    sb_value_init(&shown, SB_VALUE_NUMBER, text.text, strlen(text.text));
    struct sb_text *message = sb_findings_begin(&findings);
    sb_text_puts(message, "it ");
    sb_bounds_explain(bounds, &shown, message);
    sb_text_printf(message, " %s", info->unit);
    sb_findings_end(&findings);
    sb_findings_deliver(&findings);
}

/* A host may lack a counter. That fails the case if it leaves a threshold untried, or no figure. */
static void add_measures(const struct sb_contract *contract, const struct sb_scene *scene,
                         struct sb_judgement *judgement)
{
    struct sb_findings findings = {judgement, .artifact = "measure"};
    bool has_any = contract->metric_count;
    for (unsigned i = 0; i < SB_MEASURE_COUNT; i++)
        has_any |= (contract->measures & SB_MEASURE_BIT(i)) && isfinite(scene->measured[i]);
    for (unsigned i = 0; i < SB_MEASURE_COUNT; i++) {
        const struct sb_measure_info *info = &sb_measures[i];
        double value = scene->measured[i];
        if (!(contract->measures & SB_MEASURE_BIT(i)))
            continue;
        if (isfinite(value)) {
            bound_measure(&contract->measure_bounds[i], info, value, judgement);
            *SB_ARENA_PUSH(&judgement->arena, judgement->measurements,
                           judgement->measurement_count) =
                (struct sb_measurement){info->name, "", value, info->step, info->unit, "lower"};
        } else if (!has_any || sb_bounds_exist(&contract->measure_bounds[i])) {
            sb_findings_add(&findings, "'%s' was not measured", info->name);
        }
    }
    sb_findings_deliver(&findings);
}

static bool is_broken(const struct sb_judgement *judgement)
{
    for (size_t i = 0; i < judgement->violation_count; i++)
        if (!judgement->violations[i].threshold && !judgement->violations[i].run_time_only)
            return true;
    return false;
}

void sb_contract_judge(const struct sb_contract *contract, const struct sb_scene *scene,
                       struct sb_judgement *judgement)
{
    struct sb_arena arena = {0};
    struct gates gates = {scene, .asked.arena = &arena};
    struct panel all = empty_panel(contract->artifact_count, contract->metric_count, &arena);
    struct panel panel = empty_panel(contract->artifact_count, contract->metric_count, &arena);
    for (size_t i = 0; i < contract->artifact_count; i++, all.artifact_count++) {
        all.artifacts[i] = sb_arena_alloc(&arena, 1, sizeof **all.artifacts);
        sb_artifact_judge_init(all.artifacts[i], &contract->artifacts[i], judgement);
    }
    for (size_t i = 0; i < contract->metric_count; i++, all.metric_count++) {
        all.metrics[i] = sb_arena_alloc(&arena, 1, sizeof **all.metrics);
        sb_metric_judge_init(all.metrics[i], &contract->metrics[i], judgement);
    }
    for (const struct sb_source *source = contract->sources; source; source = source->next) {
        if (!scene->at_run_time && source->location.origin == SB_ORIGIN_EXTERNAL)
            continue;
        select_judges(&all, source, &gates, &panel);
        if (panel.artifact_count + panel.metric_count)
            judge_source(source, scene, &panel);
    }
    for (size_t i = 0; i < all.artifact_count; i++)
        sb_artifact_judge_deliver(all.artifacts[i]);
    for (size_t i = 0; i < all.metric_count; i++)
        sb_metric_judge_deliver(all.metrics[i]);
    if (contract->repeats_names)
        drop_repeats(judgement);
    if (contract->metric_count && !is_broken(judgement))
        check_figures(contract, judgement);
    add_measures(contract, scene, judgement);
    sb_arena_release(&arena);
}

void sb_judgement_release(struct sb_judgement *judgement)
{
    sb_arena_release(&judgement->arena);
    *judgement = (struct sb_judgement){0};
}
