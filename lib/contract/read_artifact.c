#include <string.h>

#include "contract/model.h"
#include "contract/pointer.h"

struct artifact_text {
    const char *path;
    const cJSON *columns, *fields, *where, *except, *rows, *lines;
    struct sb_layout layout;
    int format;
    struct sb_line_condition gate;
    const char *hint;
    struct sb_strings unique;
    bool external, sparse;
    uint64_t min_bytes;
};

#define AT(field) offsetof(struct artifact_text, field)
const struct sb_key sb_artifact_keys[] = {
    {"path", SB_KEY_TEXT, AT(path), .required = true, .value_name = "PATH",
     .help = "A file in `{work}`, or `stdout` or `stderr`."},
    {"format", SB_KEY_CHOICE, AT(format), .choices = sb_stated_formats,
     .help = "What the file is, where the other keys do not settle that."},
    {"lines", SB_KEY_OBJECT, AT(lines), .help = "Lines that must, or must never, appear."},
    {"columns", SB_KEY_OBJECT, AT(columns),
     .help = "A rule for each column of a CSV file, or for each key of `records`."},
    {"fields", SB_KEY_OBJECT, AT(fields), .help = "A rule for each JSON Pointer."},
    {"records", SB_KEY_TEXT, AT(layout.records), .value_name = "POINTER", .check = sb_pointer_check,
     .help = "A JSON list of objects, to be read as rows; `*` is every element."},
    {"where", SB_KEY_OBJECT, AT(where),
     .help = "Keep only the rows whose columns have these values, or one of a list."},
    {"except", SB_KEY_OBJECT, AT(except), .help = "Drop the rows that have any of these values."},
    {"rows", SB_KEY_ANY, AT(rows),
     .help = "The number of rows, or its `min` and `max`; at least one unless it says so."},
    {"unique", SB_KEY_TEXTS, AT(unique), .help = "Columns in which no two rows may agree."},
    {"delimiter", SB_KEY_TEXT, AT(layout.delimiter), .fallback = ",", .check = sb_delimiter_check,
     .help = "The character between CSV cells."},
    {"skip_lines", SB_KEY_INTEGER, AT(layout.skip_lines), .max = 0x1p63,
     .help = "Lines to pass over before the CSV header or the JSON."},
    {"skip_until", SB_KEY_TEXT, AT(layout.skip_until), .value_name = "REGEX",
     .check = sb_regex_check, .help = "Start to read at the first line that matches."},
    {"thousands", SB_KEY_TEXT, AT(layout.thousands), .check = sb_thousands_check,
     .help = "The separator in numbers such as `1,234`. With `.`, a comma is the decimal mark."},
    {"when", SB_KEY_TEXT, AT(gate.when), .value_name = "REGEX", .check = sb_regex_check,
     .help = "The entry applies only if a line of the file matches."},
    {"unless", SB_KEY_TEXT, AT(gate.unless), .value_name = "REGEX", .check = sb_regex_check,
     .help = "The entry applies only if no line of the file matches."},
    {"hint", SB_KEY_TEXT, AT(hint), .help = "Advice to add to each of its violations."},
    {"external", SB_KEY_FLAG, AT(external),
     .help = "The file may be anywhere, is not archived, and is judged at run time only."},
    {"min_bytes", SB_KEY_SIZE, AT(min_bytes), .help = "The least size of the file."},
    {"sparse", SB_KEY_FLAG, AT(sparse), .fallback = "true",
     .help = "Whether the file may have holes; judged at run time only."},
    {0},
};

const struct sb_key sb_lines_keys[] = {
    {"must", SB_KEY_TEXTS, offsetof(struct sb_artifact, must), .check = sb_regex_check,
     .help = "Patterns, each of which some line must match."},
    {"never", SB_KEY_TEXTS, offsetof(struct sb_artifact, never), .check = sb_regex_check,
     .help = "Patterns that no line may match."},
    {0},
};

const struct sb_rule *sb_artifact_column(const struct sb_artifact *artifact, const char *name)
{
    struct sb_text key = {0};
    sb_column_key(artifact->layout.format, sb_span_of(name), &key);
    size_t number = sb_dictionary_find(&artifact->column_keys, sb_text_string(&key), key.length);
    sb_text_release(&key);
    return number == SB_NOT_FOUND ? NULL : &artifact->columns[number];
}

