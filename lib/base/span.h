/* Pieces of a text that belongs to something else. */
#ifndef SB_BASE_SPAN_H
#define SB_BASE_SPAN_H

#include <stdbool.h>
#include <string.h>

/* Bytes that need not end in NUL. */
struct sb_span {
    const char *text;
    size_t length;
};

static inline struct sb_span sb_span_of(const char *string)
{
    return (struct sb_span){string, strlen(string)};
}

static inline struct sb_span sb_span_between(const char *start, const char *end)
{
    return (struct sb_span){start, (size_t)(end - start)};
}

static inline const char *sb_span_end(struct sb_span span)
{
    return span.text + span.length;
}

/* Without its first `count` bytes, of which it has that many. */
static inline struct sb_span sb_span_from(struct sb_span span, size_t count)
{
    return count ? (struct sb_span){span.text + count, span.length - count} : span;
}

static inline bool sb_span_starts_with(struct sb_span span, const char *start)
{
    return span.length >= strlen(start) && memcmp(span.text, start, strlen(start)) == 0;
}

/* Moves past `start`, if it starts so. */
static inline bool sb_span_take(struct sb_span *span, const char *start)
{
    bool starts = sb_span_starts_with(*span, start);
    *span = sb_span_from(*span, starts ? strlen(start) : 0);
    return starts;
}

/* Moves past spaces, also those at which no line breaks, and returns how many there were. */
static inline size_t sb_span_take_blanks(struct sb_span *span)
{
    size_t count = 0;
    while (sb_span_take(span, " ") || sb_span_take(span, "\xc2\xa0") ||
           sb_span_take(span, "\xe2\x80\xaf"))
        count++;
    return count;
}

/* Without the spaces and tabs at both ends. */
static inline struct sb_span sb_span_trim(struct sb_span span)
{
    while (span.length && (*span.text == ' ' || *span.text == '\t'))
        span = (struct sb_span){span.text + 1, span.length - 1};
    while (span.length && (span.text[span.length - 1] == ' ' || span.text[span.length - 1] == '\t'))
        span.length--;
    return span;
}

static inline bool sb_span_has_digit(struct sb_span span)
{
    while (span.length && (unsigned)(*span.text - '0') > 9)
        span = sb_span_from(span, 1);
    return span.length;
}

/* `words` has a space between each two. */
static inline bool sb_span_is_one_of(struct sb_span span, const char *words)
{
    while (*words) {
        size_t same = 0;
        while (same < span.length && (unsigned char)words[same] > ' ' &&
               words[same] == span.text[same])
            same++;
        if (same == span.length && (!words[same] || words[same] == ' '))
            return true;
        while (*words && *words++ != ' ')
            continue;
    }
    return false;
}

#endif
