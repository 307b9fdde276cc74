/* Learns from the kernel which names appear in some folders and which vanish, so that nothing has
 * to list what other programs keep there.
 *
 * It prefers fanotify, which tells a privileged user who did it, and which leaves a user's few
 * inotify instances to the job. */
#ifndef SB_SOAK_FILES_FOLDER_EVENTS_H
#define SB_SOAK_FILES_FOLDER_EVENTS_H

#include <sys/types.h>

#include "base/text.h"

enum {
    SB_MOST_WATCHED_FOLDERS = 256,
};

/* Zero is closed. */
struct sb_folder_events {
    int fd;
    bool is_fanotify, names_pids;
    bool has_lost_some;
    struct sb_watched_folder *folders;
    size_t count;
};

/* Several things may have happened to a name. */
struct sb_folder_event {
    const char *path;
    pid_t pid; /* if `names_pids`; 0 for a process that our namespace does not show */
    bool is_folder;
    bool was_created, was_moved_in, was_closed, was_deleted, was_moved_out;
};

/* Starts with these folders, and returns whether it watches all of them. */
bool sb_folder_events_open(struct sb_folder_events *events, const struct sb_strings *folders);

/* Watches one more folder, without those below it. False if there is no way or no room. */
bool sb_folder_events_watch(struct sb_folder_events *events, const char *folder);
bool sb_folder_events_watches(const struct sb_folder_events *events, const char *folder);

/* Passes on some of those that are waiting, and returns whether there were any. */
bool sb_folder_events_read(struct sb_folder_events *events,
                           void (*note)(const struct sb_folder_event *, void *context),
                           void *context);

void sb_folder_events_release(struct sb_folder_events *events);

#endif
