/* The whole report for programs. */
#include <math.h>

#include "report/formats.h"

enum {
    REPORT_VERSION = 1,
};

static void add_nodes(cJSON *list, const struct sb_report *report)
{
    for (const struct sb_node *node = report->nodes; node != report->nodes + report->node_count;
         node++) {
        cJSON *item = sb_json_add_object(list, NULL);
        sb_json_add_string(item, "host", node->name);
        sb_json_add_string(item, "verdict", sb_node_verdict_names[node->verdict]);
        cJSON *reasons = sb_json_add_array(item, "reasons");
        for (size_t i = 0; i < node->reason_count; i++)
            sb_json_add_string(reasons, NULL, node->reasons[i].text);
    }
}

static cJSON *add_item(cJSON *list, const char *platform, const char *case_id)
{
    cJSON *item = sb_json_add_object(list, NULL);
    sb_json_add_string(item, "platform", platform);
    sb_json_add_string(item, "case", case_id);
    return item;
}

static void add_failures(cJSON *list, const struct sb_failure *failures, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        cJSON *item = add_item(list, failures[i].host, failures[i].subject);
        sb_json_add_string(item, "status", sb_failure_name(&failures[i]));
        sb_json_add_string(item, "reason", failures[i].reason);
    }
}

static void add_anomalies(cJSON *list, const struct sb_report *report)
{
    for (size_t i = 0; i < report->anomaly_count; i++) {
        const struct sb_anomaly *anomaly = &report->anomalies[i];
        const struct sb_peer *peer = anomaly->peer;
        cJSON *item = add_item(list, peer->host->label, peer->result->id);
        sb_json_add_string(item, "kind", sb_anomaly_kind_names[anomaly->kind]);
        sb_json_add_string(item, "metric", peer->figure->metric);
        sb_json_add_string(item, "coordinate", peer->figure->coordinate);
        sb_json_add_string(item, "reason", anomaly->reason);
    }
}

static void add_differences(cJSON *list, const struct sb_report *report)
{
    for (size_t i = 0; i < report->difference_count; i++) {
        const struct sb_inventory_difference *difference = &report->differences[i];
        cJSON *item = sb_json_add_object(list, NULL);
        sb_json_add_string(item, "platform", difference->host->label);
        sb_json_add_string(item, "where", difference->label);
        sb_json_add_string(item, "fact", difference->fact);
        sb_json_add_string(item, "value", difference->value);
        sb_json_add_string(item, "usual", difference->usual);
        sb_json_add_bool(item, "anomaly", difference->grave);
    }
}

static void add_tries(cJSON *list, const struct sb_report *report)
{
    for (size_t i = 0; i < report->try_count; i++) {
        cJSON *item = add_item(list, report->tries[i].host, report->tries[i].subject);
        sb_json_add_string(item, "reason", report->tries[i].account);
        sb_json_add_string(item, "folder", report->tries[i].folder);
    }
}

static void add_case(cJSON *list, const char *platform, const struct sb_case_evidence *result)
{
    cJSON *item = add_item(list, platform, result->id);
    sb_json_add_string(item, "status", sb_statuses[result->worst->status].name);
    sb_json_add_string(item, "reason", result->worst->reason);
    sb_json_add_integer(item, "repetitions", (int64_t)result->trial_count);
    cJSON *warnings = sb_json_add_array(item, "warnings");
    for (size_t i = 0; i < result->trial_count; i++)
        for (size_t j = 0; j < result->trials[i].warnings.count; j++)
            sb_json_add_string(warnings, NULL, result->trials[i].warnings.items[j]);
}

static void add_platform(cJSON *list, const struct sb_report_host *host)
{
    const struct sb_machine *machine = &host->newest->machine;
    cJSON *item = sb_json_add_object(list, NULL);
    sb_json_add_string(item, "platform", host->label);
    sb_json_add_string(item, "machine", machine->known ? machine->description : NULL);
    sb_json_add_string(item, "commit", *machine->commit ? machine->commit : NULL);
    sb_json_add_bool(item, "clean", machine->clean);
}

static void add_figure(cJSON *list, const struct sb_peer_group *group)
{
    cJSON *item = sb_json_add_object(list, NULL);
    sb_json_add_string(item, "model", group->model);
    sb_json_add_string(item, "case", group->case_id);
    sb_json_add_string(item, "metric", group->metric);
    sb_json_add_string(item, "coordinate", group->coordinate);
    sb_json_add_string(item, "unit", group->unit);
    sb_json_add_string(item, "better", group->higher_is_better ? "higher" : "lower");
    sb_json_add_number(item, "median", group->median);
    sb_json_add_number(item, "floor", group->floor);
    cJSON *peers = sb_json_add_array(item, "peers");
    for (const struct sb_peer *peer = group->peers; peer != group->peers + group->peer_count;
         peer++) {
        cJSON *entry = sb_json_add_object(peers, NULL);
        sb_json_add_string(entry, "platform", peer->host->label);
        sb_json_add_string(entry, "device", peer->figure->device);
        sb_json_add_number(entry, "value", peer->figure->median);
        sb_json_add_bool(entry, "outlier", peer->outlier);
    }
}

