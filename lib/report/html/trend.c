/* Each figure from one archive to the next. */
#include <math.h>

#include "compare/comparison_terms.h"
#include "report/html/bins.h"
#include "report/html/estimate.h"
#include "report/html/marks.h"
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
    const struct sb_history_change *change; /* that began here, or NULL */
};

static const char *host_key(const struct sb_host_evidence *host, struct sb_arena *arena)
{
    return sb_arena_printf(arena, "%s\n%s", host->name, host->machine.cpu_name);
}

/* A host keeps the model that the report gives it, so one that lost a GPU stays in its chart. */
static const char *model_of(const struct sb_bins *hosts, const struct sb_case_evidence *result,
                            struct sb_arena *arena)
{
    const char *key = host_key(result->host, arena);
    size_t number = sb_dictionary_find(&hosts->keys, key, strlen(key) + 1);
    if (number >= hosts->count)
        return result->host->machine.cpu_name;
    const struct sb_report_host *host = hosts->bins[number].items[0];
    return result->workload ? host->cpu_model : host->model;
}

static void raise_rank(struct sb_bin *bin, size_t rank)
{
    bin->rank = rank > bin->rank ? rank : bin->rank;
}

/* Another model or other parameters are another chart, so that they cannot pass for a change.
 * Those with a change come first, and only then are a command's time and memory drawn. */
static void add_sightings(struct sb_page *page, struct sb_bins *charts, size_t archive,
                          const struct sb_case_evidence *result, const char *model,
                          const struct sb_marks *marks)
{
    struct sb_arena *arena = &page->arena;
    size_t count;
    const struct sb_figure *figures = sb_case_compared_figures(result, &count);
    for (const struct sb_figure *figure = figures; count--; figure++) {
        struct sighting *sighting = sb_arena_alloc(arena, 1, sizeof *sighting);
        *sighting = (struct sighting){
            .archive = archive,
            .model = figure->device_name ? figure->device_name : model,
            .coordinate = figure->device_name
                              ? sb_coordinate_without(figure->coordinate, "device", arena)
                              : figure->coordinate,
            .peer = {.result = result, .figure = figure},
            .change = sb_marks_at(marks, archive, result, figure),
        };
        struct sb_bin *chart =
            sb_bins_add(charts, sighting, "%s\n%s\n%s\n%s\n%s\n%d", sighting->model, result->id,
                        result->params, figure->metric, figure->unit, figure->higher_is_better);
        bool is_line =
            result->figure_count && archive > ((const struct sighting *)chart->items[0])->archive;
        raise_rank(chart, sighting->change ? 1 + sb_marks_rank(sighting->change) : is_line);
    }
}

/* What would make `compare` call the two incomparable, or "". */
static const char *difference(struct sb_page *page, const struct sb_peer *a,
                              const struct sb_peer *b)
{
    const struct sb_machine *machines[] = {&a->result->host->machine, &b->result->host->machine};
    struct sb_case_terms terms[2];
    struct sb_arena scratch = {0};
    struct sb_text text = {0};
    struct sb_error error;
    if (sb_case_terms_read(&terms[0], a->result, &scratch, &error) &&
        sb_case_terms_read(&terms[1], b->result, &scratch, &error)) {
        sb_machines_compare(NULL, machines[0], machines[1], &text);
        sb_devices_compare(machines, terms, a->figure, b->figure, &text);
        sb_case_terms_compare(NULL, NULL, terms, &text);
    } else {
        sb_text_puts(&text, "its record cannot be read");
    }
    sb_arena_release(&scratch);
    return sb_text_finish(&text, &page->arena);
}

/* Counts for each run the changes of terms up to it, and notes them. It follows one host and device
 * for as long as that takes part. */
static size_t *find_eras(struct sb_page *page, const struct sb_bin *chart, struct sb_strings *notes)
{
    size_t *eras = sb_arena_alloc(&page->arena, page->report->archive_count, sizeof *eras);
    const struct sighting *before = chart->items[0], *now = NULL;
    for (size_t i = 0; i < chart->count; i++) {
        const struct sighting *sighting = chart->items[i];
        if (!now ||
            (strcmp(sighting->peer.result->host->name, before->peer.result->host->name) == 0 &&
             strcmp(sighting->peer.figure->coordinate, before->peer.figure->coordinate) == 0))
            now = sighting;
        if (i + 1 < chart->count &&
            ((const struct sighting *)chart->items[i + 1])->archive == sighting->archive)
            continue;
        const char *what = now == before ? "" : difference(page, &before->peer, &now->peer);
        if (*what)
            sb_strings_add(notes,
                           sb_arena_printf(&page->arena, "run %zu (%s)", now->archive + 1, what),
                           &page->arena);
        eras[now->archive] = notes->count;
        before = now;
        now = NULL;
    }
    return eras;
}

static void mark_failures(struct sb_page *page, struct sb_plot *plot, const char *id)
{
    for (size_t i = 0; i < page->report->archive_count; i++) {
        const struct sb_evidence *archive = page->report->archives[i];
        bool failed = false;
        for (const struct sb_host_evidence *host = archive->hosts;
             host != archive->hosts + archive->host_count; host++)
            for (size_t j = 0; j < host->case_count; j++)
                failed |=
                    sb_trial_is_bad(host->cases[j].worst) && strcmp(host->cases[j].id, id) == 0;
        if (failed)
            *SB_ARENA_PUSH(&page->arena, plot->events, plot->event_count) =
                (struct sb_plot_event){(double)i + 1, "✕", "bad"};
    }
}

