#include "evidence/workload.h"

#include <string.h>

#include "base/embedded.h"
#include "base/units.h"

static bool lists(const cJSON *object, const char *key, const char *name)
{
    SB_JSON_EACH (item, sb_json_get(object, key))
        if (cJSON_IsString(item) && strcmp(item->valuestring, name) == 0)
            return true;
    return false;
}

/* 4cfc16d stored only the parameters that the manifest gave, as they were spelled. This table has
 * the rest of what that release knew of its workloads. */
static const cJSON *known_to_first_release(const char *workload, cJSON **table)
{
    const struct sb_embedded_file *file =
        *table ? NULL : sb_embedded_find("lib/evidence/workloads-4cfc16d.json");
    if (file)
        *table = sb_json_parse(file->path, file->text, file->length, &(struct sb_error){0});
    return sb_json_get(*table, workload);
}

static const char *migrate_value(const cJSON *known, const cJSON *given, struct sb_arena *arena)
{
    const char *text = sb_json_scalar_text(given);
    struct sb_error unused;
    uint64_t bytes;
    double number = given->valuedouble;
    if (text && lists(known, "sizes", given->string) && sb_parse_size(text, &bytes, &unused))
        return sb_arena_printf(arena, "%ju", (uintmax_t)bytes);
    if (text &&
        ((lists(known, "durations", given->string) && sb_parse_duration(text, &number, &unused)) ||
         (sb_json_is_number(given) && strpbrk(text, ".eE"))))
        return sb_arena_strdup(arena, sb_format_number(number).text);
    return text;
}

/* Every host has its own folders and name, so a path keeps the placeholders for those. */
static const char *generalise(const struct sb_entry *entry, const char *name, const char *value,
                              struct sb_arena *arena)
{
    static const char *const own[] = {"repo", "build", "work", "scratch", "simbench", "platform"};
    const struct sb_case *definition = entry->variant->definition;
    const cJSON *written = sb_json_get(definition->params, name);
    struct sb_faults faults = {0};
    struct sb_scope scope = {.arena = arena, .faults = &faults};
    bool is_own = false;
    if (!cJSON_IsString(written) || !strchr(written->valuestring, '{') ||
        strcmp(written->valuestring, "{platform}") == 0)
        return sb_arena_strdup(arena, value);
    for (size_t i = 0; i < SB_COUNT(own); i++)
        sb_scope_bind(&scope, own[i], sb_arena_printf(arena, "{%s}", own[i]));
    sb_scope_bind(&scope, "case", entry->variant->id);
    sb_scope_bind(&scope, "repetition", "{repetition}");
    sb_matrix_bind(&definition->matrix, entry->variant->combination, &scope);
    const char *general = sb_scope_expand(&scope, written);
    for (size_t i = 0; i < SB_COUNT(own); i++)
        is_own |= scope.used[i];
    sb_faults_release(&faults);
    return is_own ? general : sb_arena_strdup(arena, value);
}

static void read_metrics(struct sb_stored_workload *workload, const cJSON *metrics,
                         struct sb_arena *arena)
{
    SB_JSON_EACH (metric, metrics)
        if (strcmp(sb_json_get_text(metric, "artifact"), SB_WORKLOAD_CSV) == 0)
            *SB_ARENA_PUSH(arena, workload->metrics, workload->metric_count) =
                (struct sb_stored_metric){
                    sb_arena_strdup(arena, sb_json_get_text(metric, "name")),
                    sb_arena_strdup(arena, sb_json_get_text(metric, "column")),
                    sb_arena_strdup(arena, sb_json_get_text(metric, "unit"))};
    workload->kind_column = "";
    SB_JSON_EACH (column, sb_json_get(sb_json_first(metrics), "by"))
        if (!*workload->kind_column && cJSON_IsString(column) &&
            strcmp(column->valuestring, "device") != 0)
            workload->kind_column = sb_arena_strdup(arena, column->valuestring);
}

const struct sb_stored_workload *sb_stored_workload_read(const struct sb_entry *entry,
                                                         const struct sb_record *record,
                                                         cJSON **first_release,
                                                         struct sb_arena *arena)
{
    const char *name = entry->variant->definition->workload_name;
    if (!name)
        return NULL;
    const cJSON *stored = sb_json_get(record->root, "workload_traits");
    const cJSON *known = stored ? stored : known_to_first_release(name, first_release);
    const cJSON *values =
        stored ? sb_json_get(record->root, "effective_params") : sb_json_get(known, "defaults");
    struct sb_stored_workload *workload = sb_arena_alloc(arena, 1, sizeof *workload);
    workload->name = name;
    for (int trait = 0; trait < SB_TRAIT_COUNT; trait++)
        workload->traits |= (unsigned)lists(known, "traits", sb_trait_names[trait]) << trait;
    SB_JSON_EACH (member, cJSON_IsObject(values) ? values : NULL) {
        const char *key = member->string, *usual = sb_json_scalar_text(member);
        const cJSON *given = stored ? NULL : sb_json_get(sb_json_get(record->root, "params"), key);
        const char *value = given ? migrate_value(known, given, arena) : usual;
        *SB_ARENA_PUSH(arena, workload->params, workload->param_count) = (struct sb_stored_param){
            .name = sb_arena_strdup(arena, key),
            .value = value ? generalise(entry, key, value, arena) : NULL,
            .is_default = stored ? !lists(stored, "changed_params", key)
                                 : !value || (usual && strcmp(value, usual) == 0),
            .is_neutral = lists(known, "neutral_params", key),
        };
    }
    read_metrics(workload, sb_json_get(record->root, "metrics"), arena);
    return workload;
}

bool sb_workload_has(const struct sb_stored_workload *workload, enum sb_trait trait)
{
    return workload && workload->traits >> trait & 1;
}

const cJSON *sb_case_device(const struct sb_case *definition)
{
    return sb_json_get(definition->params, "device");
}
