/* The JSON form of a resolved case: see resolve.h. */
#include "manifest/alias.h"
#include "manifest/resolve.h"

static void add_copy(cJSON *parent, const char *key, const cJSON *node)
{
    if (node)
        sb_json_add(parent, key, sb_json_copy(node));
}

static void add_text(cJSON *parent, const char *key, const char *text)
{
    if (text)
        sb_json_add_string(parent, key, text);
}

static void add_identity(cJSON *root, const struct sb_resolved *resolved)
{
    const struct sb_entry *entry = resolved->entry;
    const struct sb_case *definition = entry->variant->definition;
    sb_json_add_string(root, "platform", entry->host->name);
    sb_json_add_integer(root, "ordinal", (int64_t)entry->ordinal);
    sb_json_add_string(root, "id", entry->variant->id);
    sb_json_add_integer(root, "repetition", entry->repetition);
    sb_json_add_string(root, "suite", definition->suite);
    sb_json_add_bool(root, "required", definition->required);
    sb_json_add_string(root, "state", sb_case_state_names[resolved->state]);
    add_text(root, "description", sb_json_get_string(definition->node, "description"));
    add_text(root, "result_scope", definition->result_scope);
    add_text(root, "paper_claim", definition->paper_claim);

    const struct sb_matrix *matrix = &definition->matrix;
    cJSON *values = matrix->axis_count ? sb_json_add_object(root, "matrix") : NULL;
    for (size_t i = 0; i < matrix->axis_count; i++)
        add_copy(values, matrix->axes[i].node->string,
                 sb_matrix_value(matrix, entry->variant->combination, i));
}

static void add_requirements(cJSON *root, const struct sb_requirements *required)
{
    cJSON *object = sb_json_add_object(root, "requires");
    for (const struct sb_key *key = sb_requirement_keys; key->name; key++) {
        const void *field = (const char *)required + key->offset;
        if (key->type == SB_KEY_TEXTS && ((const struct sb_strings *)field)->count)
            sb_json_add_strings(object, key->name, field);
    }
    if (required->gpus)
        sb_json_add_integer(object, "gpus", required->gpus);
    if (required->min_memory_bytes)
        sb_json_add_integer(object, "min_memory", (int64_t)required->min_memory_bytes);
}

static void add_group(cJSON *object, const struct sb_resolved *resolved)
{
    cJSON *group = sb_json_add_object(object, "group"), *hosts = sb_json_add_array(group, "hosts");
    for (size_t i = 0; i < resolved->group.count; i++)
        sb_json_add_string(hosts, NULL, resolved->group.hosts[i]->name);
    sb_json_add_integer(group, "rank", (int64_t)resolved->group.rank);
    sb_json_add_integer(group, "round", (int64_t)resolved->entry->variant->round);
}

void sb_resolved_add_steps(const struct sb_resolved *resolved, cJSON *object)
{
    const struct sb_variant *variant = resolved->entry->variant;
    if (resolved->launcher.count)
        sb_json_add_strings(object, "launcher", &resolved->launcher);
    for (int i = 0; i < SB_STEP_COUNT; i++) {
        if (i == SB_STEP_WARMUP && variant->definition->warmup && !resolved->group.rank)
            sb_json_add_integer(object, sb_step_names[i], variant->definition->warmup);
        else if (resolved->steps[i].count)
            sb_json_add_strings(object, sb_step_names[i], &resolved->steps[i]);
    }
    cJSON *needs = variant->need_count ? sb_json_add_array(object, "needs") : NULL;
    for (size_t i = 0; i < variant->need_count; i++)
        sb_json_add_string(needs, NULL,
                           resolved->entry->host->platform->variants[variant->needs[i]].id);
    if (variant->definition->together)
        sb_json_add_bool(object, "together", true);
    if (variant->round)
        add_group(object, resolved);
}

