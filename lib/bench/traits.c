#include "bench/workload.h"

const char *const sb_trait_names[SB_TRAIT_COUNT] = {
    [SB_TRAIT_SERIES] = "series",
    [SB_TRAIT_STREAMS] = "streams",
    [SB_TRAIT_MEMORY_BOUND] = "memory_bound",
    [SB_TRAIT_STEPPED] = "stepped",
    [SB_TRAIT_VISIBILITY_GRID] = "visibility_grid",
    [SB_TRAIT_READS_DRIVE] = "reads_drive",
};

/* Null where the workload chooses for itself. Its parameters are options, so none is a list. */
static const cJSON *add_value(cJSON *object, const struct sb_key *key, const void *params,
                              bool is_given)
{
    const void *field = (const char *)params + key->offset;
    if (!is_given && !key->fallback && key->type != SB_KEY_FLAG)
        return sb_json_add(object, key->name, NULL);
    switch (key->type) {
    case SB_KEY_FLAG:
        return sb_json_add_bool(object, key->name, *(const bool *)field);
    case SB_KEY_INTEGER:
    case SB_KEY_SIZE:
        return sb_json_add_integer(object, key->name, *(const int64_t *)field);
    case SB_KEY_NUMBER:
    case SB_KEY_DURATION:
        return sb_json_add_number(object, key->name, *(const double *)field);
    case SB_KEY_CHOICE:
        return sb_json_add_string(object, key->name, key->choices[*(const int *)field]);
    default:
        return sb_json_add_string(object, key->name, *(const char *const *)field);
    }
}

void sb_workload_add_traits(cJSON *record, const struct sb_workload *workload, const void *params,
                            const cJSON *given)
{
    struct sb_arena arena = {0};
    cJSON *effective = sb_json_add_object(record, "effective_params"), *usual = sb_json_object();
    cJSON *traits = sb_json_add_object(record, "workload_traits");
    cJSON *names = sb_json_add_array(traits, "traits");
    cJSON *neutral = sb_json_add_array(traits, "neutral_params");
    cJSON *changed = sb_json_add_array(traits, "changed_params");
    unsigned bits = workload->traits | (workload->series ? 1U << SB_TRAIT_SERIES : 0) |
                    (workload->streams ? 1U << SB_TRAIT_STREAMS : 0);
    for (int trait = 0; trait < SB_TRAIT_COUNT; trait++)
        if (bits >> trait & 1)
            sb_json_add_string(names, NULL, sb_trait_names[trait]);

    void *defaults = sb_arena_alloc(&arena, 1, workload->params_size);
    sb_keys_set_defaults(workload->params, defaults, &arena);
    for (const struct sb_key *key = workload->params; key->name; key++) {
        if (key->neutral)
            sb_json_add_string(neutral, NULL, key->name);
        if (!sb_json_equal(add_value(effective, key, params, sb_json_get(given, key->name)),
                           add_value(usual, key, defaults, false)))
            sb_json_add_string(changed, NULL, key->name);
    }
    cJSON_Delete(usual);
    sb_arena_release(&arena);
}
