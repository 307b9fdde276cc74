/* Each match of a pattern is a row. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "contract/lines.h"
#include "contract/rows.h"
#include "contract/text/broken_rows.h"
#include "contract/text/surroundings.h"

#define UNLESS_EXACT "; if it is no row, set \"exact\": true"

enum {
    COMPARED_LABELS = 1000,
};

struct reading {
    struct sb_rows *rows;
    const struct sb_text_layout *text;
    const struct sb_pattern *pattern;
    struct sb_regex strict, loosened, *loose; /* `loose` is one of the two */
    struct sb_regex *headings;
    struct sb_text *carried; /* for each slot, what the latest heading gave it */
    struct sb_converter converter;
    struct sb_unit_memory memory;
    struct sb_broken_rows broken;
    /* Only for a pattern without a word: the label of its first row, and the first line that was
     * passed over since it had another. */
    uint64_t label, doubtful_line;
    size_t row_words, label_count;
    bool labels_vary;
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
    rows->take_row(rows);
    return end > sb_span_end(around.value) ? end : sb_span_end(around.value);
}

/* A hash of what comes before the match, whatever its numbers. */
static uint64_t label_of(const struct sb_regex *regex)
{
    uint64_t hash = 1;
    const char *end = sb_regex_group(regex, 0).text;
    for (const char *at = regex->subject; at < end; at++)
        if (isalpha((unsigned char)*at) || *at == ':')
            hash = hash * 131 + (unsigned char)*at;
    return hash;
}

/* Without a word in the pattern, `([0-9.]+) ms` may have been meant to leave out "total: 5 s". */
static bool trusts_loose_match(struct reading *reading, struct sb_span line, size_t ordinal)
{
    const struct sb_pattern *pattern = reading->pattern;
    if (pattern->word || (pattern->unit && sb_regex_mark(reading->loose) == SB_MARK_NUMBER))
        return true;
    if (ordinal)
        return pattern->has_punctuation;
    if (!reading->label || label_of(reading->loose) == reading->label)
        return reading->label || pattern->unit || reading->strict.text[0] == '^';
    if (!reading->doubtful_line && pattern->unit && sb_count_words(line) == reading->row_words)
        reading->doubtful_line = reading->rows->line;
    return false;
}

/* The loose pattern is slow where it starts with a number. It can find nothing to trust before a
 * plain match that has the usual label and the line's first mention of the unit. */
static bool finds_plain_row(struct reading *reading, struct sb_span line)
{
    const struct sb_pattern *pattern = reading->pattern;
    if (pattern->word || !pattern->unit || reading->loose->is_anchored ||
        !sb_regex_find(&reading->strict, line, 0))
        return false;
    size_t before = (size_t)(sb_regex_group(&reading->strict, 0).text - line.text);
    return !memmem(line.text, before, pattern->unit, strlen(pattern->unit)) &&
           (reading->labels_vary || label_of(&reading->strict) == reading->label);
}

