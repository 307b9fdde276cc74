#include "workloads/pipeline/summary.h"

#include "bench/promise.h"
#include "workloads/pipeline/rows.h"

enum {
    SCHEMA_VERSION = 1,
};

static const char *const shutdown_names[] = {
    "normal", "signal", "failed_check", "process_died", "process_stalled", "error",
};

static void add_count(cJSON *parent, const char *key, uint64_t count)
{
    sb_json_add_integer(parent, key, (int64_t)count);
}

static void add_queues(cJSON *root, const struct sb_board *board)
{
    const struct sb_flow *flow = &board->flow;
    cJSON *ring = sb_json_add_object(root, "inference");
    add_count(ring, "capacity", flow->ring);
    add_count(ring, "requested", flow->requested);
    add_count(ring, "answered", flow->done[SB_STAGE_INFER]);
    add_count(ring, "depth", flow->requested - flow->done[SB_STAGE_INFER]);
    cJSON *ingress = sb_json_add_object(root, "ingress");
    add_count(ingress, "capacity", flow->ingress);
    add_count(ingress, "published", flow->issued[SB_STAGE_SIMULATE]);
    add_count(ingress, "released", flow->done[SB_STAGE_LEARN]);
    add_count(ingress, "depth", flow->issued[SB_STAGE_SIMULATE] - flow->done[SB_STAGE_LEARN]);
    add_count(ingress, "high_water", flow->high_water);
    add_count(ingress, "blocked", flow->blocked);
    add_count(ingress, "dropped", board->dropped);
}

static void add_process(cJSON *node, const struct sb_seat *seat)
{
    add_count(node, "pid", (uint64_t)seat->pid);
    if (seat->milestone < SB_EXPORTED) {
        sb_json_add_string(node, "device", NULL);
        return;
    }
    sb_pipeline_describe(seat, node);
    if (!sb_backend_of(seat->info.backend)->is_gpu) {
        add_count(node, "threads", seat->info.workers);
        add_count(node, "first_cpu", seat->first_cpu);
    }
}

cJSON *sb_pipeline_summary(const struct sb_board *board, const struct sb_pipeline_ending *ending)
{
    const struct sb_pipeline_params *params = &board->params;
    cJSON *root = sb_json_object();
    add_count(root, "schema_version", SCHEMA_VERSION);
    sb_json_add_string(root, "workload", "pipeline");
    sb_json_add_string(root, "result_scope", sb_pipeline_scope(params));
    sb_json_add_string(root, "shutdown", shutdown_names[ending->shutdown]);
    sb_json_add_string(root, "failed_process", ending->process);
    sb_json_add_string(root, "reason", sb_ending_is_clean(ending) ? NULL : ending->error.message);
    sb_json_add_figure(root, "elapsed_s", ending->elapsed_s);
    sb_json_add_integer(root, "envs", params->envs);
    add_count(root, "steps", sb_pipeline_steps(params, board->flow.done[SB_STAGE_LEARN]));
    add_queues(root, board);
    cJSON *processes = sb_json_add_object(root, "processes");
    for (enum sb_role role = 0; role < SB_ROLES; role++)
        add_process(sb_json_add_object(processes, sb_role_names[role]), &board->seats[role]);
    return root;
}

static cJSON *bound(cJSON *fields, const char *pointer, int64_t min, int64_t max)
{
    cJSON *rule = sb_json_add_object(fields, pointer);
    sb_json_add_string(rule, "type", "integer");
    sb_json_add_integer(rule, "min", min);
    if (max < INT64_MAX)
        sb_json_add_integer(rule, "max", max);
    return rule;
}

static void fix_text(cJSON *fields, const char *pointer, const char *text)
{
    sb_json_add_string(sb_json_add_array(sb_json_add_object(fields, pointer), "allowed"), NULL,
                       text);
}

void sb_pipeline_summary_promise(const struct sb_pipeline_params *params, cJSON *artifacts)
{
    const struct sb_device_choice device = sb_device_choose(params->device);
    cJSON *fields = sb_promise_sidecar(artifacts, params->summary);
    bound(fields, "/schema_version", SCHEMA_VERSION, SCHEMA_VERSION);
    fix_text(fields, "/result_scope", sb_pipeline_scope(params));
    fix_text(fields, "/shutdown", shutdown_names[SB_SHUTDOWN_NORMAL]);
    bound(fields, "/steps", 1, INT64_MAX);
    bound(fields, "/inference/depth", 0, 0);
    bound(fields, "/ingress/depth", 0, 0);
    bound(fields, "/ingress/dropped", 0, 0);
    bound(fields, "/ingress/high_water", 1, params->ingress);
    const char *const equal[] = {"/inference/answered", "/ingress/published", "/ingress/released"};
    for (size_t i = 0; i < SB_COUNT(equal); i++)
        sb_json_add_string(bound(fields, equal[i], 1, INT64_MAX), "equals", "/inference/requested");
    fix_text(fields, "/processes/collector/device", sb_device_label(&device).text);
    fix_text(fields, "/processes/learner/device", sb_device_label(&device).text);
}
