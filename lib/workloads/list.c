#include "workloads/list.h"

#include <string.h>

extern const struct sb_workload sb_stream_workload, sb_latency_workload, sb_burn_workload,
    sb_memtest_workload, sb_probe_workload, sb_visibility_workload, sb_bind_workload,
    sb_access_workload, sb_contention_workload, sb_storage_workload, sb_transfer_workload,
    sb_pipeline_workload, sb_dispatch_workload, sb_bgemm_workload, sb_attention_workload,
    sb_policy_workload, sb_network_workload, sb_collective_workload;

const struct sb_workload *const sb_workloads[] = {
    &sb_stream_workload,
    &sb_latency_workload,
    &sb_burn_workload,
    &sb_memtest_workload,
    &sb_probe_workload,
    &sb_visibility_workload,
    &sb_bind_workload,
    &sb_access_workload,
    &sb_contention_workload,
    &sb_policy_workload,
    &sb_transfer_workload,
    &sb_network_workload,
    &sb_collective_workload,
    &sb_storage_workload,
    &sb_pipeline_workload,
    &sb_dispatch_workload,
    &sb_bgemm_workload,
    &sb_attention_workload,
    NULL,
};

const struct sb_workload *sb_workload_find(const char *name, struct sb_error *error)
{
    for (const struct sb_workload *const *workload = sb_workloads; *workload; workload++)
        if (strcmp((*workload)->name, name) == 0)
            return *workload;

    struct sb_arena arena = {0};
    struct sb_strings known = {0};
    struct sb_text hint = {0};
    for (const struct sb_workload *const *workload = sb_workloads; *workload; workload++)
        sb_strings_add(&known, (*workload)->name, &arena);
    sb_text_add_hint(&hint, name, &known);
    sb_error_set(error, SB_ERROR_INPUT, "unknown workload '%s'; %s", sb_excerpt(name).text,
                 sb_text_finish(&hint, &arena));
    sb_arena_release(&arena);
    return NULL;
}

static void add_texts(cJSON *parent, const char *key, const char *const *texts)
{
    cJSON *list = texts ? sb_json_add_array(parent, key) : NULL;
    for (; texts && *texts; texts++)
        sb_json_add_string(list, NULL, *texts);
}

static void add_param(cJSON *params, const struct sb_key *key)
{
    struct sb_text value = {0};
    sb_key_add_value_name(key, &value);
    cJSON *param = sb_json_add_object(params, NULL);
    sb_json_add_string(param, "name", key->name);
    sb_json_add_string(param, "value", sb_text_string(&value));
    sb_json_add_string(param, "help", key->help);
    sb_json_add_string(param, "default", key->fallback);
    add_texts(param, "choices", key->choices);
    sb_text_release(&value);
}

static void add_column(cJSON *columns, const struct sb_column *column)
{
    cJSON *entry = sb_json_add_object(columns, NULL);
    sb_json_add_string(entry, "name", column->name);
    sb_json_add_string(entry, "type", sb_column_type_name(column));
    sb_json_add_string(entry, "help", column->help);
    sb_json_add_bool(entry, "nullable", column->nullable);
    sb_json_add_bool(entry, "coordinate", column->coordinate);
    add_texts(entry, "allowed", column->allowed);
    if (column->metric) {
        cJSON *metric = sb_json_add_object(entry, "metric");
        sb_json_add_string(metric, "name", column->metric);
        sb_json_add_string(metric, "unit", column->unit);
        sb_json_add_string(metric, "better", column->better);
    }
}

cJSON *sb_workloads_list(void)
{
    cJSON *root = sb_json_object();
    sb_json_add_integer(root, "schema_version", 1);
    cJSON *list = sb_json_add_array(root, "workloads");
    for (const struct sb_workload *const *workload = sb_workloads; *workload; workload++) {
        cJSON *entry = sb_json_add_object(list, NULL);
        sb_json_add_string(entry, "name", (*workload)->name);
        sb_json_add_string(entry, "summary", (*workload)->summary);
        cJSON *params = sb_json_add_array(entry, "params");
        for (const struct sb_key *key = (*workload)->params; key->name; key++)
            add_param(params, key);
        cJSON *columns = sb_json_add_array(entry, "columns");
        for (const struct sb_column *column = (*workload)->columns; column->name; column++)
            add_column(columns, column);
    }
    return root;
}
