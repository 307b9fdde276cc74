#include "base/keys.h"

#include <math.h>
#include <string.h>

#include "base/units.h"

static const struct key_type {
    const char *value_name;
    const char *json_name;
    int json_types;
} key_types[] = {
    [SB_KEY_FLAG] = {"", "true or false", cJSON_True | cJSON_False},
    [SB_KEY_INTEGER] = {"N", "an integer", cJSON_Raw},
    [SB_KEY_NUMBER] = {"NUMBER", "a number", cJSON_Raw},
    [SB_KEY_SIZE] = {"SIZE", "a size such as \"4KiB\"", cJSON_Raw | cJSON_String},
    [SB_KEY_DURATION] = {"TIME", "a duration such as \"90s\"", cJSON_Raw | cJSON_String},
    [SB_KEY_TEXT] = {"TEXT", "a string", cJSON_String},
    [SB_KEY_CHOICE] = {"", "a string", cJSON_String},
    [SB_KEY_TEXTS] = {"TEXT", "a list of strings", cJSON_Array},
    [SB_KEY_COMMAND] = {"COMMAND", "a shell command or a list of words",
                        cJSON_String | cJSON_Array},
    [SB_KEY_OBJECT] = {"", "an object", cJSON_Object},
    [SB_KEY_ARRAY] = {"", "a list", cJSON_Array},
    [SB_KEY_ANY] = {"", "a value", 0xff},
};

void sb_keys_set_defaults(const struct sb_key *keys, void *values, struct sb_arena *arena)
{
    struct sb_error unused; /* a test parses every table's defaults */
    for (const struct sb_key *key = keys; key->name; key++)
        if (key->fallback)
            sb_key_set(key, key->fallback, values, arena, &unused);
}

const struct sb_key *sb_keys_find(const struct sb_key *keys, const char *name)
{
    for (const struct sb_key *key = keys; key->name; key++)
        if (strcmp(key->name, name) == 0)
            return key;
    return NULL;
}

void sb_keys_add_hint(const struct sb_key *keys, const char *name, struct sb_text *text)
{
    struct sb_arena arena = {0};
    struct sb_strings names = {0};
    for (const struct sb_key *key = keys; key->name; key++)
        sb_strings_add(&names, key->name, &arena);
    sb_text_add_hint(text, name, &names);
    sb_arena_release(&arena);
}

static struct sb_formatted format_bound(const struct sb_key *key, double bound)
{
    return key->type == SB_KEY_SIZE       ? sb_format_size((uint64_t)bound)
           : key->type == SB_KEY_DURATION ? sb_format_duration(bound)
                                          : sb_format_number(bound);
}

static bool check_bounds(const struct sb_key *key, double value, const char *text,
                         struct sb_error *error)
{
    if ((key->min == 0 && key->max == 0) || (value >= key->min && value <= key->max))
        return true;
    if (key->max >= 0x1p63)
        return SB_FAIL(error, SB_ERROR_INPUT, "must be at least %s, got %s",
                       format_bound(key, key->min).text, sb_excerpt(text).text);
    return SB_FAIL(error, SB_ERROR_INPUT, "must be %s..%s, got %s",
                   format_bound(key, key->min).text, format_bound(key, key->max).text,
                   sb_excerpt(text).text);
}

static bool parse_choice(const char *const *choices, const char *text, int *index,
                         struct sb_error *error)
{
    struct sb_strings known = {.items = (const char **)choices};
    for (; choices[known.count]; known.count++) {
        if (strcmp(choices[known.count], text) == 0) {
            *index = (int)known.count;
            return true;
        }
    }
    struct sb_text hint = {0};
    sb_text_add_hint(&hint, text, &known);
    sb_error_set(error, SB_ERROR_INPUT, "unknown value '%s'; %s", sb_excerpt(text).text, hint.data);
    sb_text_release(&hint);
    return false;
}

/* Programs that write JSON give whole numbers as 2.0, too. */
static const char *without_zero_fraction(const char *text, struct sb_arena *arena)
{
    const char *point = strchr(text, '.');
    bool zero = point && point != text && point[1] && !point[1 + strspn(point + 1, "0")];
    return zero ? sb_arena_copy(arena, text, (size_t)(point - text)) : text;
}

