#include "secret/masks.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

enum {
    SHORTEST_VALUE = 4,
    SHORTEST_PART = 6,
    SHORTEST_LINE = 16,
};

static bool all_are(struct sb_span value, const char *bytes)
{
    for (size_t i = 0; i < value.length; i++)
        if (!strchr(bytes, value.text[i]))
            return false;
    return true;
}

static bool could_be_word_or_number(struct sb_span value)
{
    return value.length < SHORTEST_PART || all_are(value, "0123456789.") ||
           (value.length < 12 && all_are(value, "abcdefghijklmnopqrstuvwxyz"));
}

bool sb_secret_is_distinct(struct sb_span value)
{
    return !could_be_word_or_number(value) || value.length >= 16;
}

/* The first of the values from `low` to `high` whose byte at `depth` is not below `byte`. */
static size_t bound(const struct sb_masks *masks, size_t low, size_t high, size_t depth, int byte)
{
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if ((unsigned char)masks->values.items[middle][depth] < byte)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void insert(struct sb_masks *masks, const char *bytes, size_t length)
{
    struct sb_strings *values = &masks->values;
    size_t low = 0, high = values->count;
    if (length < SHORTEST_VALUE || memchr(bytes, '\0', length) ||
        all_are((struct sb_span){bytes, length}, "* "))
        return;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int order = strncmp(values->items[middle], bytes, length);
        if (!order && !values->items[middle][length])
            return;
        *(order < 0 ? &low : &high) = middle + (order < 0);
    }
    const char *value = sb_arena_copy(&masks->arena, bytes, length);
    sb_strings_add(values, value, &masks->arena);
    memmove((void *)&values->items[low + 1], (void *)&values->items[low],
            (values->count - 1 - low) * sizeof *values->items);
    values->items[low] = value;
}

static void insert_text(struct sb_masks *masks, struct sb_text *form)
{
    insert(masks, form->data, form->length);
    sb_text_release(form);
}

/* How programs commonly write a value: a byte of `special` becomes the text of the same number. */
static const struct {
    const char *special, *texts[5];
    enum {
        AS_IS,
        PERCENT,
        UNICODE
    } others;
} spellings[] = {
    {"", {0}, PERCENT},
    {"/", {"/"}, PERCENT},
    {" ", {"+"}, PERCENT},
    {"\"\\", {"\\\"", "\\\\"}, AS_IS},
    {"\"\\", {"\\\"", "\\\\"}, UNICODE},
    {"\"\\/", {"\\\"", "\\\\", "\\/"}, UNICODE},
    {"\"\\&<>", {"\\\"", "\\\\", "\\u0026", "\\u003c", "\\u003e"}, AS_IS},
    {"&<>", {"&amp;", "&lt;", "&gt;"}, AS_IS},
    {"&<>\"", {"&amp;", "&lt;", "&gt;", "&quot;"}, AS_IS},
    {"\"", {"\"\""}, AS_IS},
    {"'", {SB_QUOTE_ESCAPED}, AS_IS},
    {"'", {SB_QUOTE_QUOTED}, AS_IS},
};

static void insert_spellings(struct sb_masks *masks, struct sb_span value)
{
    const unsigned char *bytes = (const unsigned char *)value.text;
    struct sb_text form = {0};
    insert(masks, value.text, value.length);
    for (size_t i = 0; i < SB_COUNT(spellings); i++) {
        for (size_t at = 0, size; at < value.length; at += size) {
            const char *special = bytes[at] ? strchr(spellings[i].special, bytes[at]) : NULL;
            unsigned point = 0;
            size = spellings[i].others == UNICODE
                       ? sb_utf8_read(value.text + at, value.length - at, &point)
                       : 1;
            size = size ? size : 1;
            if (special)
                sb_text_puts(&form, spellings[i].texts[special - spellings[i].special]);
            else if (spellings[i].others == PERCENT && !isalnum(bytes[at]) &&
                     !strchr("-._~", bytes[at]))
                sb_text_printf(&form, "%%%02X", bytes[at]);
            else if (point > 0x7f && point <= 0xffff)
                sb_text_printf(&form, "\\u%04x", point);
            else
                sb_text_add(&form, value.text + at, size);
        }
        insert_text(masks, &form);
    }
}

static bool starts_with(struct sb_span value, size_t at, const char *text)
{
    return value.length - at >= strlen(text) && memcmp(value.text + at, text, strlen(text)) == 0;
}

