/* The `visibility` workload's cells as grids, each cell the worst of all who ran it. */
#include <math.h>

#include "base/units.h"
#include "evidence/sheet.h"
#include "report/html/bins.h"
#include "report/html/sections.h"

enum {
    MOST_FIGURES = 12,
    MOST_BINDINGS = 12,
    MOST_POLICIES = 12,
    MOST_SIZES = 8,
    MOST_REASONS = 6,
};

/* From best to worst. One that a later release adds counts as inconclusive. */
enum outcome {
    CONTROL,
    IMMEDIATE,
    CONVERGED,
    SKIPPED,
    INCONCLUSIVE,
    STALE,
    BROKEN,
    OUTCOME_COUNT
};

static const struct {
    const char *name, *style, *symbol, *word, *meaning;
} outcomes[OUTCOME_COUNT] = {
    [CONTROL] = {"FAIL_STABLE", "skipped", "○", "control", "stale, as it must be"},
    [IMMEDIATE] = {"PASS_IMMEDIATE", "immediate", "●", "at once", "on each round's first read"},
    [CONVERGED] = {"PASS_CONVERGED", "converged", "◐", "later", "within the budget for retries"},
    [SKIPPED] = {"SKIP", "skipped", "–", "skipped", "it could not be tried"},
    [INCONCLUSIVE] = {"INCONCLUSIVE", "inconclusive", "?", "unclear", "nothing was shown"},
    [STALE] = {"FAIL_STABLE", "stale", "✕", "stale", "not within the budget"},
    [BROKEN] = {"the check failed", "stale", "!", "failed", "against a guarantee or the control"},
};

struct cell {
    size_t counts[OUTCOME_COUNT], total;
    enum outcome worst;
    double converged_us;
};

/* One case and direction on one model. */
struct grid {
    const char *title, *model, *host;
    const struct sb_case *definition;
    size_t host_count;
    struct sb_bins bindings, sizes, policies, reasons;
    struct cell cells[MOST_BINDINGS][MOST_SIZES][MOST_POLICIES];
    unsigned shown; /* a bit for each outcome */
};

static enum outcome outcome_of(const struct sb_sheet *sheet)
{
    bool is_control = strcmp(sb_sheet_text(sheet, "expected"), "fail") == 0;
    if (strcmp(sb_sheet_text(sheet, "check"), "failed") == 0)
        return BROKEN;
    for (enum outcome outcome = IMMEDIATE; outcome <= STALE; outcome++)
        if (strcmp(outcomes[outcome].name, sb_sheet_text(sheet, "classification")) == 0)
            return outcome == STALE && is_control ? CONTROL : outcome;
    return INCONCLUSIVE;
}

/* The text's number among the bins, of which the first item is a copy of it. */
static size_t number_of(struct sb_bins *bins, const char *text)
{
    size_t number = sb_dictionary_find(&bins->keys, text, strlen(text) + 1);
    return number != SB_NOT_FOUND
               ? number
               : sb_bins_add(bins, sb_arena_strdup(bins->keys.arena, text), "%s", text)->number;
}

static void merge(struct cell *cell, const struct cell *other)
{
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        cell->counts[outcome] += other->counts[outcome];
    cell->total += other->total;
    cell->worst = other->worst > cell->worst ? other->worst : cell->worst;
    cell->converged_us = fmax(cell->converged_us, other->converged_us);
}

static void add_row(struct grid *grid, const struct sb_sheet *sheet, struct sb_arena *scratch)
{
    struct cell own = {.total = 1,
                       .worst = outcome_of(sheet),
                       .converged_us = sb_sheet_number(sheet, "converged_us")};
    size_t binding = number_of(&grid->bindings, sb_sheet_text(sheet, "binding")),
           size = number_of(&grid->sizes, sb_sheet_text(sheet, "size_bytes")),
           policy = number_of(&grid->policies, sb_sheet_text(sheet, "policy"));
    own.counts[own.worst] = 1;
    if (own.worst >= SKIPPED && *sb_sheet_text(sheet, "reason")) {
        size_t reason =
            number_of(&grid->reasons, sb_arena_printf(scratch, "%s: %s", outcomes[own.worst].word,
                                                      sb_sheet_text(sheet, "reason")));
        grid->reasons.bins[reason].rank = own.worst;
    }
    if (binding < MOST_BINDINGS && size < MOST_SIZES && policy < MOST_POLICIES)
        merge(&grid->cells[binding][size][policy], &own);
}

