#include "cmd/progress.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/units.h"
#include "core/clock.h"
#include "host/inventory.h"

#define READER_PATIENCE_S 3.0

/* A reader that waits would hold up the command, the watch on it and the request to stop. It is
 * passed over until it has room again. */
static bool show(struct sb_progress *progress, enum sb_stream stream, const char *bytes,
                 size_t length)
{
    struct pollfd room = {stream == SB_STDOUT ? STDOUT_FILENO : STDERR_FILENO, POLLOUT, 0};
    if (progress->held_up[stream] && poll(&room, 1, 0) <= 0)
        return false;
    bool ok = sb_file_write_within(room.fd, bytes, length, READER_PATIENCE_S);
    progress->held_up[stream] = !ok && errno == ETIMEDOUT;
    return ok;
}

/* Fills the columns of the live line. */
static void draw(struct sb_progress *progress, const char *text, const char *ending)
{
    struct sb_text line = {0};
    sb_text_printf(&line, "\r%-*.*s%s", progress->shown, progress->shown, text, ending);
    show(progress, SB_STDERR, line.data, line.length);
    sb_text_release(&line);
}

static void erase(struct sb_progress *progress)
{
    if (progress->shown)
        draw(progress, "", "\r");
    if (progress->board_lines) {
        char up[32];
        int length = snprintf(up, sizeof up, "\033[%dA\r\033[J", progress->board_lines);
        show(progress, SB_STDERR, up, (size_t)length);
    }
    progress->shown = progress->board_lines = 0;
}

void sb_progress_clear(struct sb_progress *progress)
{
    erase(progress);
    if (progress->mid_line)
        show(progress, SB_STDERR, "\n", 1);
    progress->mid_line = false;
}

static struct sb_formatted elapsed_since(double started_s)
{
    double seconds = floor(sb_clock_now_s() - started_s);
    return seconds < 1 ? (struct sb_formatted){"0 s"} : sb_format_duration(seconds);
}

static void add_readings(struct sb_text *line, const double *values)
{
    static const struct {
        enum sb_soak_column column;
        const char *before, *after;
    } readings[] = {{SB_SOAK_MEMORY_BYTES, "", ""},         {SB_SOAK_FDS, "", " fds"},
                    {SB_SOAK_THREADS, "", " threads"},      {SB_SOAK_PROCESSES, "", " procs"},
                    {SB_SOAK_GPU_DEVICE_BYTES, "GPU ", ""}, {SB_SOAK_GPU_POWER_W, "", " W"},
                    {SB_SOAK_GPU_TEMPERATURE_C, "", " C"}};
    for (size_t i = 0; i < SB_COUNT(readings); i++) {
        enum sb_soak_column column = readings[i].column;
        if (!isnan(values[column]))
            sb_text_printf(line, ", %s%s%s", readings[i].before,
                           sb_soak_format(column, round(values[column])).text, readings[i].after);
    }
}

static void describe(const struct sb_progress *progress, const struct sb_sample *latest,
                     struct sb_text *line)
{
    const struct sb_entry *entry = progress->entry;
    struct sb_formatted running = elapsed_since(progress->case_started_s);
    if (!latest) {
        sb_text_printf(line, "case %zu of %zu, elapsed %s: %s/%s, running for %s",
                       progress->number + 1, progress->total,
                       elapsed_since(progress->campaign_started_s).text, entry->host->name,
                       entry->variant->id, running.text);
        return;
    }
    if (progress->display == SB_DISPLAY_CAMPAIGN)
        sb_text_printf(line, "%zu/%zu ", progress->number + 1, progress->total);
    sb_text_printf(line, "%s %s", entry->variant->id, running.text);
    if (latest->values[SB_SOAK_GPU_FAULTS] > 0)
        sb_text_puts(line, ", GPU FAULT");
    add_readings(line, latest->values);
}

/* What is live is never as wide or as high as the terminal, where it could not be taken back. */
static struct winsize room_on_terminal(void)
{
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    window.ws_col = window.ws_col ? window.ws_col - 1 : 79;
    window.ws_row = window.ws_row ? window.ws_row - 1 : 23;
    return window;
}

