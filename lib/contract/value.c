#include "contract/value.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

enum {
    FOLDED_BYTES = 256,
};

struct sb_value sb_value_of_node(const cJSON *node)
{
    const char *text = cJSON_IsNull(node) ? "null" : sb_json_scalar_text(node);
    enum sb_value_kind kind = cJSON_IsString(node)      ? SB_VALUE_STRING
                              : sb_json_is_number(node) ? SB_VALUE_NUMBER
                              : cJSON_IsBool(node)      ? SB_VALUE_BOOLEAN
                              : cJSON_IsNull(node)      ? SB_VALUE_NULL
                              : cJSON_IsArray(node)     ? SB_VALUE_LIST
                                                        : SB_VALUE_OBJECT;
    return (struct sb_value){
        .kind = kind, .text = text ? text : "", .length = text ? strlen(text) : 0};
}

void sb_value_read_numeral(struct sb_value *value)
{
    if (value->form && *value->thousands != '.')
        return;
    struct sb_numeral numeral =
        sb_numeral_read((struct sb_span){value->text, value->length}, value->thousands);
    value->form = numeral.length == value->length ? numeral.form : SB_NUMBER_NONE;
    value->number = numeral.number;
    value->last_place = numeral.last_place;
}

bool sb_value_is_unavailable(const struct sb_value *value, bool for_number)
{
    char letters[24];
    size_t length = 0;
    if (value->kind != SB_VALUE_CELL && value->kind != SB_VALUE_STRING)
        return value->kind == SB_VALUE_NULL;
    if (!value->length || value->length > sizeof letters)
        return !value->length;
    /* Each cell of text comes here, and most start as none of the words does. */
    char first = (char)(*value->text | 0x20);
    if (first >= 'a' && first <= 'z' && first != 'n' && first != 'u' && first != 'm')
        return false;
    for (size_t i = 0; i < value->length; i++)
        if (!value->text[i] || !strchr(" <>[]()#._", value->text[i]))
            letters[length++] = (char)tolower((unsigned char)value->text[i]);
    struct sb_span word = {letters, length};
    return sb_span_is_one_of(word, "n/a notavailable unavailable notsupported notcounted") ||
           (for_number &&
            sb_span_is_one_of(word, "na null nil none unknown unsupported notapplicable missing - "
                                    "-- --- \xe2\x80\x93 \xe2\x80\x94 ?"));
}

static bool is_ascii_text(const char *text, size_t length)
{
    unsigned bits = 0;
    for (const unsigned char *at = (const unsigned char *)text; length--; at++)
        bits |= *at | (*at - 1U);
    return bits < 0x80;
}

bool sb_value_is_plain(const struct sb_value *value)
{
    if (value->kind != SB_VALUE_CELL)
        return value->kind != SB_VALUE_ABSENT && value->kind < SB_VALUE_GARBLED;
    if ((value->parsed && value->form) || is_ascii_text(value->text, value->length))
        return true;
    return !memchr(value->text, '\0', value->length) &&
           sb_utf8_is_valid(value->text, value->length);
}

bool sb_value_equals(struct sb_value *a, struct sb_value *b)
{
    if (a->kind != b->kind || !sb_value_is_plain(a))
        return false;
    /* Numbers too long for 64 bits may share a double, so those must agree to the letter. */
    if (sb_value_is_number(a) && sb_value_is_number(b) && fabs(a->number.nearest) < 0x1p64)
        return a->number.nearest == b->number.nearest && a->number.rest == b->number.rest;
    return a->length == b->length && memcmp(a->text, b->text, a->length) == 0;
}

