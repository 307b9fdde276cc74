/* Each figure from one archive to the next. */
#include <math.h>

#include "report/html/bins.h"
#include "report/html/estimate.h"
#include "report/html/plot.h"
#include "report/html/sections.h"

enum {
    MOST_CHARTS = 16,
    MOST_LINES = 7,
    MOST_TICKS = 4,
};

struct sighting {
    size_t archive;
    const char *model, *coordinate;
    struct sb_peer peer;
};

static const char *model_of(const struct sb_case_evidence *result, const struct sb_figure *figure,
                            struct sb_arena *arena)
{
    const struct sb_machine *machine = &result->host->machine;
    if (figure->device_name)
        return figure->device_name;
    if (result->definition->workload || !machine->gpu_count)
        return machine->cpu_name;
    return sb_arena_printf(arena, "%s, %s", machine->cpu_name, machine->gpus[0].name);
}

/* Other hardware or other parameters are another chart, so that they cannot pass for a change. */
static void add_sightings(struct sb_page *page, struct sb_bins *charts, size_t archive,
                          const struct sb_case_evidence *result)
{
    struct sb_arena *arena = &page->arena;
    for (size_t i = 0; i < result->figure_count; i++) {
        const struct sb_figure *figure = &result->figures[i];
        struct sighting *sighting = sb_arena_alloc(arena, 1, sizeof *sighting);
        *sighting = (struct sighting){
            .archive = archive,
            .model = model_of(result, figure, arena),
            .coordinate = figure->device_name
                              ? sb_coordinate_without(figure->coordinate, "device", arena)
                              : figure->coordinate,
            .peer = {.result = result, .figure = figure},
        };
        struct sb_bin *chart =
            sb_bins_add(charts, sighting, "%s\n%s\n%s\n%s\n%s", sighting->model, result->id,
                        result->params, figure->metric, figure->unit);
        chart->rank = archive > ((const struct sighting *)chart->items[0])->archive;
    }
}

static unsigned add_line(struct sb_page *page, struct sb_plot *plot, const struct sb_bin *line)
{
    struct sb_peer *peers = sb_arena_alloc(&page->arena, line->count, sizeof *peers);
    struct sb_point *points = NULL;
    const struct sighting *sighting = line->items[0];
    struct sb_plot_line drawn = {.label = sb_page_coordinate(page, sighting->coordinate),
                                 .style = plot->line_count};
    unsigned intervals = 0;
    for (size_t i = 0, count = 0; i < line->count; i++) {

        sighting = line->items[i];
        peers[count++] = sighting->peer;
        if (i + 1 < line->count &&
            ((const struct sighting *)line->items[i + 1])->archive == sighting->archive)
            continue;
        struct sb_estimate estimate = sb_estimate_make(peers, count, &page->arena);
        *SB_ARENA_PUSH(&page->arena, points, drawn.count) = (struct sb_point){
            (double)sighting->archive + 1, estimate.value, estimate.low, estimate.high};
        intervals |= 1U << estimate.interval;
        count = 0;
    }
    drawn.points = points;
    *SB_ARENA_PUSH(&page->arena, plot->lines, plot->line_count) = drawn;
    return intervals;
}

/* Runs are evenly spaced, since a day may hold one or a dozen. */
static struct sb_axis run_axis(struct sb_page *page)
{
    const struct sb_report *report = page->report;
    size_t count = report->archive_count, step = (count + MOST_TICKS - 1) / MOST_TICKS;
    double margin = 0.06 * (double)(count - 1);
    bool one_day = strncmp(report->archives[0]->finished_at,
                           report->archives[count - 1]->finished_at, strlen("YYYY-MM-DD")) == 0;
    struct sb_axis axis = {.title = one_day ? "run, and when it finished (UTC)"
                                            : "run, and when it finished (month-day)",
                           .scale = 1,
                           .start = 1 - margin,
                           .end = (double)count + margin};
    for (size_t i = (count - 1) % step; i < count; i += step) {
        const char *time = report->archives[i]->finished_at;
        *SB_ARENA_PUSH(&page->arena, axis.ticks, axis.tick_count) = (struct sb_tick){
            (double)i + 1, sb_arena_printf(&page->arena, "%zu · %.5s", i + 1,
                                           time + strnlen(time, one_day ? 11 : 5))};
    }
    return axis;
}

static void put_chart(struct sb_page *page, const struct sb_bin *chart)
{
    const struct sighting *first = chart->items[0];
    const struct sb_figure *figure = first->peer.figure;
    struct sb_plot plot = {
        .x = run_axis(page),
        .y = {.name = figure->metric, .unit = figure->unit, .log_from_ratio = 10}};
    struct sb_bins lines = {.keys.arena = &page->arena};
    struct sb_text caption = {0};
    unsigned intervals = 0;
    for (size_t i = 0; i < chart->count; i++)
        sb_bins_add(&lines, chart->items[i], "%s",
                    ((const struct sighting *)chart->items[i])->coordinate);
    size_t shown = lines.count < MOST_LINES ? lines.count : MOST_LINES;
    for (size_t i = 0; i < shown; i++)
        intervals |=
            add_line(page, &plot, &lines.bins[i ? i * (lines.count - 1) / (shown - 1) : 0]);
    sb_page_figure_begin(page, sb_page_subject(page, first->peer.result->id, figure->metric),
                         first->model, false);
    sb_text_printf(&caption, "%s is better.", figure->higher_is_better ? "Higher" : "Lower");
    sb_estimate_explain(intervals, &caption);
    sb_plot_draw(page, &plot, &caption);
    sb_page_left_out(page, shown, lines.count, "lines", "Those drawn are evenly spread.");
    sb_page_figure_end(page, &caption);
}

void sb_html_trend(struct sb_page *page)
{
    const struct sb_report *report = page->report;
    struct sb_bins charts = {.keys.arena = &page->arena};
    for (size_t i = 0; report->archive_count > 1 && i < report->archive_count; i++) {
        const struct sb_evidence *archive = report->archives[i];
        for (size_t j = 0; j < archive->host_count; j++)
            for (size_t k = 0; k < archive->hosts[j].case_count; k++)
                add_sightings(page, &charts, i, &archive->hosts[j].cases[k]);
    }
    sb_bins_sort(&charts);
    size_t count = 0;
    while (count < charts.count && charts.bins[count].rank)
        count++;
    if (!count)
        return;
    sb_page_put(page, "<p class=\"lead\">Runs are numbered as under Provenance. Each point is of "
                      "the hosts that took part in its run. A trend is no verdict: simbench "
                      "compare gives one.</p>\n<div class=\"figures\">\n");
    for (size_t i = 0; i < count && i < MOST_CHARTS; i++)
        put_chart(page, &charts.bins[i]);
    sb_page_put(page, "</div>\n");
    sb_page_left_out(page, MOST_CHARTS, count, "charts", "Each metrics.csv has the figures.");
}
