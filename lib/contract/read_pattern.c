/* A metric's `pattern` and `headings`: which group fills which slot. */
#include <string.h>

#include "contract/model.h"

/* No group can have these names. */
#define VALUE_SLOT ""
#define UNIT_SLOT " unit"
#define HEADING_UNIT_SLOT " unit of the heading"

/* Such as "pkg: shop/cart", "== suite parser ==" or "Running benches/io.rs". */
static const char section_heading[] =
    "(?i)^[\\s=#*\\[-]*(?:(?:pkg|package|module|suite|crate|file|class|group|binary|target)"
    "(?::\\s*|\\s+)(?=[a-z_./])|running\\s+(?=\\S+[./]\\w))(?<section>[^\\s\\]]+)";

/* Such as "=== cart ===", "[cart]", "cart:" or "Device 1: A100", but not "=== run 2 ===". */
static const char title_heading[] = "(?i)^(?:(?:[=#*-]{2,}\\s*|\\[)(?<title>[a-z][^\\d:=#*\\]]*)["
                                    "\\s=#*\\]]*$|(?<title>[a-z_./-]+):\\s*$|"
                                    "[\\s=#*-]*(?<title>(?:device|gpu|node|socket) ?\\d+)\\b)";

struct binder {
    struct sb_metric *metric;
    struct sb_text_layout *text;
    const cJSON *node;
    struct sb_arena *arena;
    struct sb_faults *faults;
};

static size_t slot_for(const struct binder *binder, const char *name)
{
    return sb_source_column(binder->metric->source, name, true, binder->node, binder->faults);
}

static void bind(const struct binder *binder, struct sb_bound_pattern *bound, uint32_t group,
                 size_t slot, bool is_named)
{
    *SB_ARENA_PUSH(binder->arena, bound->bindings, bound->count) =
        (struct sb_binding){group, slot, is_named};
}

static struct sb_contract_axis *axis_of(const struct binder *binder, const char *name)
{
    struct sb_metric *metric = binder->metric;
    for (size_t i = 0; i < metric->axis_count; i++)
        if (strcmp(metric->source->slots[metric->axes[i].slots[0]].name, name) == 0)
            return &metric->axes[i];
    return NULL;
}

static bool has_group(const struct sb_pattern *pattern, const char *name)
{
    for (size_t i = 0; i < pattern->group_count; i++)
        if (pattern->groups[i].name && strcmp(pattern->groups[i].name, name) == 0)
            return true;
    return false;
}

static bool is_filtered(const struct sb_metric *metric, size_t slot)
{
    for (size_t i = 0; i < metric->filter.count; i++)
        if (metric->filter.conditions[i].slot == slot)
            return true;
    return false;
}

/* A name is a coordinate, but for the value, the unit, and those that select rows. */
static void bind_name(const struct binder *binder, struct sb_bound_pattern *bound,
                      const struct sb_pattern_group *group, const char *unit_slot)
{
    struct sb_contract_axis *axis = axis_of(binder, group->name);
    bool is_value = bound == &binder->text->row && strcmp(group->name, "value") == 0;
    bool is_unit = !axis && strcmp(group->name, "unit") == 0;
    size_t slot = slot_for(binder, is_value ? VALUE_SLOT : is_unit ? unit_slot : group->name);
    if (!is_value && !is_unit && !axis && !is_filtered(binder->metric, slot))
        axis = sb_metric_add_axis(binder->metric, group->name, slot, bound->is_guess);
    if (axis)
        axis->may_lack = true;
    bind(binder, bound, group->number, slot, true);
}

static void read_heading(const struct binder *binder, const char *text, bool is_guess)
{
    struct sb_error unused;
    struct sb_text_layout *layout = binder->text;
    struct sb_bound_pattern *heading =
        SB_ARENA_PUSH(binder->arena, layout->headings, layout->heading_count);
    heading->pattern = sb_pattern_read(text, binder->arena, &unused);
    heading->is_guess = is_guess;
    for (size_t i = 0; i < heading->pattern->group_count; i++)
        if (heading->pattern->groups[i].name)
            bind_name(binder, heading, &heading->pattern->groups[i], HEADING_UNIT_SLOT);
    if (!heading->count)
        sb_faults_add(binder->faults, sb_json_get(binder->node, "headings"),
                      "'%s' has no named group, such as (?<package>.+), so it gives nothing",
                      sb_excerpt(text).text);
}

