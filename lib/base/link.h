/* A child process that this one talks to without ever waiting, so that one loop can serve many.
 *
 * The child has its own session, and so no terminal to prompt on. It dies with its parent. */
#ifndef SB_BASE_LINK_H
#define SB_BASE_LINK_H

#include <poll.h>
#include <sys/types.h>

#include "base/text.h"

enum {
    SB_LINK_EVENTS = 2,
};

struct sb_link_child {
    const char *const *argv;
    const char *const *env; /* NAME=VALUE, or NAME to remove it; ends with NULL, or is NULL */
    /* If set, runs in place of argv, and returns the exit status. It may not write through stdio,
     * nor use a close-on-exec descriptor other than `kept`. */
    int (*function)(void *context);
    void *context;
    int kept;
};

/* Zero is closed. */
struct sb_link {
    pid_t pid; /* 0 once it has ended */
    int status;
    int channel, errors; /* its stdin and stdout, and its stderr; 0 after their end */
    struct sb_text error_tail;
    /* What is to be sent, in this order. */
    struct sb_text before;
    size_t sent;
    int file;
    off_t file_at, file_end;
    struct sb_text after;
    bool hanging_up;
};

/* Raises the limit on descriptors, though not for the children. Returns how many links it allows,
 * with `others_each` more descriptors for each. */
size_t sb_link_capacity(size_t others_each);

bool sb_link_start(struct sb_link *link, const struct sb_link_child *child, struct sb_error *error);

/* Where to add bytes for the child. */
struct sb_text *sb_link_outbox(struct sb_link *link);

/* Adds the start of a file, which stays the caller's. Only one can wait at a time. */
bool sb_link_send_file(struct sb_link *link, int file, off_t size);

/* Ends the child's input once all is sent. */
void sb_link_hang_up(struct sb_link *link);

void sb_link_events(const struct sb_link *link, struct pollfd events[SB_LINK_EVENTS]);

/* Sends what it can and returns how much. Keeps the end of what the child wrote to stderr. A file
 * that cannot be read to its end counts as trouble. */
size_t sb_link_flush(struct sb_link *link);

/* Returns how many bytes of its output there were. */
size_t sb_link_read(struct sb_link *link, char *bytes, size_t room);

/* Whether the child has ended, and `status` says how. Some of its output may be unread. */
bool sb_link_has_ended(struct sb_link *link);

/* Adds a colon and the last lines of its stderr, where a banner would be the first. */
void sb_link_add_last_words(const struct sb_link *link, struct sb_text *text);

/* Kills the child's process group if it is still running. */
void sb_link_release(struct sb_link *link);

#endif
