/* Which runs of a built-in workload had the same settings: see evidence.h. */
#include "contract/dictionary.h"
#include "evidence/evidence.h"

/* The defaults that the archives' builds had. */
struct defaults {
    struct sb_dictionary names; /* a workload's and its parameter's */
    struct {
        const char *value;
        bool is_disputed;
    } * items;
    struct sb_arena arena;
};

static size_t number_of(struct defaults *defaults, const struct sb_stored_workload *workload,
                        const struct sb_stored_param *param)
{
    struct sb_text key = {0};
    size_t known = defaults->names.count;
    sb_text_printf(&key, "%s %s", workload->name, param->name);
    size_t number = sb_dictionary_number(&defaults->names, key.data);
    if (number == known)
        defaults->items =
            sb_arena_grow(&defaults->arena, defaults->items, known, sizeof *defaults->items);
    sb_text_release(&key);
    return number;
}

static void describe(struct defaults *defaults, struct sb_case_evidence *result,
                     struct sb_arena *arena)
{
    const struct sb_stored_workload *workload = result->workload;
    struct sb_text text = {0};
    for (size_t i = 0; workload && i < workload->param_count; i++) {
        const struct sb_stored_param *param = &workload->params[i];
        const char *value = param->value ? param->value : "";
        size_t number = number_of(defaults, workload, param);
        const char **usual = &defaults->items[number].value;
        if (param->is_default) {
            defaults->items[number].is_disputed |= *usual && strcmp(*usual, value) != 0;
            *usual = value;
        }
        if (param->is_neutral || (param->is_default && !defaults->items[number].is_disputed))
            continue;
        sb_text_separate(&text, ";");
        sb_text_printf(&text, "%s=%s", param->name, value);
        result->has_changed_params |= !param->is_default;
    }
    result->params = sb_text_finish(&text, arena);
}

void sb_evidence_describe_params(struct sb_evidence *archives, size_t count)
{
    struct defaults defaults = {.names.arena = &defaults.arena};
    /* The second round knows of every dispute. */
    for (int round = 0; round < (count > 1 ? 2 : 1); round++)
        for (struct sb_evidence *archive = archives; archive != archives + count; archive++)
            for (size_t i = 0; i < archive->host_count; i++)
                for (size_t j = 0; j < archive->hosts[i].case_count; j++)
                    describe(&defaults, &archive->hosts[i].cases[j], &archive->arena);
    sb_arena_release(&defaults.arena);
}