static void on_board(void *context, const struct sb_activity *activities, size_t count)
{
    struct sb_progress *progress = context;
    if (!progress->live)
        return;
    struct winsize room = room_on_terminal();
    struct sb_text board = {0};
    size_t shown = count < room.ws_row ? count : room.ws_row ? room.ws_row - 1U : 0;
    for (size_t i = 0; i <= shown; i++) {
        size_t start = board.length;
        if (i < shown)
            sb_text_printf(&board, "  %s: %zu of %zu done, %s for %s", activities[i].host->name,
                           activities[i].finished, activities[i].total, activities[i].doing,
                           elapsed_since(activities[i].since_s).text);
        else
            sb_text_printf(&board, "%zu of %zu cases done, %zu host%s at work, elapsed %s",
                           progress->number, progress->total, count, count == 1 ? "" : "s",
                           elapsed_since(progress->campaign_started_s).text);
        if (board.length > start + room.ws_col)
            sb_text_truncate(&board, start + room.ws_col);
        sb_text_puts(&board, "\n");
    }
    erase(progress);
    progress->board_lines =
        show(progress, SB_STDERR, board.data, board.length) ? (int)shown + 1 : 0;
    sb_text_release(&board);
}

static void on_tick(void *context, const struct sb_sample *latest)
{
    struct sb_progress *progress = context;
    struct sb_text line = {0};
    if (!progress->live || progress->mid_line)
        return;
    describe(progress, latest, &line);
    int room = room_on_terminal().ws_col;
    int length = (int)line.length > progress->shown ? (int)line.length : progress->shown;
    progress->shown = length < room ? length : room;
    draw(progress, line.data, "");
    sb_text_release(&line);
}

/* A reader that has left must not end the soak, whose log has it all. */
static void on_output(void *context, enum sb_stream stream, const char *bytes, size_t length)
{
    struct sb_progress *progress = context;
    if (progress->display != SB_DISPLAY_SOAK)
        return;
    erase(progress);
    if (!show(progress, stream, bytes, length))
        progress->has_skipped |= progress->held_up[stream];
    else if (progress->live && (stream == SB_STDERR || isatty(STDOUT_FILENO)))
        progress->mid_line = bytes[length - 1] != '\n';
}

static void on_note(void *context, const struct sb_host *host, const char *text)
{
    struct sb_text line = {0};
    sb_progress_clear(context);
    sb_text_add_printable(&line, text, strlen(text));
    fprintf(stderr, "%s: %s\n", host ? host->name : "simbench", sb_text_string(&line));
    sb_text_release(&line);
}

static void on_host(void *context, const struct sb_host *host, const struct sb_preflight *preflight)
{
    struct sb_text raw = {0};
    if (((struct sb_progress *)context)->display == SB_DISPLAY_SOAK)
        return;
    sb_inventory_describe(preflight->inventory, &raw);
    if (preflight->state == SB_PREFLIGHT_FAILED)
        sb_text_printf(&raw, "; preflight failed: %s", sb_text_string(&preflight->reason));
    on_note(context, host, sb_text_string(&raw));
    sb_text_release(&raw);
}

static void on_start(void *context, const struct sb_entry *entry)
{
    struct sb_progress *progress = context;
    progress->entry = entry;
    progress->case_started_s = sb_clock_now_s();
    if (progress->display == SB_DISPLAY_CAMPAIGN)
        on_tick(progress, NULL);
}

static void on_end(void *context, const struct sb_entry *entry, enum sb_status status)
{
    struct sb_progress *progress = context;
    sb_progress_clear(progress);
    progress->number++;
    if (status != SB_NOT_RUN && progress->display == SB_DISPLAY_CAMPAIGN)
        fprintf(stderr, "[%zu/%zu] %s/%s: %s\n", progress->number, progress->total,
                entry->host->name, entry->variant->id, sb_statuses[status].name);
}

struct sb_observer sb_progress_start(struct sb_progress *progress, enum sb_display display,
                                     size_t finished, size_t total)
{
    *progress = (struct sb_progress){.display = display,
                                     .live = isatty(STDERR_FILENO),
                                     .number = finished,
                                     .total = total,
                                     .campaign_started_s = sb_clock_now_s()};
    return (struct sb_observer){progress,  on_host, on_start, on_tick,
                                on_output, on_end,  on_board, .on_note = on_note};
}
