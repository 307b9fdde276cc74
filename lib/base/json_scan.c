#include "base/json_scan.h"

#include <cJSON.h>
#include <ctype.h>
#include <endian.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHUNK_BYTES = 64 * 1024,
    /* Zeroes follow the bytes that were read, so the inner loops need not look for the end. */
    PADDING_BYTES = 8,
};

enum expected {
    START,
    VALUE,
    VALUE_OR_CLOSE,
    KEY_OR_CLOSE,
    COLON,
    COMMA_OR_CLOSE,
};

/* Reads on, and keeps the bytes from `at`. Stops when those would pass the limit of a token. */
static bool refill(struct sb_json_scanner *scanner)
{
    size_t kept = scanner->end - scanner->at;
    if (kept > SB_JSON_MAX_TOKEN_BYTES)
        return false;
    if (kept && scanner->at)
        memmove(scanner->buffer, scanner->buffer + scanner->at, kept);
    if (scanner->capacity < kept + CHUNK_BYTES) {
        scanner->capacity = 2 * kept + CHUNK_BYTES;
        scanner->buffer = sb_memory_resize(scanner->buffer, scanner->capacity + PADDING_BYTES, 1);
    }
    scanner->buffer_offset += scanner->at;
    scanner->at = 0;
    scanner->end = kept + fread(scanner->buffer + kept, 1, CHUNK_BYTES, scanner->stream);
    memset(scanner->buffer + scanner->end, 0, PADDING_BYTES);
    return scanner->end > kept;
}

static inline int peek(struct sb_json_scanner *scanner, size_t ahead)
{
    while (scanner->at + ahead >= scanner->end)
        if (!refill(scanner))
            return EOF;
    return (unsigned char)scanner->buffer[scanner->at + ahead];
}

static int pass_space(struct sb_json_scanner *scanner)
{
    int byte;
    while ((byte = peek(scanner, 0)) == ' ' || byte == '\n' || byte == '\r' || byte == '\t') {
        size_t at = scanner->at + 1;
        if (byte == '\n') {
            scanner->newlines++;
            scanner->line_offset = scanner->buffer_offset + at;
        }
        while (scanner->buffer[at] == ' ')
            at++;
        scanner->at = at;
    }
    return byte;
}

/* Moves to the next byte that is not white space, places the token there and returns the byte. */
static inline int skip_space(struct sb_json_scanner *scanner, struct sb_json_token *token)
{
    int byte = (unsigned char)scanner->buffer[scanner->at];
    if (byte <= ' ')
        byte = pass_space(scanner);
    token->offset = scanner->buffer_offset + scanner->at;
    token->line = scanner->newlines + 1;
    token->column = token->offset - scanner->line_offset + 1;
    return byte;
}

static bool too_long(struct sb_error *error)
{
    return SB_FAIL(error, SB_ERROR_INPUT, "a value is longer than the limit of 16 MiB");
}

static bool ended_early(const struct sb_json_scanner *scanner, const char *wanted,
                        struct sb_error *error)
{
    if (ferror(scanner->stream))
        return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot read on");
    if (!feof(scanner->stream))
        return too_long(error);
    return SB_FAIL(error, SB_ERROR_INPUT, "expected %s, but the file ends", wanted);
}

static bool unexpected(struct sb_json_scanner *scanner, const char *wanted, struct sb_error *error)
{
    size_t length = 0;
    for (int byte; length < 80 && (byte = peek(scanner, length)) != EOF; length++)
        if (byte == '\n' || byte == '\r')
            break;
    if (!length)
        return ended_early(scanner, wanted, error);
    const char *found = scanner->buffer + scanner->at;
    bool wide = memchr(found, '\0', length) || (unsigned char)*found >= 0xfe;
    if (wide && scanner->buffer_offset + scanner->at < 2)
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "the file is UTF-16 or binary; save it as UTF-8 text");
    const char *hint = *found == '/' || *found == '#'       ? " (JSON has no comments)"
                       : *found == '\'' || *found == '\xe2' ? " (JSON needs plain double quotes)"
                                                            : "";
    return SB_FAIL(error, SB_ERROR_INPUT, "expected %s, found '%s'%s", wanted,
                   sb_excerpt_bytes(found, length).text, hint);
}

/* The length of the escape whose backslash lies `ahead`, or 0 if it is malformed or a NUL. */
static size_t escape_length(struct sb_json_scanner *scanner, size_t ahead)
{
    int letter = peek(scanner, ahead + 1);
    if (letter != 'u')
        return letter > 0 && strchr("\"\\/bfnrt", letter) ? 2 : 0;
    for (size_t i = 2; i < 6; i++)
        if (!isxdigit(peek(scanner, ahead + i)))
            return 0;
    return memcmp(scanner->buffer + scanner->at + ahead + 2, "0000", 4) != 0 ? 6 : 0;
}

