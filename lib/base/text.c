#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LISTED_ITEMS = 40,
    LONGEST_HINTED_WORD = 100,
};

static char *reserve(struct sb_text *text, size_t more)
{
    if (text->capacity - text->length <= more) {
        text->capacity = 2 * text->capacity + more + 64;
        text->data = sb_memory_resize(text->data, text->capacity, 1);
    }
    return text->data + text->length;
}

void sb_text_add(struct sb_text *text, const char *bytes, size_t length)
{
    char *end = reserve(text, length);
    if (length)
        memcpy(end, bytes, length);
    end[length] = '\0';
    text->length += length;
}

void sb_text_puts(struct sb_text *text, const char *string)
{
    sb_text_add(text, string, strlen(string));
}

void sb_text_vprintf(struct sb_text *text, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, arguments);
    if (length >= 0) {
        vsnprintf(reserve(text, (size_t)length), (size_t)length + 1, format, again);
        text->length += (size_t)length;
    }
    va_end(again);
}

void sb_text_printf(struct sb_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    sb_text_vprintf(text, format, arguments);
    va_end(arguments);
}

void sb_text_separate(struct sb_text *text, const char *separator)
{
    if (text->length)
        sb_text_puts(text, separator);
}

/* The length of the character that starts here, or 0 if RFC 3629 forbids it. */
static size_t character_length(const char *bytes, size_t length)
{
    const unsigned char *at = (const unsigned char *)bytes;
    if (at[0] < 0x80)
        return 1;
    size_t size = at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : 4;
    if (at[0] < 0xc2 || at[0] > 0xf4 || length < size)
        return 0;
    int low = at[0] == 0xe0 ? 0xa0 : at[0] == 0xf0 ? 0x90 : 0x80;
    int high = at[0] == 0xed ? 0x9f : at[0] == 0xf4 ? 0x8f : 0xbf;
    if (at[1] < low || at[1] > high)
        return 0;
    for (size_t i = 2; i < size; i++)
        if ((at[i] & 0xc0) != 0x80)
            return 0;
    return size;
}

static unsigned code_point(const char *bytes, size_t size)
{
    unsigned point = (unsigned char)bytes[0] & (size == 1 ? 0x7fU : 0x7fU >> size);
    for (size_t i = 1; i < size; i++)
        point = point << 6 | ((unsigned char)bytes[i] & 0x3fU);
    return point;
}

size_t sb_utf8_read(const char *bytes, size_t length, unsigned *point)
{
    size_t size = character_length(bytes, length);
    *point = size ? code_point(bytes, size) : 0;
    return size;
}

/* The C0 and C1 controls, and the characters that reorder or break a line. */
static bool is_control(unsigned point)
{
    return point < 0x20 || (point >= 0x7f && point < 0xa0) || point == 0x61c || point == 0x200e ||
           point == 0x200f || (point >= 0x2028 && point <= 0x202e) ||
           (point >= 0x2066 && point <= 0x2069);
}

/* CI runners obey "##[", "##vso[" and "##teamcity[" anywhere in a line. */
static bool starts_runner_command(const char *bytes, size_t length)
{
    size_t at = 2;
    if (length < 3 || bytes[0] != '#' || bytes[1] != '#')
        return false;
    while (at < length && isalpha((unsigned char)bytes[at]))
        at++;
    return at < length && bytes[at] == '[';
}

/* Like character_length, but 0 too for what a terminal or a CI runner would act on. */
static size_t printable_length(const char *bytes, size_t length)
{
    size_t size = character_length(bytes, length);
    return !size || is_control(code_point(bytes, size)) || starts_runner_command(bytes, length)
               ? 0
               : size;
}

/* GitHub's runner obeys "::NAME" after any blanks at the start of a line. Returns where that is in
 * this line, or `length`. */
static size_t find_line_command(const char *bytes, size_t length)
{
    size_t at = 0;
    while (at < length && bytes[at] != '\n' && !isgraph((unsigned char)bytes[at]))
        at++;
    return length - at > 2 && bytes[at] == ':' && bytes[at + 1] == ':' &&
                   isalpha((unsigned char)bytes[at + 2])
               ? at
               : length;
}

