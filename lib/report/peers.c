#include "report/peers.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "contract/dictionary.h"
#include "report/floors.h"
#include "report/gaps.h"
#include "report/norm.h"

static const char *or_else(const char *text, const char *fallback)
{
    return text && *text ? text : fallback;
}

/* The most that a platform's hosts with one CPU have. */
struct outfit {
    double cpus;
    const struct sb_machine *most_gpus;
};

/* A node that has lost cores or GPUs must not become a model of its own, where it would be normal.
 * So a host counts as having what the best equipped of its platform has. */
static void name_models(struct sb_report *report, struct sb_arena *scratch)
{
    struct sb_dictionary kinds = {.arena = scratch};
    struct outfit *outfits = sb_arena_alloc(scratch, report->host_count, sizeof *outfits);
    size_t *kind_of = sb_arena_alloc(scratch, report->host_count, sizeof *kind_of);
    for (size_t i = 0; i < report->host_count; i++) {
        const struct sb_host_evidence *host = report->hosts[i].newest;
        kind_of[i] = sb_dictionary_number(
            &kinds,
            sb_arena_printf(scratch, "%s %s", host->host->platform->name, host->machine.cpu_name));
        struct outfit *outfit = &outfits[kind_of[i]];
        outfit->cpus = fmax(outfit->cpus, host->machine.usable_cpus);
        if (!outfit->most_gpus || host->machine.gpu_count > outfit->most_gpus->gpu_count)
            outfit->most_gpus = &host->machine;
    }
    for (size_t i = 0; i < report->host_count; i++) {
        struct sb_report_host *host = &report->hosts[i];
        const struct outfit *outfit = &outfits[kind_of[i]];
        const struct sb_machine *own = &host->newest->machine, *most = outfit->most_gpus;
        host->model = host->cpu_model =
            sb_arena_printf(&report->arena, "%s, %.0f CPU%s", or_else(own->cpu_name, "unknown CPU"),
                            outfit->cpus, outfit->cpus == 1 ? "" : "s");
        if (most->gpu_count)
            host->model = sb_arena_printf(
                &report->arena, "%s, %zu x %s", host->cpu_model, most->gpu_count,
                or_else(own->gpu_count ? own->gpus[0].name : NULL, most->gpus[0].name));
    }
}

/* A command's `device` could as well be one of several unlike disks. */
static bool is_one_of_alike_gpus(const char *device, const struct sb_machine *machine)
{
    for (size_t i = 1; i < machine->gpu_count; i++)
        if (strcmp(machine->gpus[i].name, machine->gpus[0].name) != 0)
            return false;
    return isdigit((unsigned char)*device) || strncasecmp(device, "cuda", 4) == 0 ||
           strncasecmp(device, "gpu", 3) == 0;
}

static bool varies(const cJSON *value)
{
    return cJSON_IsString(value) && strchr(value->valuestring, '{');
}

/* Whether it gives each GPU a case of its own, and no variable that could set them apart. */
static bool is_matrix_over_gpus(const struct sb_case *definition)
{
    const cJSON *visible = sb_json_get(definition->env, "CUDA_VISIBLE_DEVICES");
    SB_JSON_EACH (variable, definition->env)
        if (variable != visible && varies(variable))
            return false;
    return definition->workload_name && (varies(visible) || varies(sb_case_device(definition)));
}

struct grouping {
    struct sb_report *report;
    struct sb_dictionary keys;
    struct sb_arena scratch;
};

static struct sb_peer_group *find_group(struct grouping *grouping, const struct sb_peer_group *like,
                                        const char *params)
{
    struct sb_report *report = grouping->report;
    const char *parts[] = {like->model,
                           like->case_id,
                           params,
                           like->unit,
                           like->coordinate,
                           like->metric,
                           like->higher_is_better ? "higher" : "lower"};
    struct sb_text key = {0};
    for (size_t i = 0; i < SB_COUNT(parts); i++)
        sb_dictionary_add_part(&key, parts[i], strlen(parts[i]));
    size_t number = sb_dictionary_add(&grouping->keys, key.data, key.length);
    sb_text_release(&key);
    if (number == report->group_count)
        *SB_ARENA_PUSH(&report->arena, report->groups, report->group_count) = *like;
    return &report->groups[number];
}

