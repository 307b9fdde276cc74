#include "evidence/figure.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "base/stats.h"

/* The pair "KEY=VALUE" inside the coordinate, or NULL. */
static const char *find_pair(const char *coordinate, const char *key)
{
    for (const char *at = coordinate; *at; at += strcspn(at, ";"), at += *at == ';')
        if (sb_string_starts_with(at, key) && at[strlen(key)] == '=')
            return at;
    return NULL;
}

const char *sb_coordinate_get(const char *coordinate, const char *key, struct sb_arena *arena)
{
    const char *at = find_pair(coordinate, key);
    struct sb_text value = {0};
    if (!at)
        return NULL;
    for (at += strlen(key) + 1; *at && *at != ';'; at++) {
        char byte = *at;
        if (byte == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            byte = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        }
        sb_text_add(&value, &byte, 1);
    }
    return sb_text_finish(&value, arena);
}

const char *sb_coordinate_without(const char *coordinate, const char *key, struct sb_arena *arena)
{
    const char *pair = find_pair(coordinate, key);
    if (!pair)
        return coordinate;
    const char *rest = pair + strcspn(pair, ";");
    size_t before = (size_t)(pair - coordinate);
    return *rest ? sb_arena_printf(arena, "%.*s%s", (int)before, coordinate, rest + 1)
                 : sb_arena_copy(arena, coordinate, before ? before - 1 : 0);
}

struct sb_figure sb_figure_of_measure(enum sb_measure measure)
{
    const struct sb_measure_info *info = &sb_measures[measure];
    return (struct sb_figure){info->name, "", info->unit, .step = info->step, .measure = info};
}

void sb_figure_add_value(struct sb_figure *figure, double value, int64_t repetition,
                         struct sb_arena *arena)
{
    size_t count = figure->count;
    *SB_ARENA_PUSH(arena, figure->repetitions, count) = repetition;
    *SB_ARENA_PUSH(arena, figure->values, figure->count) = value;
}

struct sb_figure *sb_figure_unhindered(struct sb_figure *figure, struct sb_arena *arena)
{
    if (!figure->unhindered) {
        figure->unhindered = sb_arena_alloc(arena, 1, sizeof *figure);
        *figure->unhindered = sb_figure_of_measure(SB_WALL_TIME);
    }
    return figure->unhindered;
}

static void add_runs(struct sb_figure *figure, const cJSON *runs, struct sb_arena *arena)
{
    int64_t run = 0;
    SB_JSON_EACH (value, runs)
        if (++run && sb_json_is_number(value))
            sb_figure_add_value(figure, value->valuedouble, run, arena);
}

size_t sb_figure_number(struct sb_dictionary *numbers, const char *metric, const char *coordinate)
{
    struct sb_text key = {0};
    sb_dictionary_add_part(&key, metric, strlen(metric));
    sb_dictionary_add_part(&key, coordinate, strlen(coordinate));
    size_t number = sb_dictionary_add(numbers, key.data, key.length);
    sb_text_release(&key);
    return number;
}

static struct sb_figure first_of(const cJSON *measurement, unsigned measures,
                                 struct sb_arena *arena)
{
    const char *metric = sb_json_get_text(measurement, "metric"),
               *coordinate = sb_json_get_text(measurement, "coordinate");
    if (measures && (measures & SB_MEASURE_BIT(sb_measure_find(metric))))
        return sb_figure_of_measure(sb_measure_find(metric));
    return (struct sb_figure){
        .metric = sb_arena_strdup(arena, metric),
        .coordinate = sb_arena_strdup(arena, coordinate),
        .unit = sb_arena_strdup(arena, sb_json_get_text(measurement, "unit")),
        .higher_is_better = strcmp(sb_json_get_text(measurement, "better"), "higher") == 0,
        .device = sb_coordinate_get(coordinate, "device", arena),
        .step = NAN,
    };
}

void sb_figures_add_record(struct sb_figure **figures, size_t *count, struct sb_dictionary *numbers,
                           const cJSON *record, int64_t repetition, struct sb_arena *arena)
{
    unsigned measures = sb_measures_wanted(record);
    const cJSON *runs = sb_json_get(record, "runs");
    SB_JSON_EACH (measurement, sb_json_get(record, "measurements")) {
        const char *metric = sb_json_get_text(measurement, "metric");
        size_t number =
            sb_figure_number(numbers, metric, sb_json_get_text(measurement, "coordinate"));
        if (number == *count)
            *SB_ARENA_PUSH(arena, *figures, *count) = first_of(measurement, measures, arena);
        struct sb_figure *figure = &(*figures)[number];
        size_t known = figure->count;
        figure->step = fmin(figure->step, sb_json_get_number(measurement, "step"));
        add_runs(figure, sb_json_get(runs, metric), arena);
        if (runs && figure->measure == &sb_measures[SB_WALL_TIME])
            add_runs(sb_figure_unhindered(figure, arena), sb_json_get(runs, SB_UNHINDERED_KEY),
                     arena);
        if (figure->count == known)
            sb_figure_add_value(figure, sb_json_get_number(measurement, "value"), repetition,
                                arena);
    }
}

void sb_figures_find_medians(struct sb_figure *figures, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        double *copy = sb_memory_resize(NULL, figures[i].count, sizeof *copy);
        memcpy(copy, figures[i].values, figures[i].count * sizeof *copy);
        figures[i].median = sb_stats_select_median(copy, figures[i].count);
        free(copy);
    }
}
