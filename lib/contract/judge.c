#include "contract/judge.h"

#include "contract/open.h"

/* The judges of a whole contract, or those that one pass over a source serves. */
struct panel {
    struct sb_artifact_judge **artifacts;
    size_t artifact_count;
    struct sb_metric_judge **metrics;
    size_t metric_count;
};

static bool (*const readers[])(struct sb_rows *, struct sb_error *) = {
    [SB_FORMAT_CSV] = sb_rows_read_csv,
    [SB_FORMAT_JSON] = sb_rows_read_json,
    [SB_FORMAT_LINES] = sb_rows_read_lines,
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

/* Reads the file once, and leaves on the panel only the metrics that need it again. */
static void run_pass(const struct sb_source *source, FILE *stream, struct panel *panel)
{
    struct sb_error error;
    struct sb_rows rows = {source, stream, take_row, panel, .faults = first_findings(panel)};
    rows.values = sb_arena_alloc(&rows.arena, source->slot_count, sizeof *rows.values);
    rewind(stream);
    bool whole = readers[source->layout.format](&rows, &error);
    if (!whole)
        sb_findings_add(rows.faults, "%s", error.message);
    whole &= !rows.has_malformed;

    size_t repeating = 0;
    for (size_t i = 0; whole && i < panel->artifact_count; i++)
        sb_artifact_judge_end(panel->artifacts[i], &rows);
    for (size_t i = 0; whole && i < panel->metric_count; i++) {
        sb_metric_judge_end(panel->metrics[i], &rows);
        if (panel->metrics[i]->repeating)
            panel->metrics[repeating++] = panel->metrics[i];
    }
    panel->artifact_count = 0;
    panel->metric_count = repeating;
    sb_arena_release(&rows.arena);
}

static void judge_source(const struct sb_source *source, const struct sb_scene *scene,
                         struct panel *panel)
{
    struct sb_error error;
    FILE *stream = sb_scene_open(scene, &source->location, &error);
    if (!stream) {
        sb_findings_add(first_findings(panel), "%s", error.message);
        return;
    }
    for (size_t i = 0; i < panel->artifact_count; i++)
        sb_artifact_judge_file(panel->artifacts[i], fileno(stream), scene->at_run_time);
    while (source->layout.format && panel->artifact_count + panel->metric_count)
        run_pass(source, stream, panel);
    fclose(stream);
}

static void select_judges(const struct panel *all, const struct sb_source *source,
                          struct panel *panel)
{
    panel->artifact_count = panel->metric_count = 0;
    for (size_t i = 0; i < all->artifact_count; i++)
        if (all->artifacts[i]->artifact->source == source)
            panel->artifacts[panel->artifact_count++] = all->artifacts[i];
    for (size_t i = 0; i < all->metric_count; i++)
        if (all->metrics[i]->metric->source == source)
            panel->metrics[panel->metric_count++] = all->metrics[i];
}

void sb_contract_judge(const struct sb_contract *contract, const struct sb_scene *scene,
                       struct sb_judgement *judgement)
{
    struct sb_arena arena = {0};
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
        select_judges(&all, source, &panel);
        if (scene->at_run_time || source->location.origin != SB_ORIGIN_EXTERNAL)
            judge_source(source, scene, &panel);
    }
    for (size_t i = 0; i < all.artifact_count; i++)
        sb_artifact_judge_deliver(all.artifacts[i]);
    for (size_t i = 0; i < all.metric_count; i++)
        sb_metric_judge_deliver(all.metrics[i]);
    sb_arena_release(&arena);
}

void sb_judgement_release(struct sb_judgement *judgement)
{
    sb_arena_release(&judgement->arena);
    *judgement = (struct sb_judgement){0};
}
