/* The columns that a metric of CSV or JSON reads without naming them: those that hold its unit, and
 * those that tell two benchmarks of one name apart. */
#include <ctype.h>
#include <string.h>

#include "contract/model.h"

/* Names that say nothing of what they measure, so that a `unit` beside them is theirs. */
#define PLAIN_NAMES                                                                                \
    "value val result score mean median min max avg average estimate measurement amount"

struct key_name {
    const char *parent; /* its pointer, with the last slash; "" for a plain column */
    const char *key;
    struct sb_span first_word, last_word; /* in lower case */
    bool is_field;
};

static struct key_name split_name(const struct sb_metric *metric, struct sb_arena *arena)
{
    const struct sb_slot *slot = &metric->source->slots[metric->slot];
    bool is_pointer = metric->source->layout.format == SB_FORMAT_JSON &&
                      (*slot->name == '/' || slot->reach == SB_REACH_OUTSIDE);
    const char *key = is_pointer ? strrchr(slot->name, '/') + 1 : slot->name;
    struct sb_text words = {0};
    for (const char *at = key; *at; at++) {
        if (at > key && isupper((unsigned char)*at) && islower((unsigned char)at[-1]))
            sb_text_puts(&words, " ");
        if (isalnum((unsigned char)*at) || (unsigned char)*at >= 0x80)
            sb_text_add(&words, &(char){(char)tolower((unsigned char)*at)}, 1);
        else
            sb_text_puts(&words, " ");
    }
    struct sb_span all = sb_span_trim(sb_span_of(sb_text_finish(&words, arena)));
    const char *gap = memrchr(all.text, ' ', all.length);
    return (struct key_name){sb_arena_copy(arena, slot->name, (size_t)(key - slot->name)),
                             key,
                             {all.text, strcspn(all.text, " ")},
                             gap ? sb_span_between(gap + 1, sb_span_end(all)) : all,
                             slot->reach == SB_REACH_DOCUMENT};
}

static void guess_unit(struct sb_metric *metric, const struct key_name *name, struct sb_span stem,
                       const char *ending, enum sb_unit_claim claim)
{
    const char *column = sb_arena_printf(metric->source->columns.arena, "%s%.*s%s", name->parent,
                                         (int)stem.length, stem.text, ending);
    size_t slot = sb_source_guess(metric->source, column, name->is_field);
    for (size_t i = 0; i < metric->axis_count; i++)
        claim = metric->axes[i].slots[0] == slot ? SB_UNIT_IF_IT_FITS : claim;
    for (size_t i = 0; i < metric->unit_source_count; i++)
        if (metric->unit_sources[i].slot == slot)
            return;
    if (slot != metric->slot)
        sb_metric_add_unit_source(metric, slot, claim);
}

/* "memory.used [MiB]", or "p99_ms". */
static bool take_unit_from_name(struct sb_metric *metric, const struct key_name *name)
{
    struct sb_span key = sb_span_trim(sb_span_of(name->key));
    const char *open =
        key.length && strchr(")]", sb_span_end(key)[-1]) ? strpbrk(key.text, "([") : NULL;
    struct sb_span text = open ? sb_span_between(open + 1, sb_span_end(key) - 1) : name->last_word;
    struct sb_unit unit = sb_unit_read(text);
    bool states = (open ? !sb_span_starts_with(text, "min")
                        : sb_span_is_one_of(text, "ns us ms nsec usec msec")) &&
                  sb_unit_is_physical(&unit) &&
                  sb_unit_convert(&unit, &metric->measure).is_possible;
    if (states && !metric->from_unit.length)
        metric->from_unit = text;
    return states;
}