/* A garbled key is passed on as it was written. */
static bool garble(struct sb_json_token *token)
{
    token->kind = token->kind == SB_JSON_KEY ? SB_JSON_KEY : SB_JSON_GARBLED;
    return true;
}

static bool decode_escapes(struct sb_json_scanner *scanner, struct sb_json_token *token,
                           struct sb_error *error)
{
    cJSON *string = cJSON_ParseWithLength(token->text - 1, token->length + 2);
    if (!string)
        return scanner->is_lenient
                   ? garble(token)
                   : SB_FAIL(error, SB_ERROR_INPUT, "a string has half of a \\u surrogate pair");
    sb_text_truncate(&scanner->decoded, 0);
    sb_text_puts(&scanner->decoded, string->valuestring);
    cJSON_Delete(string);
    token->text = scanner->decoded.data;
    token->length = scanner->decoded.length;
    return true;
}

/* How many bytes from here are printable ASCII other than a quote or a backslash. Eight are tested
 * at once: each term sets the top bit of the first byte that is what it looks for. */
static inline size_t plain_length(const char *text)
{
    const uint64_t ones = 0x0101010101010101U;
    for (size_t length = 0;; length += sizeof ones) {
        uint64_t word;
        memcpy(&word, text + length, sizeof word);
        word = le64toh(word);
        uint64_t special = word | (word - ones * ' ') | ((word ^ ones * '"') - ones) |
                           ((word ^ ones * '\\') - ones);
        if (special & ones * 0x80)
            return length + (size_t)__builtin_ctzll(special & ones * 0x80) / 8;
    }
}

static bool scan_string(struct sb_json_scanner *scanner, struct sb_json_token *token,
                        struct sb_error *error)
{
    size_t length = 1 + plain_length(scanner->buffer + scanner->at + 1);
    int all_bits = 0;
    bool escaped = false, is_garbled = false;
    for (int byte; (byte = peek(scanner, length)) != '"';) {
        size_t step = byte == '\\' ? escape_length(scanner, length) : byte >= ' ';
        if (byte == EOF)
            return ended_early(scanner, "the string's closing quote", error);
        if (!step && scanner->is_lenient && byte != '\n') {
            is_garbled |= byte != '\t';
            step = 1;
        } else if (!step) {
            token->offset += length;
            token->column += length;
            return SB_FAIL(error, SB_ERROR_INPUT, "%s",
                           byte == '\\' ? "a string has a bad escape or \\u0000; write a backslash "
                                          "as \\\\"
                                        : "a string has a line break or a control character; close "
                                          "its quotes, or write \\n or \\t");
        }
        escaped |= byte == '\\';
        all_bits |= byte;
        length += step;
        length += plain_length(scanner->buffer + scanner->at + length);
    }
    token->text = scanner->buffer + scanner->at + 1;
    token->length = length - 1;
    scanner->at += length + 1;
    is_garbled |= all_bits >= 0x80 && !sb_utf8_is_valid(token->text, token->length);
    if (is_garbled && scanner->is_lenient)
        return garble(token);
    if (is_garbled)
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "the string '%s' is not UTF-8; save the file as UTF-8",
                       sb_excerpt_bytes(token->text, token->length).text);
    return !escaped || decode_escapes(scanner, token, error);
}

static inline size_t skip_digits(struct sb_json_scanner *scanner, size_t ahead)
{
    do {
        const char *text = scanner->buffer + scanner->at;
        while (text[ahead] >= '0' && text[ahead] <= '9')
            ahead++;
    } while (scanner->at + ahead == scanner->end && refill(scanner));
    return ahead;
}

/* The length of the number that starts here, or 0. */
static size_t number_length(struct sb_json_scanner *scanner)
{
    size_t start = peek(scanner, 0) == '-';
    size_t end = skip_digits(scanner, start);
    if (end == start || (end > start + 1 && peek(scanner, start) == '0'))
        return 0;
    if (peek(scanner, end) == '.') {
        start = end + 1;
        if ((end = skip_digits(scanner, start)) == start)
            return 0;
    }
    if (peek(scanner, end) == 'e' || peek(scanner, end) == 'E') {
        start = end + 1 + (peek(scanner, end + 1) == '+' || peek(scanner, end + 1) == '-');
        if ((end = skip_digits(scanner, start)) == start)
            return 0;
    }
    return end;
}

static size_t word_length(struct sb_json_scanner *scanner, const char *word)
{
    size_t length = 0;
    for (; word[length]; length++)
        if (peek(scanner, length) != (unsigned char)word[length])
            return 0;
    return length;
}

