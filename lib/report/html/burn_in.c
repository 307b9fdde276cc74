/* The rows of `burn`, `memtest` and `pipeline` over time. */
#include <math.h>
#include <string.h>

#include "evidence/sheet.h"
#include "report/html/bins.h"
#include "report/html/estimate.h"
#include "report/html/plot.h"
#include "report/html/sections.h"

enum {
    MOST_DEVICES = 16,
    MOST_LINES = MOST_DEVICES * SB_PLOT_STYLES,
    MOST_EVENTS = 4,
};

enum quantity {
    RATE,
    POWER,
    TEMPERATURE,
    CLOCK,
    QUANTITY_COUNT,
};

/* A rate has a line for each device and kind of work, in the kind's style. The rest have one for
 * each device. */
struct chart {
    const char *column;
    struct sb_plot plot;
    struct sb_dictionary keys, styles;
    struct sb_trace traces[MOST_LINES];
};

struct reading {
    struct sb_page *page;
    const struct sb_case_evidence *result;
    enum sb_status status;
    const char *where, *kind_column, *device_name;
    struct sb_dictionary devices;
    struct chart charts[QUANTITY_COUNT];
};

static size_t number_of(struct sb_dictionary *dictionary, const char *key)
{
    return sb_dictionary_add(dictionary, key, strlen(key) + 1);
}

static void add_point(struct sb_page *page, struct chart *chart, size_t device, const char *label,
                      double at_s, double value)
{
    if (isnan(value))
        return;
    size_t styles = chart->styles.count, key[] = {device, number_of(&chart->styles, label)};
    size_t line = sb_dictionary_add(&chart->keys, key, sizeof key);
    if (line >= MOST_LINES)
        return;
    if (line == chart->plot.line_count)
        *SB_ARENA_PUSH(&page->arena, chart->plot.lines, chart->plot.line_count) =
            (struct sb_plot_line){.label = key[1] == styles ? sb_arena_strdup(&page->arena, label)
                                                            : NULL,
                                  .style = key[1]};
    if (at_s >= chart->traces[line].last_s)
        sb_trace_add(&chart->traces[line], at_s, value);
}

static void meet_device(struct reading *reading, const struct sb_sheet *sheet)
{
    const struct sb_machine *machine = &reading->result->host->machine;
    const struct sb_machine_gpu *gpu = NULL;
    struct sb_plot *rates = &reading->charts[RATE].plot;
    for (size_t i = 0; i < machine->gpu_count; i++)
        if (*machine->gpus[i].uuid &&
            strcmp(machine->gpus[i].uuid, sb_sheet_text(sheet, "device_uuid")) == 0)
            gpu = &machine->gpus[i];
    rates->ceiling = fmax(rates->ceiling,
                          sb_memory_ceiling(reading->result, sb_sheet_text(sheet, "device"), gpu));
    rates->is_ceiling_derived |= gpu && gpu->is_ceiling_derived;
    const char *name = sb_sheet_text(sheet, "device_name");
    reading->device_name = !*reading->device_name || strcmp(reading->device_name, name) == 0
                               ? sb_arena_strdup(&reading->page->arena, name)
                               : "several models";
}

static void read_row(struct reading *reading, const struct sb_sheet *sheet)
{
    struct sb_page *page = reading->page;
    struct sb_plot *rates = &reading->charts[RATE].plot;
    const char *name = sb_sheet_text(sheet, "device");
    size_t known = reading->devices.count, device = number_of(&reading->devices, name);
    double at_s = sb_sheet_number(sheet, "elapsed_s");
    if (device == known)
        meet_device(reading, sheet);
    if (!(at_s >= 0) || device >= MOST_DEVICES)
        return;
    if (strcmp(sb_sheet_text(sheet, "check"), "failed") == 0 && rates->event_count < MOST_EVENTS)
        *SB_ARENA_PUSH(&page->arena, rates->events, rates->event_count) =
            (struct sb_plot_event){at_s, sb_arena_printf(&page->arena, "%s wrong", name), "bad"};
    for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++)
        add_point(page, &reading->charts[quantity], device,
                  quantity == RATE ? sb_sheet_text(sheet, reading->kind_column) : name, at_s,
                  sb_sheet_number(sheet, reading->charts[quantity].column));
}