void sb_metric_guess_units(struct sb_metric *metric)
{
    static const char *const endings[] = {"_unit", "_units", "Unit", "-unit", " unit"};
    static const char *const alone[] = {"unit", "units", "Unit", "Units"};
    const char *column = metric->source->slots[metric->slot].name;
    if (!*column || strcmp(column, ".") == 0)
        return;
    struct key_name name = split_name(metric, metric->source->columns.arena);
    for (size_t i = 0; i < SB_COUNT(endings); i++)
        guess_unit(metric, &name, sb_span_of(name.key), endings[i], SB_UNIT_SURE);
    /* "wall_s" and "bytes_per_second" have said what they are in. */
    struct sb_unit own = sb_unit_read(name.last_word);
    bool is_plain = sb_span_is_one_of(name.last_word, PLAIN_NAMES);
    if (take_unit_from_name(metric, &name) ||
        (!is_plain && (sb_unit_is_physical(&own) || sb_span_is_one_of(name.last_word, "mb kb gb"))))
        return;
    is_plain &= name.first_word.text == name.last_word.text || strchr(name.key, '-');
    /* Where there is a real_time, any other time is a counter of the user's, in a unit of its own.
     */
    if (!sb_span_is_one_of(sb_span_of(name.key), "real_time cpu_time"))
        metric->rival_slot = sb_source_guess(
            metric->source,
            sb_arena_printf(metric->source->columns.arena, "%sreal_time", name.parent),
            name.is_field);
    const struct sb_span stems[] = {name.last_word, name.first_word, sb_span_of("time")};
    for (size_t i = 0; i < SB_COUNT(stems) - !sb_unit_is_time(&metric->measure); i++)
        for (size_t j = 0; j < SB_COUNT(endings); j += 2)
            guess_unit(metric, &name, stems[i], endings[j], SB_UNIT_IF_IT_FITS_OR_PHYSICAL);
    for (size_t i = 0; i < SB_COUNT(alone); i++)
        guess_unit(metric, &name, sb_span_of(""), alone[i],
                   is_plain ? SB_UNIT_SURE : SB_UNIT_IF_ALONE);
    const char *records = metric->source->layout.records;
    if (!records || !*records || name.is_field || !sb_unit_is_physical(&metric->measure))
        return;
    const struct key_name top = {"/", .is_field = true};
    guess_unit(metric, &top, sb_span_of("time"), "_unit", SB_UNIT_IF_IT_FITS);
    guess_unit(metric, &top, sb_span_of(""), "unit", SB_UNIT_IF_IT_FITS);
}

static bool is_name(const char *column)
{
    return strcasestr(column, "name") || strcasestr(column, "bench") || strcasestr(column, "test");
}

/* Rows within elements of different names are not repetitions. */
static void guess_outer_names(struct sb_metric *metric)
{
    const char *records = metric->source->layout.records;
    size_t own = metric->axis_count;
    for (const char *at = own ? records : NULL; at && (at = strstr(at, "/*/")) != NULL; at += 2) {
        const char *column = sb_arena_printf(metric->source->columns.arena, "$%.*s/*/name",
                                             (int)(at - records), records);
        size_t count = metric->source->slot_count;
        size_t slot = sb_source_guess(metric->source, column, false);
        if (slot == count || metric->source->slots[slot].is_guess)
            sb_metric_add_axis(metric, column, slot, true)->may_lack = true;
    }
}

void sb_metric_guess_scopes(struct sb_metric *metric)
{
    static const char *const scopes[] = {"package",  "pkg",          "module",    "crate",
                                         "suite",    "file",         "class",     "group",
                                         "fullname", "family_index", "/params/*", "/parameters/*"};
    guess_outer_names(metric);
    bool has_name = false, is_json = metric->source->layout.format == SB_FORMAT_JSON;
    for (size_t i = 0; i < metric->axis_count; i++)
        has_name |= !metric->axes[i].tells_apart &&
                    is_name(metric->source->slots[metric->axes[i].slots[0]].name);
    for (size_t i = 0; has_name && i < SB_COUNT(scopes) && (is_json || *scopes[i] != '/'); i++) {
        size_t slot = sb_source_guess(metric->source, scopes[i], false);
        bool is_used = slot == metric->slot;
        for (size_t j = 0; j < metric->axis_count; j++)
            is_used |= metric->axes[j].slots[0] == slot;
        if (!is_used)
            sb_metric_add_axis(metric, scopes[i], slot, true)->may_lack = true;
    }
}