struct reading {
    struct sb_page *page;
    struct sb_bins names;
    struct grid *grids[MOST_FIGURES];
};

static struct grid *find_grid(struct reading *reading, const char *id, const struct sb_sheet *sheet,
                              struct sb_arena *scratch)
{
    struct sb_page *page = reading->page;
    const char *direction = sb_sheet_text(sheet, "direction"),
               *model = sb_sheet_text(sheet, "device_name");
    size_t number =
        number_of(&reading->names, sb_arena_printf(scratch, "%s\n%s\n%s", id, direction, model));
    if (number >= MOST_FIGURES)
        return NULL;
    if (!reading->grids[number]) {
        struct grid *grid = reading->grids[number] = sb_arena_alloc(&page->arena, 1, sizeof *grid);
        grid->title = sb_page_join(page, id, direction);
        grid->model = sb_arena_strdup(&page->arena, model);
        grid->bindings.keys.arena = &page->arena;
        grid->sizes = grid->policies = grid->reasons = grid->bindings;
    }
    return reading->grids[number];
}

static void read_result(struct reading *reading, const char *host,
                        const struct sb_case_evidence *result)
{
    for (size_t i = 0; i < result->trial_count; i++) {
        struct sb_sheet sheet;
        sb_sheet_open(&sheet, sb_page_folder(reading->page, result, &result->trials[i]),
                      "work/" SB_WORKLOAD_CSV);
        while (sb_sheet_next(&sheet)) {
            struct grid *grid = find_grid(reading, result->id, &sheet, &sheet.arena);
            if (!grid)
                continue;
            grid->host_count += grid->host != host;
            grid->host = host;
            grid->definition = result->definition;
            add_row(grid, &sheet, &sheet.arena);
        }
        sb_sheet_release(&sheet);
    }
}

static size_t at_most(size_t count, size_t most)
{
    return count < most ? count : most;
}

static const char *name_at(const struct sb_bins *bins, size_t index)
{
    return bins->bins[index].items[0];
}

static const char *size_at(struct sb_page *page, const struct grid *grid, size_t index)
{
    return sb_page_coordinate(
        page, sb_arena_printf(&page->arena, "size_bytes=%s", name_at(&grid->sizes, index)));
}

static void put_cell(struct sb_page *page, struct grid *grid, const struct cell *cell)
{
    if (!cell->total) {
        sb_page_put(page, "<td></td>");
        return;
    }
    grid->shown |= 1U << cell->worst;
    sb_page_put(page, "<td class=\"%s\" title=\"%s\">%s<span> %s</span>",
                outcomes[cell->worst].style, outcomes[cell->worst].name,
                outcomes[cell->worst].symbol, outcomes[cell->worst].word);
    if (cell->worst == CONVERGED && cell->converged_us > 0)
        sb_page_put(page, "<small>%s</small>", sb_page_amount(page, cell->converged_us, "µs"));
    if (cell->counts[cell->worst] < cell->total)
        sb_page_put(page, "<small>%zu of %zu</small>", cell->counts[cell->worst], cell->total);
    sb_page_put(page, "</td>");
}