/* Returns the one of the two that has matched, or NULL. The pattern as written comes first. */
static struct sb_regex *find_next(struct reading *reading, struct sb_span line, size_t from,
                                  size_t ordinal)
{
    if (!from && reading->loose != &reading->strict && finds_plain_row(reading, line))
        return &reading->strict;
    if (!sb_regex_find(reading->loose, line, from))
        return NULL;
    if (reading->loose == &reading->strict || !sb_regex_mark(reading->loose))
        return reading->loose;
    bool matches = sb_regex_find(&reading->strict, line, from);
    if (matches &&
        sb_regex_group(&reading->strict, 0).text < sb_span_end(sb_regex_group(reading->loose, 0)))
        return &reading->strict;
    return trusts_loose_match(reading, line, ordinal) ? reading->loose
           : matches                                  ? &reading->strict
                                                      : NULL;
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
    take_match(reading, reading->loose,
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

static bool read_rows(struct reading *reading, struct sb_span line)
{
    size_t ordinal = 0;
    for (size_t from = 0; from < line.length || !ordinal; ordinal++) {
        struct sb_regex *regex = find_next(reading, line, from, ordinal);
        if (!regex)
            break;
        if (!ordinal && reading->broken.passed.length && lacks_name(reading, regex)) {
            if (take_joined(reading, line))
                return true;
            regex = find_next(reading, line, from, ordinal);
        }
        if (ordinal && is_vague(reading, line, from, regex)) {
            sb_rows_report_malformed(reading->rows,
                                     "the pattern matches more than once in '%s'; add the words "
                                     "next to the figure, or set \"exact\": true to take them all",
                                     sb_excerpt_bytes(line.text, line.length).text);
            break;
        }
        if (!regex)
            break;
        if (!ordinal && reading->label && !reading->labels_vary &&
            reading->label_count++ < COMPARED_LABELS)
            reading->labels_vary = label_of(regex) != reading->label;
        size_t end = (size_t)(take_match(reading, regex, line, ordinal) - line.text);
        from = end > from && (!regex->is_anchored || reading->text->continues) ? end : line.length;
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
    if (read_rows(reading, line) || read_broken_row(reading, line)) {
        sb_broken_rows_forget(&reading->broken);
    } else {
        read_headings(reading, line, true);
        if (!reading->text->is_exact)
            sb_broken_rows_pass(&reading->broken, line);
    }
    bool ok = sb_regex_check_cost(&reading->strict, number, error) &&
              sb_regex_check_cost(reading->loose, number, error);
    for (size_t i = 0; ok && i < reading->text->heading_count; i++)
        ok = sb_regex_check_cost(&reading->headings[i], number, error);
    return ok;
}

/* The first whole row shows what the others look like. What fails here fails again later. */
static bool look_at_first_row(struct reading *reading, struct sb_error *error)
{
    struct sb_line_reader lines;
    bool ok = sb_lines_start(&lines, reading->rows->stream, &reading->rows->source->layout, error);
    while (ok && lines.line.text && !sb_regex_find(&reading->strict, lines.line, 0))
        ok = sb_regex_check_cost(&reading->strict, lines.number, error) &&
             sb_line_read(&lines, error);
    if (ok && lines.line.text) {
        reading->row_words = reading->broken.row_words = sb_count_words(lines.line);
        reading->label = reading->pattern->word ? 0 : label_of(&reading->strict);
    }
    sb_line_reader_release(&lines);
    return ok;
}

static bool read_file(struct reading *reading, struct sb_error *error)
{
    struct sb_rows *rows = reading->rows;
    struct sb_line_reader lines = {0};
    bool ok = (reading->text->is_exact || look_at_first_row(reading, error)) &&
              sb_lines_start(&lines, rows->stream, &rows->source->layout, error);
    while (ok && lines.line.text) {
        rows->line = lines.number;
        ok = read_line(reading, lines.line, error) && sb_line_read(&lines, error);
    }
    sb_line_reader_release(&lines);
    return ok && (!reading->doubtful_line || !reading->labels_vary ||
                  SB_FAIL(error, SB_ERROR_EVIDENCE,
                          "line %" PRIu64 " looks like a row in another unit than the pattern "
                          "spells; write (?<unit>\\S+) for the unit" UNLESS_EXACT,
                          reading->doubtful_line));
}

bool sb_rows_read_text(struct sb_rows *rows, struct sb_error *error)
{
    const struct sb_text_layout *text = rows->source->layout.text;
    const struct sb_pattern *pattern = text->row.pattern;
    struct reading reading = {
        rows,
        text,
        pattern,
        .strict = {pattern->text, pattern->careful},
        .loosened = {pattern->loose, pattern->careful_loose},
        .headings = sb_arena_alloc(&rows->arena, text->heading_count, sizeof *reading.headings),
        .carried = sb_arena_alloc(&rows->arena, rows->source->slot_count, sizeof *reading.carried),
        .converter.wanted = text->unit,
    };
    reading.loose = pattern->loose && !text->is_exact ? &reading.loosened : &reading.strict;
    reading.broken = (struct sb_broken_rows){&text->row, text->value_slot, &reading.strict,
                                             .loose = reading.loose};
    for (size_t i = 0; i < text->heading_count; i++)
        reading.headings[i].text = text->headings[i].pattern->text;
    bool ok = read_file(&reading, error);
    for (size_t i = 0; i < text->heading_count; i++)
        sb_regex_release(&reading.headings[i]);
    for (size_t slot = 0; slot < rows->source->slot_count; slot++)
        sb_text_release(&reading.carried[slot]);
    sb_regex_release(&reading.strict);
    sb_regex_release(&reading.loosened);
    sb_broken_rows_release(&reading.broken);
    return ok;
}
