/* Each metric: against its size or another number where it has one, and else as bars. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "report/html/estimate.h"
#include "report/html/family.h"
#include "report/html/plot.h"
#include "report/html/sections.h"
#include "report/html/strips.h"

/* Values that differ by more get a logarithmic axis. */
#define WIDE_X_RATIO 8.0
#define WIDE_Y_RATIO 40.0

enum {
    MOST_CHARTS = 40,
    MOST_BARS = 24,
    MOST_SINGLES = 200,
};

#define IN_CSV "metrics.csv has them all."

static bool read_x(const struct sb_member *member, const char *key, double *x, bool *is_size,
                   struct sb_arena *arena)
{
    const char *text = sb_coordinate_get(member->coordinate, key, arena);
    struct sb_error ignored;
    uint64_t bytes;
    if (!text || sb_parse_number(text, x, &ignored))
        return text;
    if (!sb_parse_size(text, &bytes, &ignored))
        return false;
    *x = (double)bytes;
    return *is_size = true;
}

/* A number that only names a thing says nothing of what lies between two of them. */
static bool is_a_name(const char *key)
{
    static const char *const names[] = {"device", "gpu", "node", "rank", "seed", "id"};
    for (size_t i = 0; i < SB_COUNT(names); i++)
        if (strcmp(key, names[i]) == 0)
            return true;
    return strstr(key, "_node");
}

/* Returns the key with the most values that is a number throughout, or NULL. */
static const char *choose_x(struct sb_page *page, const struct sb_bin *family, struct sb_axis *axis)
{
    struct sb_strings keys = sb_family_keys(page, family);
    const char *best = NULL;
    size_t most = 0;
    for (size_t i = 0; i < keys.count; i++) {
        const char *key = keys.items[i];
        struct sb_bins values = {.keys.arena = &page->arena};
        bool is_size = strstr(key, "bytes"), is_whole = true;
        size_t read = 0;
        for (double x;
             read < family->count && read_x(family->items[read], key, &x, &is_size, &page->arena);
             read++) {
            sb_bins_add(&values, NULL, "%a", x);
            is_whole = is_whole && x == floor(x);
        }
        if (read < family->count || values.count < (is_size ? 2 : 3) || values.count <= most ||
            is_a_name(key))
            continue;
        best = key;
        most = values.count;
        *axis = (struct sb_axis){.name = strcmp(key, "size_bytes") == 0 ? "size" : key,
                                 .kind = is_size    ? SB_AXIS_BYTES
                                         : is_whole ? SB_AXIS_WHOLE
                                                    : SB_AXIS_PLAIN,
                                 .log_from_ratio = WIDE_X_RATIO};
    }
    return best;
}

static struct sb_estimate estimate_of(struct sb_page *page, const struct sb_member *member)
{
    return sb_estimate_make(member->group->peers, member->group->peer_count, &page->arena);
}

static struct sb_axis value_axis(const struct sb_bin *family)
{
    const struct sb_peer_group *group = ((const struct sb_member *)family->items[0])->group;
    return (struct sb_axis){.name = group->metric, .unit = group->unit, .from_zero = true};
}

static void explain(const struct sb_bin *family, unsigned intervals, double ceiling,
                    bool is_derived, struct sb_text *caption)
{
    const struct sb_peer_group *group = ((const struct sb_member *)family->items[0])->group;
    sb_text_printf(caption, "%s is better.", group->higher_is_better ? "Higher" : "Lower");
    sb_estimate_explain(intervals, caption);
    if (ceiling > 0)
        sb_text_printf(caption, " The ceiling is %s; data that fits in a cache can pass it.",
                       is_derived ? "derived from the clock and bus width that the card reports"
                                  : "the hardware's stated limit");
}

static int by_x(const void *first, const void *second)
{
    const struct sb_point *a = first, *b = second;
    return a->at_s != b->at_s ? (a->at_s > b->at_s) - (a->at_s < b->at_s)
                              : (a->value > b->value) - (a->value < b->value);
}

/* Marks the last size that fits in each cache. */
static void mark_cache(struct sb_page *page, struct sb_plot *plot, const char *cache, double x)
{
    if (*cache != 'L')
        return;
    for (size_t i = 0; i < plot->event_count; i++) {
        if (strcmp(plot->events[i].label, cache) == 0) {
            plot->events[i].at = fmax(plot->events[i].at, x);
            return;
        }
    }
    *SB_ARENA_PUSH(&page->arena, plot->events, plot->event_count) =
        (struct sb_plot_event){x, cache, "mute"};
}

