#include "report/params.h"

#include <inttypes.h>
#include <string.h>

#include "base/units.h"

static const char *show(const struct sb_key *key, const void *params, struct sb_arena *arena)
{
    const void *field = (const char *)params + key->offset;
    struct sb_text list = {0};
    switch (key->type) {
    case SB_KEY_FLAG:
        return *(const bool *)field ? "true" : "false";
    case SB_KEY_INTEGER:
        return sb_arena_printf(arena, "%" PRId64, *(const int64_t *)field);
    case SB_KEY_SIZE:
        return sb_arena_printf(arena, "%" PRIu64, *(const uint64_t *)field);
    case SB_KEY_NUMBER:
    case SB_KEY_DURATION:
        return sb_arena_strdup(arena, sb_format_number(*(const double *)field).text);
    case SB_KEY_CHOICE:
        return key->choices[*(const int *)field];
    case SB_KEY_TEXTS:
        for (size_t i = 0; i < ((const struct sb_strings *)field)->count; i++)
            sb_text_printf(&list, "%s%s", i ? ", " : "",
                           ((const struct sb_strings *)field)->items[i]);
        return sb_text_finish(&list, arena);
    default: /* a workload's parameters are options, so none is an object */
        return *(const char *const *)field;
    }
}

const struct sb_param *sb_params_read(const struct sb_entry *entry, struct sb_arena *arena)
{
    static const struct sb_param none = {0};
    static const struct sb_places places = {"{repo}", "{build}", "{work}", "{scratch}",
                                            "{simbench}"};
    const struct sb_workload *workload = entry->variant->definition->workload;
    if (!workload)
        return &none;
    struct sb_entry anywhere = *entry;
    struct sb_resolved resolved;
    anywhere.host = &(struct sb_host){.name = "{platform}", .platform = entry->host->platform};
    sb_entry_resolve(&anywhere, &places, &resolved, arena, NULL);
    if (!resolved.workload_params) /* the platform's name is itself a value, such as a size */
        sb_entry_resolve(entry, &places, &resolved, arena, NULL);
    if (!resolved.workload_params)
        return &none;

    void *defaults = sb_arena_alloc(arena, 1, workload->params_size);
    sb_keys_set_defaults(workload->params, defaults, arena);
    struct sb_param *params = NULL;
    size_t count = 0;
    for (const struct sb_key *key = workload->params; key->name; key++) {
        bool given = sb_json_get(resolved.params, key->name);
        const char *usual =
            key->fallback || key->type == SB_KEY_FLAG ? show(key, defaults, arena) : NULL;
        const char *value = given ? show(key, resolved.workload_params, arena) : usual;
        *SB_ARENA_PUSH(arena, params, count) =
            (struct sb_param){key->name, value, !value || (usual && strcmp(value, usual) == 0)};
    }
    return params ? params : &none;
}

/* These choose among the figures, or say how long to look at them. */
static bool is_neutral(const char *name)
{
    static const char *neutral[] = {"device",   "kernel",   "pattern",     "precision",
                                    "duration", "interval", "max_time",    "seed",
                                    "fall",     "share",    "hang_timeout"};
    return sb_strings_contain(&(struct sb_strings){neutral, SB_COUNT(neutral)}, name);
}

const char *sb_params_describe(const struct sb_entry *entry, struct sb_arena *arena)
{
    struct sb_arena scratch = {0};
    struct sb_text text = {0};
    for (const struct sb_param *param = sb_params_read(entry, &scratch); param->name; param++) {
        if (param->is_default || is_neutral(param->name))
            continue;
        sb_text_separate(&text, ";");
        sb_text_printf(&text, "%s=%s", param->name, param->value);
    }
    sb_arena_release(&scratch);
    return sb_text_finish(&text, arena);
}
