#include <stdlib.h>
#include <string.h>

#include "contract/model.h"

static const struct sb_key threshold_keys[] = {
    {"min", SB_KEY_NUMBER, .offset = 0},
    {"max", SB_KEY_NUMBER, .offset = 0},
    {0},
};

/* The list under `key`, or NULL if there is none to read. */
static const cJSON *entries(const cJSON *definition, const char *key, struct sb_faults *faults)
{
    const cJSON *list = sb_json_get(definition, key);
    if (list && !cJSON_IsArray(list))
        sb_faults_add(faults, list, "must be a list, got %s", sb_json_type_name(list));
    else if (cJSON_GetArraySize(list) > SB_CONTRACT_MAX_ENTRIES)
        sb_faults_add(faults, list, "more %s than the limit of %d a case", key,
                      SB_CONTRACT_MAX_ENTRIES);
    else
        return list;
    return NULL;
}

static struct sb_metric *find_metric(const struct sb_contract *contract, const char *name)
{
    for (size_t i = 0; i < contract->metric_count; i++)
        if (contract->metrics[i].name && strcmp(contract->metrics[i].name, name) == 0)
            return &contract->metrics[i];
    return NULL;
}

static void report_unknown_metric(struct sb_contract *contract, const cJSON *member,
                                  struct sb_faults *faults)
{
    struct sb_strings names = {0};
    struct sb_text hint = {0};
    for (size_t i = 0; i < contract->metric_count; i++)
        if (contract->metrics[i].name)
            sb_strings_add(&names, contract->metrics[i].name, &contract->arena);
    if (sb_measure_find(member->string) < SB_MEASURE_COUNT)
        sb_text_puts(&hint, "add it to 'measure'");
    else if (names.count)
        sb_text_add_hint(&hint, member->string, &names);
    else
        sb_text_puts(&hint, "add it to 'metrics'");
    sb_faults_add(faults, member, "the case has no metric '%s'; %s",
                  sb_excerpt(member->string).text, hint.data);
    sb_text_release(&hint);
}

static bool is_measured(const struct sb_contract *contract, const char *name)
{
    return name && (contract->measures & SB_MEASURE_BIT(sb_measure_find(name)));
}

static void read_thresholds(struct sb_contract *contract, const cJSON *thresholds,
                            struct sb_faults *faults)
{
    if (thresholds && !cJSON_IsObject(thresholds)) {
        sb_faults_add(faults, thresholds, "must be an object, got %s",
                      sb_json_type_name(thresholds));
        return;
    }
    SB_JSON_EACH (member, thresholds) {
        double checked;
        struct sb_metric *metric = find_metric(contract, member->string);
        bool measured = is_measured(contract, member->string);
        if (!metric && !measured)
            report_unknown_metric(contract, member, faults);
        if (!metric && sb_faults_are_full(faults))
            return;
        if (!sb_keys_read(threshold_keys, member, &checked, &contract->arena, faults))
            continue;
        if (!sb_json_get(member, "min") && !sb_json_get(member, "max"))
            sb_faults_add(faults, member, "needs 'min' or 'max', or it can never fail");
        if (measured)
            sb_bounds_narrow(&contract->measure_bounds[sb_measure_find(member->string)], member,
                             faults);
        for (; metric && metric < contract->metrics + contract->metric_count; metric++)
            if (sb_same_text(metric->name, member->string))
                sb_bounds_narrow(&metric->bounds, member, faults);
    }
}

static bool may_find_nothing(const struct sb_metric *metric)
{
    return metric->is_optional || metric->gate.when || metric->gate.unless;
}

/* A metric may have an entry for each form of a tool's output. */
static void check_name(struct sb_contract *contract, const struct sb_metric *metric,
                       const cJSON *node, struct sb_faults *faults)
{
    const struct sb_metric *first = metric->name ? find_metric(contract, metric->name) : metric;
    if (is_measured(contract, metric->name))
        sb_faults_add(faults, sb_json_get(node, "name"),
                      "'measure' gives the case a metric '%s' too; leave one of them out",
                      metric->name);
    if (first == metric)
        return;
    contract->repeats_names = true;
    if (!may_find_nothing(first) || !may_find_nothing(metric) ||
        !sb_same_text(first->unit, metric->unit) || first->better != metric->better)
        sb_faults_add(faults, sb_json_get(node, "name"),
                      "the case already has a metric '%s'; rename one of them",
                      sb_excerpt(metric->name).text);
}

struct sb_contract *sb_contract_read(const cJSON *definition, struct sb_faults *faults)
{
    size_t before = faults->count;
    struct sb_contract *contract = sb_memory_resize(NULL, 1, sizeof *contract);
    *contract = (struct sb_contract){.measures = sb_measures_wanted(definition)};
    for (size_t i = 0; i < SB_MEASURE_COUNT; i++)
        contract->measure_bounds[i] = sb_bounds_none();
    struct sb_arena *arena = &contract->arena;
    SB_JSON_EACH (node, entries(definition, "artifacts", faults))
        sb_artifact_read(contract,
                         SB_ARENA_PUSH(arena, contract->artifacts, contract->artifact_count), node,
                         faults);
    const cJSON *metrics = entries(definition, "metrics", faults);
    contract->metrics =
        sb_arena_alloc(arena, (size_t)cJSON_GetArraySize(metrics), sizeof *contract->metrics);
    SB_JSON_EACH (node, metrics) {
        struct sb_metric *metric = &contract->metrics[contract->metric_count++];
        sb_metric_read(contract, metric, node, faults);
        check_name(contract, metric, node, faults);
    }
    read_thresholds(contract, sb_json_get(definition, "thresholds"), faults);
    if (faults->count == before)
        return contract;
    sb_contract_free(contract);
    return NULL;
}

void sb_contract_free(struct sb_contract *contract)
{
    if (!contract)
        return;
    sb_arena_release(&contract->arena);
    free(contract);
}
