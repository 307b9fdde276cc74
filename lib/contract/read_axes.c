/* A metric's coordinates: `by`, `tell_apart` and `unique`. */
#include <string.h>

#include "contract/model.h"

struct sb_contract_axis *sb_metric_add_axis(struct sb_metric *metric, const char *name, size_t slot,
                                            bool tells_apart)
{
    struct sb_arena *arena = metric->source->columns.arena;
    struct sb_contract_axis *axis = SB_ARENA_PUSH(arena, metric->axes, metric->axis_count);
    *axis = (struct sb_contract_axis){name, .tells_apart = tells_apart};
    *SB_ARENA_PUSH(arena, axis->slots, axis->slot_count) = slot;
    return axis;
}

static struct sb_contract_axis *find_axis(const struct sb_metric *metric, const char *name)
{
    for (size_t i = 0; i < metric->axis_count; i++)
        if (strcmp(metric->axes[i].name, name) == 0)
            return &metric->axes[i];
    return NULL;
}

static bool check_name(const cJSON *node, const char *name, struct sb_faults *faults)
{
    struct sb_error error;
    if (!name)
        sb_faults_add(faults, node, "must be a string, got %s", sb_json_type_name(node));
    else if (!sb_label_check(name, &error))
        sb_faults_add(faults, node, "%s", error.message);
    else
        return true;
    return false;
}

/* A column, or a list of which a row's first one counts. */
static void read_axis(struct sb_metric *metric, const cJSON *item, bool tells_apart,
                      struct sb_faults *faults)
{
    bool is_list = item->string && sb_json_first(cJSON_IsArray(item) ? item : NULL);
    const char *name = item->string ? item->string : cJSON_GetStringValue(item);
    struct sb_contract_axis *axis = NULL;
    if (!check_name(item, name, faults))
        return;
    if (find_axis(metric, name))
        sb_faults_add(faults, item, "'%s' is listed twice", sb_excerpt(name).text);
    for (const cJSON *column = is_list ? item->child : item;
         column && check_name(column, cJSON_GetStringValue(column), faults);
         column = is_list ? column->next : NULL) {
        size_t slot =
            sb_source_column(metric->source, column->valuestring, is_list, column, faults);
        if (axis)
            *SB_ARENA_PUSH(metric->source->columns.arena, axis->slots, axis->slot_count) = slot;
        else
            axis = sb_metric_add_axis(metric, name, slot, tells_apart);
        axis->may_lack = is_list || metric->source->slots[slot].takes_members;
    }
}

void sb_metric_read_axes(struct sb_metric *metric, const cJSON *columns, bool tells_apart,
                         struct sb_faults *faults)
{
    if (columns && !cJSON_IsArray(columns) && !cJSON_IsObject(columns)) {
        sb_faults_add(faults, columns, "must be a list, or an object of names and columns, got %s",
                      sb_json_type_name(columns));
        return;
    }
    if (cJSON_GetArraySize(columns) > SB_CONTRACT_MAX_ENTRIES) {
        sb_faults_add(faults, columns, "more than the limit of %d", SB_CONTRACT_MAX_ENTRIES);
        return;
    }
    SB_JSON_EACH (item, columns)
        read_axis(metric, item, tells_apart, faults);
}

void sb_metric_read_unique(struct sb_metric *metric, const cJSON *unique, struct sb_faults *faults)
{
    if (unique && !unique->child)
        sb_faults_add(faults, unique,
                      "the list is empty; name the coordinates that tell rows apart");
    SB_JSON_EACH (item, unique) {
        struct sb_contract_axis *axis = find_axis(metric, item->valuestring);
        if (axis)
            axis->is_unique = metric->has_unique = true;
        else
            sb_faults_add(faults, item, "'%s' is neither in 'by' nor the name of a group",
                          sb_excerpt(item->valuestring).text);
    }
}
