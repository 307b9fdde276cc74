#include "base/measure.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/stats.h"

#define COUNTERS "hardware counters, with kernel.perf_event_paranoid at 2 or less"

const struct sb_measure_info sb_measures[SB_MEASURE_COUNT] = {
    [SB_WALL_TIME] = {"wall_time", "s", 1e-6},
    [SB_CPU_TIME] = {"cpu_time", "s", 1e-6},
    [SB_MAX_RSS] = {"max_rss", "B", 1024},
    [SB_INSTRUCTIONS] = {"instructions", "instructions", 1, "instructions", COUNTERS},
    [SB_CYCLES] = {"cycles", "cycles", 1, "cycles", COUNTERS},
    [SB_ENERGY] = {"energy", "J", 1e-6, "energy_j", "an energy_uj to read in /sys/class/powercap"},
};

enum sb_measure sb_measure_find(const char *name)
{
    enum sb_measure measure = 0;
    while (measure < SB_MEASURE_COUNT && strcmp(sb_measures[measure].name, name) != 0)
        measure++;
    return measure;
}

bool sb_measure_check_name(const char *name, struct sb_error *error)
{
    if (sb_measure_find(name) < SB_MEASURE_COUNT)
        return true;
    const char *names[SB_MEASURE_COUNT];
    struct sb_text hint = {0};
    for (size_t i = 0; i < SB_MEASURE_COUNT; i++)
        names[i] = sb_measures[i].name;
    sb_text_add_hint(&hint, name, &(struct sb_strings){names, SB_MEASURE_COUNT});
    sb_error_set(error, SB_ERROR_INPUT, "cannot measure '%s'; %s", sb_excerpt(name).text,
                 sb_text_string(&hint));
    sb_text_release(&hint);
    return false;
}

unsigned sb_measures_wanted(const cJSON *definition)
{
    unsigned wanted = 0;
    SB_JSON_EACH (name, sb_json_get(definition, "measure"))
        if (cJSON_IsString(name))
            wanted |= SB_MEASURE_BIT(sb_measure_find(name->valuestring));
    return wanted & ~SB_MEASURE_BIT(SB_MEASURE_COUNT);
}

static double median_of(const cJSON *list)
{
    double *values = sb_memory_resize(NULL, (size_t)cJSON_GetArraySize(list) + 1, sizeof *values);
    size_t count = 0;
    SB_JSON_EACH (value, list)
        if (sb_json_is_number(value))
            values[count++] = value->valuedouble;
    double median = count ? sb_stats_select_median(values, count) : NAN;
    free(values);
    return median;
}

void sb_measures_read(const cJSON *record, double values[SB_MEASURE_COUNT])
{
    const cJSON *resources = sb_json_get(record, "resources");
    double cpu_s =
        sb_json_get_number(resources, "user_s") + sb_json_get_number(resources, "system_s");
    values[SB_WALL_TIME] = sb_json_get_number(record, "duration_s");
    values[SB_CPU_TIME] = round(cpu_s * 1e6) / 1e6;
    values[SB_MAX_RSS] = sb_json_get_number(resources, "max_rss_bytes");
    for (size_t i = SB_INSTRUCTIONS; i < SB_MEASURE_COUNT; i++)
        values[i] = sb_json_get_number(resources, sb_measures[i].key);
    const cJSON *runs = sb_json_get(record, "runs");
    for (size_t i = 0; runs && i < SB_MEASURE_COUNT; i++)
        values[i] = median_of(sb_json_get(runs, sb_measures[i].name));
}
