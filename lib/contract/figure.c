#include "contract/figure.h"

#include <ctype.h>

static bool is_text(const struct sb_value *value)
{
    return value->kind == SB_VALUE_CELL || value->kind == SB_VALUE_STRING;
}

/* Whether a column that the contract does not name holds the unit of this value. */
static bool applies(struct sb_figure_reader *reader, enum sb_unit_claim claim,
                    const struct sb_value *column, struct sb_span unit)
{
    const struct sb_unit *wanted = &reader->metric->measure;
    const struct sb_conversion *conversion = sb_converter_get(&reader->converter, unit);
    bool is_physical = sb_unit_is_physical(wanted);
    if (conversion->is_possible && conversion->is_unit &&
        (is_physical || (sb_unit_is_rate(wanted) && memchr(unit.text, '/', unit.length))))
        return true;
    if (claim == SB_UNIT_IF_IT_FITS_OR_PHYSICAL)
        return is_physical;
    return claim == SB_UNIT_IF_ALONE && column->numbers_beside && *column->numbers_beside <= 1 &&
           (conversion->is_unit || sb_unit_is_plural(unit));
}

/* The row's unit, or else the one that the contract gives for bare numbers. */
static struct sb_span find_unit(struct sb_figure_reader *reader, const struct sb_rows *rows,
                                const struct sb_slot **source)
{
    const struct sb_metric *metric = reader->metric;
    for (size_t i = 0; i < metric->unit_source_count; i++) {
        const struct sb_unit_source *from = &metric->unit_sources[i];
        const struct sb_value *column = &rows->values[from->slot];
        if (!column->length)
            continue;
        struct sb_span unit = sb_span_trim((struct sb_span){column->text, column->length});
        if (!is_text(column) || !unit.length ||
            (from->claim != SB_UNIT_SURE && !applies(reader, from->claim, column, unit)))
            continue;
        if (from->claim == SB_UNIT_IF_IT_FITS_OR_PHYSICAL && metric->rival_slot != SB_NOT_FOUND &&
            rows->values[metric->rival_slot].kind)
            continue;
        *source = &metric->source->slots[from->slot];
        return unit;
    }
    return metric->from_unit;
}

/* wrk prints "Transfer/sec: 606.33MB". */
static const struct sb_conversion *convert_as_rate(struct sb_figure_reader *reader,
                                                   const struct sb_rows *rows, struct sb_span unit)
{
    static const char *const signs[] = {"/s", "per s", "per_s"};
    const struct sb_metric *metric = reader->metric;
    struct sb_span label =
        rows->label.text ? rows->label : sb_span_of(metric->source->slots[metric->slot].name);
    char rate[32];
    for (size_t i = 0; i < SB_COUNT(signs) && unit.length + 2 < sizeof rate; i++) {
        if (!memmem(label.text, label.length, signs[i], strlen(signs[i])))
            continue;
        snprintf(rate, sizeof rate, "%.*s/s", (int)unit.length, unit.text);
        return sb_converter_get(&reader->converter, sb_span_of(rate));
    }
    return sb_converter_get(&reader->converter, unit);
}

static void report_unit(struct sb_figure_reader *reader, const struct sb_rows *rows,
                        struct sb_span unit, const struct sb_slot *source)
{
    const struct sb_metric *metric = reader->metric;
    struct sb_text *text = sb_rows_begin_finding(rows, metric->slot, reader->findings);
    if (!text)
        return;
    sb_text_printf(text, "is in '%s', which cannot be converted to the metric's unit '%s'",
                   sb_excerpt_bytes(unit.text, unit.length).text, sb_excerpt(metric->unit).text);
    if (source && source->is_guess)
        sb_text_printf(text, "; if '%s' is not its unit, set \"unit_column\": \"\"",
                       sb_excerpt(source->name).text);
    else if (source && metric->source->layout.text && metric->source->layout.text->looks_for_unit)
        sb_text_puts(
            text,
            "; correct 'unit', or if that word is no unit, add an empty (?<unit>) to the pattern");
    sb_findings_end(reader->findings);
}

static bool has_numeric_coordinate(const struct sb_metric *metric, const struct sb_rows *rows)
{
    for (size_t i = 0; i < metric->axis_count; i++)
        if (sb_value_is_number(&rows->values[metric->axes[i].slots[0]]))
            return true;
    return false;
}