void sb_value_describe(const struct sb_value *value, struct sb_text *text)
{
    if (value->kind == SB_VALUE_ABSENT)
        sb_text_printf(text, "is missing%s%.*s", value->length ? ": " : "", (int)value->length,
                       value->text);
    else if (value->kind >= SB_VALUE_MEMBERS)
        sb_text_puts(text, value->kind == SB_VALUE_LIST ? "is a list" : "is an object");
    else if (!value->length)
        sb_text_puts(text, "is empty");
    else if (value->kind > SB_VALUE_STRING)
        sb_text_printf(text, "is %s", sb_excerpt_bytes(value->text, value->length).text);
    else
        sb_text_printf(text, "is %s'%s'", value->kind == SB_VALUE_STRING ? "the string " : "",
                       sb_excerpt_bytes(value->text, value->length).text);
}

/* With which `thousands` the text would start with a number, or NULL. */
static const char *find_thousands(const struct sb_value *value)
{
    static const char *const marks[] = {",", ".", " "};
    struct sb_span text = {value->text, value->length};
    for (size_t i = 0; i < SB_COUNT(marks) && value->kind <= SB_VALUE_STRING; i++) {
        struct sb_numeral numeral = sb_numeral_read(text, marks[i]);
        if (numeral.form && !sb_span_has_digit(sb_span_from(text, numeral.length)) &&
            (numeral.is_grouped || memchr(text.text, ',', numeral.length)))
            return marks[i];
    }
    return NULL;
}

void sb_value_explain_not_number(struct sb_value *value, struct sb_text *text)
{
    sb_value_describe(value, text);
    if (value->kind == SB_VALUE_ABSENT)
        return;
    sb_text_puts(text, ", not a finite number");
    const char *mark = find_thousands(value);
    if (sb_value_form(value))
        sb_text_puts(text, value->kind == SB_VALUE_STRING ? "; write it without quotes" : "");
    else if (mark && !value->thousands)
        sb_text_printf(
            text, "; write it plainly, with a decimal point, or if %s, set \"thousands\": \"%s\"",
            *mark == '.' ? "its comma is a decimal one" : "that separates thousands", mark);
}

void sb_value_explain_not_plain(const struct sb_value *value, struct sb_text *text)
{
    sb_value_describe(value, text);
    if (value->kind >= SB_VALUE_MEMBERS)
        sb_text_puts(text, ", not a single value; name one of its members");
    else if (value->kind != SB_VALUE_ABSENT)
        sb_text_puts(text, ", which has a NUL or is not UTF-8; write the file as UTF-8 text");
}

struct sb_bounds sb_bounds_none(void)
{
    return (struct sb_bounds){.min.nearest = -INFINITY, .max.nearest = INFINITY};
}

void sb_bounds_narrow(struct sb_bounds *bounds, const cJSON *object, struct sb_faults *faults)
{
    struct sb_value min = sb_value_of_node(sb_json_get(object, "min"));
    struct sb_value max = sb_value_of_node(sb_json_get(object, "max"));
    if (sb_value_is_number(&min) && sb_number_at_most(bounds->min, min.number)) {
        bounds->min = min.number;
        bounds->min_text = min.text;
    }
    if (sb_value_is_number(&max) && sb_number_at_most(max.number, bounds->max)) {
        bounds->max = max.number;
        bounds->max_text = max.text;
    }
    if (!sb_number_at_most(bounds->min, bounds->max))
        sb_faults_add(faults, object, "'min' (%s) is above 'max' (%s), so no value can pass",
                      sb_excerpt(bounds->min_text).text, sb_excerpt(bounds->max_text).text);
}

void sb_bounds_explain(const struct sb_bounds *bounds, const struct sb_value *value,
                       struct sb_text *text)
{
    bool above = sb_number_at_most(bounds->min, value->number);
    sb_text_printf(text, "is %s, %s of %s", sb_excerpt_bytes(value->text, value->length).text,
                   above ? "above the maximum" : "below the minimum",
                   sb_excerpt(above ? bounds->max_text : bounds->min_text).text);
}

static struct sb_span text_for(const struct sb_value_set *set, const struct sb_value *value)
{
    struct sb_span text = {value->text, value->length};
    return set->likeness == SB_LIKE_IN_ANY_CASE ? sb_span_trim(text) : text;
}

