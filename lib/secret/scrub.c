#include "secret/scrub.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Passes the file through the filter, and into `to` unless that is negative. */
static bool pass(int from, struct sb_mask_filter *filter, int to)
{
    char chunk[65536];
    struct sb_text out = {0};
    bool ok = true;
    off_t at = 0;
    for (ssize_t got = 1; ok && got; at += got) {
        got = TEMP_FAILURE_RETRY(pread(from, chunk, sizeof chunk, at));
        ok = got >= 0;
        if (ok && !at)
            filter->is_binary = memchr(chunk, '\0', (size_t)got);
        if (!ok || (filter->is_binary && !sb_masks_have_values(filter->masks)))
            break;
        sb_text_truncate(&out, 0);
        sb_mask_filter_feed(filter, chunk, (size_t)got, &out);
        ok = to < 0 || sb_file_write_all(to, out.data, out.length);
    }
    sb_text_release(&out);
    sb_mask_filter_release(filter);
    return ok;
}

static bool replace(int from, const char *path, const struct sb_masks *masks, const char *spare)
{
    struct stat status;
    unlink(spare);
    int to = fstat(from, &status) == 0 ? open(spare, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                              status.st_mode & ACCESSPERMS)
                                       : -1;
    bool ok = to >= 0 && pass(from, &(struct sb_mask_filter){.masks = masks}, to) && fsync(to) == 0;
    return (to < 0 || close(to) == 0) && ok && rename(spare, path) == 0;
}

bool sb_file_scrub(const char *path, const struct sb_masks *masks, const char *spare, size_t *count,
                   struct sb_error *error)
{
    struct sb_mask_filter filter = {.masks = masks};
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool ok =
        (fd >= 0 && pass(fd, &filter, -1) && (!filter.count || replace(fd, path, masks, spare))) ||
        SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot take secrets out of '%s'", path);
    if (fd >= 0)
        close(fd);
    if (!ok)
        unlink(spare);
    *count += filter.count;
    return ok;
}