/* A column may admit values that are unavailable, but none of those can meet a threshold. */
static bool refuse_value(struct sb_figure_reader *reader, const struct sb_rows *rows)
{
    const struct sb_metric *metric = reader->metric;
    struct sb_value *value = &rows->values[metric->slot];
    bool is_unavailable = sb_value_is_unavailable(value, true);
    bool is_admitted = is_unavailable && (metric->nullable || metric->is_optional);
    if (metric->is_optional ? is_admitted || !value->kind
                            : is_admitted && !sb_bounds_exist(&metric->bounds))
        return false;
    struct sb_text *text = sb_rows_begin_finding(rows, metric->slot, reader->findings);
    if (!text)
        return false;
    sb_value_explain_not_number(value, text);
    if (is_admitted)
        sb_text_puts(text, ", so it cannot be held to the threshold");
    else if (metric->source->layout.text
                 ? is_unavailable && value->length
                 : !value->kind && metric->source->layout.records &&
                       metric->source->slots[metric->slot].reach == SB_REACH_ROW)
        sb_text_puts(text, "; \"optional\": true would leave such rows out");
    else if (metric->source->layout.text && value->length > 3 &&
             isalpha((unsigned char)*value->text) &&
             !metric->source->layout.text->row.bindings->is_named &&
             has_numeric_coordinate(metric, rows))
        sb_text_puts(text, "; the last group is the value, unless one is named (?<value>...)");
    sb_findings_end(reader->findings);
    return false;
}

static bool read_number(const struct sb_metric *metric, struct sb_value *value,
                        struct sb_quantity *figure)
{
    if (value->kind != SB_VALUE_NUMBER && !is_text(value))
        return false;
    if (sb_value_form(value))
        *figure = (struct sb_quantity){
            .numeral = {value->form, value->number, .last_place = value->last_place}};
    else if (value->kind != SB_VALUE_NUMBER)
        *figure = sb_quantity_read((struct sb_span){value->text, value->length}, value->thousands,
                                   &metric->measure);
    else
        return false;
    return figure->numeral.form && !sb_span_has_digit(figure->suffix);
}

bool sb_figure_read(struct sb_figure_reader *reader, const struct sb_rows *rows,
                    struct sb_quantity *figure)
{
    const struct sb_metric *metric = reader->metric;
    if (!read_number(metric, &rows->values[metric->slot], figure))
        return refuse_value(reader, rows);
    const struct sb_slot *source = NULL;
    struct sb_span suffix = figure->suffix;
    bool is_scale = suffix.length && sb_unit_is_scale(suffix);
    struct sb_span unit = suffix.length && !is_scale ? suffix : find_unit(reader, rows, &source);
    if (is_scale) {
        reader->unit.length = 0;
        sb_text_add(&reader->unit, suffix.text, suffix.length);
        sb_text_add(&reader->unit, " ", unit.length > 0);
        sb_text_add(&reader->unit, unit.length ? unit.text : "", unit.length);
        unit = (struct sb_span){reader->unit.data, reader->unit.length};
    }
    if (metric->has_unit_column && !unit.length &&
        !sb_rows_check_plain(rows, metric->unit_sources->slot, reader->findings))
        return false;
    const struct sb_conversion *conversion =
        unit.length ? sb_converter_get(&reader->converter, unit) : NULL;
    if (conversion && suffix.length && !conversion->is_unit)
        return refuse_value(reader, rows);
    if (conversion && !conversion->is_possible && sb_unit_is_rate(&metric->measure))
        conversion = convert_as_rate(reader, rows, unit);
    reader->has_bare_figure |= !conversion;
    if (conversion && !conversion->is_possible) {
        report_unit(reader, rows, unit, source);
        return false;
    }
    sb_quantity_convert(figure, conversion, metric->counts);
    return figure->numeral.form || refuse_value(reader, rows);
}

void sb_figure_check_late_unit(struct sb_figure_reader *reader, const struct sb_rows *rows)
{
    const struct sb_metric *metric = reader->metric;
    for (size_t i = 0; reader->has_bare_figure && i < metric->unit_source_count; i++) {
        const struct sb_slot *slot = &metric->source->slots[metric->unit_sources[i].slot];
        const struct sb_value *field = &rows->values[metric->unit_sources[i].slot];
        struct sb_span unit = {field->text, field->length};
        if (slot->reach != SB_REACH_DOCUMENT || !is_text(field) || !unit.length ||
            !applies(reader, SB_UNIT_IF_IT_FITS, field, unit) ||
            sb_conversion_is_none(sb_converter_get(&reader->converter, unit)))
            continue;
        sb_findings_add(reader->findings,
                        "the document's '%s' is '%s'; if that is the unit of its records, set "
                        "\"unit_column\": \"$%s\", and else \"\"",
                        slot->name, sb_excerpt_bytes(unit.text, unit.length).text, slot->name);
    }
}
