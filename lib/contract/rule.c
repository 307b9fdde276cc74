#include "contract/rule.h"

#include <math.h>
#include <string.h>

#include "contract/contract.h"
#include "contract/pointer.h"

struct rule_text {
    int type;
    double bound; /* only checked here: sb_bounds_narrow keeps every digit */
    const cJSON *allowed, *invalid;
    bool nullable, optional, absent;
    const char *equals;
};

static const char *const type_names[] = {"string", "integer", "number", "boolean", NULL};

#define AT(field) offsetof(struct rule_text, field)
const struct sb_key sb_rule_keys[] = {
    {"type", SB_KEY_CHOICE, AT(type), .choices = type_names, .fallback = "string",
     .help = "What each value must be; `boolean` is for JSON."},
    {"min", SB_KEY_NUMBER, AT(bound), .help = "The least integer or number that passes."},
    {"max", SB_KEY_NUMBER, AT(bound), .help = "The greatest integer or number that passes."},
    {"allowed", SB_KEY_ARRAY, AT(allowed), .help = "The only values that pass."},
    {"invalid", SB_KEY_ARRAY, AT(invalid),
     .help = "Values that void the evidence, in any letter case."},
    {"nullable", SB_KEY_FLAG, AT(nullable),
     .help = "Admit an empty value, JSON null, and `N/A` in its usual spellings."},
    {"optional", SB_KEY_FLAG, AT(optional), .help = "The key or column need not be there."},
    {"absent", SB_KEY_FLAG, AT(absent),
     .help = "The key must not be there; a CSV column must be missing or empty."},
    {"equals", SB_KEY_TEXT, AT(equals), .value_name = "POINTER", .check = sb_pointer_check,
     .help = "For a field: another field that must have the same value."},
    {0},
};

static inline bool has_type(enum sb_rule_type type, struct sb_value *value)
{
    switch (type) {
    case SB_RULE_INTEGER:
        return sb_value_is_number(value) && value->form == SB_NUMBER_INTEGER;
    case SB_RULE_NUMBER:
        return sb_value_is_number(value);
    case SB_RULE_BOOLEAN:
        return value->kind == SB_VALUE_BOOLEAN;
    case SB_RULE_STRING:
        return value->kind <= SB_VALUE_STRING && sb_value_is_plain(value);
    default:
        return value->kind == SB_VALUE_NUMBER ? sb_value_is_number(value)
                                              : sb_value_is_plain(value);
    }
}

enum sb_breach sb_rule_check(const struct sb_rule *rule, struct sb_value *value)
{
    if (rule->absent)
        return value->kind == SB_VALUE_ABSENT || (value->kind == SB_VALUE_CELL && !value->length)
                   ? SB_BREACH_NONE
                   : SB_BREACH_PRESENT;
    if (rule->optional && value->kind == SB_VALUE_ABSENT)
        return SB_BREACH_NONE;
    if (rule->invalid.spellings.count && sb_value_set_has(&rule->invalid, value))
        return SB_BREACH_INVALID;
    bool typed = has_type(rule->type, value), numeric = sb_rule_is_numeric(rule);
    if (!(typed && numeric) && sb_value_is_unavailable(value, numeric)) {
        if (rule->nullable || sb_value_set_has(&rule->allowed, value))
            return SB_BREACH_NONE;
        /* Where text is expected, N/A is text like any other. */
        if (!typed || !value->length || value->kind == SB_VALUE_NULL)
            return SB_BREACH_UNAVAILABLE;
    }
    if (!typed)
        return SB_BREACH_TYPE;
    if (numeric && !sb_bounds_hold(&rule->bounds, value->number))
        return SB_BREACH_BOUNDS;
    if (rule->allowed.spellings.count && !sb_value_set_has(&rule->allowed, value))
        return SB_BREACH_NOT_ALLOWED;
    return SB_BREACH_NONE;
}

static void explain_type(const struct sb_rule *rule, struct sb_value *value, struct sb_text *text)
{
    if (!sb_value_is_plain(value)) {
        sb_value_explain_not_plain(value, text);
    } else if (rule->type == SB_RULE_STRING || rule->type == SB_RULE_BOOLEAN) {
        sb_value_describe(value, text);
        sb_text_printf(text, ", not a %s; if that is right, set \"type\": \"%s\"",
                       type_names[rule->type],
                       value->kind == SB_VALUE_NUMBER    ? "number"
                       : value->kind == SB_VALUE_BOOLEAN ? "boolean"
                                                         : "string");
    } else if (sb_value_is_number(value)) {
        sb_value_describe(value, text);
        sb_text_puts(text, ", not an integer in plain digits that fits in 64 bits; if that is "
                           "right, set \"type\": \"number\"");
    } else {
        sb_value_explain_not_number(value, text);
    }
}

