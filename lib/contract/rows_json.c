/* All in the document that no step leads to is checked for syntax and dropped. A column outside the
 * records may come after them, so a first pass collects those. */
#include <inttypes.h>
#include <string.h>

#include "base/json_scan.h"
#include "contract/advice.h"
#include "contract/json_steps.h"
#include "contract/lines.h"
#include "contract/rows.h"

enum {
    HINTED_KEYS = 100,
};

/* Where a value lies in each of the three trees; NULL where nothing is asked of it. */
struct place {
    struct sb_json_step *field, *path, *column;
};

struct walk {
    struct sb_rows *rows;
    const struct sb_layout *layout;
    struct sb_json_steps steps;
    struct sb_json_scanner scanner;
    struct sb_json_token token;
    bool is_collecting;
    bool is_wild; /* an object that `records` leads to is a row itself */
    bool takes_scalars;
    struct sb_error *error;
};

static void explain_absent_slots(struct walk *walk, enum sb_reach reach)
{
    const struct sb_source *source = walk->rows->source;
    for (size_t slot = 0; slot < source->slot_count; slot++) {
        struct sb_value *value = &walk->rows->values[slot];
        if (value->kind != SB_VALUE_ABSENT || source->slots[slot].optional ||
            source->slots[slot].reach != reach)
            continue;
        const char *why = sb_json_steps_explain(
            &walk->steps, reach == SB_REACH_ROW ? walk->steps.record : walk->steps.document,
            sb_json_steps_pointer(source, slot, &walk->rows->arena));
        sb_value_init(value, SB_VALUE_ABSENT, why, strlen(why));
    }
}

static void clear_row(const struct sb_rows *rows)
{
    for (size_t slot = 0; slot < rows->source->slot_count; slot++)
        if ((rows->values[slot].kind || rows->values[slot].length) &&
            rows->source->slots[slot].reach == SB_REACH_ROW)
            sb_value_init(&rows->values[slot], SB_VALUE_ABSENT, "", 0);
}

static bool scan(struct walk *walk)
{
    return sb_json_scan(&walk->scanner, &walk->token, walk->error);
}

static enum sb_value_kind kind_of(const struct sb_json_token *token)
{
    static const enum sb_value_kind kinds[] = {
        [SB_JSON_OBJECT] = SB_VALUE_OBJECT, [SB_JSON_ARRAY] = SB_VALUE_LIST,
        [SB_JSON_STRING] = SB_VALUE_STRING, [SB_JSON_NUMBER] = SB_VALUE_NUMBER,
        [SB_JSON_TRUE] = SB_VALUE_BOOLEAN,  [SB_JSON_FALSE] = SB_VALUE_BOOLEAN,
        [SB_JSON_NULL] = SB_VALUE_NULL,     [SB_JSON_GARBLED] = SB_VALUE_GARBLED,
    };
    return kinds[token->kind];
}

static void keep_outer_value(struct walk *walk, struct sb_json_step *step)
{
    struct sb_arena *arena = &walk->rows->arena;
    while (step->kept_count < step->owner->visits)
        SB_ARENA_PUSH(arena, step->kept, step->kept_count)->text = "";
    sb_value_init(&step->kept[step->kept_count - 1], step->kind,
                  sb_arena_copy(arena, walk->token.text, walk->token.length), walk->token.length);
}

static inline void arrive(struct walk *walk, struct sb_json_step *step, bool is_outside)
{
    step->visits++;
    step->number_count = 0;
    step->kind = kind_of(&walk->token);
    if (step->members_slot != SB_NOT_FOUND)
        step->key.length = 0;
    if (step->slot == SB_NOT_FOUND)
        return;
    if (is_outside) {
        if (walk->is_collecting)
            keep_outer_value(walk, step);
        return;
    }
    step->text.length = 0;
    sb_dictionary_add_part(&step->text, walk->token.text, walk->token.length);
    sb_value_init(&walk->rows->values[step->slot], step->kind, step->text.data, walk->token.length);
}

/* Moves `*step` to a member. A key that comes twice has no one value. */
static inline bool follow(struct walk *walk, struct sb_json_step **step, struct sb_span name)
{
    struct sb_json_step *parent = *step;
    struct sb_arena *arena = &walk->rows->arena;
    if (!parent)
        return true;
    if (parent->visits == 1 && parent->kind == SB_VALUE_OBJECT && parent->keys.count < HINTED_KEYS)
        sb_strings_add(&parent->keys,
                       sb_arena_strdup(arena, sb_excerpt_bytes(name.text, name.length).text),
                       arena);
    *step = sb_json_step_next(parent, name);
    if (!*step)
        return true;
    bool is_new = (*step)->parent_visit != parent->visits || *step == parent->any;
    (*step)->parent_visit = parent->visits;
    return is_new || SB_FAIL(walk->error, SB_ERROR_EVIDENCE, "duplicate key '%s'; write it once",
                             sb_excerpt_bytes(name.text, name.length).text);
}

