#include "report/sections.h"

#include <math.h>
#include <string.h>

#include "base/units.h"
#include "contract/dictionary.h"
#include "report/nodes.h"

struct builder {
    const struct sb_report *report;
    struct sb_sections sections;
    struct sb_section next; /* joins them with its first row */
    struct sb_arena *arena;
};

#define START(builder, heading, names)                                                             \
    ((builder)->next = (struct sb_section){heading, names, SB_COUNT(names), {0}})
#define ROW(builder, ...) add_row(builder, (const char *[]){__VA_ARGS__, NULL})

static void add_row(struct builder *builder, const char *const *cells)
{
    struct sb_sections *sections = &builder->sections;
    if (builder->next.title || !sections->items)
        *SB_ARENA_PUSH(builder->arena, sections->items, sections->count) = builder->next;
    builder->next.title = NULL;
    struct sb_section *section = &sections->items[sections->count - 1];
    for (size_t i = 0; cells[i]; i++)
        sb_strings_add(&section->cells, sb_arena_strdup(builder->arena, cells[i]), builder->arena);
}

const char *sb_figure_name(const char *metric, const char *coordinate, struct sb_arena *arena)
{
    return *coordinate ? sb_arena_printf(arena, "%s (%s)", metric, coordinate) : metric;
}

const char *sb_row_finding(const struct sb_comparison_row *row, struct sb_arena *arena)
{
    const struct sb_ratio *estimate = &row->estimate;
    struct sb_text text = {0};
    if (isfinite(estimate->centre_a) && isfinite(estimate->centre_b))
        sb_text_printf(&text, "from %s to %s %s", sb_format_figure(estimate->centre_a).text,
                       sb_format_figure(estimate->centre_b).text, row->unit);
    if (isfinite(estimate->low) && isfinite(estimate->high))
        sb_text_printf(&text, ", %sx [%s, %s]", sb_format_figure(estimate->ratio).text,
                       sb_format_figure(estimate->low).text, sb_format_figure(estimate->high).text);
    sb_text_separate(&text, *row->reason ? "; " : "");
    sb_text_puts(&text, row->reason);
    return sb_text_finish(&text, arena);
}

static void add_nodes(struct builder *builder)
{
    static const char *const headings[] = {"Host", "Verdict", "Reason"};
    START(builder, "Hosts that did not pass", headings);
    for (size_t i = 0; i < builder->report->unpassed_count; i++) {
        const struct sb_node *node = &builder->report->nodes[i];
        ROW(builder, node->name, sb_node_verdict_names[node->verdict],
            sb_node_explain(node, 1, builder->arena));
    }
}

static void add_failures(struct builder *builder, const char *title,
                         const struct sb_failure *failures, size_t count)
{
    static const char *const headings[] = {"Host", "Case", "Status", "Reason"};
    START(builder, title, headings);
    for (size_t i = 0; i < count; i++)
        ROW(builder, failures[i].host, failures[i].subject, sb_failure_name(&failures[i]),
            failures[i].reason);
}

static void add_tries(struct builder *builder)
{
    static const char *const headings[] = {"Host", "Case", "How it ended", "Kept in"};
    START(builder, "Earlier attempts", headings);
    for (size_t i = 0; i < builder->report->try_count; i++) {
        const struct sb_earlier_try *earlier = &builder->report->tries[i];
        ROW(builder, earlier->host, earlier->subject, earlier->account, earlier->folder);
    }
}

static void add_blame(struct builder *builder)
{
    static const char *const headings[] = {"Host", "Case", "Finding"};
    START(builder, "Trouble between hosts", headings);
    for (size_t i = 0; i < builder->report->anomaly_count; i++) {
        const struct sb_anomaly *anomaly = &builder->report->anomalies[i];
        if (anomaly->kind >= SB_ANOMALY_BLAMED)
            ROW(builder, anomaly->peer->label, anomaly->peer->result->id, anomaly->reason);
    }
}

static void add_anomalies(struct builder *builder)
{
    static const char *const headings[] = {"Host", "Case", "Figure", "Finding"};
    START(builder, "Outliers, gaps and figures below their floors", headings);
    for (size_t i = 0; i < builder->report->anomaly_count; i++) {
        const struct sb_anomaly *anomaly = &builder->report->anomalies[i];
        const struct sb_machine_gpu *gpu = anomaly->peer->figure->gpu;
        const char *label = anomaly->peer->label;
        if (anomaly->kind >= SB_ANOMALY_BLAMED)
            continue;
        ROW(builder,
            gpu ? sb_arena_printf(builder->arena, "%s, at %s", label, gpu->pci_bus_id) : label,
            anomaly->peer->result->id,
            sb_figure_name(anomaly->group->metric, anomaly->group->coordinate, builder->arena),
            anomaly->reason);
    }
}