typedef size_t measure_character(const char *bytes, size_t length);

static size_t accepted_prefix(const char *bytes, size_t length, measure_character *measure)
{
    size_t at = 0;
    for (size_t size; at < length && (size = measure(bytes + at, length - at)) != 0;)
        at += size;
    return at;
}

static void add_escaped(struct sb_text *text, const char *bytes, size_t length,
                        measure_character *measure)
{
    for (size_t at = 0;; at++) {
        size_t run = accepted_prefix(bytes + at, length - at, measure);
        sb_text_add(text, bytes + at, run);
        at += run;
        if (at == length)
            return;
        sb_text_printf(text, "\\x%02X", (unsigned char)bytes[at]);
    }
}

bool sb_utf8_is_valid(const char *bytes, size_t length)
{
    return accepted_prefix(bytes, length, character_length) == length;
}

void sb_text_add_printable(struct sb_text *text, const char *bytes, size_t length)
{
    add_escaped(text, bytes, length, printable_length);
}

void sb_text_add_line(struct sb_text *text, const char *bytes, size_t length)
{
    size_t command = find_line_command(bytes, length);
    sb_text_add_printable(text, bytes, command);
    if (command == length)
        return;
    sb_text_puts(text, "\\x3A");
    sb_text_add_printable(text, bytes + command + 1, length - command - 1);
}

char *sb_printable_vprintf(struct sb_arena *arena, const char *format, va_list arguments)
{
    struct sb_text raw = {0}, printable = {0};
    sb_text_vprintf(&raw, format, arguments);
    sb_text_add_line(&printable, sb_text_string(&raw), raw.length);
    sb_text_release(&raw);
    return sb_text_finish(&printable, arena);
}

void sb_text_add_json(struct sb_text *text, const char *json, size_t length)
{
    for (size_t at = 0, size; at < length; at += size) {
        size = accepted_prefix(json + at, length - at, printable_length);
        size_t acting = size || json[at] == '\n' ? 0 : character_length(json + at, length - at);
        size = size ? size : acting ? acting : 1;
        if (acting)
            sb_text_printf(text, "\\u%04x", code_point(json + at, size));
        else
            sb_text_add(text, json + at, size);
    }
}

void sb_text_add_utf8(struct sb_text *text, const char *bytes, size_t length)
{
    add_escaped(text, bytes, length, character_length);
}

void sb_text_add_shell_word(struct sb_text *text, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+=/.,:@%";
    size_t length = strlen(word);
    if (length && strspn(word, plain) == length) {
        sb_text_add(text, word, length);
        return;
    }
    sb_text_puts(text, "'");
    for (size_t at = 0, command = length, size; at < length; at += size ? size : 1) {
        size = word[at] == '\n' || word[at] == '\t' ? 1 : printable_length(word + at, length - at);
        if (word[at] == '\n')
            command = at + 1 + find_line_command(word + at + 1, length - at - 1);
        if (word[at] == '\'')
            sb_text_puts(text, "'\\''");
        else if (at == command || (word[at] == '#' && !size))
            sb_text_printf(text, "%c''", word[at]);
        else if (size)
            sb_text_add(text, word + at, size);
        else /* The shell makes the byte, so that the terminal never sees it. */
            sb_text_printf(text, "'\"$(printf '\\%03o')\"'", (unsigned char)word[at]);
    }
    sb_text_puts(text, "'");
}

const char *sb_text_string(const struct sb_text *text)
{
    return text->data ? text->data : "";
}

void sb_text_truncate(struct sb_text *text, size_t length)
{
    if (length < text->length) {
        text->length = length;
        text->data[length] = '\0';
    }
}

char *sb_text_finish(struct sb_text *text, struct sb_arena *arena)
{
    char *string = sb_arena_copy(arena, sb_text_string(text), text->length);
    sb_text_release(text);
    return string;
}

void sb_text_release(struct sb_text *text)
{
    free(text->data);
    *text = (struct sb_text){0};
}