void sb_rule_explain(const struct sb_rule *rule, struct sb_value *value, enum sb_breach breach,
                     struct sb_text *text)
{
    static const char *const demands[] = {
        [SB_BREACH_NONE] = "",
        [SB_BREACH_PRESENT] = ", but must be absent",
        [SB_BREACH_INVALID] = ", which the contract lists as invalid",
        [SB_BREACH_UNAVAILABLE] = ", but needs a value; \"nullable\": true would admit it",
        [SB_BREACH_NOT_ALLOWED] = ", not one of: ",
    };
    if (breach == SB_BREACH_TYPE) {
        explain_type(rule, value, text);
    } else if (breach == SB_BREACH_BOUNDS) {
        sb_bounds_explain(&rule->bounds, value, text);
    } else {
        sb_value_describe(value, text);
        sb_text_puts(text, demands[breach]);
        if (breach == SB_BREACH_NOT_ALLOWED)
            sb_text_add_list(text, &rule->allowed.spellings);
    }
}

/* An allowed value that the rest of the rule refuses is a mistake in one of the two. */
static void check_allowed(const struct sb_rule *rule, const cJSON *allowed,
                          enum sb_rule_subject subject, struct sb_faults *faults)
{
    if (allowed && !allowed->child)
        sb_faults_add(faults, allowed, "the list is empty, so no value can pass");
    SB_JSON_EACH (item, allowed) {
        struct sb_value value = sb_value_of_node(item);
        if (subject == SB_RULE_FOR_CSV && value.kind != SB_VALUE_NULL)
            value.kind = SB_VALUE_CELL;
        enum sb_breach breach = sb_rule_check(rule, &value);
        if (!breach)
            continue;
        struct sb_text why = {0};
        sb_rule_explain(rule, &value, breach, &why);
        sb_faults_add(faults, item, "this allowed value can never pass: it %s", why.data);
        sb_text_release(&why);
    }
}

static void check_keys_agree(const struct sb_rule *rule, const cJSON *member,
                             enum sb_rule_subject subject, struct sb_faults *faults)
{
    SB_JSON_EACH (key, member) {
        bool is_bound = strcmp(key->string, "min") == 0 || strcmp(key->string, "max") == 0;
        if (rule->absent && strcmp(key->string, "absent") != 0 &&
            !sb_key_is_annotation(key->string))
            sb_faults_add(faults, key, "an absent value cannot meet '%s'; remove one of the two",
                          key->string);
        else if (is_bound && !sb_rule_is_numeric(rule))
            sb_faults_add(faults, key, "'%s' needs \"type\": \"integer\" or \"number\"",
                          key->string);
    }
    if (rule->type == SB_RULE_BOOLEAN && subject == SB_RULE_FOR_CSV)
        sb_faults_add(faults, sb_json_get(member, "type"),
                      "CSV has no booleans; write \"allowed\": [true, false]");
    if (rule->type == SB_RULE_INTEGER && rule->bounds.min.nearest <= rule->bounds.max.nearest &&
        ceil(rule->bounds.min.nearest) > rule->bounds.max.nearest)
        sb_faults_add(faults, member, "no integer lies between 'min' and 'max'");
    if (rule->equals && subject != SB_RULE_FOR_FIELD)
        sb_faults_add(faults, sb_json_get(member, "equals"), "'equals' is only for 'fields'");
    else if (rule->equals && strcmp(rule->equals, rule->name) == 0)
        sb_faults_add(faults, sb_json_get(member, "equals"),
                      "a field always equals itself; name another");
}

static bool lists_more_than_text(const struct sb_value_set *set)
{
    return set->numbers.count || set->has_true || set->has_false;
}

void sb_rule_read(struct sb_rule *rule, const cJSON *member, enum sb_rule_subject subject,
                  struct sb_arena *arena, struct sb_faults *faults)
{
    size_t before = faults->count;
    struct rule_text text = {0};
    sb_keys_read(sb_rule_keys, member, &text, arena, faults);
    *rule = (struct sb_rule){
        .name = member->string,
        .type = (enum sb_rule_type)text.type,
        .nullable = text.nullable,
        .optional = text.optional,
        .absent = text.absent,
        .bounds = sb_bounds_none(),
        .allowed.likeness = SB_LIKE_IN_KIND,
        .invalid.likeness = SB_LIKE_IN_ANY_CASE,
        .equals = text.equals,
    };
    sb_value_set_read(&rule->allowed, text.allowed, sb_rule_is_numeric(rule), arena, faults);
    sb_value_set_read(&rule->invalid, text.invalid, sb_rule_is_numeric(rule), arena, faults);
    if (!sb_json_get(member, "type") && (rule->equals || lists_more_than_text(&rule->allowed) ||
                                         lists_more_than_text(&rule->invalid)))
        rule->type = SB_RULE_SCALAR;
    sb_bounds_narrow(&rule->bounds, member, faults);
    if (faults->count == before)
        check_keys_agree(rule, member, subject, faults);
    if (faults->count == before)
        check_allowed(rule, text.allowed, subject, faults);
}
