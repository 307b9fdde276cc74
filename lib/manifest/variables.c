#include "manifest/variables.h"

#include <string.h>
#include <unistd.h>

#include "secret/names.h"

static const struct sb_case *definition_of(const struct sb_resolved *resolved)
{
    return resolved->entry->variant->definition;
}

/* A case's word on a variable comes before its platform's, and `env` before `pass_env`. */
static bool takes_from_platform(const struct sb_resolved *resolved, const char *name)
{
    return sb_json_get(resolved->entry->host->platform->env, name) &&
           !sb_json_get(definition_of(resolved)->env, name) &&
           !sb_strings_contain(&definition_of(resolved)->pass_env, name);
}

static bool sets_variable(const struct sb_resolved *resolved, const char *name)
{
    return sb_json_get(definition_of(resolved)->env, name) || takes_from_platform(resolved, name) ||
           sb_strings_contain(&resolved->pass_env, name);
}

static void pass_variables(struct sb_resolved *resolved, const struct sb_strings *names,
                           struct sb_scope *scope)
{
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i];
        if (sets_variable(resolved, name))
            continue;
        sb_strings_add(&resolved->pass_env, name, scope->arena);
        const char *value = scope->secrets ? sb_settings_get(&scope->secrets->passed, name) : NULL;
        if (value)
            sb_strings_add(&resolved->env, sb_arena_printf(scope->arena, "%s=%s", name, value),
                           scope->arena);
    }
}

static void set_variable(struct sb_resolved *resolved, const cJSON *member, struct sb_scope *scope)
{
    if (!*member->string || strchr(member->string, '='))
        sb_faults_add(scope->faults, member, "a variable needs a name, without '=' in it");
    const char *value = sb_scope_expand(scope, member);
    sb_strings_add(&resolved->env, sb_arena_printf(scope->arena, "%s=%s", member->string, value),
                   scope->arena);
}

void sb_variables_add_platforms(struct sb_resolved *resolved, struct sb_scope *scope)
{
    pass_variables(resolved, &resolved->entry->host->platform->pass_env, scope);
    pass_variables(resolved, &definition_of(resolved)->pass_env, scope);
    if (!sets_variable(resolved, "LC_ALL"))
        sb_strings_add(&resolved->env, "LC_ALL=C", scope->arena);
    /* Python holds back what it prints to a pipe, which would look like a stall. */
    if (definition_of(resolved)->soak && !sets_variable(resolved, "PYTHONUNBUFFERED"))
        sb_strings_add(&resolved->env, "PYTHONUNBUFFERED=1", scope->arena);
    const char *vendor = sb_platform_opencl_vendor(resolved->entry->host->platform);
    if (vendor && *vendor && resolved->workload_params &&
        sb_workload_backend(definition_of(resolved)->workload, resolved->workload_params) ==
            sb_backend_of(SIMRT_OPENCL) &&
        !sets_variable(resolved, "SIMRT_OPENCL_VENDOR"))
        sb_strings_add(&resolved->env,
                       sb_arena_printf(scope->arena, "SIMRT_OPENCL_VENDOR=%s", vendor),
                       scope->arena);
    SB_JSON_EACH (member, resolved->entry->host->platform->env)
        if (takes_from_platform(resolved, member->string))
            set_variable(resolved, member, scope);
}

void sb_variables_add_cases(struct sb_resolved *resolved, struct sb_scope *scope)
{
    SB_JSON_EACH (member, definition_of(resolved)->env)
        set_variable(resolved, member, scope);
}

/* A passed variable may be a figure, a switch or a file's path, which would hide results. */
static void mask_passed(const char *name, const char *value, struct sb_masks *masks)
{
    struct sb_arena arena = {0};
    struct sb_secret_spans found =
        sb_secrets_find(value, &(struct sb_secret_context){.name = name}, &arena);
    for (size_t i = 0; i < found.count; i++)
        sb_masks_add(masks, found.items[i]);
    struct sb_span all = {value, strlen(value)};
    if (!sb_secret_is_ordinary(all) && !(*value == '/' && access(value, F_OK) == 0))
        sb_masks_add(masks, all);
    sb_arena_release(&arena);
}

void sb_resolved_add_masks(const struct sb_resolved *resolved, struct sb_masks *masks)
{
    for (size_t i = 0; i < resolved->revealed_count; i++) {
        const char *value = resolved->revealed[i].value;
        if (value)
            sb_masks_add(masks, (struct sb_span){value, strlen(value)});
    }
    for (size_t i = 0; i < resolved->pass_env.count; i++) {
        const char *name = resolved->pass_env.items[i];
        const char *value = sb_settings_get(&resolved->env, name);
        if (value)
            mask_passed(name, value, masks);
    }
}
