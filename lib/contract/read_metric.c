#include <string.h>

#include "contract/model.h"
#include "contract/pointer.h"

struct metric_text {
    const char *name, *unit, *artifact, *column, *pointer, *pattern, *unit_column, *from_unit;
    int better, format;
    struct sb_layout layout;
    struct sb_line_condition gate;
    const cJSON *where, *except, *by, *tell_apart, *rows;
    struct sb_strings unique, headings;
    bool optional, exact;
    double bound, tolerance; /* only checked here */
};

static const char *const directions[] = {"higher", "lower", NULL};

#define AT(field) offsetof(struct metric_text, field)
const struct sb_key sb_metric_keys[] = {
    {"name", SB_KEY_TEXT, AT(name), .required = true, .check = sb_label_check,
     .help = "Unique in the case."},
    {"unit", SB_KEY_TEXT, AT(unit), .required = true,
     .help = "Such as `GB/s`. A value in another unit is converted to it."},
    {"better", SB_KEY_CHOICE, AT(better), .required = true, .choices = directions,
     .help = "Which way is an improvement."},
    {"artifact", SB_KEY_TEXT, AT(artifact), .fallback = "stdout", .value_name = "PATH",
     .check = sb_contract_check_path, .help = "A file in `{work}`, or `stdout` or `stderr`."},
    {"column", SB_KEY_TEXT, AT(column),
     .help = "Take the values from this CSV column, or this key of `records`."},
    {"pointer", SB_KEY_TEXT, AT(pointer), .value_name = "POINTER", .check = sb_pointer_check,
     .help = "Take the value from this JSON Pointer."},
    {"pattern", SB_KEY_TEXT, AT(pattern), .value_name = "REGEX", .check = sb_regex_check,
     .help = "Take a value from each match of this PCRE2 expression."},
    {"by", SB_KEY_ANY, AT(by),
     .help = "The columns, or names for the pattern's first groups, that make the coordinate: a "
             "list, or an object that names each."},
    {"tell_apart", SB_KEY_ANY, AT(tell_apart),
     .help = "More of them, used only where two rows would have the same coordinate."},
    {"headings", SB_KEY_TEXTS, AT(headings), .check = sb_regex_check,
     .help = "Patterns whose named groups hold for the rows from their line on."},
    {"exact", SB_KEY_FLAG, AT(exact),
     .help = "Only a line that matches the pattern as it is written is a row."},
    {"unit_column", SB_KEY_TEXT, AT(unit_column),
     .help = "The column or pointer that holds each value's unit; empty for none."},
    {"from_unit", SB_KEY_TEXT, AT(from_unit), .help = "The unit of a value that states none."},
    {"optional", SB_KEY_FLAG, AT(optional),
     .help = "Leave out the rows that lack the value, even if that is all of them."},
    {"rows", SB_KEY_ANY, AT(rows), .help = "The number of values, or its `min` and `max`."},
    {"unique", SB_KEY_TEXTS, AT(unique), .help = "Coordinates in which no two rows may agree."},
    {"format", SB_KEY_CHOICE, AT(format), .choices = sb_stated_formats,
     .help = "What the file is, where the other keys do not settle that."},
    {"records", SB_KEY_TEXT, AT(layout.records), .value_name = "POINTER", .check = sb_pointer_check,
     .help = "The JSON list whose objects are the rows; by default, the artifact's."},
    {"where", SB_KEY_OBJECT, AT(where),
     .help = "Keep only the rows with these values; by default, the artifact's."},
    {"except", SB_KEY_OBJECT, AT(except),
     .help = "Drop the rows that have any of these values; by default, the artifact's."},
    {"delimiter", SB_KEY_TEXT, AT(layout.delimiter), .check = sb_delimiter_check,
     .help = "The character between CSV cells; by default, the artifact's."},
    {"skip_lines", SB_KEY_INTEGER, AT(layout.skip_lines), .max = 0x1p63,
     .help = "Lines to pass over first; by default, the artifact's."},
    {"skip_until", SB_KEY_TEXT, AT(layout.skip_until), .value_name = "REGEX",
     .check = sb_regex_check,
     .help = "Start to read at the first line that matches; by default, the artifact's."},
    {"thousands", SB_KEY_TEXT, AT(layout.thousands), .check = sb_thousands_check,
     .help = "The separator in numbers such as `1,234`; by default, the artifact's."},
    {"when", SB_KEY_TEXT, AT(gate.when), .value_name = "REGEX", .check = sb_regex_check,
     .help = "The entry applies only if a line of the file matches."},
    {"unless", SB_KEY_TEXT, AT(gate.unless), .value_name = "REGEX", .check = sb_regex_check,
     .help = "The entry applies only if no line of the file matches."},
    {"min", SB_KEY_NUMBER, AT(bound), .help = "The least that every value must be."},
    {"max", SB_KEY_NUMBER, AT(bound), .help = "The most that any value may be."},
    {"tolerance", SB_KEY_NUMBER, AT(tolerance), .max = 0x1p63, .value_name = "PERCENT",
     .help = "Replaces the threshold of `compare` for this metric."},
    {0},
};