/* Groups without a name go to the coordinates that no name serves, and then to the value. */
static bool bind_row(const struct binder *binder)
{
    struct sb_metric *metric = binder->metric;
    struct sb_bound_pattern *row = &binder->text->row;
    const struct sb_pattern *pattern = row->pattern;
    size_t *wanted = sb_arena_alloc(binder->arena, metric->axis_count + 1, sizeof *wanted);
    size_t wanted_count = 0, unnamed = 0;
    for (size_t i = 0; i < metric->axis_count; i++) {
        size_t slot = metric->axes[i].slots[0];
        const char *name = metric->source->slots[slot].name;
        if (strcmp(name, "#") == 0)
            binder->text->ordinal_slot = slot;
        else if (!metric->axes[i].may_lack && !has_group(pattern, name))
            wanted[wanted_count++] = slot;
    }
    bool names_value = has_group(pattern, "value");
    if (!names_value)
        wanted[wanted_count++] = binder->text->value_slot;
    for (size_t i = 0; i < pattern->group_count; i++) {
        const struct sb_pattern_group *group = &pattern->groups[i];
        if (group->name)
            bind_name(binder, row, group, UNIT_SLOT);
        else if (unnamed++ < wanted_count)
            bind(binder, row, group->number, wanted[unnamed - 1], false);
    }
    if (unnamed == wanted_count || (names_value && unnamed > wanted_count))
        return true;
    sb_faults_add(binder->faults, sb_json_get(binder->node, "pattern"),
                  "has %zu outermost group%s in parentheses, but needs %zu: one for each name in "
                  "'by', then one for the value; or name them, as in (?<value>\\S+)",
                  unnamed, unnamed == 1 ? "" : "s", wanted_count);
    return false;
}

static bool binds(const struct sb_bound_pattern *bound, size_t slot)
{
    for (size_t i = 0; i < bound->count; i++)
        if (bound->bindings[i].slot == slot)
            return true;
    return false;
}

static void check_filter(const struct binder *binder)
{
    const struct sb_metric *metric = binder->metric;
    for (size_t i = 0; i < metric->filter.count; i++) {
        size_t slot = metric->filter.conditions[i].slot;
        bool is_bound = binds(&binder->text->row, slot);
        for (size_t j = 0; j < binder->text->heading_count; j++)
            is_bound |= binds(&binder->text->headings[j], slot);
        if (!is_bound)
            sb_faults_add(binder->faults, binder->node,
                          "'where' is only for a metric with a 'column', or for a pattern's "
                          "groups, and none is '%s'",
                          sb_excerpt(metric->source->slots[slot].name).text);
    }
}

void sb_metric_read_pattern(struct sb_metric *metric, const char *pattern,
                            const struct sb_strings *headings, const cJSON *node,
                            struct sb_faults *faults)
{
    struct sb_error unused;
    struct sb_arena *arena = metric->source->columns.arena;
    struct sb_text_layout *text = metric->source->layout.text;
    struct binder binder = {metric, text, node, arena, faults};
    text->row.pattern = sb_pattern_read(pattern, arena, &unused);
    text->value_slot = metric->slot = slot_for(&binder, VALUE_SLOT);
    text->unit_slot = slot_for(&binder, UNIT_SLOT);
    text->ordinal_slot = SB_NOT_FOUND;
    text->continues = strstr(pattern, "\\G") != NULL;
    text->looks_for_unit = !has_group(text->row.pattern, "unit");
    sb_metric_add_unit_source(metric, text->unit_slot, SB_UNIT_SURE);
    if (headings->count)
        sb_metric_add_unit_source(metric, slot_for(&binder, HEADING_UNIT_SLOT), SB_UNIT_SURE);
    for (size_t i = 0; i < headings->count; i++)
        read_heading(&binder, headings->items[i], false);
    if (!bind_row(&binder))
        return;
    check_filter(&binder);
    if (metric->axis_count && !text->is_exact && !headings->count &&
        !sb_json_get(node, "tell_apart") && !axis_of(&binder, "section") &&
        !axis_of(&binder, "title")) {
        read_heading(&binder, section_heading, true);
        read_heading(&binder, title_heading, true);
    }
    size_t first = 0;
    while (text->row.bindings[first].slot != text->value_slot)
        first++;
    sb_pattern_study(text->row.pattern, text->row.bindings[first].group, arena);
    /* A metric in "score" or "1" that a pattern takes from "12 ms" is in milliseconds. */
    struct sb_unit spelt = sb_unit_read(text->row.pattern->whole_unit);
    if (sb_unit_is_physical(&spelt) && !sb_unit_is_physical(&metric->measure) &&
        !sb_unit_is_rate(&metric->measure)) {
        metric->measure = spelt;
        metric->counts = sb_unit_counts(&spelt);
    }
}