static void read_columns(struct sb_artifact *artifact, const cJSON *columns, struct sb_arena *arena,
                         struct sb_faults *faults)
{
    enum sb_format format = artifact->layout.format;
    struct sb_text key = {0};
    artifact->column_keys.arena = arena;
    SB_JSON_EACH (member, columns) {
        sb_column_key(format, (struct sb_span){member->string, strlen(member->string)}, &key);
        size_t number = sb_dictionary_add(&artifact->column_keys, sb_text_string(&key), key.length);
        if (number < artifact->column_count) {
            struct sb_span known = sb_dictionary_key(&artifact->column_keys, number);
            sb_faults_add(faults, member, "a second rule for the column '%s'; keep one of them",
                          sb_excerpt_bytes(known.text, known.length).text);
            continue;
        }
        struct sb_rule *rule = SB_ARENA_PUSH(arena, artifact->columns, artifact->column_count);
        sb_rule_read(rule, member, format == SB_FORMAT_CSV ? SB_RULE_FOR_CSV : SB_RULE_FOR_RECORDS,
                     arena, faults);
        rule->slot = sb_source_column(artifact->source, rule->name, rule->absent || rule->optional,
                                      member, faults);
    }
    sb_text_release(&key);
}

static void read_fields(struct sb_artifact *artifact, const cJSON *fields, struct sb_arena *arena,
                        struct sb_faults *faults)
{
    SB_JSON_EACH (member, fields) {
        struct sb_rule *rule = SB_ARENA_PUSH(arena, artifact->fields, artifact->field_count);
        sb_rule_read(rule, member, SB_RULE_FOR_FIELD, arena, faults);
        rule->slot = sb_source_field(artifact->source, rule->name, member, faults);
        artifact->source->has_field_rules = true;
        if (rule->equals)
            rule->equals_slot = sb_source_field(artifact->source, rule->equals, member, faults);
    }
}

static void report_unknown_column(const cJSON *columns, const cJSON *item, struct sb_faults *faults)
{
    struct sb_arena arena = {0};
    struct sb_strings names = {0};
    struct sb_text hint = {0};
    SB_JSON_EACH (column, cJSON_IsObject(columns) && !sb_faults_are_full(faults) ? columns : NULL)
        sb_strings_add(&names, column->string, &arena);
    sb_text_add_hint(&hint, item->valuestring, &names);
    sb_faults_add(faults, item, "'%s' is not in 'columns'; %s", sb_excerpt(item->valuestring).text,
                  hint.data);
    sb_text_release(&hint);
    sb_arena_release(&arena);
}

static void read_unique(struct sb_artifact *artifact, const cJSON *node, struct sb_arena *arena,
                        struct sb_faults *faults)
{
    const cJSON *unique = sb_json_get(node, "unique");
    if (!cJSON_IsArray(unique))
        return;
    if (!unique->child)
        sb_faults_add(faults, unique, "the list is empty; name the columns that tell rows apart");
    SB_JSON_EACH (item, unique) {
        if (!cJSON_IsString(item))
            continue;
        const struct sb_rule *rule = sb_artifact_column(artifact, item->valuestring);
        if (!rule)
            report_unknown_column(sb_json_get(node, "columns"), item, faults);
        else if (rule->absent)
            sb_faults_add(faults, item, "an absent column cannot tell rows apart");
        else
            *SB_ARENA_PUSH(arena, artifact->unique, artifact->unique_count) =
                (size_t)(rule - artifact->columns);
    }
}

static void check_stated_format(const struct sb_artifact *artifact, const cJSON *node,
                                struct sb_faults *faults)
{
    static const char *const foreign[][4] = {
        [SB_STATED_CSV] = {"fields", "records"},
        [SB_STATED_JSON_LINES] = {"fields"},
        [SB_STATED_TEXT] = {"fields", "records", "columns"},
        [SB_STATED_NONE] = {NULL},
    };
    sb_refuse_keys(node, foreign[artifact->stated_format], "does not go with this 'format'",
                   faults);
}

