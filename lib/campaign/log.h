/* A command's output on its way to a file of at most 64 MiB: all of it, or its start and its end
 * around a line that says how much was cut. Memory stays constant. */
#ifndef SB_CAMPAIGN_LOG_H
#define SB_CAMPAIGN_LOG_H

#include <stdint.h>

#include "secret/masks.h"

/* Zero is closed, and keeps only the tail of what is written to it. */
struct sb_log {
    const char *path;
    int fd;
    uint64_t bytes;     /* that the command wrote */
    uint64_t cut_bytes; /* known once it is finished */
    char tail[4096];
    size_t tail_length;
};

/* `path` must outlive the log. */
bool sb_log_open(struct sb_log *log, const char *path, struct sb_error *error);
bool sb_log_write(struct sb_log *log, const char *bytes, size_t length, struct sb_error *error);

/* The same through a filter. No bytes end the stream. */
bool sb_log_write_masked(struct sb_log *log, struct sb_mask_filter *filter, const char *bytes,
                         size_t length, struct sb_error *error);

/* Puts a cut log in order, and closes the file. */
bool sb_log_finish(struct sb_log *log, struct sb_error *error);

/* Whether that is near its end, in upper or lower case. A stack trace may follow. */
bool sb_log_ends_with(const struct sb_log *log, const char *words);

/* The last line that is not blank, or "". */
struct sb_excerpt sb_log_last_line(const struct sb_log *log);

void sb_log_release(struct sb_log *log);

#endif
