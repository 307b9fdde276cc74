/* A folder of an archive on its way from a host: the inventory, or one case. Frames can name
 * nothing but folders and regular files. */
#ifndef SB_FLEET_RESULT_TRANSFER_H
#define SB_FLEET_RESULT_TRANSFER_H

#include "archive/archive.h"
#include "fleet/wire.h"

/* The folder of `entry` below `root`, or for NULL that of the host's inventory. */
char *sb_result_transfer_folder(const char *root, const struct sb_host *host,
                                const struct sb_entry *entry, struct sb_arena *arena);

typedef bool sb_frame_sender(void *context, const struct sb_frame *frame, struct sb_error *error);

/* `ordinal` is 0 for an inventory. */
bool sb_result_transfer_send(const char *folder, uint64_t ordinal, sb_frame_sender *send,
                             void *context, struct sb_error *error);

/* Zero is closed. */
struct sb_result_transfer {
    const char *folder;
    uint64_t ordinal;
    int file; /* the one that is being written, or 0 */
    uint64_t bytes, checked_bytes;
    struct sb_arena arena;
};

/* Replaces whatever `folder` holds. */
bool sb_result_transfer_open(struct sb_result_transfer *transfer, const char *folder,
                             uint64_t ordinal, struct sb_error *error);

/* Takes the frames after the one that opens it, up to the one that closes it. The files are then as
 * the host had them, but for those that a case's record lists, which are for its audit to check. A
 * transfer that would take more than half of the free space is refused. */
bool sb_result_transfer_take(struct sb_result_transfer *transfer, const struct sb_frame *frame,
                             struct sb_error *error);

/* Removes the folder, unless it has been moved. */
void sb_result_transfer_release(struct sb_result_transfer *transfer);

#endif
