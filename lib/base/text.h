/* Growing strings, lists of strings, and ways to show text that came from outside. */
#ifndef SB_BASE_TEXT_H
#define SB_BASE_TEXT_H

#include <stdarg.h>
#include <stddef.h>

#include "core/arena.h"

/* Zero is an empty text. Once anything was added, `data` ends in NUL. */
struct sb_text {
    char *data;
    size_t length;
    size_t capacity;
};

void sb_text_add(struct sb_text *text, const char *bytes, size_t length);
void sb_text_puts(struct sb_text *text, const char *string);
void sb_text_printf(struct sb_text *text, const char *format, ...) SB_PRINTF(2, 3);
void sb_text_vprintf(struct sb_text *text, const char *format, va_list arguments) SB_PRINTF(2, 0);

/* Adds `separator` unless the text is empty. */
void sb_text_separate(struct sb_text *text, const char *separator);

/* Adds bytes as one line of UTF-8 that a terminal or a CI runner only displays. These become \xNN:
 * control characters, those that reorder a line, bytes that are not UTF-8, and the start of "##[".
 */
void sb_text_add_printable(struct sb_text *text, const char *bytes, size_t length);

/* The same for text that may start a line, where "::error::" is a command too. */
void sb_text_add_line(struct sb_text *text, const char *bytes, size_t length);

/* Adds printed JSON without tabs, with \uNNNN for what is not printable in its strings. */
void sb_text_add_json(struct sb_text *text, const char *json, size_t length);

/* Formats into the arena, and makes the result printable in that way. */
char *sb_printable_vprintf(struct sb_arena *arena, const char *format, va_list arguments)
    SB_PRINTF(2, 0);

/* Adds bytes as UTF-8: those that are not become \xNN, and control characters stay. */
void sb_text_add_utf8(struct sb_text *text, const char *bytes, size_t length);

/* Adds a word so that a POSIX shell reads it back unchanged. */
void sb_text_add_shell_word(struct sb_text *text, const char *word);

/* Never NULL; valid until the text changes. */
const char *sb_text_string(const struct sb_text *text) __attribute__((returns_nonnull));
void sb_text_truncate(struct sb_text *text, size_t length);

/* Moves the contents into the arena and releases the text. */
char *sb_text_finish(struct sb_text *text, struct sb_arena *arena) __attribute__((returns_nonnull));
void sb_text_release(struct sb_text *text);

/* The start of some bytes, printable and with "..." if cut, for quoting in a message:
 * printf("got '%s'", sb_excerpt(cell).text). */
struct sb_excerpt {
    char text[256];
};
struct sb_excerpt sb_excerpt(const char *string);
struct sb_excerpt sb_excerpt_bytes(const char *bytes, size_t length);

bool sb_utf8_is_valid(const char *bytes, size_t length);

/* Gives the first character of at least one byte. Returns its length, or 0 if it is not valid. */
size_t sb_utf8_read(const char *bytes, size_t length, unsigned *point);
bool sb_string_starts_with(const char *string, const char *prefix);

/* Zero is an empty list. Unless it is empty, items[count] is NULL, as exec wants it. */
struct sb_strings {
    const char **items;
    size_t count;
};

/* Keeps the pointer, not a copy. */
void sb_strings_add(struct sb_strings *list, const char *string, struct sb_arena *arena);
bool sb_strings_contain(const struct sb_strings *list, const char *string);

/* A new list of `front`, which may be NULL, and then of the strings up to a NULL. */
struct sb_strings sb_strings_join(const struct sb_strings *front, const char *const *rest,
                                  struct sb_arena *arena);

/* In a list of NAME=VALUE, the last value of that name, or NULL. */
const char *sb_settings_get(const struct sb_strings *settings, const char *name);

/* Sorts by bytes, and for `_unique` drops repeats. Nothing may be added after `_unique`. */
void sb_strings_sort(struct sb_strings *list);
void sb_strings_sort_unique(struct sb_strings *list);

/* Adds "a, b, c", and "and N more" in place of the rest of a long list. */
void sb_text_add_list(struct sb_text *text, const struct sb_strings *list);

/* Adds "did you mean 'x'?" if `word` is a near miss of one of `known`, and else "expected one of:"
 * with the list. */
void sb_text_add_hint(struct sb_text *text, const char *word, const struct sb_strings *known);

#endif