static void take_row(struct walk *walk)
{
    struct sb_rows *rows = walk->rows;
    if (walk->is_collecting)
        return;
    for (const struct sb_json_step *step = walk->steps.has_outer_values ? walk->steps.newest : NULL;
         step; step = step->older) {
        if (step->slot == SB_NOT_FOUND || rows->source->slots[step->slot].reach != SB_REACH_OUTSIDE)
            continue;
        uint64_t visit = step->owner->visits;
        const struct sb_value *kept = visit && visit <= step->kept_count
                                          ? &step->kept[visit - 1]
                                          : &(const struct sb_value){.text = ""};
        sb_value_init(&rows->values[step->slot], kept->kind, kept->text, kept->length);
    }
    rows->take_row(rows);
}

static bool walk_value(struct walk *walk, struct place place, bool is_row);

static bool walk_row(struct walk *walk, struct place place)
{
    struct sb_rows *rows = walk->rows;
    rows->line = walk->token.line;
    if (walk->token.kind != SB_JSON_OBJECT && !walk->takes_scalars) {
        if (!walk->is_collecting)
            sb_rows_report_malformed(rows, "not an object; 'records' needs a list of objects");
        return walk_value(walk, place, true);
    }
    clear_row(rows);
    place.column = walk->steps.record;
    if (!walk_value(walk, place, true))
        return false;
    if (walk->steps.record->visits == 1)
        explain_absent_slots(walk, SB_REACH_ROW);
    take_row(walk);
    return true;
}

static void set_key(struct walk *walk, struct sb_json_step *step, struct sb_span name)
{
    if (step->key_slot == SB_NOT_FOUND)
        return;
    step->key.length = 0;
    sb_dictionary_add_part(&step->key, name.text, name.length);
    sb_value_init(&walk->rows->values[step->key_slot],
                  name.length ? SB_VALUE_CELL : SB_VALUE_ABSENT, step->key.data, name.length);
}

/* For a column that ends in a star: each name and each value, followed by a NUL. */
static void add_member(struct walk *walk, struct sb_json_step *object, size_t name_start)
{
    enum sb_value_kind kind = kind_of(&walk->token);
    if (kind >= SB_VALUE_GARBLED) {
        object->key.length = name_start;
        return;
    }
    sb_dictionary_add_part(&object->key, walk->token.text, walk->token.length);
    sb_value_init(&walk->rows->values[object->members_slot], SB_VALUE_MEMBERS, object->key.data,
                  object->key.length);
}

static struct sb_span spell_index(uint64_t index, char digits[20])
{
    char *start = digits + 20;
    do
        *--start = (char)('0' + index % 10);
    while (index /= 10);
    return sb_span_between(start, digits + 20);
}

static bool asks_for_items(struct sb_json_step *step, uint64_t index)
{
    if (step)
        step->item_count = index + 1;
    return step && (step->names.count || step->any);
}

/* The token is the member's key, or the first of an item. */
static bool walk_member(struct walk *walk, struct place parent, uint64_t index, bool is_row)
{
    struct sb_text *path = &walk->rows->path;
    struct place place = parent;
    struct sb_span name = {walk->token.text, walk->token.length};
    bool is_key = walk->token.kind == SB_JSON_KEY;
    bool collects = is_key && parent.column && parent.column->members_slot != SB_NOT_FOUND;
    size_t path_length = path->length, name_start = collects ? parent.column->key.length : 0;
    char digits[20];
    if (is_key || (asks_for_items(parent.field, index) + asks_for_items(parent.path, index) +
                   asks_for_items(parent.column, index))) {
        name = is_key ? name : spell_index(index, digits);
        if (!follow(walk, &place.field, name) || !follow(walk, &place.path, name) ||
            !follow(walk, &place.column, name))
            return false;
    } else {
        place = (struct place){0};
    }
    bool is_on_spine = place.path && parent.path && place.path == parent.path->spine;
    if (is_on_spine) {
        sb_text_add(path, "/", 1);
        sb_text_add(path, name.text, name.length);
        set_key(walk, place.path, name);
    }
    if (collects)
        sb_dictionary_add_part(&parent.column->key, name.text, name.length);
    if (is_key && !scan(walk))
        return false;
    if (collects)
        add_member(walk, parent.column, name_start);
    struct sb_json_step *counter = parent.column ? parent.column : parent.field;
    if (counter && walk->token.kind == SB_JSON_NUMBER)
        counter->number_count++;
    if (is_row)
        walk->rows->index = index;
    bool ok = is_row ? walk_row(walk, place) : walk_value(walk, place, false);
    if (is_on_spine) {
        path->length = path_length;
        set_key(walk, place.path, sb_span_of(""));
    }
    return ok;
}

/* An element that lacks the rest of `records` is a row without values, so that it is not lost. */
static void check_branch(struct walk *walk, const struct sb_json_step *step, uint64_t line)
{
    bool goes_on = step->spine == step->any ? step->kind >= SB_VALUE_OBJECT
                                            : step->spine->parent_visit == step->visits;
    if (goes_on || (step->owner == walk->steps.path && !walk->layout->is_lines))
        return;
    clear_row(walk->rows);
    walk->rows->line = line;
    walk->rows->index = SB_NO_INDEX;
    take_row(walk);
}