static unsigned add_line(struct sb_page *page, struct sb_plot *plot, const struct sb_bin *line,
                         const char *key)
{
    struct sb_point *points = sb_arena_alloc(&page->arena, line->count, sizeof *points);
    const struct sb_member *first = line->items[0];
    unsigned intervals = 0;
    for (size_t i = 0; i < line->count; i++) {
        struct sb_estimate estimate = estimate_of(page, line->items[i]);
        points[i] = (struct sb_point){0, estimate.value, estimate.low, estimate.high};
        read_x(line->items[i], key, &points[i].at_s, &(bool){false}, &page->arena);
        intervals |= 1U << estimate.interval;
        plot->ceiling = fmax(plot->ceiling, estimate.ceiling);
        plot->is_ceiling_derived |= estimate.is_ceiling_derived;
        mark_cache(page, plot, estimate.cache, points[i].at_s);
    }
    qsort(points, line->count, sizeof *points, by_x);
    struct sb_plot_line drawn = {
        sb_page_coordinate(page, sb_coordinate_without(first->coordinate, key, &page->arena)),
        plot->line_count, points, line->count};
    *SB_ARENA_PUSH(&page->arena, plot->lines, plot->line_count) = drawn;
    return intervals;
}

static struct sb_bins find_lines(struct sb_page *page, const struct sb_bin *family, const char *key)
{
    struct sb_bins lines = {.keys.arena = &page->arena};
    for (size_t i = 0; i < family->count; i++) {
        const struct sb_member *member = family->items[i];
        sb_bins_add(&lines, member, "%s",
                    sb_coordinate_without(member->coordinate, key, &page->arena))
            ->rank += sb_member_anomalies(member);
    }
    return lines;
}

static void put_sweep(struct sb_page *page, const struct sb_bin *family, const char *key,
                      const struct sb_axis *x)
{
    struct sb_bins lines = find_lines(page, family, key);
    struct sb_plot plot = {.x = *x, .y = value_axis(family)};
    struct sb_text caption = {0};
    unsigned intervals = 0;
    for (size_t i = 0, shown = sb_bins_choose(&lines, SB_PLOT_STYLES); i < shown; i++)
        intervals |= add_line(page, &plot, &lines.bins[i], key);
    plot.y.log_from_ratio = WIDE_Y_RATIO;
    explain(family, intervals, plot.ceiling, plot.is_ceiling_derived, &caption);
    if (plot.event_count)
        sb_text_puts(&caption, " A cache's name marks the last size that fits its stated size.");
    sb_plot_draw(page, &plot, &caption);
    sb_page_left_out(page, plot.line_count, lines.count, "lines", IN_CSV);
    sb_page_figure_end(page, &caption);
}

static const char *interval_text(struct sb_page *page, const struct sb_estimate *estimate)
{
    return isnan(estimate->low)
               ? ""
               : sb_arena_printf(&page->arena, "%s to %s", sb_page_amount(page, estimate->low, ""),
                                 sb_page_amount(page, estimate->high, ""));
}

static void put_bar(struct sb_page *page, const struct sb_axis *axis,
                    const struct sb_member *member, const struct sb_estimate *estimate)
{
    const char *detail = interval_text(page, estimate);
    if (estimate->ceiling > 0 && fabs(estimate->value) < 100 * estimate->ceiling)
        detail = sb_page_join(
            page, detail,
            sb_arena_printf(&page->arena, "%.1f%%", 100 * estimate->value / estimate->ceiling));
    sb_strip_begin(page, axis, sb_page_coordinate(page, member->coordinate),
                   sb_page_amount(page, estimate->value, ""), detail);
    sb_strip_span(page, axis, estimate->value < member->group->floor ? "bar bad" : "bar", 0,
                  estimate->value);
    sb_strip_span(page, axis, "whisker", estimate->low, estimate->high);
    sb_strip_rule(page, axis, "floor", member->group->floor);
    sb_strip_rule(page, axis, "ceiling", estimate->ceiling);
    sb_strip_end(page, "", "");
}

static void put_bars(struct sb_page *page, const struct sb_bin *family)
{
    struct sb_estimate estimates[MOST_BARS];
    const struct sb_member *members[MOST_BARS];
    size_t count = sb_family_choose(page, family, members, MOST_BARS);
    struct sb_axis axis = value_axis(family);
    struct sb_text caption = {0};
    const char *floor_basis = NULL;
    double ceiling = NAN;
    bool is_derived = false;
    unsigned intervals = 0;
    for (size_t i = 0; i < count; i++) {
        const struct sb_peer_group *group = members[i]->group;
        const struct sb_estimate estimate = estimates[i] = estimate_of(page, members[i]);
        const double marks[] = {estimate.value, estimate.low, estimate.high, estimate.ceiling,
                                group->floor};
        for (size_t j = 0; j < SB_COUNT(marks); j++)
            sb_axis_include(&axis, marks[j]);
        intervals |= 1U << estimate.interval;
        ceiling = fmax(ceiling, estimate.ceiling);
        is_derived |= estimate.is_ceiling_derived;
        floor_basis = isnan(group->floor) ? floor_basis : group->floor_basis;
    }
    sb_page_put(page, "<p class=\"keys\">");
    if (ceiling > 0)
        sb_page_key(page, "ceiling",
                    sb_arena_printf(&page->arena, "%sceiling, %s (100%%)",
                                    is_derived ? "derived " : "",
                                    sb_page_amount(page, ceiling, axis.unit)));
    if (floor_basis)
        sb_page_key(page, "floor", sb_arena_printf(&page->arena, "%s floor", floor_basis));
    sb_page_put(page, "</p>");
    sb_strips_begin(page, &axis);
    for (size_t i = 0; i < count; i++)
        put_bar(page, &axis, members[i], &estimates[i]);
    sb_strips_end(page, &axis);
    sb_page_left_out(page, count, family->count, "bars", IN_CSV);
    explain(family, intervals, ceiling, is_derived, &caption);
    sb_page_figure_end(page, &caption);
}