static void add_peer(struct grouping *grouping, struct sb_peer peer)
{
    struct sb_arena *arena = &grouping->report->arena;
    const struct sb_case *definition = peer.result->definition;
    const struct sb_figure *figure = peer.figure;
    struct sb_peer_group like = {
        .model = peer.result->workload ? peer.host->cpu_model : peer.host->model,
        .case_id = peer.result->id,
        .metric = figure->metric,
        .unit = figure->unit,
        .coordinate = figure->coordinate,
        .higher_is_better = figure->higher_is_better,
    };
    peer.label = peer.host->label;
    if (figure->device_name ||
        (figure->device && is_one_of_alike_gpus(figure->device, &peer.result->host->machine))) {
        like.model = or_else(figure->device_name, peer.host->model);
        like.coordinate = sb_coordinate_without(figure->coordinate, "device", arena);
        peer.label = sb_arena_printf(arena, "%s %s", peer.label, figure->device);
        if (is_matrix_over_gpus(definition))
            like.case_id = definition->id->valuestring;
    }
    struct sb_peer_group *group = find_group(grouping, &like, peer.result->params);
    *SB_ARENA_PUSH(arena, group->peers, group->peer_count) = peer;
}

/* One device's runs on different days are a trend, not a fleet. */
static bool has_several_devices(const struct sb_peer_group *group)
{
    const struct sb_peer *first = group->peers;
    for (const struct sb_peer *peer = first + 1; peer != first + group->peer_count; peer++)
        if (peer->host->identity != first->host->identity ||
            strcmp(peer->result->id, first->result->id) != 0 ||
            strcmp(peer->figure->coordinate, first->figure->coordinate) != 0)
            return true;
    return false;
}

static struct sb_norm norm_of(const struct sb_peer_group *group, double threshold_percent,
                              struct sb_arena *scratch)
{
    const struct sb_figure **figures = sb_arena_alloc(scratch, group->peer_count, sizeof(void *));
    for (size_t i = 0; i < group->peer_count; i++)
        figures[i] = group->peers[i].figure;
    return sb_norm_of(figures, group->peer_count, threshold_percent);
}

/* The groups of one sweep follow each other by size. */
static bool are_one_stepped_sweep(const struct sb_peer_group *a, const struct sb_peer_group *b)
{
    return sb_workload_has(a->peers->result->workload, SB_TRAIT_STEPPED) &&
           a->peers->result == b->peers->result && strcmp(a->model, b->model) == 0;
}

/* Where a cache runs out, latency steps up a little sooner or later in each process. So what is
 * normal at the next size either way is normal too. */
static struct sb_norm widen(const struct sb_report *report, const struct sb_norm *norms, size_t at)
{
    struct sb_norm norm = norms[at];
    for (size_t i = at ? at - 1 : 0; i <= at + 1 && i < report->group_count; i++) {
        if (!are_one_stepped_sweep(&report->groups[at], &report->groups[i]))
            continue;
        norm.low = fmin(norm.low, norms[i].low);
        norm.high = fmax(norm.high, norms[i].high);
    }
    return norm;
}

static void find_outliers(struct sb_peer_group *group, struct sb_norm norm)
{
    group->median = norm.median;
    group->low = norm.low;
    group->high = norm.high;
    group->judged = has_several_devices(group);
    for (size_t i = 0; group->judged && i < group->peer_count; i++) {
        double value = group->peers[i].figure->median;
        group->peers[i].outlier = !(value >= norm.low && value <= norm.high);
        group->outlier_count += group->peers[i].outlier;
    }
}