static bool skip_value(struct walk *walk)
{
    unsigned depth = walk->scanner.depth;
    while (walk->scanner.depth >= depth)
        if (!scan(walk))
            return false;
    return true;
}

/* Reads the value whose first token was just read. */
static bool walk_value(struct walk *walk, struct place place, bool is_row)
{
    enum sb_json_token_kind kind = walk->token.kind;
    uint64_t line = walk->token.line;
    bool has_rows = !is_row && place.path && place.path == walk->steps.records;
    if (has_rows && kind != SB_JSON_ARRAY && walk->is_wild) {
        walk->rows->index = SB_NO_INDEX;
        return walk_row(walk, place);
    }
    if (place.field)
        arrive(walk, place.field, false);
    if (place.path)
        arrive(walk, place.path, true);
    if (place.column)
        arrive(walk, place.column, false);
    if (kind == SB_JSON_OBJECT || kind == SB_JSON_ARRAY) {
        if (!place.field && !place.path && !place.column)
            return skip_value(walk);
        uint64_t index = 0;
        do {
            if (!scan(walk))
                return false;
            if (walk->token.kind == SB_JSON_CLOSE)
                break;
            if (!walk_member(walk, place, index++, has_rows && kind == SB_JSON_ARRAY))
                return false;
        } while (true);
    }
    if (place.path && place.path->spine)
        check_branch(walk, place.path, line);
    return true;
}

static bool walk_documents(struct walk *walk)
{
    struct sb_json_steps *steps = &walk->steps;
    struct place root = {steps->document, steps->records ? steps->path : NULL, NULL};
    uint64_t skipped = 0;
    sb_json_scanner_release(&walk->scanner);
    if (!sb_lines_seek_start(walk->rows->stream, walk->layout, &skipped, walk->error))
        return false;
    walk->scanner =
        (struct sb_json_scanner){walk->rows->stream, .is_lenient = true,
                                 .takes_several = walk->layout->is_lines, .newlines = skipped};
    bool ok;
    while ((ok = scan(walk)) && walk->token.kind != SB_JSON_END &&
           (ok = walk_value(walk, root, false)))
        ;
    if (!ok)
        sb_advise_on_json(walk->rows, &walk->token, skipped, walk->error);
    return ok;
}

static bool check_records(struct walk *walk)
{
    const struct sb_json_step *records = walk->steps.records;
    struct sb_excerpt shown = sb_excerpt(walk->layout->records);
    const struct sb_json_step *last = walk->steps.path;
    while (last->spine && last->spine->visits)
        last = last->spine;
    if (!records->visits && !(last->spine == last->any && last->kind >= SB_VALUE_OBJECT))
        return SB_FAIL(
            walk->error, SB_ERROR_EVIDENCE, "'records' is '%s', but %s", shown.text,
            sb_json_steps_explain(&walk->steps, walk->steps.path, walk->layout->records));
    return walk->is_wild || !records->visits || records->kind == SB_VALUE_LIST ||
           SB_FAIL(walk->error, SB_ERROR_EVIDENCE,
                   "'records' is '%s', which is not a list; point it at a list of objects, or add "
                   "/* for each member of an object",
                   shown.text);
}

static bool walk_file(struct walk *walk)
{
    walk->is_collecting = walk->steps.has_outer_values;
    if (walk->is_collecting && !walk_documents(walk))
        return false;
    for (struct sb_json_step *step = walk->steps.newest; step; step = step->older) {
        step->visits = step->parent_visit = 0;
        step->keys = (struct sb_strings){0};
    }
    walk->is_collecting = false;
    if (!walk_documents(walk))
        return false;
    explain_absent_slots(walk, SB_REACH_DOCUMENT);
    return !walk->steps.records || check_records(walk);
}

bool sb_rows_read_json(struct sb_rows *rows, struct sb_error *error)
{
    const struct sb_layout *layout = &rows->source->layout;
    struct walk walk = {rows, layout, .error = error};
    sb_json_steps_build(&walk.steps, rows->source, rows->values, &rows->arena);
    const struct sb_json_step *records = walk.steps.records;
    bool has_star = records && records->owner != walk.steps.path;
    walk.is_wild = has_star || (layout->is_lines && records == walk.steps.path);
    walk.takes_scalars = has_star || walk.steps.record->slot != SB_NOT_FOUND;

    bool ok = walk_file(&walk);
    for (struct sb_json_step *step = walk.steps.newest; step; step = step->older) {
        struct sb_value *value = step->text.data ? &rows->values[step->slot] : NULL;
        if (value && value->kind) /* a field outlives the walk */
            value->text = sb_arena_copy(&rows->arena, value->text, value->length);
        sb_text_release(&step->text);
        sb_text_release(&step->key);
    }
    sb_json_scanner_release(&walk.scanner);
    return ok;
}
