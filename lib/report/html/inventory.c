/* What the hosts are made of, each make once, and where they differ from their peers. */
#include <math.h>

#include "report/html/bins.h"
#include "report/html/sections.h"

enum {
    MOST_DIFFERENCES = 100,
    MOST_MAKES = 12,
};

/* A fact of all the host's GPUs: "700 W", or "700 W (7), 500 W (1)". */
static struct sb_fact gpu_fact(const struct sb_machine *machine, size_t index,
                               struct sb_arena *arena)
{
    struct sb_fact fact = machine->gpus[0].facts.items[index];
    struct sb_bins values = {.keys.arena = arena};
    struct sb_text text = {0};
    for (size_t i = 0; i < machine->gpu_count; i++) {
        const char *value = sb_fact_text(&machine->gpus[i].facts.items[index]);
        sb_bins_add(&values, value, "%s", value)->rank++;
    }
    if (values.count == 1)
        return fact;
    sb_bins_sort(&values);
    for (size_t i = 0; i < values.count; i++)
        sb_text_printf(&text, "%s%s (%zu)", i ? ", " : "", (const char *)values.bins[i].items[0],
                       values.bins[i].count);
    fact.value = sb_text_finish(&text, arena);
    fact.bytes = NAN;
    return fact;
}

/* Hosts whose facts are all alike. */
struct make {
    struct sb_facts facts;
    const struct sb_machine *machine;
    struct sb_strings hosts;
};

static struct make *make_of(const struct sb_machine *machine, struct sb_arena *arena)
{
    struct make *make = sb_arena_alloc(arena, 1, sizeof *make);
    struct sb_facts *facts = &make->facts;
    make->machine = machine;
    for (size_t i = 0; i < machine->facts.count; i++)
        *SB_ARENA_PUSH(arena, facts->items, facts->count) = machine->facts.items[i];
    for (size_t i = 0; machine->gpu_count && i < machine->gpus[0].facts.count; i++)
        *SB_ARENA_PUSH(arena, facts->items, facts->count) = gpu_fact(machine, i, arena);
    return make;
}

/* SIZE_MAX if one has GPUs and the other has none. */
static size_t count_differences(const struct make *a, const struct make *b)
{
    size_t count = 0;
    if (a->facts.count != b->facts.count)
        return SIZE_MAX;
    for (size_t i = 0; i < a->facts.count; i++)
        count += sb_fact_differs(&a->facts.items[i], &b->facts.items[i]);
    return count;
}

/* Memory varies a little from boot to boot, so hosts are binned by the rest, and then by the first
 * of their bin's few sizes that they match. */
static void add_host(struct sb_page *page, struct sb_bins *makes, const struct sb_report_host *host)
{
    struct make *own = make_of(&host->newest->machine, &page->arena);
    struct sb_text key = {0};
    for (size_t i = 0; i < own->facts.count; i++)
        if (isnan(own->facts.items[i].bytes))
            sb_text_printf(&key, "%s\n", sb_fact_text(&own->facts.items[i]));
    for (size_t turn = 0;; turn++) {
        struct sb_bin *bin = sb_bins_add(makes, own, "%s%zu", sb_text_string(&key), turn);
        struct make *make = (struct make *)bin->items[0];
        if (count_differences(make, own) == 0) {
            sb_strings_add(&make->hosts, host->label, &page->arena);
            bin->rank++;
            break;
        }
    }
    sb_text_release(&key);
}

/* `usual` is the most common make, or NULL for that one itself. */
static void put_make(struct sb_page *page, const struct make *make, const struct make *usual)
{
    bool is_variant = usual && count_differences(make, usual) <= make->facts.count / 5;
    sb_page_put(page, "<h3>%s", sb_page_names(page, &make->hosts));
    if (make->hosts.count > 1)
        sb_page_put(page, " <small>%zu alike</small>", make->hosts.count);
    sb_page_put(page, "</h3>\n");
    if (!make->machine->known) {
        sb_page_put(page, "<p class=\"lead\">No inventory was taken.</p>\n");
        return;
    }
    sb_page_put(page, "<p class=\"lead\">%s</p><dl class=\"facts\">\n",
                is_variant ? "Like the first, except for:" : make->machine->description);
    for (size_t i = 0; i < make->facts.count; i++) {
        const struct sb_fact *fact = &make->facts.items[i];
        if (!is_variant)
            sb_page_term(page, fact->name, fact->value);
        else if (sb_fact_differs(fact, &usual->facts.items[i]))
            sb_page_term(page, fact->name, sb_fact_text(fact));
    }
    sb_page_put(page, "</dl>\n");
}

static void put_differences(struct sb_page *page)
{
    const struct sb_report *report = page->report;
    struct sb_bins bins = {.keys.arena = &page->arena};
    for (size_t i = 0; i < report->difference_count; i++) {
        const struct sb_inventory_difference *difference = &report->differences[i];
        sb_bins_add(&bins, difference, "%s\n%s\n%s", difference->model, difference->fact,
                    difference->value);
    }
    sb_page_put(page, "<table class=\"stack\"><thead><tr><th>Unlike its peers</th><th>Has</th>"
                      "<th>Most have</th></tr></thead>\n");
    for (size_t i = 0; i < bins.count && i < MOST_DIFFERENCES; i++) {
        const struct sb_inventory_difference *difference = bins.bins[i].items[0];
        struct sb_strings labels = {0};
        for (size_t j = 0; j < bins.bins[i].count; j++)
            sb_strings_add(&labels,
                           ((const struct sb_inventory_difference *)bins.bins[i].items[j])->label,
                           &page->arena);
        sb_page_put(page,
                    "<tr><th>%s</th><td>%s <b class=\"warn\">%s</b></td>"
                    "<td>%s <small class=\"beside\">in %zu of %zu %s</small></td></tr>\n",
                    sb_page_culprits(page, &labels), difference->fact, difference->value,
                    difference->usual, difference->usual_count, difference->total,
                    difference->model);
    }
    sb_page_put(page, "</table>\n");
    sb_page_left_out(page, MOST_DIFFERENCES, bins.count, "differences",
                     "The text format has them all.");
}

void sb_html_inventory(struct sb_page *page)
{
    struct sb_bins makes = {.keys.arena = &page->arena};
    if (page->report->difference_count)
        put_differences(page);
    for (size_t i = 0; i < page->report->host_count; i++)
        add_host(page, &makes, &page->report->hosts[i]);
    sb_bins_sort(&makes);
    for (size_t i = 0; i < makes.count && i < MOST_MAKES; i++)
        put_make(page, makes.bins[i].items[0], i ? makes.bins[0].items[0] : NULL);
    sb_page_left_out(page, MOST_MAKES, makes.count, "kinds of host",
                     "Each host's inventory.json describes it.");
}
