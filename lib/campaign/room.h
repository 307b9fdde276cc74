/* Watches for a full disk. A command that meets one fails, or goes on with a file cut short, and
 * either way its verdict would be the disk's. */
#ifndef SB_CAMPAIGN_ROOM_H
#define SB_CAMPAIGN_ROOM_H

#include "core/error.h"

/* Set `spare`, the name of a file that may come and go on that disk, and `folder`, which stays. */
struct sb_room {
    const char *folder, *spare;
    double due_s;
    bool was_tight; /* a command may have filled it between two looks */
};

/* Looks as often as the disk could fill, and shortens `wait_s` to the next look. */
bool sb_room_watch(struct sb_room *room, double *wait_s, struct sb_error *error);

/* Writes a little, which also finds a quota. Fails only for want of room. */
bool sb_room_check(struct sb_room *room, struct sb_error *error);

/* The error of these two, with errno as its cause. */
bool sb_room_fail(const struct sb_room *room, struct sb_error *error);

#endif
