#include "soak/files/folder_events.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fanotify.h>
#include <sys/inotify.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "core/arena.h"

/* From Linux 5.9. A program that is built with older headers may run on a newer kernel. */
#ifndef FAN_REPORT_DFID_NAME
#define FAN_REPORT_DFID_NAME 0xc00
#endif
#define INFO_HEADER_BYTES 4 /* of struct fanotify_event_info_header */

/* The two interfaces give these the same bits, and IN_ISDIR and IN_Q_OVERFLOW too. */
#define WANTED (IN_CREATE | IN_MOVED_TO | IN_CLOSE_WRITE | IN_DELETE | IN_MOVED_FROM)
#define FANOTIFY_FLAGS (FAN_CLOEXEC | FAN_NONBLOCK | FAN_REPORT_DFID_NAME)

/* What events call a folder: inotify's number, or a file system's id and a file handle. */
struct tag {
    size_t length;
    unsigned char bytes[sizeof(fsid_t) + sizeof(struct file_handle) + MAX_HANDLE_SZ];
};

struct sb_watched_folder {
    char *path;
    struct tag tag;
};

static bool mark(int fd, const char *folder, struct tag *tag)
{
    _Alignas(struct file_handle) char room[sizeof(struct file_handle) + MAX_HANDLE_SZ];
    struct file_handle *handle = (struct file_handle *)room;
    struct statfs system;
    handle->handle_bytes = MAX_HANDLE_SZ;
    if (statfs(folder, &system) != 0 ||
        name_to_handle_at(AT_FDCWD, folder, handle, &(int){0}, 0) != 0)
        return false;
    tag->length = sizeof(fsid_t) + sizeof *handle + handle->handle_bytes;
    memcpy(tag->bytes, &system.f_fsid, sizeof(fsid_t));
    memcpy(tag->bytes + sizeof(fsid_t), handle, tag->length - sizeof(fsid_t));
    return fanotify_mark(fd, FAN_MARK_ADD | FAN_MARK_ONLYDIR,
                         WANTED | FAN_ONDIR | FAN_EVENT_ON_CHILD, AT_FDCWD, folder) == 0;
}

static bool add_watch(int fd, const char *folder, struct tag *tag)
{
    int number = inotify_add_watch(fd, folder, WANTED | IN_ONLYDIR | IN_EXCL_UNLINK);
    tag->length = sizeof number;
    memcpy(tag->bytes, &number, sizeof number);
    return number >= 0;
}

bool sb_folder_events_open(struct sb_folder_events *events, const struct sb_strings *folders)
{
    /* The limit does not matter, but only a user who is told the pids may lift it. */
    int fd = fanotify_init(FANOTIFY_FLAGS | FAN_UNLIMITED_MARKS, O_RDONLY);
    bool names_pids = fd >= 0;
    fd = fd < 0 ? fanotify_init(FANOTIFY_FLAGS, O_RDONLY) : fd;
    for (size_t i = 0; fd >= 0 && i < folders->count; i++) {
        if (!mark(fd, folders->items[i], &(struct tag){0})) {
            close(fd);
            fd = -1;
        }
    }
    *events = (struct sb_folder_events){.fd = fd < 0 ? inotify_init1(IN_CLOEXEC | IN_NONBLOCK) : fd,
                                        .is_fanotify = fd >= 0,
                                        .names_pids = fd >= 0 && names_pids};
    bool ok = true;
    for (size_t i = 0; i < folders->count; i++)
        ok = sb_folder_events_watch(events, folders->items[i]) && ok;
    return ok;
}

static struct sb_watched_folder *find(const struct sb_folder_events *events, const char *path)
{
    for (size_t i = 0; i < events->count; i++)
        if (strcmp(events->folders[i].path, path) == 0)
            return &events->folders[i];
    return NULL;
}

bool sb_folder_events_watches(const struct sb_folder_events *events, const char *folder)
{
    return find(events, folder);
}