/* It is drawn in pieces, one for each era. */
static unsigned add_line(struct sb_page *page, struct sb_plot *plot, const struct sb_bin *line,
                         size_t style, const size_t *eras)
{
    struct sb_peer *peers = sb_arena_alloc(&page->arena, line->count, sizeof *peers);
    struct sb_point *points = sb_arena_alloc(&page->arena, line->count, sizeof *points);
    const struct sighting *sighting = line->items[0];
    struct sb_plot_line piece = {sb_page_coordinate(page, sighting->coordinate), style, points, 0};
    unsigned intervals = 0;
    for (size_t i = 0, count = 0; i < line->count; i++) {
        bool is_last = i + 1 == line->count;
        const struct sighting *next = line->items[is_last ? i : i + 1];
        sighting = line->items[i];
        peers[count++] = sighting->peer;
        if (!is_last && next->archive == sighting->archive)
            continue;
        struct sb_estimate estimate = sb_estimate_make(peers, count, &page->arena);
        *points++ = (struct sb_point){(double)sighting->archive + 1, estimate.value, estimate.low,
                                      estimate.high};
        piece.count++;
        intervals |= 1U << estimate.interval;
        count = 0;
        if (!is_last && eras[next->archive] == eras[sighting->archive])
            continue;
        *SB_ARENA_PUSH(&page->arena, plot->lines, plot->line_count) = piece;
        piece = (struct sb_plot_line){NULL, style, points, 0};
    }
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
    struct sb_strings changes = {0};
    const size_t *eras = find_eras(page, chart, &changes);
    unsigned intervals = 0;
    const struct sb_history_change **began =
        sb_arena_alloc(&page->arena, chart->count, sizeof(void *));
    size_t began_count = 0;
    for (size_t i = 0; i < chart->count; i++) {
        const struct sighting *sighting = chart->items[i];
        raise_rank(sb_bins_add(&lines, sighting, "%s", sighting->coordinate),
                   sb_marks_rank(sighting->change));
        if (sighting->change)
            began[began_count++] = sighting->change;
    }
    size_t total = lines.count, shown = total < MOST_LINES ? total : MOST_LINES;
    size_t spread = began_count ? sb_bins_choose(&lines, shown) : total;
    for (size_t i = 0; i < shown; i++)
        intervals |=
            add_line(page, &plot, &lines.bins[i ? i * (spread - 1) / (shown - 1) : 0], i, eras);
    mark_failures(page, &plot, first->peer.result->id);
    sb_page_figure_begin(page, sb_page_subject(page, first->peer.result->id, figure->metric),
                         first->model, false);
    sb_text_printf(&caption, "%s is better.", figure->higher_is_better ? "Higher" : "Lower");
    sb_estimate_explain(intervals, &caption);
    if (plot.event_count)
        sb_text_puts(&caption, " A cross marks a run in which the case did not pass on some host.");
    if (changes.count)
        sb_text_printf(&caption, " Not comparable with the run before, and so not joined: %s.",
                       sb_page_names(page, &changes));
    sb_marks_put(page, began, began_count, &plot, &caption);
    sb_plot_draw(page, &plot, &caption);
    sb_page_left_out(page, shown, total, "lines",
                     began_count ? "Those that changed come first."
                                 : "Those drawn are evenly spread.");
    sb_page_figure_end(page, &caption);
}

static void put_charts(struct sb_page *page, const struct sb_marks *marks)
{
    const struct sb_report *report = page->report;
    struct sb_bins charts = {.keys.arena = &page->arena}, hosts = charts;
    for (size_t i = 0; i < report->host_count; i++)
        sb_bins_add(&hosts, &report->hosts[i], "%s",
                    host_key(report->hosts[i].newest, &page->arena));
    for (size_t i = 0; report->archive_count > 1 && i < report->archive_count; i++) {
        const struct sb_evidence *archive = report->archives[i];
        for (size_t j = 0; j < archive->host_count; j++)
            for (size_t k = 0; k < archive->hosts[j].case_count; k++)
                add_sightings(page, &charts, i, &archive->hosts[j].cases[k],
                              model_of(&hosts, &archive->hosts[j].cases[k], &page->arena), marks);
    }
    sb_bins_sort(&charts);
    size_t count = 0;
    while (count < charts.count && charts.bins[count].rank)
        count++;
    if (!count)
        return;
    sb_page_put(page,
                "<p class=\"lead\">Runs are numbered as under Provenance. Each point is of "
                "the hosts that took part in its run. The marks are the changes that simbench "
                "history finds; they are no part of this report's verdict.</p>\n");
    if (marks->failure)
        sb_page_put(page, "<p class=\"bad\">No change is marked: %s</p>\n", marks->failure);
    sb_page_put(page, "<div class=\"figures\">\n");
    for (size_t i = 0; i < count && i < MOST_CHARTS; i++)
        put_chart(page, &charts.bins[i]);
    sb_page_put(page, "</div>\n");
    sb_page_left_out(page, MOST_CHARTS, count, "charts", "Each metrics.csv has the figures.");
}

void sb_html_trend(struct sb_page *page)
{
    struct sb_marks marks;
    sb_marks_find(&marks, page);
    put_charts(page, &marks);
    sb_history_release(&marks.history);
}
