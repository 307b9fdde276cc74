/* Takes from each archive what a history needs of it. */
#include "compare/history.h"

#include <math.h>

#include "base/stats.h"
#include "compare/estimate.h"

bool sb_history_input_read(struct sb_history_input *input, const struct sb_evidence *evidence,
                           struct sb_error *error)
{
    *input = (struct sb_history_input){.evidence = evidence};
    struct sb_arena *arena = &input->arena;
    input->settings = sb_arena_alloc(arena, evidence->host_count, sizeof(void *));
    for (size_t i = 0; i < evidence->host_count; i++) {
        const struct sb_host_evidence *host = &evidence->hosts[i];
        struct sb_machine machine = sb_machine_copy(&host->machine, arena);
        input->settings[i] = sb_arena_alloc(arena, host->case_count, sizeof **input->settings);
        for (size_t j = 0, count; j < host->case_count; j++) {
            struct sb_history_setting *setting = &input->settings[i][j];
            setting->machine = machine;
            sb_case_compared_figures(&host->cases[j], &count);
            if (count && !sb_case_terms_read(&setting->terms, &host->cases[j], arena, error))
                return false;
        }
    }
    return true;
}

static void note(struct sb_text *bar, const char *what, const char *before, const char *after)
{
    if (strcmp(before, after) == 0)
        return;
    sb_text_separate(bar, "; ");
    sb_text_printf(bar, "%s: %s -> %s", what, before, after);
}

/* An imported run has no host. It would be like every other, and so hide how those differ. */
static void compare_settings(const struct sb_history_setting *a, const struct sb_history_setting *b,
                             struct sb_text *bar)
{
    note(bar, "host", a->machine.known ? "known" : "unknown",
         b->machine.known ? "known" : "unknown");
    sb_machines_compare(NULL, &a->machine, &b->machine, bar);
    sb_case_terms_compare(NULL, NULL, (struct sb_case_terms[]){a->terms, b->terms}, bar);
}

static void compare_figures(const struct sb_history_terms *a, const struct sb_history_terms *b,
                            struct sb_text *bar)
{
    note(bar, "unit", a->figure.unit, b->figure.unit);
    note(bar, "better", a->figure.higher_is_better ? "higher" : "lower",
         b->figure.higher_is_better ? "higher" : "lower");
    sb_devices_compare((const struct sb_machine *[]){&a->setting->machine, &b->setting->machine},
                       (struct sb_case_terms[]){a->setting->terms, b->setting->terms}, &a->figure,
                       &b->figure, bar);
}

void sb_history_terms_compare(const struct sb_history_terms *a, const struct sb_history_terms *b,
                              struct sb_text *bar)
{
    compare_settings(a->setting, b->setting, bar);
    compare_figures(a, b, bar);
}

static bool are_alike(const struct sb_history_terms *known, const struct sb_history_terms *terms,
                      const struct sb_history_case *of)
{
    struct sb_history_setting *setting = known->setting;
    struct sb_text bar = {0};
    if (setting->checked != of) {
        compare_settings(setting, terms->setting, &bar);
        setting->checked = of;
        setting->is_alike = !bar.length;
    }
    if (setting->is_alike)
        compare_figures(known, terms, &bar);
    bool alike = setting->is_alike && !bar.length;
    sb_text_release(&bar);
    return alike;
}

static const char *copy_text(const char *text, struct sb_arena *arena)
{
    return text ? sb_arena_strdup(arena, text) : NULL;
}

static void *copy_array(const void *items, size_t count, size_t size, struct sb_arena *arena)
{
    return memcpy(sb_arena_alloc(arena, count, size), items, count * size);
}

/* One case of the archive that is being added. */
struct adding {
    struct sb_history *history;
    const struct sb_case_evidence *result;
    struct sb_history_setting *setting;
    const struct sb_history_case *of;
    bool has_new_terms;
};

static size_t find_terms(struct adding *adding, struct sb_history_figure *followed,
                         const struct sb_figure *figure)
{
    struct sb_arena *arena = &adding->history->arena;
    struct sb_history_terms terms = {adding->setting, *figure};
    for (size_t i = followed->terms_count; i--;)
        if (are_alike(&followed->terms[i], &terms, adding->of))
            return i;
    terms.figure = (struct sb_figure){
        .unit = copy_text(figure->unit, arena),
        .higher_is_better = figure->higher_is_better,
        .measure = figure->measure,
        .device = copy_text(figure->device, arena),
        .device_name = copy_text(figure->device_name, arena),
        .gpu = figure->gpu
                   ? &terms.setting->machine.gpus[figure->gpu - adding->result->host->machine.gpus]
                   : NULL,
    };
    *SB_ARENA_PUSH(arena, followed->terms, followed->terms_count) = terms;
    adding->has_new_terms = true;
    return followed->terms_count - 1;
}

static struct sb_history_figure *find_figure(const struct adding *adding,
                                             const struct sb_figure *figure)
{
    struct sb_history *history = adding->history;
    struct sb_arena *arena = &history->arena;
    const char *parts[] = {adding->result->host->name, adding->result->id, figure->metric,
                           figure->coordinate};
    struct sb_text key = {0};
    for (size_t i = 0; i < SB_COUNT(parts); i++)
        sb_dictionary_add_part(&key, parts[i], strlen(parts[i]));
    size_t number = sb_dictionary_add(&history->figure_numbers, key.data, key.length);
    sb_text_release(&key);
    if (number == history->figure_count)
        *SB_ARENA_PUSH(arena, history->figures, history->figure_count) =
            (struct sb_history_figure){.platform = copy_text(parts[0], arena),
                                       .case_id = copy_text(parts[1], arena),
                                       .metric = copy_text(parts[2], arena),
                                       .coordinate = copy_text(parts[3], arena)};
    return &history->figures[number];
}

