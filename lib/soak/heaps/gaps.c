#include "soak/heaps/gaps.h"

#include <stdio.h>

#include "base/text.h"

void sb_heap_gaps_move(struct sb_heap_gaps *gaps, struct sb_heap_gap **held, const char *column,
                       const char *why, const char *name)
{
    if (*held)
        (*held)->count--;
    *held = NULL;
    for (struct sb_heap_gap *gap = gaps->of; why && gap < gaps->of + SB_HEAP_MOST_GAPS; gap++) {
        if (gap->why && (gap->why != why || gap->column != column))
            continue;
        *gap = (struct sb_heap_gap){.column = column, .why = why, .count = gap->count + 1};
        snprintf(gap->name, sizeof gap->name, "%s", name);
        *held = gap;
        return;
    }
}

void sb_heap_gaps_warn(const struct sb_heap_gaps *gaps, cJSON *warnings)
{
    for (const struct sb_heap_gap *gap = gaps->of; gap < gaps->of + SB_HEAP_MOST_GAPS; gap++) {
        struct sb_text text = {0};
        if (!gap->count || !gap->why)
            continue;
        sb_text_printf(&text, "%s of '%s'", gap->column ? gap->column : "the heap",
                       sb_excerpt(gap->name).text);
        if (gap->count > 1)
            sb_text_printf(&text, " and %u more", gap->count - 1);
        sb_text_printf(&text, " is not known: %s", gap->why);
        sb_json_add_string(warnings, NULL, text.data);
        sb_text_release(&text);
    }
}
