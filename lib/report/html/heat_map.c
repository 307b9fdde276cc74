/* A case on groups of hosts, host by host: a sick host is a cross, and a bad link a spot. */
#include <math.h>
#include <string.h>

#include "report/html/bins.h"
#include "report/html/sections.h"
#include "report/sections.h"

#define GRID 600.0 /* the side, in the drawing's units */
#define LARGEST_CELL 64.0
#define LINE 12.0 /* of a name */
#define LETTER 8.0

enum {
    MOST_MAPS = 8,
    MOST_CELLS = 128, /* along a side; beyond that, neighbours in the list share one */
    MOST_NUMBERED = 16,
    LONGEST_NAME = 24,
};

enum shade {
    NONE,
    USUAL,
    LESS,
    SLOW,
    VERY_SLOW,
    FAILED,
    SHADE_COUNT,
};

static const struct {
    const char *style, *meaning;
} shades[SHADE_COUNT] = {
    [USUAL] = {"h0", "as usual"}, [LESS] = {"h1", "under 90%, but normal"},
    [SLOW] = {"h2", "slow"},      [VERY_SLOW] = {"h3", "under half"},
    [FAILED] = {"h4", "failed"},
};

struct cell {
    enum shade shade;
    double share; /* of the usual speed, or NaN */
};

struct map {
    const struct sb_group_case *rounds;
    size_t per_cell, side;
    struct cell *cells; /* row by row */
    double step, margin;
};

static struct cell cell_of(const struct sb_group_result *group)
{
    const struct sb_figure *figure = group->figure;
    double share = !figure                    ? NAN
                   : figure->higher_is_better ? figure->median / group->usual
                                              : group->usual / figure->median;
    return (struct cell){group->outcome == SB_GROUP_FAILED ? FAILED
                         : group->outcome == SB_GROUP_SLOW ? (share < 0.5 ? VERY_SLOW : SLOW)
                         : share < 0.9                     ? LESS
                                                           : USUAL,
                         share};
}

/* A bad group is drawn only where its cause may lie, not between its members that are cleared. */
static void add_group(struct map *map, const struct sb_group_result *group)
{
    const struct sb_blame *blame = &map->rounds->blame;
    struct cell own = cell_of(group);
    for (size_t i = 0; i < blame->size; i++) {
        size_t row = group->members[i] / map->per_cell;
        if (sb_group_is_bad(group) && blame->hosts[group->members[i]].finding != group->cause)
            continue;
        for (size_t j = 0; j < blame->size; j++) {
            size_t column = group->members[j] / map->per_cell;
            struct cell *cell = &map->cells[row * map->side + column];
            if (i != j &&
                (own.shade > cell->shade || (own.shade == cell->shade && own.share < cell->share)))
                *cell = map->cells[column * map->side + row] = own;
        }
    }
}

/* Neighbours of one shade in a row are one rectangle. */
static void put_shade(struct sb_page *page, const struct map *map, enum shade shade)
{
    sb_page_put(page, "<path class=\"%s\" transform=\"scale(%.4f)\" d=\"", shades[shade].style,
                map->step);
    for (size_t row = 0; row < map->side; row++)
        for (size_t start = 0, end; start < map->side; start = end + 1) {
            for (end = start; end < map->side && map->cells[row * map->side + end].shade == shade;)
                end++;
            if (end > start)
                sb_page_put(page, "M%zu %zuH%zuV%zuH%zu", start, row, end, row + 1, start);
        }
    sb_page_put(page, "\"/>");
}

static void put_numbers(struct sb_page *page, const struct map *map)
{
    for (size_t i = 0; map->side <= MOST_NUMBERED && i < map->side * map->side; i++) {
        const struct cell *cell = &map->cells[i];
        size_t row = i / map->side, column = i % map->side;
        if (cell->shade)
            sb_page_put(page, "<text class=\"x %s\" x=\"%.0f\" y=\"%.0f\">%s</text>",
                        shades[cell->shade].style, ((double)column + 0.5) * map->step,
                        ((double)row + 0.5) * map->step + 4,
                        cell->shade == FAILED ? "✕"
                        : cell->share < 10
                            ? sb_arena_printf(&page->arena, "%.0f%%", 100 * cell->share)
                            : "✓");
    }
}

static const char *shorten(struct sb_page *page, const char *name)
{
    return strlen(name) > LONGEST_NAME
               ? sb_arena_printf(&page->arena, "%.*s…", LONGEST_NAME - 1, name)
               : name;
}

