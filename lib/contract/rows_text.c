/* Each match of a pattern is a row. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "contract/lines.h"
#include "contract/rows.h"
#include "contract/text/broken_rows.h"
#include "contract/text/surroundings.h"

#define UNLESS_EXACT "; if it is no row, set \"exact\": true"

struct reading {
    struct sb_rows *rows;
    const struct sb_text_layout *text;
    const struct sb_pattern *pattern;
    struct sb_row_finder finder;
    struct sb_broken_rows broken;
    struct sb_regex *headings;
    struct sb_text *carried; /* for each slot, what the latest heading gave it */
    struct sb_converter converter;
    struct sb_unit_memory memory;
    char ordinal[24];
};

static void read_headings(struct reading *reading, struct sb_span line, bool is_between_rows)
{
    for (size_t i = 0; i < reading->text->heading_count; i++) {
        const struct sb_bound_pattern *heading = &reading->text->headings[i];
        if (heading->is_guess != is_between_rows || !sb_regex_find(&reading->headings[i], line, 0))
            continue;
        for (size_t j = 0; j < heading->count; j++) {
            size_t slot = heading->bindings[j].slot;
            struct sb_span found =
                sb_span_trim(sb_bound_group(heading, &reading->headings[i], slot));
            reading->carried[slot].length = 0;
            sb_text_add(&reading->carried[slot], found.text ? found.text : "", found.length);
        }
    }
}

/* Returns the value, and narrows the room around it to what no other group has. */
static struct sb_span fill_slots(struct reading *reading, const struct sb_regex *regex,
                                 struct sb_span *room)
{
    const struct sb_bound_pattern *row = &reading->text->row;
    struct sb_value *values = reading->rows->values;
    struct sb_span value = sb_span_trim(sb_bound_group(row, regex, reading->text->value_slot));
    for (size_t slot = 0; slot < reading->rows->source->slot_count; slot++) {
        const struct sb_text *carried = &reading->carried[slot];
        sb_value_init(&values[slot], carried->length ? SB_VALUE_CELL : SB_VALUE_ABSENT,
                      carried->length ? carried->data : "", carried->length);
    }
    for (size_t i = 0; i < row->count; i++) {
        const struct sb_binding *binding = &row->bindings[i];
        struct sb_span found = sb_span_trim(sb_regex_group(regex, binding->group));
        if (binding->slot == reading->text->value_slot || (!found.text && binding->is_named))
            continue;
        sb_value_init(&values[binding->slot], SB_VALUE_CELL, found.text ? found.text : "",
                      found.length);
        if (!found.length || !value.text || binding->slot == reading->text->unit_slot)
            continue;
        if (sb_span_end(found) <= value.text && sb_span_end(found) > room->text)
            *room = sb_span_between(sb_span_end(found), sb_span_end(*room));
        else if (found.text >= sb_span_end(value) && found.text < sb_span_end(*room))
            *room = sb_span_between(room->text, found.text);
    }
    return value.text ? value : (struct sb_span){room->text, 0};
}

static void report_part(struct sb_rows *rows, struct sb_span value, struct sb_span line)
{
    sb_rows_report_malformed(rows,
                             "the pattern takes '%s' out of a longer number in '%s'; make the "
                             "group match all of it",
                             sb_excerpt_bytes(value.text, value.length).text,
                             sb_excerpt_bytes(line.text, line.length).text);
}

/* Returns where the next match may start. */
static const char *take_match(struct reading *reading, const struct sb_regex *regex,
                              struct sb_span line, size_t ordinal)
{
    struct sb_rows *rows = reading->rows;
    const struct sb_text_layout *text = reading->text;
    struct sb_surroundings around = {line,
                                     line,
                                     .named_before = reading->pattern->named_before,
                                     .named_after = reading->pattern->named_after,
                                     .thousands = rows->source->layout.thousands,
                                     .converter = &reading->converter,
                                     .memory = &reading->memory};
    struct sb_span taken = around.value = fill_slots(reading, regex, &around.room);
    const char *end = sb_span_end(sb_regex_group(regex, 0));
    if (!sb_surroundings_widen(&around)) {
        report_part(rows, taken, line);
        return sb_span_end(line);
    }
    sb_value_init(&rows->values[text->value_slot], SB_VALUE_CELL, around.value.text,
                  around.value.length);
    if (text->looks_for_unit && !rows->values[text->unit_slot].length) {
        struct sb_span unit = sb_surroundings_unit(&around);
        sb_value_init(&rows->values[text->unit_slot], SB_VALUE_CELL, unit.text, unit.length);
    }
    if (text->ordinal_slot != SB_NOT_FOUND)
        sb_value_init(&rows->values[text->ordinal_slot], SB_VALUE_CELL, reading->ordinal,
                      (size_t)snprintf(reading->ordinal, sizeof reading->ordinal, "%zu", ordinal));
    rows->label = sb_span_between(line.text, around.value.text);
    rows->take_row(rows);
    return end > sb_span_end(around.value) ? end : sb_span_end(around.value);
}

static bool lacks_name(const struct reading *reading, const struct sb_regex *regex)
{
    const struct sb_binding *first = reading->text->row.bindings;
    struct sb_span name = sb_regex_group(regex, first->group);
    return first->slot != reading->text->value_slot && name.text && !sb_span_trim(name).length;
}

static bool take_joined(struct reading *reading, struct sb_span line)
{
    struct sb_broken_rows *broken = &reading->broken;
    if (reading->text->is_exact || reading->text->row.count == 1 ||
        !sb_broken_rows_join_name(broken, line))
        return false;
    take_match(reading, reading->finder.loose,
               (struct sb_span){broken->joined.data, broken->joined.length}, 0);
    return true;
}