static struct sb_run_value value_of(const struct adding *adding, const struct sb_figure *figure)
{
    double percent = sb_case_terms_tolerance(&adding->setting->terms, figure->metric);
    bool is_memory = figure->measure == &sb_measures[SB_MAX_RSS];
    bool is_time = figure->measure == &sb_measures[SB_WALL_TIME] ||
                   figure->measure == &sb_measures[SB_CPU_TIME];
    return (struct sb_run_value){
        .value = figure->median,
        .threshold = (isnan(percent) ? adding->history->threshold_percent : percent) / 100,
        .printed_step = isfinite(figure->step) ? figure->step : 0,
        .least_difference = is_memory ? sb_least_rss_bytes(adding->result)
                            : is_time ? SB_LEAST_APART_S
                                      : 0,
        .floor = is_memory ? adding->result->rss_floor_bytes : -INFINITY,
    };
}

static void add_point(struct adding *adding, const struct sb_figure *figure)
{
    struct sb_arena *arena = &adding->history->arena;
    struct sb_history_figure *followed = find_figure(adding, figure);
    *SB_ARENA_PUSH(arena, followed->points, followed->point_count) = (struct sb_history_point){
        .of = adding->of,
        .terms = find_terms(adding, followed, figure),
        .judged = value_of(adding, figure),
        .values = copy_array(figure->values, figure->count, sizeof(double), arena),
        .repetitions = copy_array(figure->repetitions, figure->count, sizeof(int64_t), arena),
        .count = figure->count,
    };
}

/* The median of the member of struct sb_repetition at that offset, or NaN. */
static double typical_value(const struct sb_case_evidence *result, size_t offset,
                            struct sb_arena *scratch)
{
    double *known = sb_arena_alloc(scratch, result->trial_count, sizeof *known);
    size_t count = 0;
    for (size_t i = 0; i < result->trial_count; i++) {
        memcpy(&known[count], (const char *)&result->trials[i] + offset, sizeof *known);
        count += isnan(known[count]) ? 0 : 1;
    }
    return count ? sb_stats_median(known, count) : NAN;
}

#define TYPICAL(member)                                                                            \
    .member = typical_value(result, offsetof(struct sb_repetition, member), scratch)

static void add_case(struct adding *adding, const struct sb_history_run *run,
                     struct sb_arena *scratch)
{
    const struct sb_case_evidence *result = adding->result;
    struct sb_arena *arena = &adding->history->arena;
    struct sb_history_case of = {
        .run = run,
        .commit = copy_text(result->host->machine.commit, arena),
        .clean = result->host->machine.clean,
        .typical = {TYPICAL(duration_s), TYPICAL(cpu_s), TYPICAL(host_state.probe_s),
                    TYPICAL(host_state.cpu_wait_s), TYPICAL(host_state.steal_s),
                    TYPICAL(host_state.disk_wait_s)},
    };
    adding->of = copy_array(&of, 1, sizeof of, arena);
    size_t count;
    const struct sb_figure *figures = sb_case_compared_figures(result, &count);
    for (size_t i = 0; i < count; i++)
        add_point(adding, &figures[i]);
}

/* NULL for a copy. */
static const struct sb_history_run *add_run(struct sb_history *history,
                                            const struct sb_evidence *evidence)
{
    struct sb_arena *arena = &history->arena;
    struct sb_text campaign = {0};
    sb_json_print_compact(evidence->archive->campaign, &campaign);
    size_t number = sb_dictionary_add(&history->run_numbers, campaign.data, campaign.length);
    sb_text_release(&campaign);
    if (number < history->run_count) {
        history->copy_count++;
        return NULL;
    }
    struct sb_history_run *run = sb_arena_alloc(arena, 1, sizeof *run);
    *run = (struct sb_history_run){
        .name = copy_text(evidence->name, arena),
        .id = copy_text(evidence->archive->request.run_id, arena),
        .started_at = copy_text(evidence->started_at, arena),
        .finished_at = copy_text(evidence->finished_at, arena),
        .status = evidence->tally->status,
        .is_imported = evidence->archive->request.is_imported,
        .given = history->run_count + history->copy_count,
    };
    history->runs = sb_arena_grow(arena, (void *)history->runs, history->run_count, sizeof(void *));
    return history->runs[history->run_count++] = run;
}

void sb_history_add(struct sb_history *history, struct sb_history_input *input)
{
    const struct sb_evidence *evidence = input->evidence;
    const struct sb_history_run *run = add_run(history, evidence);
    struct adding adding = {.history = history};
    for (size_t i = 0; run && i < evidence->host_count; i++)
        for (size_t j = 0; j < evidence->hosts[i].case_count; j++) {
            adding.result = &evidence->hosts[i].cases[j];
            adding.setting = &input->settings[i][j];
            add_case(&adding, run, &input->arena);
        }
    if (adding.has_new_terms) {
        *SB_ARENA_PUSH(&history->arena, history->kept, history->kept_count) = input->arena;
        input->arena = (struct sb_arena){0};
    }
}

void sb_history_release(struct sb_history *history)
{
    for (size_t i = 0; i < history->kept_count; i++)
        sb_arena_release(&history->kept[i]);
    sb_dictionary_release(&history->run_numbers);
    sb_dictionary_release(&history->figure_numbers);
    sb_arena_release(&history->arena);
    *history = (struct sb_history){0};
}
