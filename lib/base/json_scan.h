/* A strict JSON tokenizer over a stream: RFC 8259 in UTF-8, with an optional byte-order mark.
 *
 * It supplies what cJSON lacks: positions, exact number text, refusal of what cJSON would misread,
 * and memory that does not grow with the document. It does not look for duplicate keys. */
#ifndef SB_BASE_JSON_SCAN_H
#define SB_BASE_JSON_SCAN_H

#include <stdint.h>
#include <stdio.h>

#include "base/text.h"

enum {
    SB_JSON_MAX_DEPTH = 64,
    SB_JSON_MAX_TOKEN_BYTES = 16 << 20,
};

enum sb_json_token_kind {
    SB_JSON_OBJECT, /* followed by keys and their values, then SB_JSON_CLOSE */
    SB_JSON_ARRAY,  /* followed by values, then SB_JSON_CLOSE */
    SB_JSON_CLOSE,
    SB_JSON_KEY,
    SB_JSON_STRING,
    SB_JSON_NUMBER,
    SB_JSON_TRUE,
    SB_JSON_FALSE,
    SB_JSON_NULL,
    SB_JSON_GARBLED, /* a string that is no text, as it was written; only if lenient */
    SB_JSON_END,     /* the document is complete, and nothing but white space followed */
};

struct sb_json_token {
    enum sb_json_token_kind kind;
    /* A key or string with its escapes decoded, or a number or literal as it was written. It holds
     * no NUL unless it is garbled, need not end in one, and is valid until the next token. */
    const char *text;
    size_t length;
    /* Where it starts; after a failure, where the fault is. Lines and columns count from 1. */
    uint64_t offset;
    uint64_t line;
    uint64_t column;
};

/* Set the members above the gap, leave the rest zero. */
struct sb_json_scanner {
    FILE *stream;
    /* For what tools really write: NaN and Infinity are numbers, and a string or key may hold a
     * NUL, a control character other than a line break, or what is not Unicode. */
    bool is_lenient;
    bool takes_several; /* documents, one after another */

    char *buffer;
    size_t capacity, at, end;
    uint64_t buffer_offset, newlines, line_offset;
    struct sb_text decoded;
    unsigned depth;
    bool in_object[SB_JSON_MAX_DEPTH];
    int expected;
};

/* A fault in the text is an SB_ERROR_INPUT, whose message leaves the position to `token`. */
bool sb_json_scan(struct sb_json_scanner *scanner, struct sb_json_token *token,
                  struct sb_error *error);

/* Leaves the stream open. */
void sb_json_scanner_release(struct sb_json_scanner *scanner);

#endif
