#include "campaign/gauges.h"

#include <math.h>

void sb_case_gauges_start(struct sb_case_gauges *gauges, unsigned wanted)
{
    gauges->wanted = wanted;
    sb_host_watch_start(&gauges->watch);
    sb_counters_open(&gauges->counters, &sb_hardware_counters, wanted);
}

void sb_case_gauges_follow(struct sb_case_gauges *gauges)
{
    sb_counters_follow(&gauges->counters);
    sb_host_watch_follow(&gauges->watch);
}

void sb_case_gauges_stop(struct sb_case_gauges *gauges, const struct sb_process_result *result)
{
    sb_counters_take(&gauges->counters, gauges->values);
    sb_counters_release(&gauges->counters);
    if (result)
        gauges->state = sb_host_watch_finish(&gauges->watch, result);
}

void sb_case_gauges_write(const struct sb_case_gauges *gauges, cJSON *outcome,
                          struct sb_strings *warnings, struct sb_arena *arena)
{
    cJSON *resources = cJSON_GetObjectItemCaseSensitive(outcome, "resources");
    if (!resources)
        return;
    sb_host_state_write(outcome, &gauges->state);
    for (unsigned i = SB_INSTRUCTIONS; i < SB_MEASURE_COUNT; i++) {
        if (isfinite(gauges->values[i]))
            sb_json_add_number(resources, sb_measures[i].key, gauges->values[i]);
        else if (gauges->wanted & SB_MEASURE_BIT(i))
            sb_strings_add(warnings,
                           sb_arena_printf(arena, "'%s' was not measured: it needs %s",
                                           sb_measures[i].name, sb_measures[i].needs),
                           arena);
    }
}
