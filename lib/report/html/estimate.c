#include "report/html/estimate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/stats.h"
#include "evidence/sheet.h"
#include "report/norm.h"

double sb_memory_ceiling(const struct sb_case_evidence *result, const char *device,
                         const struct sb_machine_gpu *gpu)
{
    if (!sb_workload_has(result->workload, SB_TRAIT_MEMORY_BOUND))
        return NAN;
    return gpu                                     ? gpu->ceiling_gb_per_s
           : !device || strcmp(device, "cpu") == 0 ? result->host->machine.ceiling_gb_per_s
                                                   : NAN;
}

static bool is_row_of(const struct sb_sheet *sheet, const char *coordinate, struct sb_arena *arena)
{
    for (size_t i = 0; i < sheet->columns.count; i++) {
        const char *value = sb_coordinate_get(coordinate, sheet->columns.items[i], arena);
        if (value && strcmp(value, sheet->reader.cells[i].text) != 0)
            return false;
    }
    return true;
}

static void take_row(const struct sb_sheet *sheet, const struct sb_stored_metric *metric,
                     struct sb_estimate *estimate, struct sb_arena *arena)
{
    double ceiling = sb_sheet_number(sheet, "ceiling_gb_per_s");
    if (ceiling > 0 && strcmp(metric->unit, "GB/s") == 0) {
        estimate->ceiling = ceiling;
        estimate->is_ceiling_derived =
            strcmp(sb_sheet_text(sheet, "ceiling_basis"), "derived") == 0;
    }
    estimate->cache = sb_arena_strdup(arena, sb_sheet_text(sheet, "fits_in"));
    double low = sb_sheet_number(sheet, sb_arena_printf(arena, "%s_low", metric->column));
    double high = sb_sheet_number(sheet, sb_arena_printf(arena, "%s_high", metric->column));
    if (estimate->interval == SB_INTERVAL_NONE && low <= estimate->value &&
        estimate->value <= high) {
        estimate->low = low;
        estimate->high = high;
        estimate->interval = SB_INTERVAL_SAMPLES;
    }
}

static void read_row(const struct sb_peer *peer, struct sb_estimate *estimate,
                     struct sb_arena *arena)
{
    const struct sb_case_evidence *result = peer->result;
    const struct sb_figure *figure = peer->figure;
    const struct sb_stored_workload *workload = result->workload;
    size_t trial = (size_t)figure->repetitions[0] - 1, metric = 0;
    while (metric < workload->metric_count &&
           strcmp(workload->metrics[metric].name, figure->metric) != 0)
        metric++;
    if (metric == workload->metric_count || trial >= result->trial_count)
        return;
    struct sb_arena scratch = {0};
    struct sb_sheet sheet;
    sb_sheet_open(&sheet,
                  sb_case_folder(result->host->evidence->archive->path, result->trials[trial].entry,
                                 &scratch),
                  "work/" SB_WORKLOAD_CSV);
    bool found = false;
    while (!found && sb_sheet_next(&sheet))
        found = is_row_of(&sheet, figure->coordinate, &scratch);
    if (found)
        take_row(&sheet, &workload->metrics[metric], estimate, arena);
    sb_sheet_release(&sheet);
    sb_arena_release(&scratch);
}

/* As the outliers are judged by it and the other formats give it. */
static double median_of_peers(const struct sb_peer *peers, size_t count, struct sb_arena *arena)
{
    const struct sb_figure **figures = sb_arena_alloc(arena, count, sizeof(void *));
    for (size_t i = 0; i < count; i++)
        figures[i] = peers[i].figure;
    return sb_norm_of(figures, count, 0).median;
}

struct sb_estimate sb_estimate_make(const struct sb_peer *peers, size_t count,
                                    struct sb_arena *arena)
{
    const struct sb_figure *figure = peers->figure;
    size_t size = count > 1 ? count : figure->count;
    double *values = sb_memory_resize(NULL, size, sizeof *values);
    for (size_t i = 0; i < size; i++)
        values[i] = count > 1 ? peers[i].figure->median : figure->values[i];
    struct sb_summary summary = sb_stats_summarize(values, size);
    free(values);
    struct sb_estimate estimate = {
        .value = median_of_peers(peers, count, arena),
        .low = summary.low,
        .high = summary.high,
        .interval = count > 1            ? SB_INTERVAL_PEERS
                    : size == 1          ? SB_INTERVAL_NONE
                    : isnan(summary.low) ? SB_INTERVAL_FEW
                                         : SB_INTERVAL_REPETITIONS,
        .ceiling = sb_memory_ceiling(peers->result, figure->device, figure->gpu),
        .is_ceiling_derived = figure->gpu && figure->gpu->is_ceiling_derived,
        .cache = "",
    };
    if (estimate.interval == SB_INTERVAL_PEERS || estimate.interval == SB_INTERVAL_FEW) {
        estimate.low = summary.min;
        estimate.high = summary.max;
    }
    const struct sb_stored_workload *workload = peers->result->workload;
    if (workload && !sb_workload_has(workload, SB_TRAIT_SERIES))
        read_row(peers, &estimate, arena);
    return estimate;
}

void sb_estimate_explain(unsigned intervals, struct sb_text *caption)
{
    static const char *const sentences[SB_INTERVAL_COUNT] = {
        [SB_INTERVAL_NONE] = "One repetition, so no interval.",
        [SB_INTERVAL_SAMPLES] = "Median and its 95% interval over the samples of one process; "
                                "processes differ by more.",
        [SB_INTERVAL_FEW] = "Median and range of the repetitions, which are too few for a 95% "
                            "interval.",
        [SB_INTERVAL_REPETITIONS] = "Median and its 95% interval over the repetitions.",
        [SB_INTERVAL_PEERS] = "Median and range of the hosts, GPUs or runs; of two in the middle, "
                              "the better is the median.",
    };
    bool is_mixed = intervals & (intervals - 1);
    for (int kind = SB_INTERVAL_COUNT; kind--;) {
        if (!(intervals >> kind & 1))
            continue;
        sb_text_separate(caption, " ");
        if (is_mixed)
            sb_text_printf(caption, "For some: %c%s", sentences[kind][0] - 'A' + 'a',
                           sentences[kind] + 1);
        else
            sb_text_puts(caption, sentences[kind]);
    }
}
