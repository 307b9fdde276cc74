#include "report/floors.h"

#include <math.h>
#include <string.h>

#include "host/platform.h"

static const cJSON *floors_of(struct sb_floors *floors, const char *model)
{
    if (!floors->by_model)
        floors->by_model = sb_json_object();
    const cJSON *platform = sb_json_get(floors->by_model, model);
    if (!platform)
        platform = sb_json_add(floors->by_model, model, sb_platform_floors(model));
    return sb_json_get(platform, "floors");
}

void sb_floors_apply(struct sb_floors *floors, struct sb_peer_group *group, struct sb_arena *arena)
{
    const struct sb_peer *peer = group->peers;
    group->floor = NAN;
    /* A size or a part load may rightly lower a figure. */
    if (!peer->figure->device_name || peer->result->has_changed_params)
        return;
    SB_JSON_EACH (set, floors_of(floors, group->model)) {
        double value = sb_json_get_number(sb_json_get(set, "values"), group->coordinate);
        if (isnan(value) || strcmp(sb_json_get_text(set, "metric"), group->metric) != 0 ||
            strcmp(sb_json_get_text(set, "workload"), peer->result->workload->name) != 0)
            continue;
        group->floor = value;
        group->floor_basis = sb_arena_strdup(arena, sb_json_get_text(set, "basis"));
        group->floor_source = sb_arena_strdup(arena, sb_json_get_text(set, "source"));
    }
}

void sb_floors_release(struct sb_floors *floors)
{
    cJSON_Delete(floors->by_model);
    *floors = (struct sb_floors){0};
}