/* Sizes that all fared alike share a row. */
static void put_binding(struct sb_page *page, struct grid *grid, size_t binding)
{
    struct cell(*cells)[MOST_POLICIES] = grid->cells[binding];
    size_t sizes = at_most(grid->sizes.count, MOST_SIZES);
    bool alike = sizes > 1;
    for (size_t i = 1; i < sizes; i++)
        for (size_t j = 0; j < MOST_POLICIES; j++)
            alike = alike && cells[i][j].worst == cells[0][j].worst &&
                    !cells[i][j].total == !cells[0][j].total;
    for (size_t i = 1; alike && i < sizes; i++)
        for (size_t j = 0; j < MOST_POLICIES; j++)
            merge(&cells[0][j], &cells[i][j]);
    for (size_t i = 0; i < (alike ? 1 : sizes); i++) {
        sb_page_put(page, "<tr><th>%s <small class=\"beside\">%s</small></th>",
                    name_at(&grid->bindings, binding),
                    alike ? "each size" : size_at(page, grid, i));
        for (size_t j = 0; j < at_most(grid->policies.count, MOST_POLICIES); j++)
            put_cell(page, grid, &cells[i][j]);
        sb_page_put(page, "</tr>\n");
    }
}

static void put_table(struct sb_page *page, struct grid *grid)
{
    sb_page_put(page, "<table class=\"matrix\"><thead><tr><th>binding, by policy</th>");
    for (size_t i = 0; i < at_most(grid->policies.count, MOST_POLICIES); i++)
        sb_page_put(page, "<th><span>%s</span></th>", name_at(&grid->policies, i));
    sb_page_put(page, "</tr></thead>\n");
    for (size_t i = 0; i < at_most(grid->bindings.count, MOST_BINDINGS); i++)
        put_binding(page, grid, i);
    sb_page_put(page, "</table>\n<p class=\"keys\">");
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        if (grid->shown >> outcome & 1)
            sb_page_put(page, "<span><i class=\"%s\">%s</i> %s: %s</span>", outcomes[outcome].style,
                        outcomes[outcome].symbol, outcomes[outcome].word,
                        outcomes[outcome].meaning);
    sb_page_put(page, "</p>\n");
}

#define IN_CSV "Each case's " SB_WORKLOAD_CSV " has them all."

static void put_grid(struct sb_page *page, struct grid *grid)
{
    struct sb_text caption = {0};
    struct sb_strings sizes = {0};
    for (size_t i = 0; i < at_most(grid->sizes.count, MOST_SIZES); i++)
        sb_strings_add(&sizes, size_at(page, grid, i), &page->arena);
    sb_page_figure_begin(page, grid->title,
                         sb_page_join(page, grid->model,
                                      grid->host_count == 1
                                          ? grid->host
                                          : sb_page_count(page, grid->host_count, "host")),
                         true);
    sb_page_unpassed(page, grid->definition);
    put_table(page, grid);
    sb_bins_sort(&grid->reasons);
    for (size_t i = 0; i < grid->reasons.count && i < MOST_REASONS; i++)
        sb_page_put(page, "<p class=\"remark\">%s</p>\n", name_at(&grid->reasons, i));
    sb_page_left_out(page, MOST_BINDINGS, grid->bindings.count, "bindings", IN_CSV);
    sb_page_left_out(page, MOST_POLICIES, grid->policies.count, "policies", IN_CSV);
    sb_page_left_out(page, MOST_SIZES, grid->sizes.count, "sizes", IN_CSV);
    sb_page_left_out(page, MOST_REASONS, grid->reasons.count, "reasons", IN_CSV);
    sb_text_printf(
        &caption,
        "When a running reader saw a write of %s. A cell is the worst of its seeds, repetitions "
        "and devices, with their count if they differ; a time is the longest.",
        sb_page_names(page, &sizes));
    sb_page_figure_end(page, &caption);
}

void sb_html_visibility(struct sb_page *page)
{
    struct reading reading = {.page = page, .names.keys.arena = &page->arena};
    for (size_t i = 0; i < page->report->host_count; i++) {
        const struct sb_report_host *host = &page->report->hosts[i];
        for (size_t j = 0; j < host->case_count; j++)
            if (sb_workload_has(host->cases[j]->workload, SB_TRAIT_VISIBILITY_GRID))
                read_result(&reading, host->label, host->cases[j]);
    }
    for (size_t i = 0; i < MOST_FIGURES && reading.grids[i]; i++)
        put_grid(page, reading.grids[i]);
    sb_page_left_out(page, MOST_FIGURES, reading.names.count, "grids", IN_CSV);
}
