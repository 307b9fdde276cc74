#include <ctype.h>
#include <string.h>

#include "contract/model.h"
#include "contract/pointer.h"

const char *const sb_stated_formats[] = {"csv", "json", "json-lines", "text", NULL};

bool sb_contract_check_path(const char *path, struct sb_error *error)
{
    if (*path == '/')
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "the path is absolute; write it relative to {work}, or set \"external\": "
                       "true on an artifact that lies elsewhere");
    bool names_file = false;
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        if (length == 2 && sb_string_starts_with(path, ".."))
            return SB_FAIL(error, SB_ERROR_INPUT,
                           "the path must stay inside {work}; remove '..', or set \"external\": "
                           "true on an artifact that lies elsewhere");
        names_file = !path[length] && strcmp(path, ".") != 0;
    }
    return names_file || SB_FAIL(error, SB_ERROR_INPUT, "the path must name a file in {work}");
}

struct sb_location sb_location_of(const char *name, bool external, struct sb_arena *arena)
{
    enum sb_origin origin = external                      ? SB_ORIGIN_EXTERNAL
                            : strcmp(name, "stdout") == 0 ? SB_ORIGIN_STDOUT
                            : strcmp(name, "stderr") == 0 ? SB_ORIGIN_STDERR
                                                          : SB_ORIGIN_WORK;
    return (struct sb_location){origin, name, sb_path_join("", name, arena)};
}

bool sb_location_equal(const struct sb_location *a, const struct sb_location *b)
{
    return a->origin == b->origin && strcmp(a->path, b->path) == 0;
}

static bool can_share(const struct sb_layout *a, const struct sb_layout *b)
{
    if (a->format != b->format || a->skip_lines != b->skip_lines || a->text != b->text ||
        a->is_lines != b->is_lines || !sb_same_text(a->skip_until, b->skip_until) ||
        !sb_same_text(a->thousands, b->thousands))
        return false;
    if (a->format == SB_FORMAT_CSV)
        return *a->delimiter == *b->delimiter;
    return !a->records || !b->records || strcmp(a->records, b->records) == 0;
}

struct sb_source *sb_source_for(struct sb_contract *contract, const struct sb_location *location,
                                const struct sb_layout *layout)
{
    struct sb_source **link = &contract->sources;
    while (*link && !(can_share(&(*link)->layout, layout) &&
                      sb_location_equal(&(*link)->location, location)))
        link = &(*link)->next;
    if (!*link) {
        *link = sb_arena_alloc(&contract->arena, 1, sizeof **link);
        **link = (struct sb_source){*location, *layout, .columns.arena = &contract->arena};
    }
    if (layout->records)
        (*link)->layout.records = layout->records;
    return *link;
}

void sb_column_key(enum sb_format format, struct sb_span name, struct sb_text *key)
{
    sb_text_truncate(key, 0);
    if (format == SB_FORMAT_JSON && sb_span_is_one_of(name, "."))
        return;
    if (format == SB_FORMAT_JSON && !sb_span_starts_with(name, "/") &&
        !sb_span_starts_with(name, "$/")) {
        sb_text_puts(key, "/");
        for (const char *at = name.text; at < name.text + name.length; at++)
            if (*at == '~' || *at == '/')
                sb_text_puts(key, *at == '~' ? "~0" : "~1");
            else
                sb_text_add(key, at, 1);
        return;
    }
    if (format == SB_FORMAT_CSV)
        name = sb_span_trim(name);
    sb_text_add(key, name.text, name.length);
    for (size_t i = 0; format == SB_FORMAT_CSV && i < key->length; i++)
        key->data[i] = (char)tolower((unsigned char)key->data[i]);
}

size_t sb_source_find_column(const struct sb_source *source, struct sb_span heading)
{
    struct sb_text key = {0};
    sb_column_key(SB_FORMAT_CSV, heading, &key);
    size_t slot = sb_dictionary_find(&source->columns, sb_text_string(&key), key.length);
    sb_text_release(&key);
    return slot;
}