static bool check_one_way(const struct metric_text *text, const cJSON *node,
                          struct sb_faults *faults)
{
    size_t before = faults->count;
    if (!!text->column + !!text->pointer + !!text->pattern != 1) {
        sb_faults_add(faults, node,
                      "needs exactly one of 'column' (CSV or records), 'pointer' (JSON) and "
                      "'pattern' (text)");
        return false;
    }
    if (text->pointer)
        sb_refuse_keys(node, (const char *[]){"where", "except", NULL},
                       "is only for a metric with a 'column' or a 'pattern'", faults);
    if (!text->column)
        sb_refuse_keys(node, (const char *[]){"records", "delimiter", NULL},
                       "is only for a metric with a 'column'", faults);
    else if (text->layout.records)
        sb_refuse_keys(node, (const char *[]){"delimiter", NULL},
                       "is only for CSV, and 'records' makes the file JSON", faults);
    if (text->pattern)
        sb_refuse_keys(node, (const char *[]){"unit_column", NULL},
                       "is not for a 'pattern'; give that a group (?<unit>...)", faults);
    else
        sb_refuse_keys(node, (const char *[]){"headings", "exact", NULL},
                       "is only for a metric with a 'pattern'", faults);
    return faults->count == before;
}

/* What the case's artifacts say about a metric's file. */
struct description {
    const struct sb_artifact *first; /* that reads the file as CSV or JSON */
    const struct sb_artifact *rows;  /* the first that has the rows which the metric reads */
    const struct sb_artifact *text;  /* the first that says that it is text */
    const char *thousands;
    size_t row_entries;
    bool several_lists, external;
};

static struct description describe(const struct sb_contract *contract,
                                   const struct sb_location *location,
                                   const struct metric_text *text)
{
    struct description found = {0};
    const char *records = text->layout.records;
    for (size_t i = 0; i < contract->artifact_count; i++) {
        const struct sb_artifact *artifact = &contract->artifacts[i];
        found.external |= artifact->location.origin == SB_ORIGIN_EXTERNAL &&
                          strcmp(artifact->location.path, location->path) == 0;
        if (!sb_location_equal(&artifact->location, location) ||
            (text->gate.when && artifact->gate.when &&
             strcmp(text->gate.when, artifact->gate.when) != 0))
            continue;
        found.thousands = found.thousands ? found.thousands : artifact->layout.thousands;
        if (!artifact->layout.format && !found.text &&
            (artifact->stated_format == SB_STATED_TEXT || artifact->layout.skip_until))
            found.text = artifact;
        if (artifact->layout.format && !found.first)
            found.first = artifact;
        if (!artifact->has_rows || (records && !sb_same_text(records, artifact->layout.records)))
            continue;
        if (!found.row_entries++)
            found.rows = artifact;
        found.several_lists |= !sb_same_text(found.rows->layout.records, artifact->layout.records);
    }
    return found;
}

