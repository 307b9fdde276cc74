/* One value found in an artifact, and the bounds and lists that a contract holds it against. */
#ifndef SB_CONTRACT_VALUE_H
#define SB_CONTRACT_VALUE_H

#include <string.h>

#include "base/keys.h"
#include "contract/dictionary.h"
#include "contract/quantity/numeral.h"

enum sb_value_kind {
    SB_VALUE_ABSENT, /* its text may say what was found in its place */
    SB_VALUE_CELL,   /* of CSV, or a pattern's group: text that may spell a number */
    SB_VALUE_STRING, /* this and the rest are JSON's */
    SB_VALUE_NUMBER,
    SB_VALUE_BOOLEAN,
    SB_VALUE_NULL,
    SB_VALUE_GARBLED, /* a string that is no text */
    SB_VALUE_MEMBERS, /* of an object: each name and each value, followed by a NUL */
    SB_VALUE_OBJECT,
    SB_VALUE_LIST,
};

struct sb_value {
    enum sb_value_kind kind;
    const char *text; /* never NULL; need not end in NUL */
    size_t length;
    /* Set by sb_value_form. */
    bool parsed;
    enum sb_number_form form;
    struct sb_number number;
    int last_place;
    /* The same for every row; each may be NULL. */
    const char *thousands;
    const size_t *numbers_beside; /* how many numbers its row or object has */
};

static inline void sb_value_init(struct sb_value *value, enum sb_value_kind kind, const char *text,
                                 size_t length)
{
    value->kind = kind;
    value->text = text;
    value->length = length;
    value->parsed = false;
}

/* For text that is no plain number, but may have separators or a typographic minus. */
void sb_value_read_numeral(struct sb_value *value);

/* Which number the text spells, if any, whatever the kind. */
static inline enum sb_number_form sb_value_form(struct sb_value *value)
{
    if (value->parsed)
        return value->form;
    value->parsed = true;
    value->form = sb_number_read(value->text, value->length, &value->number, &value->last_place);
    if ((!value->form || value->thousands) && value->kind != SB_VALUE_NUMBER)
        sb_value_read_numeral(value);
    return value->form;
}

/* A cell or JSON number that is a finite number. */
static inline bool sb_value_is_number(struct sb_value *value)
{
    return (value->kind == SB_VALUE_CELL || value->kind == SB_VALUE_NUMBER) && sb_value_form(value);
}

/* A value of the contract itself. It points into the node. */
struct sb_value sb_value_of_node(const cJSON *node);

/* What `nullable` admits: nothing, JSON null, or a way to say "not available". In place of a
 * number, a dash or a word such as "none" says that too. */
bool sb_value_is_unavailable(const struct sb_value *value, bool for_number);

/* Present, neither object nor list, and UTF-8 without NUL. */
bool sb_value_is_plain(const struct sb_value *value);

bool sb_value_equals(struct sb_value *a, struct sb_value *b);

/* Each adds a predicate: "is 'abc'", "is missing"; "is 'nan', not a finite number"; and so on. */
void sb_value_describe(const struct sb_value *value, struct sb_text *text);
void sb_value_explain_not_number(struct sb_value *value, struct sb_text *text);
void sb_value_explain_not_plain(const struct sb_value *value, struct sb_text *text);

/* Inclusive. An end that is not set has no text and is infinite. */
struct sb_bounds {
    struct sb_number min, max;
    const char *min_text, *max_text;
};

struct sb_bounds sb_bounds_none(void);

/* Narrows the bounds to the `min` and `max` of an object. Reports it if nothing is left. */
void sb_bounds_narrow(struct sb_bounds *bounds, const cJSON *object, struct sb_faults *faults);

static inline bool sb_bounds_hold(const struct sb_bounds *bounds, struct sb_number number)
{
    return sb_number_at_most(bounds->min, number) && sb_number_at_most(number, bounds->max);
}

static inline bool sb_bounds_exist(const struct sb_bounds *bounds)
{
    return bounds->min_text || bounds->max_text;
}

/* Adds "is 5, below the minimum of 10". */
void sb_bounds_explain(const struct sb_bounds *bounds, const struct sb_value *value,
                       struct sb_text *text);

enum sb_likeness {
    SB_LIKE_IN_KIND,     /* a JSON value matches only its own kind; a cell, what it spells */
    SB_LIKE_IN_SPELLING, /* "1" is 1, and "true" is true */
    SB_LIKE_IN_ANY_CASE, /* and "Unknown " is "unknown" */
};

/* The values that `allowed`, `where` or `invalid` lists. Set `likeness`, leave the rest zero. */
struct sb_value_set {
    enum sb_likeness likeness;
    struct sb_strings spellings; /* for messages */
    struct sb_dictionary texts, numbers;
    uint64_t text_lengths; /* a bit for each, modulo 64 */
    bool has_true, has_false, has_null;
};

/* Adds a scalar node, or each item of a list. With `numeric`, "1" stands for the number too. */
void sb_value_set_read(struct sb_value_set *set, const cJSON *node, bool numeric,
                       struct sb_arena *arena, struct sb_faults *faults);

bool sb_value_set_has(const struct sb_value_set *set, struct sb_value *value);

#endif
