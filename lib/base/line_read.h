/* Reads a stream line by line, in memory that does not grow with it.
 *
 * LF, CRLF and a lone CR each end a line, and the last line needs no ending. A UTF-8 byte-order
 * mark is dropped, and UTF-16 is refused by name. Every other byte, NUL too, is passed on. */
#ifndef SB_BASE_LINE_READ_H
#define SB_BASE_LINE_READ_H

#include <stdint.h>
#include <stdio.h>

#include "base/span.h"
#include "core/arena.h"

enum {
    SB_LINE_MAX_BYTES = 16 << 20,
};

/* Set `stream`, leave the rest zero. */
struct sb_line_reader {
    FILE *stream;
    struct sb_span line; /* valid until the next read; `text` is NULL after the last line */
    size_t ending_bytes; /* they follow `line` in memory */
    uint64_t number;     /* of `line`, from 1 */
    uint64_t offset;     /* of the next line, in the stream */

    char *buffer;
    size_t capacity, at, end, next_lf, next_cr;
    bool drained;
};

/* A fault in the text is an SB_ERROR_INPUT. */
bool sb_line_read(struct sb_line_reader *reader, struct sb_error *error);

/* Passes over `count` lines, or as many as there are. */
bool sb_line_skip(struct sb_line_reader *reader, uint64_t count, struct sb_error *error);

/* Leaves the stream open. */
void sb_line_reader_release(struct sb_line_reader *reader);

#endif