/* In JSON Lines each document is a row, so a pointer is a column. */
static const char *choose_format(struct metric_text *text, const struct sb_artifact *model)
{
    static const enum sb_format formats[] = {[SB_STATED_CSV] = SB_FORMAT_CSV,
                                             [SB_STATED_JSON] = SB_FORMAT_JSON,
                                             [SB_STATED_JSON_LINES] = SB_FORMAT_JSON,
                                             [SB_STATED_TEXT] = SB_FORMAT_TEXT,
                                             [SB_STATED_NONE] = SB_FORMAT_NONE};
    struct sb_layout *layout = &text->layout;
    bool inherits = model && !text->pattern;
    enum sb_stated_format stated = text->format == SB_STATED_NONE && inherits
                                       ? model->stated_format
                                       : (enum sb_stated_format)text->format;
    if (text->column && inherits && !layout->records && !layout->delimiter)
        layout->records = model->layout.records;
    if (text->pointer && stated == SB_STATED_JSON_LINES) {
        text->column = *text->pointer ? text->pointer : ".";
        text->pointer = NULL;
    }
    if (text->column && !layout->records && formats[stated] == SB_FORMAT_JSON)
        layout->records = "";
    layout->format = text->pattern                      ? SB_FORMAT_TEXT
                     : text->pointer || layout->records ? SB_FORMAT_JSON
                                                        : SB_FORMAT_CSV;
    layout->is_lines = stated == SB_STATED_JSON_LINES ||
                       (stated == SB_STATED_NONE && sb_same_text(layout->records, "") &&
                        !(inherits && model->field_count));
    return formats[text->format] && formats[text->format] != layout->format
               ? "its 'format' does not go with the way that it reads its value: a 'pattern' reads "
                 "text, a 'pointer' JSON, and a 'column' CSV or JSON"
               : NULL;
}

/* Completes the layout from the artifact, and returns why the two disagree, or NULL. */
static const char *inherit(struct metric_text *text, const cJSON *node,
                           const struct description *found)
{
    struct sb_layout *layout = &text->layout;
    const struct sb_artifact *model = text->pattern                 ? found->text
                                      : text->column && found->rows ? found->rows
                                                                    : found->first;
    if (found->external)
        return "a metric cannot come from an external file, which is not archived; write or copy "
               "the file into {work}";
    if (text->column && found->several_lists)
        return "the artifacts read several sets of rows from this file; choose one with 'records'";
    const char *conflict = choose_format(text, model);
    layout->delimiter = layout->delimiter ? layout->delimiter
                        : model           ? model->layout.delimiter
                                          : ",";
    layout->thousands = layout->thousands ? layout->thousands : found->thousands;
    if (!model || conflict)
        return conflict;
    if (!sb_json_get(node, "skip_lines") && !layout->skip_until) {
        layout->skip_lines = model->layout.skip_lines;
        layout->skip_until = model->layout.skip_until;
    }
    /* With several entries, each `where` selects rows for its own rules, not for the file. */
    if (text->column && !text->where && !text->except && found->row_entries == 1) {
        text->where = model->where;
        text->except = model->except;
    }
    if (layout->format == model->layout.format || text->pattern)
        return NULL;
    return layout->format == SB_FORMAT_CSV
               ? "the artifact makes this file JSON; use 'pointer', or 'records' with 'column'"
               : "the artifact makes this file CSV; use 'column', without 'records'";
}

static void read_column(struct sb_metric *metric, const struct metric_text *text, const cJSON *node,
                        const struct sb_artifact *artifact, struct sb_faults *faults)
{
    const cJSON *column = sb_json_get(node, "column");
    const struct sb_rule *rule = artifact ? sb_artifact_column(artifact, text->column) : NULL;
    metric->is_optional |= rule && rule->optional;
    metric->slot = sb_source_column(metric->source, text->column, metric->is_optional,
                                    column ? column : node, faults);
    metric->nullable = rule && rule->nullable;
    if (rule && text->where == artifact->where && (rule->absent || rule->type == SB_RULE_BOOLEAN))
        sb_faults_add(faults, column, "the artifact's rule for this column admits no number");
    for (size_t i = 0; i < metric->axis_count; i++)
        if (metric->axes[i].slots[0] == metric->slot)
            sb_faults_add(faults, column, "the column of the values cannot be in 'by' too");
    if (!text->tell_apart)
        sb_metric_guess_scopes(metric);
}

