#include "campaign/log.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

/* The file's first half is the start of the output. Its second half is a ring. */
enum {
    HALF_BYTES = 32 << 20,
    LIMIT_BYTES = 2 * HALF_BYTES,
    MARKER_ROOM = 128,
    LONGEST_LINE = 512,
};

static bool fail(const struct sb_log *log, struct sb_error *error)
{
    return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot write '%s'", log->path);
}

bool sb_log_open(struct sb_log *log, const char *path, struct sb_error *error)
{
    *log = (struct sb_log){.path = path,
                           .fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)};
    return log->fd >= 0 || fail(log, error);
}

/* Where the output's byte of that number lies, and how many of `length` follow it there. */
static off_t locate(uint64_t number, size_t *length)
{
    uint64_t offset = number < HALF_BYTES ? number : HALF_BYTES + number % HALF_BYTES;
    if (*length > LIMIT_BYTES - offset)
        *length = LIMIT_BYTES - offset;
    return (off_t)offset;
}

static void remember_tail(struct sb_log *log, const char *bytes, size_t length)
{
    size_t added = length < sizeof log->tail ? length : sizeof log->tail;
    size_t room = sizeof log->tail - added;
    size_t kept = log->tail_length < room ? log->tail_length : room;
    memmove(log->tail, log->tail + log->tail_length - kept, kept);
    memcpy(log->tail + kept, bytes + length - added, added);
    log->tail_length = kept + added;
}

bool sb_log_write(struct sb_log *log, const char *bytes, size_t length, struct sb_error *error)
{
    remember_tail(log, bytes, length);
    while (log->fd && length) {
        size_t piece = length;
        off_t offset = locate(log->bytes, &piece);
        ssize_t wrote = TEMP_FAILURE_RETRY(pwrite(log->fd, bytes, piece, offset));
        if (wrote < 0)
            return fail(log, error);
        log->bytes += (uint64_t)wrote;
        bytes += wrote;
        length -= (size_t)wrote;
    }
    return true;
}

/* Copies the output's bytes from `first` up to `end`. */
static bool copy(const struct sb_log *log, uint64_t first, uint64_t end, FILE *stream)
{
    char chunk[65536];
    while (first < end) {
        size_t piece = end - first < sizeof chunk ? end - first : sizeof chunk;
        off_t offset = locate(first, &piece);
        ssize_t got = TEMP_FAILURE_RETRY(pread(log->fd, chunk, piece, offset));
        if (got <= 0) {
            errno = got ? errno : ENODATA;
            return false;
        }
        fwrite(chunk, 1, (size_t)got, stream);
        first += (uint64_t)got;
    }
    return true;
}

static bool put_in_order(struct sb_log *log, struct sb_error *error)
{
    struct sb_output output;
    uint64_t resumes_at = log->bytes - HALF_BYTES + MARKER_ROOM;
    log->cut_bytes = resumes_at - HALF_BYTES;
    if (!sb_output_open(&output, log->path, error))
        return false;
    bool ok = copy(log, 0, HALF_BYTES, output.stream);
    fprintf(output.stream, "\n[simbench cut %" PRIu64 " bytes here: a log keeps at most 64 MiB]\n",
            log->cut_bytes);
    ok = ((ok && copy(log, resumes_at, log->bytes, output.stream)) || fail(log, error)) &&
         sb_output_commit(&output, SB_BUFFERED, error);
    sb_output_release(&output);
    return ok;
}

bool sb_log_finish(struct sb_log *log, struct sb_error *error)
{
    if (log->bytes > LIMIT_BYTES && !put_in_order(log, error))
        return false;
    int closed = close(log->fd);
    log->fd = 0;
    return closed == 0 || fail(log, error);
}

bool sb_log_ends_with(const struct sb_log *log, const char *words)
{
    size_t length = strlen(words);
    for (size_t at = 0; at + length <= log->tail_length; at++)
        if (strncasecmp(log->tail + at, words, length) == 0)
            return true;
    return false;
}

struct sb_excerpt sb_log_last_line(const struct sb_log *log)
{
    size_t end = log->tail_length;
    while (end && strchr(" \t\r\n", log->tail[end - 1]))
        end--;
    size_t start = end;
    while (start && end - start < LONGEST_LINE && log->tail[start - 1] != '\n' &&
           log->tail[start - 1] != '\r')
        start--;
    return sb_excerpt_bytes(log->tail + start, end - start);
}

void sb_log_release(struct sb_log *log)
{
    if (log->fd > 0)
        close(log->fd);
    log->fd = 0;
}

bool sb_log_write_masked(struct sb_log *log, struct sb_mask_filter *filter, const char *bytes,
                         size_t length, struct sb_error *error)
{
    struct sb_text shown = {0};
    sb_mask_filter_feed(filter, bytes, length, &shown);
    bool ok = sb_log_write(log, sb_text_string(&shown), shown.length, error);
    sb_text_release(&shown);
    return ok;
}