static void add_comparison(struct builder *builder, const struct sb_comparison *comparison)
{
    static const char *const headings[] = {"Host", "Case", "Figure", "Verdict", "Finding"};
    START(builder, "Comparison, without the rows that are the same", headings);
    for (size_t i = 0; i < comparison->row_count; i++) {
        const struct sb_comparison_row *row = &comparison->rows[i];
        if (row->verdict != SB_COMPARISON_SAME)
            ROW(builder, row->platform, row->case_id,
                sb_figure_name(row->metric, row->coordinate, builder->arena),
                sb_comparison_verdict_names[row->verdict], sb_row_finding(row, builder->arena));
    }
}

static void add_differences(struct builder *builder)
{
    static const char *const headings[] = {"Host", "Fact", "Here", "Most have", ">Of them"};
    START(builder, "Inventory that differs from the majority", headings);
    for (size_t i = 0; i < builder->report->difference_count; i++) {
        const struct sb_inventory_difference *difference = &builder->report->differences[i];
        ROW(builder, difference->label, difference->fact, difference->value, difference->usual,
            sb_arena_printf(builder->arena, "%zu of %zu", difference->usual_count,
                            difference->total));
    }
}

static void add_warnings(struct builder *builder, const struct sb_report_host *host)
{
    struct sb_dictionary said = {.arena = builder->arena}; /* in earlier rounds */
    for (size_t i = 0; i < host->case_count; i++) {
        const struct sb_case_evidence *result = host->cases[i];
        for (size_t j = 0; j < result->trial_count; j++)
            for (size_t k = 0; k < result->trials[j].warnings.count; k++) {
                const char *warning = result->trials[j].warnings.items[k];
                size_t known = said.count;
                if (!sb_case_has_partners(result) ||
                    sb_dictionary_number(&said, sb_arena_printf(builder->arena, "%s %s",
                                                                result->case_id, warning)) == known)
                    ROW(builder, host->label, result->case_id, warning);
            }
    }
}

static void add_slow_repetitions(struct builder *builder, const struct sb_peer_group *group)
{
    for (size_t i = 0; i < group->peer_count; i++) {
        const struct sb_peer *peer = &group->peers[i];
        if (peer->slow_repetitions)
            ROW(builder, peer->label, peer->result->id,
                sb_arena_printf(builder->arena,
                                "%s was worse than the median by over a factor of two in %zu of "
                                "%zu repetitions",
                                sb_figure_name(group->metric, group->coordinate, builder->arena),
                                peer->slow_repetitions, peer->figure->count));
    }
}

/* Hosts that have one line in a table between them. */
struct party {
    const char *cells[3];
    struct sb_strings hosts;
};

struct parties {
    struct sb_dictionary keys;
    struct party *items;
    size_t count;
};

static void join(struct parties *parties, struct party party, const char *host,
                 struct sb_arena *arena)
{
    parties->keys.arena = arena;
    size_t number = sb_dictionary_number(
        &parties->keys, sb_arena_printf(arena, "%s %s", party.cells[0], party.cells[1]));
    if (number == parties->count)
        *SB_ARENA_PUSH(arena, parties->items, parties->count) = party;
    struct sb_strings *hosts = &parties->items[number].hosts;
    if (!hosts->count || hosts->items[hosts->count - 1] != host)
        sb_strings_add(hosts, host, arena);
}

static const char *name_hosts(const struct party *party, struct sb_arena *arena)
{
    const struct sb_strings *hosts = &party->hosts;
    return hosts->count == 1
               ? hosts->items[0]
               : sb_arena_printf(arena, "%s and %zu more", hosts->items[0], hosts->count - 1);
}

static void add_cases(struct builder *builder)
{
    static const char *const headings[] = {"Case", "Status", "Hosts", "Why skipped"};
    struct parties parties = {0};
    for (size_t i = 0; i < builder->report->host_count; i++) {
        const struct sb_report_host *host = &builder->report->hosts[i];
        for (size_t j = 0; j < host->case_count; j++) {
            const struct sb_repetition *worst = host->cases[j]->worst;
            const struct sb_status_info *status = &sb_statuses[worst->status];
            const char *excuse = status->class == SB_CLASS_SKIPPED ? worst->reason : "";
            join(&parties, (struct party){.cells = {host->cases[j]->case_id, status->name, excuse}},
                 host->label, builder->arena);
        }
    }
    START(builder, "Cases", headings);
    for (size_t i = 0; i < parties.count; i++) {
        const struct party *party = &parties.items[i];
        ROW(builder, party->cells[0], party->cells[1], name_hosts(party, builder->arena),
            party->cells[2]);
    }
}

static void add_hosts(struct builder *builder)
{
    static const char *const headings[] = {"Hosts", "Machine", "Commit"};
    struct parties parties = {0};
    for (size_t i = 0; i < builder->report->host_count; i++) {
        const struct sb_report_host *host = &builder->report->hosts[i];
        const struct sb_machine *machine = &host->newest->machine;
        const char *commit =
            sb_arena_printf(builder->arena, "%.12s%s", machine->commit,
                            *machine->commit && !machine->clean ? ", changed" : "");
        join(&parties,
             (struct party){.cells = {machine->known ? machine->description : "unknown", commit}},
             host->label, builder->arena);
    }
    START(builder, "Hosts", headings);
    for (size_t i = 0; i < parties.count; i++)
        ROW(builder, name_hosts(&parties.items[i], builder->arena), parties.items[i].cells[0],
            parties.items[i].cells[1]);
}