bool sb_key_set(const struct sb_key *key, const char *text, void *values, struct sb_arena *arena,
                struct sb_error *error)
{
    static const char *const truth[] = {"false", "true", NULL};
    void *field = (char *)values + key->offset;
    int index = 0;
    if (key->check && !key->check(text, error))
        return false;
    switch (key->type) {
    case SB_KEY_FLAG:
        if (!parse_choice(truth, text, &index, error))
            return false;
        *(bool *)field = index;
        return true;
    case SB_KEY_INTEGER:
        return sb_parse_integer(without_zero_fraction(text, arena), field, error) &&
               check_bounds(key, (double)*(int64_t *)field, text, error);
    case SB_KEY_NUMBER:
        return sb_parse_number(text, field, error) &&
               check_bounds(key, *(double *)field, text, error);
    case SB_KEY_SIZE:
        return sb_parse_size(text, field, error) &&
               check_bounds(key, (double)*(uint64_t *)field, text, error);
    case SB_KEY_DURATION:
        if (key->takes_none && strcmp(text, "none") == 0) {
            *(double *)field = INFINITY;
            return true;
        }
        return sb_parse_duration(text, field, error) &&
               check_bounds(key, *(double *)field, text, error);
    case SB_KEY_TEXT:
        *(const char **)field = text;
        return true;
    case SB_KEY_CHOICE:
        return parse_choice(key->choices, text, field, error);
    case SB_KEY_TEXTS:
        sb_strings_add(field, text, arena);
        return true;
    case SB_KEY_COMMAND:
        sb_strings_add(field, "sh", arena);
        sb_strings_add(field, "-c", arena);
        sb_strings_add(field, text, arena);
        return text[strspn(text, " \t\n")] ||
               SB_FAIL(error, SB_ERROR_INPUT, "the command is empty");
    default:
        return SB_FAIL(error, SB_ERROR_INPUT, "must be %s", key_types[key->type].json_name);
    }
}

bool sb_key_is_annotation(const char *name)
{
    return strcmp(name, "description") == 0 || strcmp(name, "$schema") == 0 ||
           sb_string_starts_with(name, "x-");
}

void sb_key_read(const struct sb_key *key, const cJSON *node, void *values, struct sb_arena *arena,
                 struct sb_faults *faults)
{
    struct sb_error error;
    if (!(node->type & key_types[key->type].json_types)) {
        sb_faults_add(faults, node, "must be %s, got %s", key_types[key->type].json_name,
                      sb_json_type_name(node));
    } else if (key->type >= SB_KEY_OBJECT) {
        *(const cJSON **)((char *)values + key->offset) = node;
    } else if (key->type == SB_KEY_COMMAND && cJSON_IsArray(node)) {
        sb_key_read(&(struct sb_key){.type = SB_KEY_TEXTS, .offset = key->offset}, node, values,
                    arena, faults);
        if (!node->child)
            sb_faults_add(faults, node, "the command is empty");
    } else if (key->type == SB_KEY_TEXTS) {
        SB_JSON_EACH (item, node) {
            if (!cJSON_IsString(item))
                sb_faults_add(faults, item, "must be a string, got %s", sb_json_type_name(item));
            else if (!sb_key_set(key, item->valuestring, values, arena, &error))
                sb_faults_add(faults, item, "%s", error.message);
        }
    } else if (!sb_key_set(key, sb_json_scalar_text(node), values, arena, &error)) {
        sb_faults_add(faults, node, "%s", error.message);
    }
}

void sb_keys_report_unknown(const struct sb_key *keys, const cJSON *member,
                            struct sb_faults *faults)
{
    struct sb_text hint = {0};
    if (!sb_faults_are_full(faults))
        sb_keys_add_hint(keys, member->string, &hint);
    sb_faults_add(faults, member, "unknown key '%s'; %s", sb_excerpt(member->string).text,
                  sb_text_string(&hint));
    sb_text_release(&hint);
}

bool sb_keys_read(const struct sb_key *keys, const cJSON *object, void *values,
                  struct sb_arena *arena, struct sb_faults *faults)
{
    size_t before = faults->count;
    sb_keys_set_defaults(keys, values, arena);
    if (object && !cJSON_IsObject(object)) {
        sb_faults_add(faults, object, "must be an object, got %s", sb_json_type_name(object));
        return false;
    }
    SB_JSON_EACH (member, object) {
        const struct sb_key *key = sb_keys_find(keys, member->string);
        if (key)
            sb_key_read(key, member, values, arena, faults);
        else if (!sb_key_is_annotation(member->string))
            sb_keys_report_unknown(keys, member, faults);
        else if (member->string[0] != 'x' && !cJSON_IsString(member))
            sb_faults_add(faults, member, "must be a string, got %s", sb_json_type_name(member));
    }
    for (const struct sb_key *key = keys; key->name; key++)
        if (key->required && !sb_json_get(object, key->name))
            sb_faults_add(faults, object, "the key '%s' is missing", key->name);
    return faults->count == before;
}

bool sb_key_check_path(const char *text, struct sb_error *error)
{
    return *text || SB_FAIL(error, SB_ERROR_INPUT, "the path is empty");
}

void sb_key_add_value_name(const struct sb_key *key, struct sb_text *text)
{
    if (key->value_name) {
        sb_text_puts(text, key->value_name);
        return;
    }
    sb_text_puts(text, key_types[key->type].value_name);
    for (size_t i = 0; key->type == SB_KEY_CHOICE && key->choices[i]; i++)
        sb_text_printf(text, "%s%s", i ? "|" : "", key->choices[i]);
}

void sb_key_add_option_name(const struct sb_key *key, struct sb_text *text)
{
    sb_text_puts(text, "--");
    for (const char *letter = key->name; *letter; letter++)
        sb_text_add(text, *letter == '_' ? "-" : letter, 1);
}