/* As Python, C and Go print them. */
static size_t infinite_length(struct sb_json_scanner *scanner)
{
    static const char *const words[] = {"infinity", "inf", "nan"};
    size_t sign = peek(scanner, 0) == '-' || peek(scanner, 0) == '+';
    for (size_t i = 0; i < SB_COUNT(words); i++) {
        size_t length = 0;
        while (words[i][length] && tolower(peek(scanner, sign + length)) == words[i][length])
            length++;
        if (!words[i][length])
            return sign + length;
    }
    return 0;
}

static bool take(struct sb_json_scanner *scanner, struct sb_json_token *token,
                 enum sb_json_token_kind kind, size_t length)
{
    token->kind = kind;
    token->text = scanner->buffer + scanner->at;
    token->length = length;
    scanner->at += length;
    return true;
}

static bool scan_value(struct sb_json_scanner *scanner, int byte, struct sb_json_token *token,
                       struct sb_error *error)
{
    scanner->expected = COMMA_OR_CLOSE;
    if (byte == '"') {
        token->kind = SB_JSON_STRING;
        return scan_string(scanner, token, error);
    }
    if (byte == '{' || byte == '[') {
        if (scanner->depth == SB_JSON_MAX_DEPTH)
            return SB_FAIL(error, SB_ERROR_INPUT, "nesting is deeper than the limit of %d levels",
                           SB_JSON_MAX_DEPTH);
        scanner->in_object[scanner->depth++] = byte == '{';
        scanner->expected = byte == '{' ? KEY_OR_CLOSE : VALUE_OR_CLOSE;
        return take(scanner, token, byte == '{' ? SB_JSON_OBJECT : SB_JSON_ARRAY, 1);
    }
    size_t length = number_length(scanner);
    if (length > SB_JSON_MAX_TOKEN_BYTES)
        return too_long(error);
    if (length)
        return take(scanner, token, SB_JSON_NUMBER, length);
    if ((length = word_length(scanner, "true")) != 0)
        return take(scanner, token, SB_JSON_TRUE, length);
    if ((length = word_length(scanner, "false")) != 0)
        return take(scanner, token, SB_JSON_FALSE, length);
    if ((length = word_length(scanner, "null")) != 0)
        return take(scanner, token, SB_JSON_NULL, length);
    if (scanner->is_lenient && (length = infinite_length(scanner)) != 0)
        return take(scanner, token, SB_JSON_NUMBER, length);
    return unexpected(scanner, "a JSON value", error);
}

bool sb_json_scan(struct sb_json_scanner *scanner, struct sb_json_token *token,
                  struct sb_error *error)
{
    if (scanner->expected == START) {
        size_t mark = word_length(scanner, "\xef\xbb\xbf");
        scanner->at += mark;
        scanner->line_offset += mark;
        scanner->expected = VALUE;
    }
    int byte = skip_space(scanner, token);
    int expected = scanner->expected;
    if (expected == COMMA_OR_CLOSE && scanner->depth == 0) {
        if (byte == EOF && feof(scanner->stream))
            return take(scanner, token, SB_JSON_END, 0);
        if (scanner->takes_several && (byte == '{' || byte == '['))
            return scan_value(scanner, byte, token, error);
        return unexpected(scanner, "no trailing text after the JSON document", error);
    }
    bool in_object = scanner->depth && scanner->in_object[scanner->depth - 1];
    int closer = in_object ? '}' : ']';
    if (byte == closer && expected != COLON && expected != VALUE) {
        scanner->depth--;
        scanner->expected = COMMA_OR_CLOSE;
        return take(scanner, token, SB_JSON_CLOSE, 1);
    }
    if (expected == COLON && byte != ':')
        return unexpected(scanner, "':' after the key", error);
    if (expected == COMMA_OR_CLOSE && byte != ',')
        return unexpected(scanner, in_object ? "',' or '}'" : "',' or ']'", error);
    if (expected == COLON || expected == COMMA_OR_CLOSE) {
        scanner->at++;
        byte = skip_space(scanner, token);
        if (expected == COMMA_OR_CLOSE && byte == closer)
            return SB_FAIL(error, SB_ERROR_INPUT, "remove the trailing comma before '%c'", closer);
    }
    if (!in_object || expected == COLON)
        return scan_value(scanner, byte, token, error);
    if (byte != '"')
        return unexpected(scanner, "a key in double quotes", error);
    token->kind = SB_JSON_KEY;
    scanner->expected = COLON;
    return scan_string(scanner, token, error);
}

void sb_json_scanner_release(struct sb_json_scanner *scanner)
{
    free(scanner->buffer);
    sb_text_release(&scanner->decoded);
    *scanner = (struct sb_json_scanner){0};
}