static void prepare(struct reading *reading)
{
    static const struct sb_stored_metric gauges[QUANTITY_COUNT] = {
        [RATE] = {"", "", ""},
        [POWER] = {"power", "power_w", "W"},
        [TEMPERATURE] = {"temperature", "temperature_c", "°C"},
        [CLOCK] = {"SM clock", "sm_clock_mhz", "MHz"},
    };
    const struct sb_stored_workload *workload = reading->result->workload;
    reading->kind_column = workload->kind_column;
    for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++) {
        const struct sb_stored_metric *metric =
            quantity == RATE && workload->metric_count ? workload->metrics : &gauges[quantity];
        struct chart *chart = &reading->charts[quantity];
        chart->column = metric->column;
        chart->keys.arena = chart->styles.arena = &reading->page->arena;
        chart->plot = (struct sb_plot){
            .x = {.name = "time", .kind = SB_AXIS_SECONDS, .from_zero = true},
            .y = {.name = metric->name, .unit = metric->unit, .from_zero = quantity <= POWER},
            .of_samples = true,
        };
    }
}

static void put_chart(struct reading *reading, enum quantity quantity)
{
    struct chart *chart = &reading->charts[quantity];
    struct sb_plot *plot = &chart->plot;
    struct sb_text caption = {0};
    for (size_t i = 0; i < plot->line_count; i++) {
        plot->lines[i].points = chart->traces[i].points;
        plot->lines[i].count = chart->traces[i].count;
    }
    if (quantity == RATE)
        sb_text_printf(&caption,
                       "A line for each device and %s, through the rows that passed their "
                       "check.",
                       reading->kind_column);
    else
        sb_text_puts(&caption, "A line for each GPU, as NVML reported it.");
    sb_page_figure_begin(reading->page, plot->y.name,
                         sb_page_join(reading->page, reading->where, reading->device_name), false);
    if (reading->status != SB_RECORDED)
        sb_page_put(reading->page, "<p class=\"unpassed bad\">Did not pass: %s</p>\n",
                    sb_statuses[reading->status].name);
    sb_plot_draw(reading->page, plot, &caption);
    sb_page_left_out(reading->page, MOST_DEVICES, reading->devices.count, "devices",
                     SB_WORKLOAD_CSV " has them all.");
    sb_page_figure_end(reading->page, &caption);
}

bool sb_html_burn_in(struct sb_page *page, const char *where, const struct sb_case_evidence *result,
                     const struct sb_repetition *trial)
{
    struct reading *reading = sb_arena_alloc(&page->arena, 1, sizeof *reading);
    struct sb_sheet sheet;
    reading->page = page;
    reading->where = where;
    reading->result = result;
    reading->status = trial->status;
    reading->device_name = "";
    reading->devices.arena = &page->arena;
    prepare(reading);
    sb_sheet_open(&sheet, sb_page_folder(page, result, trial), "work/" SB_WORKLOAD_CSV);
    while (sb_sheet_next(&sheet))
        read_row(reading, &sheet);
    sb_sheet_release(&sheet);
    /* Without a single rate, as after a wrong bit in the first row, there is no series to show. */
    for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++) {
        struct chart *chart = &reading->charts[quantity];
        if (chart->plot.line_count && reading->charts[RATE].plot.line_count)
            put_chart(reading, quantity);
        for (size_t i = 0; i < chart->plot.line_count; i++)
            sb_trace_release(&chart->traces[i]);
    }
    return reading->charts[POWER].plot.line_count;
}