/* What a program gets if the value was written for a URL, or for a shell. */
static void insert_meanings(struct sb_masks *masks, struct sb_span value)
{
    struct sb_text form = {0};
    for (size_t i = 0; i < value.length; i++) {
        char byte = value.text[i];
        if (byte == '%' && i + 2 < value.length && isxdigit((unsigned char)value.text[i + 1]) &&
            isxdigit((unsigned char)value.text[i + 2])) {
            byte = (char)strtol((char[]){value.text[i + 1], value.text[i + 2], '\0'}, NULL, 16);
            i += 2;
        }
        sb_text_add(&form, &byte, 1);
    }
    insert_text(masks, &form);
    for (size_t i = 0; i < value.length; i++) {
        i += starts_with(value, i, SB_QUOTE_ESCAPED) ? strlen(SB_QUOTE_ESCAPED) - 1
             : starts_with(value, i, SB_QUOTE_QUOTED)
                 ? strlen(SB_QUOTE_QUOTED) - 1
                 : value.text[i] == '\\' && i + 1 < value.length;
        sb_text_add(&form, value.text + i, 1);
    }
    insert_text(masks, &form);
}

/* A value from a file or a web page often has a line's end or a blank, which programs drop. */
static struct sb_span trim(struct sb_span value)
{
    while (value.length && isspace((unsigned char)value.text[value.length - 1]))
        value.length--;
    while (value.length && isspace((unsigned char)*value.text))
        value = (struct sb_span){value.text + 1, value.length - 1};
    return value;
}

void sb_masks_add(struct sb_masks *masks, struct sb_span value)
{
    value = trim(value);
    insert_spellings(masks, value);
    insert_meanings(masks, value);
    /* A key in PEM form may be printed with other line ends, or with a prefix on each line. */
    for (size_t at = 0, length; at < value.length; at += length + 1) {
        const char *end = memchr(value.text + at, '\n', value.length - at);
        length = end ? (size_t)(end - value.text) - at : value.length - at;
        struct sb_span line = trim((struct sb_span){value.text + at, length});
        if (line.length >= SHORTEST_LINE)
            insert(masks, line.text, line.length);
    }
}

void sb_masks_add_environment(struct sb_masks *masks)
{
    struct sb_arena arena = {0};
    for (char **setting = environ; *setting; setting++) {
        size_t length = strcspn(*setting, "=");
        struct sb_secret_context context = {.name = sb_arena_copy(&arena, *setting, length)};
        struct sb_secret_spans found =
            sb_secrets_find(*setting + length + ((*setting)[length] == '='), &context, &arena);
        for (size_t i = 0; i < found.count; i++)
            if (sb_secret_is_distinct(found.items[i]))
                sb_masks_add(masks, found.items[i]);
    }
    sb_arena_release(&arena);
}

bool sb_masks_have_values(const struct sb_masks *masks)
{
    return masks && (masks->values.count || sb_masks_have_values(masks->more));
}

void sb_masks_release(struct sb_masks *masks)
{
    sb_arena_release(&masks->arena);
    *masks = (struct sb_masks){0};
}

/* Neither a letter or digit beside it, nor for a number the rest of one. */
static bool stands_alone(char before, struct sb_span value, struct sb_span after)
{
    bool is_number = isdigit((unsigned char)*value.text);
    return !isalnum((unsigned char)before) && !(is_number && before == '.') &&
           !(after.length && isalnum((unsigned char)*after.text)) &&
           !(is_number && after.length > 1 && *after.text == '.' &&
             isdigit((unsigned char)after.text[1]));
}

/* The length of the longest value that starts `text`. `is_open` is set if that may change with the
 * bytes that follow. A message may have cut a value short, and put "..." after it. */
static size_t match(const struct sb_masks *masks, char before, struct sb_span text, bool *is_open)
{
    size_t longest = masks->more ? match(masks->more, before, text, is_open) : 0;
    size_t low = 0, high = masks->values.count;
    for (size_t depth = 0; low < high; depth++) {
        struct sb_span value = {text.text, depth}, after = {text.text + depth, text.length - depth};
        bool is_whole = !masks->values.items[low][depth];
        bool is_plain = is_whole && !sb_secret_is_distinct(value);
        bool is_cut = depth >= SHORTEST_LINE / 2 && after.length >= 3 &&
                      memcmp(after.text, "...", 3) == 0 && sb_secret_is_distinct(value);
        *is_open |= (is_plain && after.length < 2 && (!after.length || *after.text == '.')) ||
                    (!after.length && high - low > is_whole);
        if (depth > longest &&
            (is_cut || (is_plain ? stands_alone(before, value, after) : is_whole)))
            longest = depth;
        if (!after.length || !*after.text)
            break;
        low = bound(masks, low, high, depth, (unsigned char)*after.text);
        high = bound(masks, low, high, depth, (unsigned char)*after.text + 1);
    }
    return longest;
}

static void add_span(struct sb_secret_spans *spans, struct sb_span span, struct sb_arena *arena)
{
    struct sb_span *last = spans->count ? &spans->items[spans->count - 1] : NULL;
    if (!last || last->text + last->length <= span.text)
        *SB_ARENA_PUSH(arena, spans->items, spans->count) = span;
    else if (span.text + span.length > last->text + last->length)
        last->length = (size_t)(span.text + span.length - last->text);
}