/* As many as have room, and those with the gravest findings first. */
static void put_names(struct sb_page *page, const struct map *map)
{
    const struct sb_blame *blame = &map->rounds->blame;
    size_t room = (size_t)ceil(LINE / map->step);
    bool *is_taken = sb_arena_alloc(&page->arena, map->side, sizeof *is_taken);
    for (int finding = SB_FINDING_ALWAYS; finding >= 0; finding--)
        for (size_t i = 0; i < blame->host_count; i++) {
            size_t at = i / map->per_cell;
            if ((int)blame->hosts[i].finding != finding || is_taken[at])
                continue;
            for (size_t j = at < room ? 0 : at - room + 1; j < at + room && j < map->side; j++)
                is_taken[j] = true;
            const char *name = shorten(page, map->rounds->hosts[i].name);
            const char *tone = sb_finding_blames(blame->hosts[i].finding) ? "bad"
                               : finding == SB_FINDING_CLEARED            ? ""
                                                                          : "warn";
            double middle = ((double)at + 0.5) * map->step + 4;
            sb_page_put(page,
                        "<text class=\"y %s\" x=\"-5\" y=\"%.0f\">%s</text><text class=\"%s\" "
                        "transform=\"rotate(-90)\" x=\"5\" y=\"%.0f\">%s</text>",
                        tone, middle, name, tone, middle, name);
        }
}

static struct map draw(struct sb_page *page, const struct sb_group_case *rounds)
{
    const struct sb_blame *blame = &rounds->blame;
    struct map map = {rounds, .per_cell = (blame->host_count + MOST_CELLS - 1) / MOST_CELLS};
    map.side = (blame->host_count + map.per_cell - 1) / map.per_cell;
    map.step = fmin(GRID / (double)map.side, LARGEST_CELL);
    map.cells = sb_arena_alloc(&page->arena, map.side * map.side, sizeof *map.cells);
    for (size_t i = 0; i < blame->host_count; i++)
        map.margin =
            fmax(map.margin, 10 + LETTER * (double)strnlen(rounds->hosts[i].name, LONGEST_NAME));
    for (size_t i = 0; i < blame->group_count; i++)
        if (blame->groups[i].outcome >= SB_GROUP_GOOD)
            add_group(&map, &blame->groups[i]);
    return map;
}

static void put_caption(struct sb_page *page, const struct map *map)
{
    const struct sb_group_norms *norms = &map->rounds->norms;
    struct sb_text caption = {0};
    sb_text_puts(&caption, "A cell is two hosts that ran with each other, and is blank if they did "
                           "not. A sick host makes a cross, and a bad link a spot.");
    if (norms->count)
        sb_text_printf(&caption, " The usual %s is %s. A slow cell shows the figure that is slow.",
                       sb_figure_name(norms->items->figure->metric,
                                      norms->items->figure->coordinate, &page->arena),
                       sb_page_amount(page, norms->items->usual, norms->items->figure->unit));
    if (map->per_cell > 1)
        sb_text_printf(&caption, " %zu hosts share a row, and a cell shows the worst of them.",
                       map->per_cell);
    sb_page_figure_end(page, &caption);
}

static void put_map(struct sb_page *page, const struct sb_group_case *rounds)
{
    struct map map = draw(page, rounds);
    double side = (double)map.side * map.step, whole = map.margin + side + 1;
    sb_page_figure_begin(page, rounds->id,
                         sb_arena_printf(&page->arena, "%s of %zu, among %zu hosts",
                                         sb_page_count(page, rounds->blame.group_count, "group"),
                                         rounds->blame.size, rounds->blame.host_count),
                         true);
    sb_page_put(page, "<p class=\"keys\">");
    for (enum shade shade = USUAL; shade < SHADE_COUNT; shade++)
        sb_page_key(page, shades[shade].style, shades[shade].meaning);
    sb_page_put(
        page,
        "</p><svg class=\"heat\" role=\"img\" aria-label=\"%s, host by host\" width=\"%.0f\" "
        "viewBox=\"%.0f %.0f %.0f %.0f\">",
        rounds->id, 1.1 * whole, -map.margin, -map.margin, whole, whole);
    for (enum shade shade = USUAL; shade < SHADE_COUNT; shade++)
        put_shade(page, &map, shade);
    sb_page_put(page, "<path class=\"grid\" d=\"M0 0H%.0fV%.0fH0Z\"/>", side, side);
    put_numbers(page, &map);
    put_names(page, &map);
    sb_page_put(page, "</svg>\n");
    put_caption(page, &map);
}

void sb_html_heat_maps(struct sb_page *page)
{
    struct sb_bins maps = {.keys.arena = &page->arena};
    for (size_t i = 0; i < page->report->group_case_count; i++) {
        const struct sb_group_case *rounds = &page->report->group_cases[i];
        size_t finished = 0, bad = 0;
        for (size_t j = 0; j < rounds->blame.group_count; j++) {
            finished += rounds->blame.groups[j].outcome >= SB_GROUP_GOOD;
            bad += sb_group_is_bad(&rounds->blame.groups[j]);
        }
        /* One group of all hosts would be a square of one shade. */
        if (finished && (rounds->blame.size == 2 || rounds->blame.size < rounds->blame.host_count))
            sb_bins_add(&maps, rounds, "%zu", i)->rank = bad;
    }
    size_t shown = sb_bins_choose(&maps, MOST_MAPS);
    for (size_t i = 0; i < shown; i++)
        put_map(page, maps.bins[i].items[0]);
    sb_page_left_out(page, shown, maps.count, "maps", "Those with the most bad groups are drawn.");
}