static size_t add_slot(struct sb_source *source, struct sb_slot slot)
{
    struct sb_text key = {0};
    struct sb_span name = sb_span_of(slot.name);
    if (slot.reach == SB_REACH_DOCUMENT) {
        sb_text_printf(&key, "#%s", slot.name); /* no key of a record starts so */
    } else {
        sb_column_key(source->layout.format, name, &key);
        bool is_json = source->layout.format == SB_FORMAT_JSON;
        slot.reach = is_json && sb_span_starts_with(name, "$/") ? SB_REACH_OUTSIDE : SB_REACH_ROW;
        slot.takes_members =
            is_json && *name.text == '/' && strcmp(strrchr(name.text, '/'), "/*") == 0;
    }
    size_t number = sb_dictionary_add(&source->columns, sb_text_string(&key), key.length);
    if (number == source->slot_count)
        *SB_ARENA_PUSH(source->columns.arena, source->slots, source->slot_count) = slot;
    if (source->slots[number].is_guess && !slot.is_guess)
        source->slots[number] = slot;
    source->slots[number].optional &= slot.optional;
    sb_text_release(&key);
    return number;
}

/* Each star of a column outside the records must be one that `records` has too. */
static bool check_outer(const char *pointer, const char *records, struct sb_error *error)
{
    const char *last_star = NULL;
    for (const char *at = pointer; (at = strstr(at, "/*")) != NULL; at += 2)
        last_star = !at[2] || at[2] == '/' ? at + 2 : last_star;
    return !last_star ||
           (records && strncmp(pointer, records, (size_t)(last_star - pointer)) == 0) ||
           SB_FAIL(error, SB_ERROR_INPUT,
                   "up to its last '*', the pointer must be as in 'records'");
}

size_t sb_source_column(struct sb_source *source, const char *name, bool optional,
                        const cJSON *node, struct sb_faults *faults)
{
    struct sb_error error;
    bool is_outer = sb_string_starts_with(name, "$/");
    if (source->layout.format == SB_FORMAT_JSON && (*name == '/' || is_outer) &&
        !(sb_pointer_check(name + is_outer, &error) &&
          (!is_outer || check_outer(name + 1, source->layout.records, &error))))
        sb_faults_add(faults, node, "%s", error.message);
    return add_slot(source, (struct sb_slot){.name = name, .optional = optional});
}

size_t sb_source_field(struct sb_source *source, const char *pointer, const cJSON *node,
                       struct sb_faults *faults)
{
    struct sb_error error;
    if (!sb_pointer_check(pointer, &error))
        sb_faults_add(faults, node, "%s", error.message);
    return add_slot(source, (struct sb_slot){.name = pointer, .reach = SB_REACH_DOCUMENT});
}

size_t sb_source_guess(struct sb_source *source, const char *name, bool is_field)
{
    return add_slot(source, (struct sb_slot){name, is_field ? SB_REACH_DOCUMENT : SB_REACH_ROW,
                                             .optional = true, .is_guess = true});
}

static void add_conditions(struct sb_filter *filter, const cJSON *object, bool excludes,
                           struct sb_source *source, struct sb_faults *faults)
{
    struct sb_arena *arena = source->columns.arena;
    SB_JSON_EACH (member, object) {
        struct sb_condition *condition = SB_ARENA_PUSH(arena, filter->conditions, filter->count);
        condition->slot = sb_source_column(source, member->string, false, member, faults);
        condition->excludes = excludes;
        condition->values.likeness = SB_LIKE_IN_SPELLING;
        sb_value_set_read(&condition->values, member, false, arena, faults);
        if (!condition->values.spellings.count)
            sb_faults_add(faults, member, "the list is empty, so no row can match");
    }
}

void sb_filter_read(struct sb_filter *filter, const cJSON *where, const cJSON *except,
                    struct sb_source *source, struct sb_faults *faults)
{
    add_conditions(filter, where, false, source, faults);
    add_conditions(filter, except, true, source, faults);
}

bool sb_label_check(const char *text, struct sb_error *error)
{
    struct sb_text printable = {0};
    sb_text_add_printable(&printable, text, strlen(text));
    bool ok = *text && printable.length == strlen(text);
    sb_text_release(&printable);
    return ok || SB_FAIL(error, SB_ERROR_INPUT, "must be printable text, and not empty");
}

bool sb_delimiter_check(const char *delimiter, struct sb_error *error)
{
    return (strlen(delimiter) == 1 && !strchr("\"\r\n", *delimiter)) ||
           SB_FAIL(error, SB_ERROR_INPUT,
                   "must be one ASCII character, such as \";\" or \"\\t\", and neither a quote nor "
                   "a line break; got '%s'",
                   sb_excerpt(delimiter).text);
}

void sb_refuse_keys(const cJSON *object, const char *const *keys, const char *why,
                    struct sb_faults *faults)
{
    for (; *keys; keys++)
        if (sb_json_get(object, *keys))
            sb_faults_add(faults, sb_json_get(object, *keys), "'%s' %s", *keys, why);
}