struct sb_excerpt sb_excerpt_bytes(const char *bytes, size_t length)
{
    struct sb_excerpt excerpt;
    size_t at = 0, used = 0;
    while (at < length && used < sizeof excerpt.text - sizeof "\\xNN...") {
        size_t size = printable_length(bytes + at, length - at);
        if (size)
            memcpy(excerpt.text + used, bytes + at, size);
        else
            snprintf(excerpt.text + used, sizeof "\\xNN", "\\x%02X", (unsigned char)bytes[at]);
        used += size ? size : 4;
        at += size ? size : 1;
    }
    snprintf(excerpt.text + used, sizeof excerpt.text - used, "%s", at < length ? "..." : "");
    return excerpt;
}

struct sb_excerpt sb_excerpt(const char *string)
{
    return sb_excerpt_bytes(string, strnlen(string, sizeof(struct sb_excerpt)));
}

bool sb_string_starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

void sb_strings_add(struct sb_strings *list, const char *string, struct sb_arena *arena)
{
    *SB_ARENA_PUSH(arena, list->items, list->count) = string;
}

struct sb_strings sb_strings_join(const struct sb_strings *front, const char *const *rest,
                                  struct sb_arena *arena)
{
    struct sb_strings all = {0};
    for (size_t i = 0; front && i < front->count; i++)
        sb_strings_add(&all, front->items[i], arena);
    for (; *rest; rest++)
        sb_strings_add(&all, *rest, arena);
    return all;
}

bool sb_strings_contain(const struct sb_strings *list, const char *string)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], string) == 0)
            return true;
    return false;
}

const char *sb_settings_get(const struct sb_strings *settings, const char *name)
{
    for (size_t i = settings->count, length = strlen(name); i--;)
        if (strncmp(settings->items[i], name, length) == 0 && settings->items[i][length] == '=')
            return settings->items[i] + length + 1;
    return NULL;
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void sb_strings_sort(struct sb_strings *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare_strings);
}

void sb_strings_sort_unique(struct sb_strings *list)
{
    if (!list->count)
        return;
    sb_strings_sort(list);
    size_t kept = 1;
    for (size_t i = 1; i < list->count; i++)
        if (strcmp(list->items[i], list->items[kept - 1]) != 0)
            list->items[kept++] = list->items[i];
    list->items[kept] = NULL;
    list->count = kept;
}

void sb_text_add_list(struct sb_text *text, const struct sb_strings *list)
{
    for (size_t i = 0; i < list->count && i < LISTED_ITEMS; i++)
        sb_text_printf(text, "%s%s", i ? ", " : "", sb_excerpt(list->items[i]).text);
    if (list->count > LISTED_ITEMS)
        sb_text_printf(text, " and %zu more", list->count - LISTED_ITEMS);
    if (!list->count)
        sb_text_puts(text, "(none)");
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Insertions, deletions, replacements and swaps of neighbours; letter case is free. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][LONGEST_HINTED_WORD + 1] = {{0}};
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            row[j] = smaller(smaller(above[j], row[j - 1]) + 1,
                             above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                row[j] = smaller(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void sb_text_add_hint(struct sb_text *text, const char *word, const struct sb_strings *known)
{
    size_t length = strlen(word);
    size_t too_far = length < 5 ? 2 : length < 10 ? 3 : 4;
    const char *nearest = NULL;
    for (size_t i = 0; i < known->count && length <= LONGEST_HINTED_WORD; i++) {
        size_t other = strlen(known->items[i]);
        if (other > LONGEST_HINTED_WORD || other >= length + too_far || length >= other + too_far)
            continue;
        size_t distance = edit_distance(word, length, known->items[i], other);
        if (distance < too_far) {
            too_far = distance;
            nearest = known->items[i];
        }
    }
    if (nearest) {
        sb_text_printf(text, "did you mean '%s'?", sb_excerpt(nearest).text);
    } else {
        sb_text_puts(text, "expected one of: ");
        sb_text_add_list(text, known);
    }
}
