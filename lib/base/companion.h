/* A copy of this process that works beside it, for calls that may hang: it can be given up.
 *
 * It has its own session, takes no signal but SIGKILL, and dies with its parent. The two share
 * what sb_companion_share gives, and wake each other through a channel. */
#ifndef SB_BASE_COMPANION_H
#define SB_BASE_COMPANION_H

#include <stddef.h>
#include <sys/types.h>

#include "core/error.h"

/* Zero is none. */
struct sb_companion {
    pid_t pid;
    int channel;
};

enum sb_channel_event {
    SB_CHANNEL_QUIET,
    SB_CHANNEL_NUDGED,
    SB_CHANNEL_CLOSED,
};

/* Zeroed memory that processes started later see too, or NULL. Free it with munmap. */
void *sb_companion_share(size_t bytes, struct sb_error *error);

/* `work` gets the other end of the channel, and should return once that is closed. */
bool sb_companion_start(struct sb_companion *companion, const char *name,
                        void (*work)(void *context, int channel), void *context,
                        struct sb_error *error);

/* Closes the channel, and kills the companion if it takes longer than that to end. Returns whether
 * its work returned. One that ran out of memory counts as trouble (core/error.h). Safe on zeroes.
 */
bool sb_companion_finish(struct sb_companion *companion, double timeout_s);

/* Like fork; unless that fails, each of the two processes gets its end of a new channel. */
pid_t sb_channel_fork(int *channel, struct sb_error *error);

void sb_channel_nudge(int channel);

/* A text in place of the nudge. It is dropped if the other side has many unread. */
void sb_channel_send(int channel, const char *text);

/* Like sb_channel_wait. Gives the start of that text, or "" for a nudge. */
enum sb_channel_event sb_channel_receive(int channel, double timeout_s, char *text, size_t room);

/* Takes one nudge. A signal that is handled ends the wait. */
enum sb_channel_event sb_channel_wait(int channel, double timeout_s);

#endif