/* Values too long for `room` are compared to the letter. */
static struct sb_span fold(const struct sb_value_set *set, struct sb_span text,
                           char room[FOLDED_BYTES])
{
    if (set->likeness != SB_LIKE_IN_ANY_CASE || text.length > FOLDED_BYTES)
        return text;
    for (size_t i = 0; i < text.length; i++)
        room[i] = (char)tolower((unsigned char)text.text[i]);
    return (struct sb_span){room, text.length};
}

static void add_text(struct sb_value_set *set, const struct sb_value *value)
{
    char room[FOLDED_BYTES];
    struct sb_span text = fold(set, text_for(set, value), room);
    sb_dictionary_add(&set->texts, text.text, text.length);
    set->text_lengths |= 1ULL << text.length % 64;
}

static bool has_text(const struct sb_value_set *set, const struct sb_value *value)
{
    char room[FOLDED_BYTES];
    struct sb_span text = text_for(set, value);
    if (!(set->text_lengths >> text.length % 64 & 1))
        return false;
    text = fold(set, text, room);
    return sb_dictionary_find(&set->texts, text.text, text.length) != SB_NOT_FOUND;
}

static void add_to_set(struct sb_value_set *set, const cJSON *node, bool numeric,
                       struct sb_arena *arena, struct sb_faults *faults)
{
    struct sb_value value = sb_value_of_node(node);
    if (value.kind >= SB_VALUE_OBJECT)
        sb_faults_add(faults, node, "must be a string, a number, a boolean or null, got %s",
                      sb_json_type_name(node));
    else if (value.kind == SB_VALUE_NUMBER && !sb_value_form(&value))
        sb_faults_add(faults, node, "'%s' is not a finite number", sb_excerpt(value.text).text);
    if (value.kind == SB_VALUE_STRING)
        add_text(set, &value);
    if ((value.kind == SB_VALUE_NUMBER || numeric) && sb_value_form(&value))
        sb_dictionary_add(&set->numbers, &value.number, sizeof value.number);
    set->has_true |= cJSON_IsTrue(node);
    set->has_false |= cJSON_IsFalse(node);
    set->has_null |= cJSON_IsNull(node);
    sb_strings_add(&set->spellings, value.length ? value.text : "\"\"", arena);
}

void sb_value_set_read(struct sb_value_set *set, const cJSON *node, bool numeric,
                       struct sb_arena *arena, struct sb_faults *faults)
{
    set->texts.arena = set->numbers.arena = arena;
    if (cJSON_IsArray(node)) {
        SB_JSON_EACH (item, node)
            add_to_set(set, item, numeric, arena, faults);
    } else if (node) {
        add_to_set(set, node, numeric, arena, faults);
    }
}

/* Spreadsheets write TRUE, and Python True. */
static bool spells(const struct sb_value *value, const char *word)
{
    return value->length == strlen(word) && strncasecmp(value->text, word, value->length) == 0;
}

bool sb_value_set_has(const struct sb_value_set *set, struct sb_value *value)
{
    if (value->kind == SB_VALUE_ABSENT || value->kind >= SB_VALUE_GARBLED)
        return false;
    bool any = set->likeness != SB_LIKE_IN_KIND || value->kind == SB_VALUE_CELL;
    if ((any || value->kind == SB_VALUE_STRING) && has_text(set, value))
        return true;
    if ((any || value->kind == SB_VALUE_NUMBER) && set->numbers.count && sb_value_form(value))
        return sb_dictionary_find(&set->numbers, &value->number, sizeof value->number) !=
               SB_NOT_FOUND;
    if ((any || value->kind == SB_VALUE_BOOLEAN) &&
        ((set->has_true && spells(value, "true")) || (set->has_false && spells(value, "false"))))
        return true;
    return set->has_null &&
           (value->kind == SB_VALUE_NULL || (value->kind == SB_VALUE_CELL && !value->length));
}
