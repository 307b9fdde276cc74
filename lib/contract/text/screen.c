#include "contract/text/screen.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/line_read.h"
#include "base/text.h"

enum {
    ESCAPE = 0x1b,
    ROWS = 128, /* that the cursor can go back to */
    CHUNK_BYTES = 32 * 1024,
    MOST_COLUMNS = 1000, /* of one move */
};

enum state {
    IN_TEXT,
    AFTER_ESCAPE,
    IN_CONTROL, /* ESC [ */
    IN_STRING,  /* such as a title or a link */
};

struct screen {
    FILE *raw;
    bool redraws, has_line_feeds;
    struct view {
        enum state state;
        size_t count;           /* the control sequence's number */
        bool is_at_start;       /* of its row, which the next text replaces */
        uint64_t top, end, row; /* the rows still held are those from `top` to before `end` */
        size_t given, position; /* bytes of `ready`, and of the whole stream */
        bool is_drained;
    } view;
    struct sb_text rows[ROWS], ready;
};

static struct sb_text *current(struct screen *screen)
{
    return &screen->rows[screen->view.row % ROWS];
}

static void retire_row(struct screen *screen, bool ends)
{
    struct sb_text *row = &screen->rows[screen->view.top++ % ROWS];
    sb_text_add(&screen->ready, sb_text_string(row), row->length);
    sb_text_add(&screen->ready, "\n", ends);
    row->length = 0;
    if (row->capacity > CHUNK_BYTES)
        sb_text_release(row);
}

static void move_down(struct screen *screen)
{
    struct view *view = &screen->view;
    if (++view->row == view->end && view->end++ - view->top == ROWS)
        retire_row(screen, true);
    view->is_at_start = true;
}

static void write_text(struct screen *screen, const char *bytes, size_t length)
{
    struct sb_text *row = screen->redraws ? current(screen) : &screen->ready;
    if (screen->redraws && screen->view.is_at_start)
        row->length = 0;
    screen->view.is_at_start = false;
    /* One byte past the limit is enough for the reader of lines to refuse it. */
    if (!screen->redraws || row->length <= SB_LINE_MAX_BYTES)
        sb_text_add(row, bytes, length);
}

static void move_left(struct screen *screen, size_t count)
{
    struct sb_text *row = current(screen);
    while (count && row->length && !screen->view.is_at_start)
        count -= (row->data[--row->length] & 0xc0) != 0x80;
}

static void control(struct screen *screen, char final)
{
    struct view *view = &screen->view;
    size_t count = view->count ? view->count : 1;
    if (final == 'A' || final == 'F') {
        view->row -= count < view->row - view->top ? count : view->row - view->top;
        view->is_at_start = true;
    } else if (final == 'B' || final == 'E') {
        while (count--)
            move_down(screen);
    } else if (final == 'G' && count == 1) {
        view->is_at_start = true;
    } else if (final == 'C' || final == 'G') {
        write_text(screen, " ", !view->is_at_start);
    } else if (final == 'D') {
        move_left(screen, count);
    } else if (final == 'K' || (final == 'J' && !view->count)) {
        if (view->count || view->is_at_start)
            current(screen)->length = 0;
        for (; final == 'J' && view->end > view->row + 1; view->end--)
            screen->rows[(view->end - 1) % ROWS].length = 0;
    }
}

static void take_control_character(struct screen *screen, char byte)
{
    if (byte == ESCAPE)
        screen->view.state = AFTER_ESCAPE;
    else if (screen->redraws && (byte == '\n' || (byte == '\r' && !screen->has_line_feeds)))
        move_down(screen);
    else if (screen->redraws && byte == '\r')
        screen->view.is_at_start = true;
    else if (screen->redraws && byte == '\b')
        move_left(screen, 1);
    else if (byte != '\a' && byte != 0x0f) /* a bell, and the shift that `tput sgr0` ends with */
        write_text(screen, &byte, 1);
}

/* A line break ends any sequence, so that a broken one hides nothing after it. */
static void take_byte(struct screen *screen, char byte)
{
    struct view *view = &screen->view;
    enum state state = view->state;
    view->state = IN_TEXT;
    if (state == IN_TEXT || (unsigned char)byte < ' ') {
        take_control_character(screen, byte);
    } else if (state == AFTER_ESCAPE) {
        view->count = 0;
        view->state = byte == '['               ? IN_CONTROL
                      : strchr("]P_^", byte)    ? IN_STRING
                      : byte > 0 && byte <= '/' ? AFTER_ESCAPE
                                                : IN_TEXT;
    } else if (state == IN_STRING || (byte > 0 && byte < '@')) {
        view->state = state;
        if (byte >= '0' && byte <= '9' && view->count < MOST_COLUMNS)
            view->count = 10 * view->count + (size_t)(byte - '0');
    } else if (screen->redraws) {
        control(screen, byte);
    }
}