/* By the keys that are there, whatever their values, so that one mistake gives one fault. */
static void choose_format(struct sb_artifact *artifact, const cJSON *node, struct sb_faults *faults)
{
    enum sb_stated_format stated = artifact->stated_format;
    struct sb_layout *layout = &artifact->layout;
    bool fields = sb_json_get(node, "fields"), columns = sb_json_get(node, "columns");
    if (!sb_json_get(node, "records") &&
        (stated == SB_STATED_JSON_LINES ||
         (stated == SB_STATED_JSON && (columns || sb_json_get(node, "rows")))))
        layout->records = "";
    bool records = layout->records || sb_json_get(node, "records");
    artifact->has_rows = records || columns || stated == SB_STATED_CSV;
    layout->format = records || fields || stated == SB_STATED_JSON ? SB_FORMAT_JSON
                     : artifact->has_rows                          ? SB_FORMAT_CSV
                                                                   : SB_FORMAT_NONE;
    layout->is_lines = stated == SB_STATED_JSON_LINES ||
                       (stated == SB_STATED_NONE && !fields && sb_same_text(layout->records, ""));
    check_stated_format(artifact, node, faults);
    if (fields && !records)
        sb_refuse_keys(node, (const char *[]){"columns", NULL},
                       "makes the file CSV, and 'fields' makes it JSON; for rows in JSON add "
                       "'records'",
                       faults);
    if (!artifact->has_rows)
        sb_refuse_keys(node, (const char *[]){"rows", "unique", "where", "except", NULL},
                       "needs rows: add 'columns' for CSV, which may be {}, or 'records' for JSON",
                       faults);
    if (layout->format != SB_FORMAT_CSV)
        sb_refuse_keys(node, (const char *[]){"delimiter", NULL},
                       "is only for CSV, which has 'columns' and no 'records'", faults);
    if (!layout->format && stated != SB_STATED_TEXT && !sb_json_get(node, "lines"))
        sb_refuse_keys(node, (const char *[]){"skip_lines", "skip_until", NULL},
                       "needs 'columns', 'fields', 'records' or 'lines': without them the file is "
                       "not read",
                       faults);
}

static void check_path(const struct artifact_text *text, const cJSON *path,
                       struct sb_faults *faults)
{
    struct sb_error error;
    if (!text->path)
        return;
    if (!text->external && !sb_contract_check_path(text->path, &error))
        sb_faults_add(faults, path, "%s", error.message);
    else if (!*text->path)
        sb_faults_add(faults, path, "the path must name a file");
    else if (text->external && (!strcmp(text->path, "stdout") || !strcmp(text->path, "stderr")))
        sb_faults_add(faults, path, "%s is always archived; remove 'external'", text->path);
}

void sb_artifact_read(struct sb_contract *contract, struct sb_artifact *artifact, const cJSON *node,
                      struct sb_faults *faults)
{
    struct sb_arena *arena = &contract->arena;
    struct artifact_text text = {.format = SB_STATED_NONE};
    sb_keys_read(sb_artifact_keys, node, &text, arena, faults);
    check_path(&text, sb_json_get(node, "path"), faults);
    artifact->location = sb_location_of(text.path ? text.path : "", text.external, arena);
    artifact->layout = text.layout;
    artifact->min_bytes = text.min_bytes;
    artifact->may_be_sparse = text.sparse;
    artifact->where = text.where;
    artifact->except = text.except;
    artifact->stated_format = (enum sb_stated_format)text.format;
    artifact->gate = text.gate;
    artifact->hint = text.hint;
    if (sb_keys_read(sb_lines_keys, text.lines, artifact, arena, faults) && text.lines &&
        !sb_artifact_has_lines(artifact))
        sb_faults_add(faults, text.lines,
                      "needs a pattern in 'must' or 'never', or it can never fail");
    choose_format(artifact, node, faults);

    artifact->source = sb_source_for(contract, &artifact->location, &artifact->layout);
    read_fields(artifact, text.fields, arena, faults);
    if (!artifact->has_rows)
        return;
    read_columns(artifact, text.columns, arena, faults);
    sb_filter_read(&artifact->filter, text.where, text.except, artifact->source, faults);
    artifact->rows = sb_row_count_read(text.rows, arena, faults);
    read_unique(artifact, node, arena, faults);
}
