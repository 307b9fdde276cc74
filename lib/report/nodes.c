#include "report/nodes.h"

#include <math.h>
#include <string.h>

#include "base/units.h"
#include "contract/dictionary.h"
#include "report/group_cases.h"

const char *const sb_node_verdict_names[] = {"failed", "untested", "passed"};

struct judging {
    struct sb_report *report;
    struct sb_dictionary labels; /* numbered as the report's hosts */
    size_t *node_of;             /* by the same number */
    struct sb_dictionary said;
    struct sb_arena scratch;
};

/* A local platform has no address. Its own name stands, unless several machines have run it. */
static const char *name_of(const struct sb_report_host *host)
{
    const struct sb_host *planned = host->newest->host;
    const struct sb_machine *machine = &host->newest->machine;
    if (planned->address) {
        const char *at = strrchr(planned->address, '@');
        return at ? at + 1 : planned->address;
    }
    if (sb_platform_transport(planned->platform)->is_queued && *machine->slurm_node)
        return machine->slurm_node;
    bool is_anywhere = !sb_platform_is_local(planned->platform) || strchr(host->label, '@');
    return is_anywhere && *machine->hostname ? machine->hostname : planned->name;
}

static void gather_nodes(struct judging *judging)
{
    struct sb_report *report = judging->report;
    struct sb_dictionary names = {.arena = &judging->scratch};
    judging->node_of = sb_arena_alloc(&judging->scratch, report->host_count, sizeof(size_t));
    report->nodes = sb_arena_alloc(&judging->scratch, report->host_count, sizeof *report->nodes);
    for (size_t i = 0; i < report->host_count; i++) {
        const char *name = name_of(&report->hosts[i]);
        sb_dictionary_number(&judging->labels, report->hosts[i].label);
        judging->node_of[i] = sb_dictionary_number(&names, name);
        if (judging->node_of[i] == report->node_count)
            report->nodes[report->node_count++] = (struct sb_node){name, .verdict = SB_NODE_PASSED};
    }
}

static struct sb_node *node_of(const struct judging *judging, const struct sb_report_host *host)
{
    return &judging->report->nodes[judging->node_of[host - judging->report->hosts]];
}

/* Of reasons with one `key`, a node gets only the first. */
static void add_reason(struct judging *judging, const struct sb_report_host *host, const char *key,
                       struct sb_node_reason reason)
{
    struct sb_arena *arena = &judging->report->arena;
    struct sb_node *node = node_of(judging, host);
    size_t known = judging->said.count;
    if (sb_dictionary_number(&judging->said,
                             sb_arena_printf(&judging->scratch, "%s\n%s", node->name, key)) < known)
        return;
    reason.kind = sb_arena_strdup(arena, reason.kind);
    reason.text = sb_arena_strdup(arena, reason.text);
    *SB_ARENA_PUSH(arena, node->reasons, node->reason_count) = reason;
    node->verdict = reason.verdict < node->verdict ? reason.verdict : node->verdict;
}

static void add_faults(struct judging *judging, const struct sb_report_host *host,
                       const struct sb_repetition *trial)
{
    for (size_t i = 0; i < trial->fault_count; i++) {
        const struct sb_hardware_fault *fault = &trial->faults[i];
        add_reason(
            judging, host, sb_arena_printf(&judging->scratch, "%s %s", fault->check, fault->device),
            (struct sb_node_reason){trial->status == SB_FAIL_UNTESTED || fault->only_leaves_untested
                                        ? SB_NODE_UNTESTED
                                        : SB_NODE_FAILED,
                                    fault->check, fault->text});
    }
}

static const char *tell_failure(const struct sb_failure *failure, struct sb_arena *arena)
{
    if (failure->finding)
        return sb_arena_printf(arena, "it went down during %s: %s", failure->subject,
                               failure->reason);
    if (!failure->result)
        return failure->reason;
    const char *fate = failure->status == SB_FAIL_UNTESTED ? "could not test it"
                       : sb_statuses[failure->status].class == SB_CLASS_SKIPPED ? "was skipped"
                       : sb_statuses[failure->status].resumed                   ? "did not finish"
                                                                                : "failed";
    return sb_arena_printf(arena, "%s %s: %s", failure->subject, fate, failure->reason);
}

/* One cause often costs many cases, and is said once. */
static void add_failure(struct judging *judging, const struct sb_failure *failure)
{
    size_t number = sb_dictionary_find(&judging->labels, failure->host, strlen(failure->host));
    enum sb_status status = failure->status;
    if (number == SB_NOT_FOUND || strcmp(failure->subject, "(campaign)") == 0 ||
        (status == SB_FAIL_HEALTH && failure->result->worst->fault_count) ||
        (failure->result && sb_trouble_is_shared(failure->result, failure->result->worst)))
        return;
    const struct sb_host_evidence *host =
        failure->result ? failure->result->host : judging->report->hosts[number].newest;
    bool is_untested = !failure->finding &&
                       !(status == SB_FAIL_PREFLIGHT && host->has_wrong_hardware) &&
                       (sb_statuses[status].class != SB_CLASS_FAILED ||
                        status == SB_FAIL_UNTESTED || sb_statuses[status].resumed);
    const char *text = tell_failure(failure, &judging->scratch);
    add_reason(
        judging, &judging->report->hosts[number], is_untested ? failure->reason : text,
        (struct sb_node_reason){is_untested ? SB_NODE_UNTESTED : SB_NODE_FAILED,
                                status == SB_FAIL_PREFLIGHT
                                    ? text
                                    : sb_arena_printf(&judging->scratch, "%s %s",
                                                      sb_failure_name(failure), failure->subject),
                                text});
}

