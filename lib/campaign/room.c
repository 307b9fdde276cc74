#include "campaign/room.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "core/clock.h"

#define FASTEST_BYTES_PER_S 4e9
#define TIGHT_BYTES 64e6
#define LEAST_WAIT_S 0.005
#define LONGEST_WAIT_S 5.0

enum {
    PROBE_BYTES = 16 << 10,
    /* A large file system refuses a command's write before its last blocks are gone. */
    LARGE_PROBE_BYTES = 1 << 20,
    TIGHT_INODES = 64,
};

struct space {
    double free_bytes, total_bytes; /* infinite if unknown */
};

static struct space measure(const struct sb_room *room)
{
    struct statvfs disk;
    if (statvfs(room->folder, &disk) != 0 || !disk.f_blocks)
        return (struct space){INFINITY, INFINITY};
    double blocks = disk.f_files && disk.f_favail < TIGHT_INODES
                        ? 0
                        : (double)(geteuid() == 0 ? disk.f_bfree : disk.f_bavail);
    return (struct space){blocks * (double)disk.f_frsize,
                          (double)disk.f_blocks * (double)disk.f_frsize};
}

bool sb_room_fail(const struct sb_room *room, struct sb_error *error)
{
    return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "the disk that holds '%s' was full", room->folder);
}

bool sb_room_check(struct sb_room *room, struct sb_error *error)
{
    static const char zeroes[PROBE_BYTES];
    struct space space = measure(room);
    bool is_tight = space.free_bytes < TIGHT_BYTES;
    size_t size = is_tight && space.total_bytes > 4 * TIGHT_BYTES ? LARGE_PROBE_BYTES : PROBE_BYTES;
    room->was_tight |= is_tight;
    int fd = open(room->spare, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    int cause = fd < 0 ? errno : 0;
    for (size_t done = 0; !cause && done < size; done += sizeof zeroes)
        cause = sb_file_write_all(fd, zeroes, sizeof zeroes) ? 0 : errno;
    if (fd >= 0 && close(fd) != 0 && !cause)
        cause = errno;
    if (fd >= 0)
        unlink(room->spare);
    errno = cause;
    return (cause != ENOSPC && cause != EDQUOT) || sb_room_fail(room, error);
}

bool sb_room_watch(struct sb_room *room, double *wait_s, struct sb_error *error)
{
    double now_s = sb_clock_now_s();
    if (now_s >= room->due_s) {
        double free_bytes = measure(room).free_bytes;
        if (free_bytes < TIGHT_BYTES && !sb_room_check(room, error))
            return false;
        room->due_s =
            now_s + fmin(fmax(free_bytes / FASTEST_BYTES_PER_S, LEAST_WAIT_S), LONGEST_WAIT_S);
    }
    *wait_s = fmin(*wait_s, room->due_s - now_s);
    return true;
}
