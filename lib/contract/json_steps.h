/* The pointers that a source asks for, as trees of steps that are walked along with the tokens. */
#ifndef SB_CONTRACT_JSON_STEPS_H
#define SB_CONTRACT_JSON_STEPS_H

#include "contract/model.h"

struct sb_json_step {
    struct sb_dictionary names; /* of the next steps */
    struct sb_json_step **next;
    struct sb_json_step *any;   /* the step `*` */
    struct sb_json_step *owner; /* the nearest `*` on the way here, or else the root */
    struct sb_json_step *spine; /* the next step on the way to the records, if this is on it */
    /* Each may be SB_NOT_FOUND: for the value here, its key or index, and all of its members. */
    size_t slot, key_slot, members_slot;
    struct sb_text text, key;

    /* What was last found here. */
    uint64_t visits, parent_visit;
    enum sb_value_kind kind;
    uint64_t item_count;
    size_t number_count;    /* among its members */
    struct sb_strings keys; /* of the first object, for hints */
    /* Outside the records: the value for each visit of the owner. */
    struct sb_value *kept;
    size_t kept_count;

    struct sb_json_step *older; /* all steps make a list */
};

struct sb_json_steps {
    struct sb_json_step *document; /* leads to the fields */
    struct sb_json_step *path;     /* leads to `records`, and to the columns that lie outside */
    struct sb_json_step *records;  /* or NULL */
    struct sb_json_step *record;   /* leads to the columns */
    struct sb_json_step *newest;
    bool has_outer_values;
    struct sb_arena *arena;
};

/* Points each value's `numbers_beside` at its object's count. */
void sb_json_steps_build(struct sb_json_steps *steps, const struct sb_source *source,
                         struct sb_value *values, struct sb_arena *arena);

static inline struct sb_json_step *sb_json_step_next(const struct sb_json_step *step,
                                                     struct sb_span name)
{
    size_t number = sb_dictionary_find(&step->names, name.text, name.length);
    return number == SB_NOT_FOUND ? step->any : step->next[number];
}

/* Says how far a pointer led from a root, in the document or the first record. */
const char *sb_json_steps_explain(const struct sb_json_steps *steps,
                                  const struct sb_json_step *root, const char *pointer);

/* That of a slot, from the root of its tree. */
const char *sb_json_steps_pointer(const struct sb_source *source, size_t slot,
                                  struct sb_arena *arena);

#endif