static bool draw_chunk(struct screen *screen)
{
    char chunk[CHUNK_BYTES + 1];
    size_t length = fread(chunk, 1, CHUNK_BYTES, screen->raw);
    chunk[length] = '\0';
    for (size_t at = 0; at < length;) {
        size_t run = 0;
        while (screen->view.state == IN_TEXT && (unsigned char)chunk[at + run] >= ' ')
            run++;
        if (run)
            write_text(screen, chunk + at, run);
        else
            take_byte(screen, chunk[at]);
        at += run ? run : 1;
    }
    screen->view.is_drained = !length;
    while (!length && screen->view.top < screen->view.end)
        retire_row(screen, screen->view.top + 1 < screen->view.end);
    return !ferror(screen->raw);
}

/* With no `bytes`, they are passed over. */
static ssize_t read_screen(void *cookie, char *bytes, size_t wanted)
{
    struct screen *screen = cookie;
    struct view *view = &screen->view;
    while (view->given == screen->ready.length && !view->is_drained) {
        screen->ready.length = view->given = 0;
        if (!draw_chunk(screen))
            return -1;
    }
    size_t length = screen->ready.length - view->given;
    length = length < wanted ? length : wanted;
    if (bytes && length)
        memcpy(bytes, screen->ready.data + view->given, length);
    view->given += length;
    view->position += length;
    return (ssize_t)length;
}

static void start_over(struct screen *screen)
{
    rewind(screen->raw);
    screen->view = (struct view){.end = 1};
    screen->ready.length = 0;
    for (size_t i = 0; i < ROWS; i++)
        screen->rows[i].length = 0;
}

static int seek_screen(void *cookie, off64_t *offset, int whence)
{
    struct screen *screen = cookie;
    size_t goal = (size_t)*offset + (whence == SEEK_CUR ? screen->view.position : 0);
    ssize_t passed = 1;
    if (goal < screen->view.position)
        start_over(screen);
    while (passed > 0 && screen->view.position < goal)
        passed = read_screen(screen, NULL, goal - screen->view.position);
    *offset = (off64_t)screen->view.position;
    return passed < 0 ? -1 : 0;
}

static int close_screen(void *cookie)
{
    struct screen *screen = cookie;
    fclose(screen->raw);
    for (size_t i = 0; i < ROWS; i++)
        sb_text_release(&screen->rows[i]);
    sb_text_release(&screen->ready);
    free(screen);
    return 0;
}

/* Most files are plain, and are read as they are. So is UTF-16, which the readers name. */
static bool needs_drawing(struct screen *screen)
{
    char chunk[CHUNK_BYTES];
    bool needs = false, is_first = true;
    for (size_t length; !(needs && screen->has_line_feeds) &&
                        (length = fread(chunk, 1, sizeof chunk, screen->raw)) > 0;
         is_first = false) {
        if (is_first && (unsigned char)*chunk >= 0xfe)
            return false;
        screen->has_line_feeds |= memchr(chunk, '\n', length) != NULL;
        needs |= memchr(chunk, ESCAPE, length) ||
                 (screen->redraws && (memchr(chunk, '\r', length) || memchr(chunk, '\b', length)));
    }
    return needs;
}

FILE *sb_screen_open(FILE *raw, bool redraws, struct sb_error *error)
{
    struct screen *screen = sb_memory_resize(NULL, 1, sizeof *screen);
    *screen = (struct screen){.raw = raw, .redraws = redraws};
    rewind(raw);
    bool draws = needs_drawing(screen), is_sound = !ferror(raw);
    FILE *stream = NULL;
    if (is_sound) {
        start_over(screen);
        stream =
            draws
                ? fopencookie(screen, "r",
                              (cookie_io_functions_t){read_screen, NULL, seek_screen, close_screen})
                : raw;
    }
    if (!stream) {
        sb_error_set_errno(error, SB_ERROR_SYSTEM, "the file cannot be read");
        close_screen(screen);
    } else if (!draws) {
        free(screen);
    }
    return stream;
}