static void add_group(struct builder *builder, const struct sb_peer_group *group)
{
    struct sb_arena *arena = builder->arena;
    double lowest = INFINITY, highest = -INFINITY;
    for (size_t i = 0; i < group->peer_count; i++) {
        lowest = fmin(lowest, group->peers[i].figure->median);
        highest = fmax(highest, group->peers[i].figure->median);
    }
    ROW(builder, group->case_id, sb_figure_name(group->metric, group->coordinate, arena),
        sb_format_figure(group->median).text, group->unit,
        group->peer_count == 1
            ? group->peers->label
            : sb_arena_printf(arena, "%zu, from %s to %s", group->peer_count,
                              sb_format_figure(lowest).text, sb_format_figure(highest).text),
        isnan(group->floor) ? ""
                            : sb_arena_printf(arena, "%s, %s", sb_format_figure(group->floor).text,
                                              group->floor_basis));
}

static void add_figures(struct builder *builder)
{
    static const char *const headings[] = {"Case", "Figure", ">Median", "Unit", "Of", "Floor"};
    const struct sb_report *report = builder->report;
    struct sb_dictionary models = {.arena = builder->arena};
    struct {
        size_t *groups;
        size_t count;
    } *of = sb_arena_alloc(builder->arena, report->group_count, sizeof *of);
    for (size_t i = 0; i < report->group_count; i++) {
        size_t model = sb_dictionary_number(&models, report->groups[i].model);
        *SB_ARENA_PUSH(builder->arena, of[model].groups, of[model].count) = i;
    }
    for (size_t i = 0; i < models.count; i++) {
        START(builder,
              sb_arena_printf(builder->arena, "Figures on %s", report->groups[*of[i].groups].model),
              headings);
        for (size_t j = 0; j < of[i].count; j++)
            add_group(builder, &report->groups[of[i].groups[j]]);
    }
}

static void add_group_figures(struct builder *builder)
{
    static const char *const headings[] = {"Case", "Figure", ">Usual", "Unit", "Of"};
    struct sb_arena *arena = builder->arena;
    START(builder, "Figures between hosts", headings);
    for (size_t i = 0; i < builder->report->group_case_count; i++) {
        const struct sb_group_case *rounds = &builder->report->group_cases[i];
        for (size_t j = 0; j < rounds->norms.count; j++) {
            const struct sb_group_norm *norm = &rounds->norms.items[j];
            ROW(builder, rounds->id,
                sb_figure_name(norm->figure->metric, norm->figure->coordinate, arena),
                sb_format_figure(norm->usual).text, norm->figure->unit,
                norm->count == 1 ? "1 group"
                                 : sb_arena_printf(arena, "%zu groups, from %s to %s", norm->count,
                                                   sb_format_figure(norm->lowest).text,
                                                   sb_format_figure(norm->highest).text));
        }
    }
}

static void add_archives(struct builder *builder)
{
    static const char *const headings[] = {"Run", "Status", "Finished", "Selection", "simbench"};
    START(builder, "Archives", headings);
    for (size_t i = 0; i < builder->report->archive_count; i++) {
        const struct sb_evidence *evidence = builder->report->archives[i];
        const struct sb_archive *archive = evidence->archive;
        const cJSON *program = sb_json_get(archive->campaign, "simbench");
        struct sb_text selection = {0};
        sb_selection_describe(&archive->request.selection, &selection);
        ROW(builder, archive->request.run_id, sb_campaign_status_name(evidence->tally->status),
            sb_arena_printf(builder->arena, "%.10s %.5s UTC", evidence->finished_at,
                            evidence->finished_at + strnlen(evidence->finished_at, 11)),
            sb_text_finish(&selection, builder->arena), sb_json_get_text(program, "version"));
    }
}

struct sb_sections sb_report_sections(const struct sb_report *report, bool with_nodes,
                                      struct sb_arena *arena)
{
    static const char *const warnings[] = {"Host", "Case", "Warning"};
    struct builder builder = {.report = report, .arena = arena};
    if (with_nodes)
        add_nodes(&builder);
    add_failures(&builder, "Failures", report->failures, report->failure_count);
    add_blame(&builder);
    add_anomalies(&builder);
    if (report->comparison)
        add_comparison(&builder, report->comparison);
    add_differences(&builder);
    add_failures(&builder, "Failures that a newer result replaced", report->replaced,
                 report->replaced_count);
    add_tries(&builder);
    START(&builder, "Warnings", warnings);
    for (size_t i = 0; i < report->host_count; i++)
        add_warnings(&builder, &report->hosts[i]);
    for (size_t i = 0; i < report->group_count; i++)
        add_slow_repetitions(&builder, &report->groups[i]);
    add_cases(&builder);
    add_figures(&builder);
    add_group_figures(&builder);
    add_hosts(&builder);
    add_archives(&builder);
    return builder.sections;
}
