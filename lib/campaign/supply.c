#include "campaign/supply.h"

#include <stdlib.h>

/* What the cases and probes of one host use. */
struct needs {
    bool *secrets; /* by their index */
    struct sb_strings variables;
    struct sb_arena arena;
};

static void need_owned(struct needs *needs, const struct sb_secrets *secrets, const cJSON *owner)
{
    for (size_t i = 0; owner && i < secrets->count; i++)
        needs->secrets[i] |= secrets->items[i].owner == owner;
}

static struct needs find_needs(const struct sb_secrets *secrets, const struct sb_slice *slice,
                               bool with_probes)
{
    static const struct sb_places places = {"/", "/", "/", "/", "/", .port = 0};
    const struct sb_platform *platform = slice->host->platform;
    struct needs needs = {0};
    needs.secrets = sb_arena_alloc(&needs.arena, secrets->count, sizeof *needs.secrets);
    need_owned(&needs, secrets, with_probes ? platform->probes : NULL);
    need_owned(&needs, secrets, with_probes ? platform->env : NULL);
    need_owned(&needs, secrets, with_probes ? platform->launcher : NULL);
    for (size_t i = 0; i < slice->count; i++) {
        const struct sb_entry *entry = &slice->entries[i];
        struct sb_arena arena = {0};
        struct sb_resolved resolved;
        if (!secrets->count && !platform->pass_env.count &&
            !entry->variant->definition->pass_env.count)
            continue;
        sb_entry_reveal(entry, &places, secrets, &resolved, &arena, NULL);
        for (size_t j = 0; resolved.state == SB_STATE_READY && j < resolved.revealed_count; j++)
            needs.secrets[resolved.revealed[j].secret - secrets->items] = true;
        for (size_t j = 0; resolved.state == SB_STATE_READY && j < resolved.pass_env.count; j++)
            if (!sb_strings_contain(&needs.variables, resolved.pass_env.items[j]))
                sb_strings_add(&needs.variables, resolved.pass_env.items[j], &needs.arena);
        sb_arena_release(&arena);
    }
    return needs;
}

/* A job is JSON. */
static bool check_text(const struct sb_slice *slice, const char *name, const char *value,
                       struct sb_error *error)
{
    return sb_platform_is_local(slice->host->platform) || sb_utf8_is_valid(value, strlen(value)) ||
           SB_FAIL(error, SB_ERROR_INPUT, "the variable %s is not UTF-8, so it cannot go to '%s'",
                   sb_excerpt(name).text, slice->host->name);
}

static bool check_secrets(const struct sb_secrets *secrets, const struct sb_slice *slice,
                          const bool *needed, struct sb_error *error)
{
    struct sb_text missing = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < secrets->count; i++) {
        const struct sb_secret *secret = &secrets->items[i];
        if (needed[i] && secret->value)
            ok = check_text(slice, secret->variable, secret->value, error);
        if (!needed[i] || secret->value)
            continue;
        sb_text_separate(&missing, ", and ");
        sb_text_printf(&missing, "%s to the one in %s", sb_excerpt(secret->variable).text,
                       sb_excerpt(secret->place).text);
        if (strcmp(secret->string->valuestring, SB_HIDDEN) != 0)
            sb_text_printf(&missing, " (%s)", sb_excerpt(secret->string->valuestring).text);
    }
    if (ok && missing.length)
        ok = SB_FAIL(error, SB_ERROR_INPUT,
                     "a secret is hidden as " SB_HIDDEN ", and is needed: name the original "
                     "manifest with --manifest, or set the variable %s",
                     missing.data);
    sb_text_release(&missing);
    return ok;
}

bool sb_supply_slice(struct sb_secrets *secrets, const struct sb_slice *slice, bool with_probes,
                     struct sb_error *error)
{
    const cJSON *platform = slice->host->platform->node;
    struct needs needs = find_needs(secrets, slice, with_probes);
    need_owned(&needs, secrets, sb_json_get(platform, "ssh_options"));
    need_owned(&needs, secrets, sb_json_get(platform, "slurm_options"));
    bool ok = check_secrets(secrets, slice, needs.secrets, error);
    for (size_t i = 0; ok && i < needs.variables.count; i++) {
        const char *name = needs.variables.items[i], *value = getenv(name);
        ok = value && strcmp(value, SB_HIDDEN) != 0
                 ? check_text(slice, name, value, error)
                 : SB_FAIL(error, SB_ERROR_INPUT,
                           "'pass_env' names the variable %s for '%s', but it is not set here",
                           sb_excerpt(name).text, slice->host->name);
        if (ok)
            sb_secrets_pass(secrets, name, value);
    }
    sb_arena_release(&needs.arena);
    return ok;
}

void sb_supply_add_to_job(const struct sb_secrets *secrets, const struct sb_slice *slice,
                          cJSON *job)
{
    struct needs needs = find_needs(secrets, slice, true);
    cJSON *values = sb_json_add_array(job, "secrets"), *passed = sb_json_add_object(job, "passed");
    for (size_t i = 0; i < secrets->count; i++)
        sb_json_add_string(values, NULL, needs.secrets[i] ? secrets->items[i].value : NULL);
    for (size_t i = 0; i < needs.variables.count; i++)
        sb_json_add_string(passed, needs.variables.items[i],
                           sb_settings_get(&secrets->passed, needs.variables.items[i]));
    sb_arena_release(&needs.arena);
}

void sb_supply_take_from_job(struct sb_secrets *secrets, const cJSON *job)
{
    size_t index = 0;
    SB_JSON_EACH (value, sb_json_get(job, "secrets")) {
        if (cJSON_IsString(value) && index < secrets->count)
            sb_secrets_set(secrets, index, value->valuestring);
        index++;
    }
    SB_JSON_EACH (value, sb_json_get(job, "passed"))
        if (cJSON_IsString(value) && value->string)
            sb_secrets_pass(secrets, value->string, value->valuestring);
    sb_masks_add_environment(&secrets->masks);
}