/* One number is no chart, unless there is a ceiling or a floor to hold it against. */
static bool is_single(struct sb_page *page, const struct sb_bin *family)
{
    const struct sb_member *member = family->items[0];
    return family->count == 1 && isnan(member->group->floor) &&
           !(estimate_of(page, member).ceiling > 0);
}

static void put_single(struct sb_page *page, const struct sb_member *member)
{
    static const char *const intervals[] = {
        [SB_INTERVAL_NONE] = "one repetition",
        [SB_INTERVAL_SAMPLES] = "95% interval within one process",
        [SB_INTERVAL_FEW] = "range of the repetitions",
        [SB_INTERVAL_REPETITIONS] = "95% interval over the repetitions",
        [SB_INTERVAL_PEERS] = "range of the results",
    };
    const struct sb_peer_group *group = member->group;
    struct sb_estimate estimate = estimate_of(page, member);
    sb_page_put(page, "<tr><th>%s<small>%s</small>",
                sb_page_join(page, sb_page_subject(page, group->case_id, group->metric),
                             sb_page_coordinate(page, group->coordinate)),
                sb_page_join(page, group->model,
                             group->peer_count == 1
                                 ? group->peers->label
                                 : sb_page_count(page, group->peer_count, "result")));
    sb_page_unpassed(page, group->peers->result->definition);
    sb_page_put(page,
                "</th><td>%s<small>%s is better%s</small></td><td>%s<small>%s</small></td></tr>\n",
                sb_page_amount(page, estimate.value, group->unit),
                group->higher_is_better ? "higher" : "lower",
                group->peer_count % 2 ? "" : "; the better of the middle two",
                interval_text(page, &estimate), intervals[estimate.interval]);
}

static void put_charts(struct sb_page *page, struct sb_bins *families)
{
    size_t shown = sb_bins_choose(families, MOST_CHARTS);
    sb_page_put(page, "<div class=\"figures\">\n");
    for (size_t i = 0; i < shown; i++) {
        struct sb_axis x;
        const char *key = choose_x(page, &families->bins[i], &x);
        sb_family_figure_begin(page, &families->bins[i], false);
        if (key)
            put_sweep(page, &families->bins[i], key, &x);
        else
            put_bars(page, &families->bins[i]);
    }
    sb_page_put(page, "</div>\n");
    sb_page_left_out(page, shown, families->count, "charts", IN_CSV);
}

/* A family with more lines or bars than a chart holds becomes several, if a key can split it. */
static void add_charts(struct sb_page *page, struct sb_bins *charts, const struct sb_bin *family)
{
    const char *key = choose_x(page, family, &(struct sb_axis){0});
    struct sb_bins parts = {0};
    if (key ? find_lines(page, family, key).count > SB_PLOT_STYLES : family->count > MOST_BARS)
        parts = sb_family_split(page, family, key);
    for (size_t i = 0; i < parts.count; i++)
        add_charts(page, charts, &parts.bins[i]);
    if (parts.count)
        return;
    struct sb_bin chart = {family->items, family->count, charts->count, family->rank};
    *SB_ARENA_PUSH(&page->arena, charts->bins, charts->count) = chart;
}

void sb_html_measurements(struct sb_page *page)
{
    struct sb_bins families = sb_families_find(page, false), charts = {0}, singles = {0};
    for (size_t i = 0; i < families.count; i++) {
        if (!is_single(page, &families.bins[i]))
            add_charts(page, &charts, &families.bins[i]);
        else
            *SB_ARENA_PUSH(&page->arena, singles.bins, singles.count) = families.bins[i];
    }
    if (charts.count)
        put_charts(page, &charts);
    size_t shown = sb_bins_choose(&singles, MOST_SINGLES);
    if (!shown)
        return;
    sb_page_put(
        page,
        "<table class=\"stack\"><thead><tr><th>Figure</th><th>Median</th><th>Interval</th></tr>"
        "</thead>\n");
    for (size_t i = 0; i < shown; i++)
        put_single(page, singles.bins[i].items[0]);
    sb_page_put(page, "</table>\n");
    sb_page_left_out(page, shown, singles.count, "single figures", IN_CSV);
}