struct sb_secret_spans sb_masks_find(const struct sb_masks *masks, const char *text,
                                     struct sb_secret_spans found, struct sb_arena *arena)
{
    if (!sb_masks_have_values(masks))
        return found;
    struct sb_secret_spans all = {0};
    bool is_open = false;
    for (size_t at = 0, next = 0, length = strlen(text); at < length; at++) {
        struct sb_span rest = {text + at, length - at};
        if (next < found.count && found.items[next].text == rest.text)
            add_span(&all, found.items[next++], arena);
        rest.length = match(masks, (char)(at ? text[at - 1] : ' '), rest, &is_open);
        if (rest.length)
            add_span(&all, rest, arena);
    }
    return all;
}

char *sb_spans_hide(const char *text, struct sb_secret_spans spans, struct sb_arena *arena)
{
    struct sb_text shown = {0};
    for (size_t i = 0; i < spans.count; i++) {
        sb_text_add(&shown, text, (size_t)(spans.items[i].text - text));
        sb_text_puts(&shown, SB_HIDDEN);
        text = spans.items[i].text + spans.items[i].length;
    }
    sb_text_puts(&shown, text);
    return sb_text_finish(&shown, arena);
}

char *sb_masks_hide_values(const struct sb_masks *masks, const char *text, struct sb_arena *arena)
{
    return sb_spans_hide(text, sb_masks_find(masks, text, (struct sb_secret_spans){0}, arena),
                         arena);
}

char *sb_masks_hide(const struct sb_masks *masks, const char *text, struct sb_arena *arena)
{
    struct sb_secret_spans found = sb_secrets_find(text, &(struct sb_secret_context){0}, arena);
    return sb_spans_hide(text, sb_masks_find(masks, text, found, arena), arena);
}

static void hide_in_string(cJSON *string, struct sb_secret_spans found, void *masks)
{
    struct sb_arena arena = {0};
    found = sb_masks_find(masks, string->valuestring, found, &arena);
    if (found.count)
        sb_json_replace_text(string, sb_spans_hide(string->valuestring, found, &arena));
    sb_arena_release(&arena);
}

void sb_masks_hide_in_json(const struct sb_masks *masks, cJSON *node)
{
    sb_secrets_find_in_json(node, hide_in_string, (void *)masks);
}

/* The secret at the start of `text`, or in the URL whose "://" starts it; or an empty span. */
static struct sb_span next_secret(const struct sb_mask_filter *filter, char before,
                                  struct sb_span text, bool *is_open)
{
    struct sb_span found = {text.text, match(filter->masks, before, text, is_open)};
    if (found.length || *is_open || filter->is_binary ||
        memcmp(text.text, "://", text.length < 3 ? text.length : 3) != 0)
        return found;
    *is_open = text.length < 3;
    return *is_open ? found
                    : sb_secret_in_url((struct sb_span){text.text + 3, text.length - 3}, is_open);
}

void sb_mask_filter_feed(struct sb_mask_filter *filter, const char *bytes, size_t length,
                         struct sb_text *out)
{
    bool may_start[UCHAR_MAX + 1] = {[':'] = true};
    for (const struct sb_masks *masks = filter->masks; masks; masks = masks->more)
        for (size_t i = 0; i < masks->values.count;
             i = bound(masks, i, masks->values.count, 0,
                       (unsigned char)*masks->values.items[i] + 1))
            may_start[(unsigned char)*masks->values.items[i]] = true;
    sb_text_add(&filter->held, bytes, length);
    char *start = filter->held.data;
    const char *end = start + filter->held.length, *at = start, *copied = start;
    for (; at < end; at++) {
        bool is_open = false;
        if (!may_start[(unsigned char)*at])
            continue;
        struct sb_span found = next_secret(filter, (char)(at > start ? at[-1] : filter->before),
                                           (struct sb_span){at, (size_t)(end - at)}, &is_open);
        if (is_open && length)
            break;
        if (!found.length || all_are(found, "*"))
            continue;
        /* A known value may stand in a URL before its password. */
        struct sb_arena arena = {0};
        sb_text_add(out, copied, (size_t)(at - copied));
        if (found.text > at)
            sb_text_puts(out, sb_masks_hide_values(
                                  filter->masks,
                                  sb_arena_copy(&arena, at, (size_t)(found.text - at)), &arena));
        sb_arena_release(&arena);
        for (size_t stars = filter->is_binary ? found.length : strlen(SB_HIDDEN); stars; stars--)
            sb_text_puts(out, "*");
        filter->count++;
        copied = found.text + found.length;
        at = copied - 1;
    }
    sb_text_add(out, copied, (size_t)(at - copied));
    filter->before = (char)(at > start ? at[-1] : filter->before);
    memmove(start, at, (size_t)(end - at));
    sb_text_truncate(&filter->held, (size_t)(end - at));
}

void sb_mask_filter_release(struct sb_mask_filter *filter)
{
    sb_text_release(&filter->held);
}