static void add_invocation(cJSON *root, const struct sb_resolved *resolved)
{
    const struct sb_case *definition = resolved->entry->variant->definition;
    sb_json_add_strings(root, "command", &resolved->command);
    sb_resolved_add_steps(resolved, root);
    add_text(root, "workload", definition->workload_name);
    add_copy(root, "params", resolved->params);
    if (resolved->workload_params)
        sb_workload_add_traits(root, definition->workload, resolved->workload_params,
                               resolved->params);
    add_copy(root, "soak", resolved->soak);
    sb_json_add_string(root, "cwd", resolved->cwd);
    sb_json_add_settings(root, "env", &resolved->env);
    if (resolved->pass_env.count)
        sb_json_add_strings(root, "pass_env", &resolved->pass_env);
    sb_json_add_number(root, "timeout_s", resolved->timeout_s);
    sb_json_add_number(root, "exit_grace_s", resolved->exit_grace_s);
    add_requirements(root, &resolved->requirements);
    add_copy(root, "check_health", sb_json_get(definition->node, "check_health"));

    cJSON *places = sb_json_add_object(root, "placeholders");
    sb_json_add_string(places, "repo", resolved->places.repo);
    sb_json_add_string(places, "build", resolved->places.build);
    sb_json_add_string(places, "work", resolved->places.work);
    sb_json_add_string(places, "scratch", resolved->places.scratch);
    sb_json_add_string(places, "simbench", resolved->places.simbench);
}

/* A case's own metric takes the place of a reader's with that name. */
static cJSON *describe_reader(const struct sb_resolved *resolved)
{
    cJSON *reader = sb_reader_describe(resolved->entry->variant->definition->reader.name,
                                       resolved->reader_path);
    cJSON *metrics = cJSON_GetObjectItemCaseSensitive(reader, "metrics");
    for (cJSON *metric = metrics ? metrics->child : NULL, *next; metric; metric = next) {
        bool is_replaced = false;
        next = metric->next;
        SB_JSON_EACH (own, resolved->metrics)
            is_replaced |= sb_json_equal(sb_json_get(own, "name"), sb_json_get(metric, "name"));
        if (is_replaced)
            cJSON_Delete(cJSON_DetachItemViaPointer(metrics, metric));
    }
    return reader;
}

static void add_both(cJSON *root, const char *key, const cJSON *brought, const cJSON *own)
{
    cJSON *list = sb_json_add_array(root, key);
    SB_JSON_EACH (item, sb_json_get(brought, key))
        add_copy(list, NULL, item);
    SB_JSON_EACH (item, own)
        add_copy(list, NULL, item);
}

static void add_contract(cJSON *root, const struct sb_resolved *resolved, struct sb_arena *arena)
{
    const struct sb_case *definition = resolved->entry->variant->definition;
    if (resolved->group.rank) {
        sb_json_add_array(root, "artifacts");
        sb_json_add_array(root, "metrics");
        sb_json_add_array(root, "measure");
        return;
    }
    cJSON *brought = resolved->workload_params
                         ? sb_workload_describe(definition->workload, resolved->workload_params)
                     : definition->reader.name ? describe_reader(resolved)
                                               : NULL;
    add_text(root, "reader", definition->reader.name);
    add_both(root, "artifacts", brought, resolved->artifacts);
    add_both(root, "metrics", brought, resolved->metrics);
    add_copy(root, "measure", sb_json_get(definition->node, "measure"));
    add_copy(root, "thresholds", definition->thresholds);
    const cJSON *metadata = sb_json_get(brought, "performance_metadata");
    if (definition->performance_metadata)
        metadata = sb_alias_overlay(metadata, definition->performance_metadata, arena);
    add_copy(root, "performance_metadata", metadata);
    cJSON_Delete(brought);
}

cJSON *sb_resolved_describe(const struct sb_resolved *resolved)
{
    struct sb_arena arena = {0};
    cJSON *root = sb_json_object();
    add_identity(root, resolved);
    add_invocation(root, resolved);
    add_contract(root, resolved, &arena);
    sb_arena_release(&arena);
    return root;
}