static void add_norm(cJSON *list, const struct sb_group_norm *norm)
{
    cJSON *item = sb_json_add_object(list, NULL);
    sb_json_add_string(item, "metric", norm->figure->metric);
    sb_json_add_string(item, "coordinate", norm->figure->coordinate);
    sb_json_add_string(item, "unit", norm->figure->unit);
    sb_json_add_string(item, "better", norm->figure->higher_is_better ? "higher" : "lower");
    sb_json_add_bool(item, "judged", norm->judged);
    sb_json_add_number(item, "usual", norm->usual);
    sb_json_add_number(item, "tier", norm->tier);
}

static void add_group_case(cJSON *list, const struct sb_group_case *rounds)
{
    static const char *const outcomes[] = {"unfinished", "replaced", "good", "slow", "failed"};
    cJSON *item = sb_json_add_object(list, NULL);
    sb_json_add_string(item, "case", rounds->id);
    cJSON *figures = sb_json_add_array(item, "figures"),
          *groups = sb_json_add_array(item, "groups");
    for (size_t i = 0; i < rounds->norms.count; i++)
        add_norm(figures, &rounds->norms.items[i]);
    for (size_t i = 0; i < rounds->blame.group_count; i++) {
        const struct sb_group_result *group = &rounds->blame.groups[i];
        cJSON *entry = sb_json_add_object(groups, NULL), *hosts = sb_json_add_array(entry, "hosts");
        for (size_t j = 0; j < rounds->blame.size; j++)
            sb_json_add_string(hosts, NULL, rounds->hosts[group->members[j]].name);
        sb_json_add_string(entry, "case", rounds->results[i][0]->id);
        sb_json_add_string(entry, "outcome", outcomes[group->outcome]);
        sb_json_add_string(entry, "metric", group->figure ? group->figure->metric : NULL);
        sb_json_add_string(entry, "coordinate", group->figure ? group->figure->coordinate : NULL);
        sb_json_add_number(entry, "value", group->figure ? group->figure->median : NAN);
    }
}

static void add_archive(cJSON *list, const struct sb_evidence *evidence)
{
    cJSON *item = sb_json_add_object(list, NULL);
    sb_json_add_string(item, "run_id", evidence->archive->request.run_id);
    sb_json_add_string(item, "status", sb_campaign_status_name(evidence->tally->status));
    sb_json_add_string(item, "finished_at", evidence->finished_at);
}

static cJSON *describe(const struct sb_report *report)
{
    cJSON *root = sb_json_object();
    sb_json_add_integer(root, "schema_version", REPORT_VERSION);
    sb_json_add_string(root, "verdict", sb_report_verdict_names[report->verdict]);
    sb_json_add_string(root, "headline", report->headline);
    add_nodes(sb_json_add_array(root, "hosts"), report);
    sb_json_add_strings(root, "caveats", &report->caveats);
    sb_json_add(root, "counts", sb_tally_counts(&report->tally));
    add_failures(sb_json_add_array(root, "failures"), report->failures, report->failure_count);
    add_failures(sb_json_add_array(root, "replaced"), report->replaced, report->replaced_count);
    add_anomalies(sb_json_add_array(root, "anomalies"), report);
    add_differences(sb_json_add_array(root, "inventory_differences"), report);
    add_tries(sb_json_add_array(root, "attempts"), report);
    sb_json_add(root, "comparison",
                report->comparison ? sb_comparison_describe(report->comparison) : NULL);
    cJSON *cases = sb_json_add_array(root, "cases"), *figures = sb_json_add_array(root, "figures");
    cJSON *platforms = sb_json_add_array(root, "platforms");
    cJSON *archives = sb_json_add_array(root, "archives");
    for (size_t i = 0; i < report->host_count; i++) {
        add_platform(platforms, &report->hosts[i]);
        for (size_t j = 0; j < report->hosts[i].case_count; j++)
            add_case(cases, report->hosts[i].label, report->hosts[i].cases[j]);
    }
    for (size_t i = 0; i < report->group_count; i++)
        add_figure(figures, &report->groups[i]);
    cJSON *group_cases = sb_json_add_array(root, "group_cases");
    for (size_t i = 0; i < report->group_case_count; i++)
        add_group_case(group_cases, &report->group_cases[i]);
    for (size_t i = 0; i < report->archive_count; i++)
        add_archive(archives, report->archives[i]);
    return root;
}

void sb_report_write_json(const struct sb_report *report, FILE *stream)
{
    struct sb_text text = {0};
    cJSON *root = describe(report);
    sb_json_print(root, &text);
    fputs(text.data, stream);
    sb_text_release(&text);
    cJSON_Delete(root);
}