/* Beside a pointer, a plain name is a key of the same object. */
static void read_unit_column(struct sb_metric *metric, const struct metric_text *text,
                             const cJSON *node, struct sb_faults *faults)
{
    const char *name = text->unit_column;
    const char *slash = text->pointer ? strrchr(text->pointer, '/') : NULL;
    if (slash && *name != '/')
        name = sb_arena_printf(metric->source->columns.arena, "%.*s/%s",
                               (int)(slash - text->pointer), text->pointer, name);
    metric->has_unit_column = true;
    sb_metric_add_unit_source(metric,
                              text->pointer
                                  ? sb_source_field(metric->source, name, node, faults)
                                  : sb_source_column(metric->source, name, false, node, faults),
                              SB_UNIT_SURE);
}

static void read_units(struct sb_metric *metric, const struct metric_text *text, const cJSON *node,
                       struct sb_faults *faults)
{
    metric->from_unit = sb_span_of(text->from_unit ? text->from_unit : "");
    if (text->unit_column && *text->unit_column)
        read_unit_column(metric, text, sb_json_get(node, "unit_column"), faults);
    else if (!text->unit_column && !text->pattern)
        sb_metric_guess_units(metric);
    struct sb_unit from = sb_unit_read(metric->from_unit);
    if (metric->from_unit.length && !sb_unit_convert(&from, &metric->measure).is_possible)
        sb_faults_add(faults, sb_json_get(node, "from_unit"), "cannot be converted to '%s'",
                      sb_excerpt(metric->unit).text);
}

void sb_metric_read(struct sb_contract *contract, struct sb_metric *metric, const cJSON *node,
                    struct sb_faults *faults)
{
    struct sb_arena *arena = &contract->arena;
    struct metric_text text = {.format = SB_STATED_NONE};
    bool well_formed = sb_keys_read(sb_metric_keys, node, &text, arena, faults);
    *metric = (struct sb_metric){text.name,
                                 text.unit,
                                 directions[text.better],
                                 text.artifact,
                                 .gate = text.gate,
                                 .is_optional = text.optional,
                                 .bounds = sb_bounds_none(),
                                 .rival_slot = SB_NOT_FOUND};
    sb_bounds_narrow(&metric->bounds, node, faults);
    if (!well_formed || !check_one_way(&text, node, faults))
        return;
    metric->measure = sb_unit_read(sb_span_of(text.unit));
    metric->counts = sb_unit_counts(&metric->measure);
    metric->rows = sb_row_count_read(text.rows, arena, faults);

    struct sb_location location = sb_location_of(text.artifact, false, arena);
    struct description found = describe(contract, &location, &text);
    const char *conflict = inherit(&text, node, &found);
    if (conflict) {
        sb_faults_add(faults, node, "%s", conflict);
        return;
    }
    if (text.pointer && cJSON_GetArraySize(text.by)) {
        sb_refuse_keys(node, (const char *[]){"by", NULL},
                       "needs rows, and a 'pointer' gives one value; use 'records' and 'column'",
                       faults);
        return;
    }
    if (text.pattern) {
        text.layout.text = sb_arena_alloc(arena, 1, sizeof *text.layout.text);
        *text.layout.text =
            (struct sb_text_layout){.unit = &metric->measure, .is_exact = text.exact};
    }
    metric->source = sb_source_for(contract, &location, &text.layout);
    size_t before = faults->count;
    sb_metric_read_axes(metric, text.by, false, faults);
    sb_metric_read_axes(metric, text.tell_apart, true, faults);
    sb_filter_read(&metric->filter, text.where, text.except, metric->source, faults);
    if (faults->count != before)
        return;
    if (text.column)
        read_column(metric, &text, node, found.rows, faults);
    else if (text.pointer)
        metric->slot = sb_source_field(metric->source, text.pointer, node, faults);
    else
        sb_metric_read_pattern(metric, text.pattern, &text.headings, node, faults);
    read_units(metric, &text, node, faults);
    sb_metric_read_unique(metric, sb_json_get(node, "unique"), faults);
}
