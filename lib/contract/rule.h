/* The rule for one column or field: how it is read from a contract, and what breaks it. */
#ifndef SB_CONTRACT_RULE_H
#define SB_CONTRACT_RULE_H

#include "contract/value.h"

enum sb_rule_type {
    SB_RULE_STRING,
    SB_RULE_INTEGER,
    SB_RULE_NUMBER,
    SB_RULE_BOOLEAN,
    SB_RULE_SCALAR, /* no `type` is given, and the values that the rule names decide */
};

enum sb_rule_subject {
    SB_RULE_FOR_CSV,
    SB_RULE_FOR_RECORDS,
    SB_RULE_FOR_FIELD,
};

struct sb_rule {
    const char *name;
    size_t slot;
    enum sb_rule_type type;
    bool nullable, optional, absent;
    struct sb_bounds bounds;
    struct sb_value_set allowed, invalid;
    const char *equals; /* a pointer, or NULL */
    size_t equals_slot;
};

enum sb_breach {
    SB_BREACH_NONE,
    SB_BREACH_PRESENT,
    SB_BREACH_INVALID,
    SB_BREACH_UNAVAILABLE,
    SB_BREACH_TYPE,
    SB_BREACH_BOUNDS,
    SB_BREACH_NOT_ALLOWED,
};

/* Reads a member of `columns` or `fields`, and leaves the slots to the caller. */
void sb_rule_read(struct sb_rule *rule, const cJSON *member, enum sb_rule_subject subject,
                  struct sb_arena *arena, struct sb_faults *faults);

static inline bool sb_rule_is_numeric(const struct sb_rule *rule)
{
    return rule->type == SB_RULE_INTEGER || rule->type == SB_RULE_NUMBER;
}

/* All but `equals`, which needs a second value. */
enum sb_breach sb_rule_check(const struct sb_rule *rule, struct sb_value *value);

/* Adds a predicate: what the value is, and what the rule asks. */
void sb_rule_explain(const struct sb_rule *rule, struct sb_value *value, enum sb_breach breach,
                     struct sb_text *text);

#endif