static bool is_better(const struct sb_anomaly *anomaly)
{
    return anomaly->kind == SB_ANOMALY_OUTLIER &&
           !(anomaly->peer->figure->median < anomaly->group->floor) &&
           (anomaly->peer->figure->median > anomaly->group->median) ==
               anomaly->group->higher_is_better;
}

/* The anomalies of one case on one host, that are all on the better side or all on the worse. */
struct lag {
    const struct sb_anomaly *furthest;
    size_t device_count;
};

static const char *tell_who(const struct lag *lag, struct sb_arena *arena)
{
    const struct sb_peer *peer = lag->furthest->peer;
    const struct sb_machine_gpu *gpu = peer->figure->gpu;
    if (lag->device_count > 1)
        return sb_arena_printf(
            arena, "%s%zu %s are up to",
            gpu && lag->device_count == peer->host->newest->machine.gpu_count ? "all " : "",
            lag->device_count, gpu ? "GPUs" : "devices");
    if (gpu)
        return sb_arena_printf(arena, "the GPU at %s (serial %s) is", gpu->pci_bus_id,
                               *gpu->serial ? gpu->serial : "unknown");
    return peer->figure->device ? sb_arena_printf(arena, "device %s is", peer->figure->device)
                                : "it is";
}

static const char *tell_lag(const struct lag *lag, struct sb_arena *arena)
{
    const struct sb_anomaly *anomaly = lag->furthest;
    const struct sb_peer_group *group = anomaly->group;
    bool by_peers = anomaly->kind == SB_ANOMALY_OUTLIER, is_speed = anomaly->peer->result->workload;
    double value = anomaly->peer->figure->median, normal = by_peers ? group->median : group->floor;
    double percent = 100 * fabs(value / normal - 1);
    const char *side =
        is_better(anomaly) ? (is_speed ? "faster" : "better") : (is_speed ? "slower" : "worse");
    return sb_arena_printf(
        arena, "%s %s %s than %s in %s (%s %s against %s %s)%s", tell_who(lag, arena),
        percent < 1e6 ? sb_arena_printf(arena, "%.0f%%", fmax(percent, 1)) : "far", side,
        by_peers ? "its peers" : "the floor of its model", anomaly->peer->result->id, group->metric,
        sb_format_figure(value).text, sb_format_figure(normal).text, group->unit,
        is_better(anomaly) ? "; either that figure is wrong, or most of them are sick" : "");
}

static void add_lags(struct judging *judging)
{
    const struct sb_report *report = judging->report;
    struct sb_arena *scratch = &judging->scratch;
    struct sb_dictionary keys = {.arena = scratch}, devices = {.arena = scratch};
    struct lag *lags = sb_arena_alloc(scratch, report->anomaly_count, sizeof *lags);
    for (size_t i = report->gap_count;
         i < report->anomaly_count && report->anomalies[i].kind < SB_ANOMALY_GAP; i++) {
        const struct sb_anomaly *anomaly = &report->anomalies[i];
        const struct sb_peer *peer = anomaly->peer;
        size_t number =
            sb_dictionary_number(&keys, sb_arena_printf(scratch, "%s\n%s\n%d", peer->host->label,
                                                        peer->result->id, is_better(anomaly)));
        size_t known = devices.count;
        lags[number].furthest = lags[number].furthest ? lags[number].furthest : anomaly;
        lags[number].device_count +=
            sb_dictionary_number(&devices,
                                 sb_arena_printf(scratch, "%zu %s", number, peer->label)) == known;
    }
    for (size_t i = 0; i < keys.count; i++) {
        const struct sb_peer *peer = lags[i].furthest->peer;
        const char *text = tell_lag(&lags[i], scratch);
        add_reason(
            judging, peer->host, text,
            (struct sb_node_reason){is_better(lags[i].furthest) ? SB_NODE_UNTESTED : SB_NODE_FAILED,
                                    sb_arena_printf(scratch, "lag %d %s",
                                                    is_better(lags[i].furthest), peer->result->id),
                                    text});
    }
}

static void add_gap(struct judging *judging, const struct sb_anomaly *gap)
{
    struct sb_arena *scratch = &judging->scratch;
    const struct sb_case_evidence *result = gap->peer->result;
    bool is_of_case = result->trial_count;
    const char *text =
        is_of_case ? sb_arena_printf(scratch, "%s lacks figures: %s", result->id, gap->reason)
                   : sb_arena_printf(scratch, "it lacks a GPU: %s", gap->reason);
    bool was_skipped = is_of_case && result->worst->status != SB_RECORDED;
    add_reason(judging, gap->peer->host, text,
               (struct sb_node_reason){was_skipped ? SB_NODE_UNTESTED : SB_NODE_FAILED,
                                       sb_arena_printf(scratch, "gap %s", result->id), text});
}