/* `([0-9.]+)` alone cannot tell the figure in "12.5 (3 runs)" from the other number. */
static bool is_vague(const struct reading *reading, struct sb_span line, size_t from,
                     const struct sb_regex *regex)
{
    const struct sb_pattern *pattern = reading->pattern;
    if (pattern->word || pattern->unit || pattern->has_punctuation || reading->text->is_exact ||
        reading->text->row.count > 1)
        return false;
    for (const char *at = line.text + from; at < sb_regex_group(regex, 0).text; at++)
        if (isalpha((unsigned char)*at) || *at == '(')
            return true;
    return false;
}

static void report_line(struct sb_rows *rows, struct sb_span line, const char *what)
{
    sb_rows_report_malformed(rows, "'%s' %s", sb_excerpt_bytes(line.text, line.length).text, what);
}

static bool read_rows(struct reading *reading, struct sb_span line)
{
    struct sb_regex *regex = sb_row_finder_next(&reading->finder, line, 0);
    if (regex && reading->broken.passed.length && lacks_name(reading, regex)) {
        if (take_joined(reading, line))
            return true;
        regex = sb_row_finder_next(&reading->finder, line, 0);
    }
    if (reading->finder.is_in_doubt)
        report_line(reading->rows, line,
                    "looks like a row in another unit than the pattern spells; write "
                    "(?<unit>\\S+) for the unit" UNLESS_EXACT);
    size_t ordinal = 0;
    for (size_t from = 0; regex;) {
        size_t end = (size_t)(take_match(reading, regex, line, ordinal++) - line.text);
        if (end <= from || end == line.length || (regex->is_anchored && !reading->text->continues))
            break;
        regex = sb_row_finder_next(&reading->finder, line, from = end);
        if (regex && is_vague(reading, line, from, regex)) {
            report_line(reading->rows, line,
                        "matches more than once; add the words next to the figure, or set "
                        "\"exact\": true to take them all");
            break;
        }
    }
    return ordinal;
}

static bool read_broken_row(struct reading *reading, struct sb_span line)
{
    struct sb_broken_rows *broken = &reading->broken;
    if (!sb_broken_rows_may_end(broken, line))
        return false;
    if (take_joined(reading, line))
        return true;
    if (!sb_broken_rows_is_cut(broken, line))
        return false;
    struct sb_span head = sb_span_trim((struct sb_span){broken->head.data, broken->head.length});
    line = sb_span_trim(line);
    sb_rows_report_malformed(reading->rows,
                             "'%s' is the rest of the row '%s', which other output has cut in "
                             "two; send that output elsewhere" UNLESS_EXACT,
                             sb_excerpt_bytes(line.text, line.length).text,
                             sb_excerpt_bytes(head.text, head.length).text);
    return true;
}

static bool read_line(struct reading *reading, struct sb_span line, struct sb_error *error)
{
    uint64_t number = reading->rows->line;
    read_headings(reading, line, false);
    sb_unit_memory_see(&reading->memory, line, &reading->converter);
    if (read_rows(reading, line) || read_broken_row(reading, line)) {
        sb_broken_rows_forget(&reading->broken);
    } else {
        read_headings(reading, line, true);
        if (!reading->text->is_exact)
            sb_broken_rows_pass(&reading->broken, line);
    }
    bool ok = sb_regex_check_cost(&reading->finder.strict, number, error) &&
              sb_regex_check_cost(reading->finder.loose, number, error);
    for (size_t i = 0; ok && i < reading->text->heading_count; i++)
        ok = sb_regex_check_cost(&reading->headings[i], number, error);
    return ok;
}

static bool read_file(struct reading *reading, struct sb_error *error)
{
    struct sb_rows *rows = reading->rows;
    struct sb_line_reader lines = {0};
    bool ok = reading->text->is_exact ||
              (sb_lines_start(&lines, rows->stream, &rows->source->layout, error) &&
               sb_row_finder_survey(&reading->finder, &lines, error));
    sb_line_reader_release(&lines);
    ok = ok && sb_lines_start(&lines, rows->stream, &rows->source->layout, error);
    while (ok && lines.line.text) {
        rows->line = lines.number;
        ok = read_line(reading, lines.line, error) && sb_line_read(&lines, error);
    }
    sb_line_reader_release(&lines);
    return ok;
}

bool sb_rows_read_text(struct sb_rows *rows, struct sb_error *error)
{
    const struct sb_text_layout *text = rows->source->layout.text;
    struct reading reading = {
        rows,
        text,
        text->row.pattern,
        .broken = {&text->row, text->value_slot, .finder = &reading.finder},
        .headings = sb_arena_alloc(&rows->arena, text->heading_count, sizeof *reading.headings),
        .carried = sb_arena_alloc(&rows->arena, rows->source->slot_count, sizeof *reading.carried),
        .converter.wanted = text->unit,
    };
    sb_row_finder_init(&reading.finder, reading.pattern, text->is_exact);
    for (size_t i = 0; i < text->heading_count; i++)
        reading.headings[i].text = text->headings[i].pattern->text;
    bool ok = read_file(&reading, error);
    for (size_t i = 0; i < text->heading_count; i++)
        sb_regex_release(&reading.headings[i]);
    for (size_t slot = 0; slot < rows->source->slot_count; slot++)
        sb_text_release(&reading.carried[slot]);
    sb_row_finder_release(&reading.finder);
    sb_broken_rows_release(&reading.broken);
    return ok;
}