static const char *explain(const struct sb_peer_group *group, const struct sb_peer *peer,
                           struct sb_arena *arena)
{
    double value = peer->figure->median;
    bool better = (value > group->median) == group->higher_is_better;
    struct sb_text text = {0};
    sb_text_printf(&text, "%s %s is ", sb_format_figure(value).text, group->unit);
    if (peer->outlier && group->median > 0 && value >= 0 && value < 1000 * group->median)
        sb_text_printf(&text, "%.2fx", value / group->median);
    else if (peer->outlier)
        sb_text_puts(&text, "far from");
    if (peer->outlier)
        sb_text_printf(&text, " the median of %zu, %s %s%s", group->peer_count,
                       sb_format_figure(group->median).text, group->unit,
                       better ? ", so most of them are worse" : "");
    if (value < group->floor)
        sb_text_printf(&text, "%sbelow the %s floor, %s %s", peer->outlier ? ", and " : "",
                       group->floor_basis, sb_format_figure(group->floor).text, group->unit);
    return sb_text_finish(&text, arena);
}

static double distance(const struct sb_anomaly *anomaly)
{
    double value = anomaly->peer->figure->median;
    double normal = anomaly->peer->outlier ? anomaly->group->median : anomaly->group->floor;
    return value > 0 && normal > 0 ? fabs(log(value) - log(normal)) : INFINITY;
}

static int furthest_first(const void *a, const void *b)
{
    const struct sb_anomaly *left = a, *right = b;
    if (distance(left) != distance(right))
        return distance(left) > distance(right) ? -1 : 1;
    if (left->group != right->group)
        return left->group < right->group ? -1 : 1;
    return (left->peer > right->peer) - (left->peer < right->peer);
}

static size_t count_slow_repetitions(const struct sb_peer_group *group,
                                     const struct sb_figure *figure)
{
    size_t count = 0;
    for (size_t i = 0; group->median > 0 && i < figure->count; i++)
        count +=
            group->higher_is_better
                ? figure->values[i] < fmin(group->median / SB_NORM_GREATEST_FACTOR, group->low)
                : figure->values[i] > fmax(group->median * SB_NORM_GREATEST_FACTOR, group->high);
    return count;
}

static void list_anomalies(struct sb_report *report, struct sb_peer_group *group)
{
    for (size_t i = 0; i < group->peer_count; i++) {
        struct sb_peer *peer = &group->peers[i];
        bool below_floor = peer->figure->median < group->floor;
        group->below_floor_count += below_floor;
        if (peer->outlier || below_floor)
            *SB_ARENA_PUSH(&report->arena, report->anomalies, report->anomaly_count) =
                (struct sb_anomaly){group, peer, explain(group, peer, &report->arena),
                                    peer->outlier ? SB_ANOMALY_OUTLIER : SB_ANOMALY_BELOW_FLOOR};
        else if (group->judged || !isnan(group->floor))
            peer->slow_repetitions = count_slow_repetitions(group, peer->figure);
    }
}

void sb_report_find_anomalies(struct sb_report *report)
{
    struct grouping grouping = {.report = report, .keys.arena = &grouping.scratch};
    struct sb_floors floors = {0};
    name_models(report, &grouping.scratch);
    sb_report_find_gaps(report);
    for (size_t i = 0; i < report->host_count; i++) {
        const struct sb_report_host *host = &report->hosts[i];
        for (size_t j = 0; j < host->case_count; j++)
            for (size_t k = 0;
                 !sb_case_has_partners(host->cases[j]) && k < host->cases[j]->figure_count; k++)
                add_peer(&grouping, (struct sb_peer){.host = host,
                                                     .result = host->cases[j],
                                                     .figure = &host->cases[j]->figures[k]});
    }
    struct sb_norm *norms = sb_arena_alloc(&grouping.scratch, report->group_count, sizeof *norms);
    for (size_t i = 0; i < report->group_count; i++)
        norms[i] = norm_of(&report->groups[i], report->options.outlier_threshold_percent,
                           &grouping.scratch);
    for (size_t i = 0; i < report->group_count; i++) {
        struct sb_peer_group *group = &report->groups[i];
        find_outliers(group, widen(report, norms, i));
        sb_floors_apply(&floors, group, &report->arena);
        list_anomalies(report, group);
    }
    if (report->anomaly_count)
        qsort(report->anomalies + report->gap_count, report->anomaly_count - report->gap_count,
              sizeof *report->anomalies, furthest_first);
    sb_floors_release(&floors);
    sb_arena_release(&grouping.scratch);
}
