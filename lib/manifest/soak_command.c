#include "manifest/soak_command.h"

#include <math.h>
#include <string.h>

#include "contract/contract.h"
#include "manifest/made.h"

/* A manifest must say when a soak has overrun; a command line need not. */
#define DEFAULT_MAX_DURATION_S (30 * 86400.0)

static void add_settings(cJSON *soak, const struct sb_soak_options *options,
                         const struct sb_strings *given, struct sb_faults *faults)
{
    for (const struct sb_key *key = sb_soak_keys; key->name; key++) {
        const void *field = (const char *)options + key->offset;
        if (!sb_strings_contain(given, key->name))
            continue;
        if (key->type == SB_KEY_DURATION && isinf(*(const double *)field))
            sb_json_add_string(soak, key->name, "none");
        else if (key->type == SB_KEY_INTEGER)
            sb_json_add_integer(soak, key->name, *(const int64_t *)field);
        else if (key->type == SB_KEY_DURATION)
            sb_json_add_number(soak, key->name, *(const double *)field);
        else if (key->type == SB_KEY_TEXT)
            sb_manifest_add_literal(soak, key->name, *(const char *const *)field, faults);
        else if (key->type == SB_KEY_CHOICE)
            sb_json_add_string(soak, key->name, key->choices[*(const int *)field]);
        else if (key->type == SB_KEY_FLAG)
            sb_json_add_bool(soak, key->name, *(const bool *)field);
        else
            sb_manifest_add_literals(sb_json_add_array(soak, key->name), field, faults);
    }
    if (!(sb_soak_longest_s(options) > 0))
        sb_json_add_number(soak, "max_duration",
                           DEFAULT_MAX_DURATION_S + options->min_duration_s + options->warmup_s);
}

/* It is checked here, where a fault can still name the user's file. */
static void add_contract(cJSON *definition, const char *path, const char *summary,
                         struct sb_faults *faults)
{
    struct sb_text text = {0};
    struct sb_error error;
    const cJSON *contract = NULL;
    if (sb_file_read(path, SB_MANIFEST_MAX_BYTES, &text, &error))
        contract = sb_faults_parse(faults, path, sb_text_string(&text), text.length);
    else
        sb_faults_add(faults, NULL, "simbench: --contract: %s", error.message);
    sb_text_release(&text);
    if (!contract)
        return;
    cJSON *artifact =
        sb_json_add(sb_json_add_array(definition, "artifacts"), NULL, sb_json_copy(contract));
    if (cJSON_IsObject(artifact)) {
        const char *name = sb_soak_summary_name(summary);
        bool like_a_stream = strcmp(name, "stdout") == 0 || strcmp(name, "stderr") == 0;
        cJSON_DeleteItemFromObjectCaseSensitive(artifact, "path");
        sb_manifest_add_literal(
            artifact, "path", like_a_stream ? sb_arena_printf(&faults->arena, "./%s", name) : name,
            faults);
    }
    sb_contract_free(sb_contract_read(definition, faults));
}

static void add_case(cJSON *definition, const struct sb_soak_command *command,
                     struct sb_faults *faults)
{
    sb_json_add_string(definition, "id", "soak");
    sb_json_add_string(definition, "suite", "soak");
    sb_json_add_string(definition, "cwd", ".");
    sb_manifest_add_literals(sb_json_add_array(definition, "command"), command->words, faults);
    sb_manifest_keep_locale(definition, faults);
    add_settings(sb_json_add_object(definition, "soak"), command->options, command->given, faults);
}

bool sb_soak_manifest_load(struct sb_manifest *manifest, const struct sb_soak_command *command)
{
    *manifest = (struct sb_manifest){0};
    cJSON *root = sb_json_object();
    sb_json_add_integer(root, "schema_version", SB_MANIFEST_VERSION);
    cJSON *local = sb_json_add_object(sb_json_add_object(root, "platforms"), "local");
    cJSON *definition = sb_json_add_object(sb_json_add_array(local, "cases"), NULL);
    add_case(definition, command, &manifest->faults);
    if (command->contract)
        add_contract(definition, command->contract, command->options->summary, &manifest->faults);
    return sb_manifest_load_made(manifest, root);
}
