#include "fleet/wire.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/units.h"

enum {
    LONGEST_HEADER = 80,
};

static const char *const kind_names[SB_FRAME_KIND_COUNT] = {
    [SB_FRAME_SHELL] = "shell", [SB_FRAME_WANT] = "want",         [SB_FRAME_HELLO] = "hello",
    [SB_FRAME_ALIVE] = "alive", [SB_FRAME_OPEN] = "open",         [SB_FRAME_FOLDER] = "folder",
    [SB_FRAME_FILE] = "file",   [SB_FRAME_DATA] = "data",         [SB_FRAME_CLOSE] = "close",
    [SB_FRAME_DONE] = "done",   [SB_FRAME_SNAPSHOT] = "snapshot", [SB_FRAME_JOB] = "job",
    [SB_FRAME_KEPT] = "kept",   [SB_FRAME_STOP] = "stop",         [SB_FRAME_REMOVE] = "remove",
    [SB_FRAME_MEET] = "meet",
};

void sb_wire_add_header(struct sb_text *out, enum sb_frame_kind kind, uint64_t number, size_t size)
{
    sb_text_printf(out, SB_WIRE_MARK " %s %" PRIu64 " %zu\n", kind_names[kind], number, size);
}

void sb_wire_add(struct sb_text *out, enum sb_frame_kind kind, uint64_t number, const char *bytes,
                 size_t size)
{
    sb_wire_add_header(out, kind, number, size);
    sb_text_add(out, bytes, size);
    sb_text_puts(out, "\n");
}

void sb_wire_feed(struct sb_wire_reader *reader, const char *bytes, size_t length)
{
    struct sb_text *waiting = &reader->waiting;
    if (reader->taken) {
        memmove(waiting->data, waiting->data + reader->taken, waiting->length - reader->taken);
        sb_text_truncate(waiting, waiting->length - reader->taken);
        reader->taken = 0;
    }
    sb_text_add(waiting, bytes, length);
}

static bool parse_count(const char *word, uint64_t *count)
{
    int64_t value;
    if (!word || !sb_parse_integer(word, &value, &(struct sb_error){0}) || value < 0)
        return false;
    *count = (uint64_t)value;
    return true;
}

static bool parse_header(const char *line, size_t length, struct sb_frame *frame)
{
    char copy[LONGEST_HEADER + 1], *rest = copy + strlen(SB_WIRE_MARK " ");
    uint64_t size;
    snprintf(copy, sizeof copy, "%.*s", (int)length, line);
    const char *name = strsep(&rest, " ");
    for (frame->kind = 0; strcmp(name, kind_names[frame->kind]) != 0;)
        if (++frame->kind == SB_FRAME_KIND_COUNT)
            return false;
    if (!parse_count(strsep(&rest, " "), &frame->number) || !parse_count(rest, &size))
        return false;
    frame->size = size;
    return true;
}

/* Returns the length of the header that comes next, or 0 if more bytes are needed. */
static size_t find_header(struct sb_wire_reader *reader)
{
    while (reader->taken < reader->waiting.length) {
        const char *line = reader->waiting.data + reader->taken;
        size_t left = reader->waiting.length - reader->taken;
        const char *newline = memchr(line, '\n', left);
        size_t length = newline ? (size_t)(newline - line) : left;
        if (length <= LONGEST_HEADER && (!newline || sb_string_starts_with(line, SB_WIRE_MARK " ")))
            return newline ? length : 0;
        if (length && (newline || length > LONGEST_HEADER + 1))
            reader->noise = sb_excerpt_bytes(line, length);
        if (!newline) {
            /* Enough stays of an endless line to show that it is no header. */
            reader->taken += length - (LONGEST_HEADER + 1);
            return 0;
        }
        reader->taken += length + 1;
    }
    return 0;
}

enum sb_wire_result sb_wire_take(struct sb_wire_reader *reader, struct sb_frame *frame)
{
    size_t length = find_header(reader);
    if (!length)
        return SB_WIRE_EMPTY;
    char *line = reader->waiting.data + reader->taken, *bytes = line + length + 1;
    if (!parse_header(line, length, frame) || frame->size > reader->limit_bytes)
        return SB_WIRE_GARBLED;
    if (reader->waiting.length - reader->taken < length + frame->size + 2)
        return SB_WIRE_EMPTY;
    if (bytes[frame->size] != '\n')
        return SB_WIRE_GARBLED;
    bytes[frame->size] = '\0';
    frame->bytes = bytes;
    reader->taken += length + frame->size + 2;
    return SB_WIRE_FRAME;
}

void sb_wire_release(struct sb_wire_reader *reader)
{
    sb_text_release(&reader->waiting);
    *reader = (struct sb_wire_reader){.limit_bytes = reader->limit_bytes};
}