static void add_blame(struct judging *judging, const struct sb_anomaly *finding)
{
    add_reason(judging, finding->peer->host, finding->reason,
               (struct sb_node_reason){
                   finding->kind == SB_ANOMALY_BLAMED ? SB_NODE_FAILED : SB_NODE_UNTESTED,
                   sb_arena_printf(&judging->scratch, "%s %s", sb_anomaly_kind_names[finding->kind],
                                   finding->peer->result->id),
                   finding->reason});
}

static void add_difference(struct judging *judging,
                           const struct sb_inventory_difference *difference)
{
    const char *device = difference->label + strlen(difference->host->label);
    const char *text =
        sb_arena_printf(&judging->scratch, "the %s%s%s is %s, where most have %s", difference->fact,
                        *device ? " of" : "", device, difference->value, difference->usual);
    add_reason(judging, difference->host, text,
               (struct sb_node_reason){SB_NODE_FAILED, difference->fact, text});
}

static bool has_evidence(const struct sb_report_host *host)
{
    for (size_t i = 0; i < host->case_count; i++)
        if (sb_case_yield(host->cases[i]))
            return true;
    return false;
}

static void add_idle_nodes(struct judging *judging)
{
    const struct sb_report *report = judging->report;
    bool *is_tested = sb_arena_alloc(&judging->scratch, report->node_count, sizeof *is_tested);
    for (size_t i = 0; i < report->host_count; i++)
        is_tested[judging->node_of[i]] |= has_evidence(&report->hosts[i]);
    for (size_t i = 0; i < report->host_count; i++)
        if (!is_tested[judging->node_of[i]] && !node_of(judging, &report->hosts[i])->reason_count)
            add_reason(judging, &report->hosts[i], "idle",
                       (struct sb_node_reason){SB_NODE_UNTESTED, "idle", "no case ran on it"});
}

/* Both sorts keep the order within a verdict. */
static void sort_nodes(struct sb_report *report)
{
    struct sb_node *sorted = sb_arena_alloc(&report->arena, report->node_count, sizeof *sorted);
    size_t count = 0;
    for (enum sb_node_verdict verdict = 0; verdict <= SB_NODE_PASSED; verdict++) {
        report->unpassed_count = count;
        for (size_t i = 0; i < report->node_count; i++)
            if (report->nodes[i].verdict == verdict)
                sorted[count++] = report->nodes[i];
    }
    report->nodes = sorted;
    for (struct sb_node *node = sorted; node != sorted + report->unpassed_count; node++) {
        const struct sb_node_reason *reasons = node->reasons;
        node->reasons = sb_arena_alloc(&report->arena, node->reason_count, sizeof *reasons);
        count = 0;
        for (enum sb_node_verdict verdict = 0; verdict < SB_NODE_PASSED; verdict++)
            for (size_t i = 0; i < node->reason_count; i++)
                if (reasons[i].verdict == verdict)
                    node->reasons[count++] = reasons[i];
    }
}

void sb_report_judge_nodes(struct sb_report *report)
{
    struct judging judging = {.report = report};
    judging.labels.arena = judging.said.arena = &judging.scratch;
    gather_nodes(&judging);
    for (const struct sb_report_host *host = report->hosts;
         host != report->hosts + report->host_count; host++)
        for (size_t i = 0; i < host->case_count; i++)
            for (size_t j = 0; j < host->cases[i]->trial_count; j++)
                add_faults(&judging, host, &host->cases[i]->trials[j]);
    for (size_t i = 0; i < report->failure_count; i++)
        add_failure(&judging, &report->failures[i]);
    for (size_t i = 0; i < report->gap_count; i++)
        add_gap(&judging, &report->anomalies[i]);
    add_lags(&judging);
    for (size_t i = 0; i < report->anomaly_count; i++)
        if (report->anomalies[i].kind >= SB_ANOMALY_BLAMED)
            add_blame(&judging, &report->anomalies[i]);
    for (size_t i = 0; i < report->difference_count; i++)
        if (report->differences[i].grave)
            add_difference(&judging, &report->differences[i]);
    add_idle_nodes(&judging);
    sort_nodes(report);
    sb_arena_release(&judging.scratch);
}

const char *sb_node_explain(const struct sb_node *node, size_t most, struct sb_arena *arena)
{
    struct sb_text text = {0};
    for (size_t i = 0; i < node->reason_count && i < most; i++)
        sb_text_printf(&text, "%s%s", i ? ". " : "", node->reasons[i].text);
    if (node->reason_count > most)
        sb_text_printf(&text, " (and %zu more reason%s)", node->reason_count - most,
                       node->reason_count - most == 1 ? "" : "s");
    return sb_text_finish(&text, arena);
}
