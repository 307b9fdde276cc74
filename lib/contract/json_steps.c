#include "contract/json_steps.h"

#include <inttypes.h>

#include "contract/pointer.h"

static struct sb_json_step *new_step(struct sb_json_steps *steps, struct sb_json_step *owner)
{
    struct sb_json_step *step = sb_arena_alloc(steps->arena, 1, sizeof *step);
    step->names.arena = steps->arena;
    step->slot = step->key_slot = step->members_slot = SB_NOT_FOUND;
    step->owner = owner ? owner : step;
    step->older = steps->newest;
    return steps->newest = step;
}

static struct sb_json_step *add_step(struct sb_json_steps *steps, struct sb_json_step *step,
                                     const struct sb_text *name, bool is_any)
{
    if (is_any)
        return step->any = step->any ? step->any : new_step(steps, NULL);
    size_t count = step->names.count;
    size_t number = sb_dictionary_add(&step->names, sb_text_string(name), name->length);
    if (number == count) {
        step->next = sb_arena_grow(steps->arena, step->next, count, sizeof(struct sb_json_step *));
        step->next[number] = new_step(steps, step->owner);
    }
    return step->next[number];
}

/* Gives the last step, and in `parent` the one before it. */
static struct sb_json_step *add_steps(struct sb_json_steps *steps, struct sb_json_step *root,
                                      const char *pointer, struct sb_json_step **parent)
{
    struct sb_text name = {0};
    struct sb_json_step *step = root;
    bool is_spine = root == steps->path && !steps->records;
    for (*parent = NULL; *pointer;) {
        pointer = sb_pointer_step(pointer, &name);
        *parent = step;
        step = add_step(steps, step, &name,
                        root == steps->path && strcmp(sb_text_string(&name), "*") == 0);
        (*parent)->spine = is_spine ? step : (*parent)->spine;
    }
    sb_text_release(&name);
    return step;
}

const char *sb_json_steps_pointer(const struct sb_source *source, size_t slot,
                                  struct sb_arena *arena)
{
    struct sb_span key = sb_dictionary_key(&source->columns, slot);
    if (key.length && *key.text != '/') /* a field's '#', or the '$' of a column outside */
        key = sb_span_from(key, 1);
    return sb_arena_copy(arena, key.text, key.length);
}

static void add_slot(struct sb_json_steps *steps, const struct sb_source *source, size_t slot,
                     struct sb_value *value)
{
    enum sb_reach reach = source->slots[slot].reach;
    struct sb_json_step *root = reach == SB_REACH_DOCUMENT ? steps->document
                                : reach == SB_REACH_ROW    ? steps->record
                                                           : steps->path;
    struct sb_json_step *parent;
    struct sb_json_step *step =
        add_steps(steps, root, sb_json_steps_pointer(source, slot, steps->arena), &parent);
    value->numbers_beside = parent ? &parent->number_count : NULL;
    if (reach == SB_REACH_ROW && parent && source->slots[slot].takes_members)
        parent->members_slot = slot;
    else if (parent && step == parent->any)
        step->key_slot = slot;
    else
        step->slot = slot;
    steps->has_outer_values |= reach == SB_REACH_OUTSIDE && step->slot == slot;
}

void sb_json_steps_build(struct sb_json_steps *steps, const struct sb_source *source,
                         struct sb_value *values, struct sb_arena *arena)
{
    struct sb_json_step *parent;
    *steps = (struct sb_json_steps){.arena = arena};
    steps->document = new_step(steps, NULL);
    steps->path = new_step(steps, NULL);
    steps->record = new_step(steps, NULL);
    if (source->layout.records)
        steps->records = add_steps(steps, steps->path, source->layout.records, &parent);
    for (size_t slot = 0; slot < source->slot_count; slot++)
        add_slot(steps, source, slot, &values[slot]);
}

const char *sb_json_steps_explain(const struct sb_json_steps *steps,
                                  const struct sb_json_step *root, const char *pointer)
{
    struct sb_text name = {0}, why = {0};
    const struct sb_json_step *step = root;
    const char *rest = pointer;
    for (const struct sb_json_step *next; *rest; step = next) {
        const char *after = sb_pointer_step(rest, &name);
        next = sb_json_step_next(step, (struct sb_span){sb_text_string(&name), name.length});
        if (!next || !next->visits)
            break;
        rest = after;
    }
    if (rest > pointer)
        sb_text_printf(&why, "'%s' ", sb_excerpt_bytes(pointer, (size_t)(rest - pointer)).text);
    else
        sb_text_puts(&why, step == steps->record ? "the record " : "the document ");
    if (step->kind == SB_VALUE_OBJECT) {
        sb_text_printf(&why, "has no key '%s'; ", sb_excerpt(sb_text_string(&name)).text);
        sb_text_add_hint(&why, sb_text_string(&name), &step->keys);
    } else if (step->kind == SB_VALUE_LIST) {
        sb_text_printf(&why, "is a list of %" PRIu64 ", numbered from 0", step->item_count);
    } else {
        sb_text_puts(&why, "is neither an object nor a list");
    }
    sb_text_release(&name);
    return sb_text_finish(&why, steps->arena);
}