bool sb_folder_events_watch(struct sb_folder_events *events, const char *folder)
{
    struct sb_watched_folder *watched = find(events, folder);
    struct tag tag;
    if ((!watched && events->count == SB_MOST_WATCHED_FOLDERS) ||
        !(events->is_fanotify ? mark : add_watch)(events->fd, folder, &tag))
        return false;
    if (!watched) {
        size_t size = strlen(folder) + 1;
        events->folders = sb_memory_resize(events->folders, events->count + 1, sizeof *watched);
        watched = &events->folders[events->count++];
        watched->path = memcpy(sb_memory_resize(NULL, size, 1), folder, size);
    }
    watched->tag = tag;
    return true;
}

static void forget(struct sb_folder_events *events, const char *path)
{
    struct sb_watched_folder *watched = find(events, path);
    if (watched) {
        free(watched->path);
        *watched = events->folders[--events->count];
    }
}

struct raw_event {
    size_t length, tag_length;
    const char *tag, *name;
    uint64_t mask;
    pid_t pid;
};

/* Records are aligned to four bytes only. */
static struct raw_event parse_fanotify(const char *record)
{
    struct fanotify_event_metadata head;
    struct file_handle handle;
    memcpy(&head, record, sizeof head);
    struct raw_event raw = {head.event_len, .mask = head.mask, .pid = head.pid};
    if (head.event_len > head.metadata_len) {
        raw.tag = record + head.metadata_len + INFO_HEADER_BYTES;
        memcpy(&handle, raw.tag + sizeof(fsid_t), sizeof handle);
        raw.tag_length = sizeof(fsid_t) + sizeof handle + handle.handle_bytes;
        raw.name = raw.tag + raw.tag_length;
    }
    return raw;
}

static struct raw_event parse_inotify(const char *record)
{
    struct inotify_event head;
    memcpy(&head, record, sizeof head);
    return (struct raw_event){sizeof head + head.len, sizeof head.wd, record,
                              head.len ? record + sizeof head : NULL, .mask = head.mask};
}

static bool path_of(const struct sb_folder_events *events, const struct raw_event *raw,
                    char path[PATH_MAX])
{
    for (size_t i = 0; raw->name && i < events->count; i++) {
        const struct sb_watched_folder *folder = &events->folders[i];
        if (folder->tag.length == raw->tag_length &&
            memcmp(folder->tag.bytes, raw->tag, raw->tag_length) == 0)
            return snprintf(path, PATH_MAX, "%s/%s", folder->path, raw->name) < PATH_MAX;
    }
    return false;
}

bool sb_folder_events_read(struct sb_folder_events *events,
                           void (*note)(const struct sb_folder_event *, void *context),
                           void *context)
{
    char records[16384], path[PATH_MAX];
    ssize_t length = read(events->fd, records, sizeof records);
    struct raw_event raw;
    for (ssize_t at = 0; at < length; at += (ssize_t)raw.length) {
        raw = (events->is_fanotify ? parse_fanotify : parse_inotify)(records + at);
        events->has_lost_some = events->has_lost_some || raw.mask & IN_Q_OVERFLOW;
        if (!path_of(events, &raw, path))
            continue;
        if (raw.mask & IN_ISDIR && raw.mask & (IN_DELETE | IN_MOVED_FROM))
            forget(events, path);
        note(&(struct sb_folder_event){path, raw.pid, raw.mask & IN_ISDIR, raw.mask & IN_CREATE,
                                       raw.mask & IN_MOVED_TO, raw.mask & IN_CLOSE_WRITE,
                                       raw.mask & IN_DELETE, raw.mask & IN_MOVED_FROM},
             context);
    }
    return length > 0;
}

void sb_folder_events_release(struct sb_folder_events *events)
{
    if (events->fd > 0)
        close(events->fd);
    for (size_t i = 0; i < events->count; i++)
        free(events->folders[i].path);
    free(events->folders);
    *events = (struct sb_folder_events){0};
}
