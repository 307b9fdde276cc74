#include "soak/watchdog.h"

#include <fts.h>
#include <math.h>
#include <string.h>

enum {
    LOOKS_PER_TIMEOUT = 10, /* a large folder is dear to walk */
    LOOK_EVERY_S = 10,      /* where no timeout is set */
};

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Entries come and go meanwhile, so those that cannot be read are passed over. */
static struct sb_extent measure(const struct sb_watchdog *watchdog)
{
    struct sb_extent extent = {0};
    FTS *walk = fts_open((char *[]){(char *)watchdog->path, NULL},
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    for (FTSENT *entry; walk && (entry = fts_read(walk)) != NULL;) {
        if ((entry->fts_info != FTS_F && (entry->fts_info != FTS_D || !entry->fts_level)) ||
            is_same_file(entry->fts_statp, &watchdog->samples))
            continue;
        extent.entries++;
        extent.inodes += entry->fts_statp->st_ino;
        extent.bytes += entry->fts_info == FTS_F ? (uint64_t)entry->fts_statp->st_size : 0;
    }
    if (walk)
        fts_close(walk);
    return extent;
}

void sb_watchdog_init(struct sb_watchdog *watchdog, const struct sb_soak_options *options,
                      const char *path, int samples_fd)
{
    *watchdog = (struct sb_watchdog){.options = options, .path = path};
    fstat(samples_fd, &watchdog->samples);
    if (path)
        watchdog->extent = measure(watchdog);
}

void sb_watchdog_note_progress(struct sb_watchdog *watchdog, double now_s)
{
    watchdog->progress_at_s = now_s;
    watchdog->has_progressed = true;
}

/* Any change of extent counts, since a log that is rotated shrinks on its way. */
static void look(struct sb_watchdog *watchdog, double now_s)
{
    struct sb_extent extent = measure(watchdog);
    if (extent.entries && memcmp(&extent, &watchdog->extent, sizeof extent) != 0)
        sb_watchdog_note_progress(watchdog, now_s);
    watchdog->extent = extent;
    watchdog->looked_at_s = now_s;
}

bool sb_watchdog_check(struct sb_watchdog *watchdog, double now_s)
{
    const struct sb_soak_options *options = watchdog->options;
    if (watchdog->verdict != SB_WATCHDOG_ALIVE)
        return false;
    bool starting = !watchdog->has_progressed && options->startup_timeout_s > 0;
    double timeout_s = starting ? options->startup_timeout_s : options->stall_timeout_s;
    double stall_s = options->stall_timeout_s;
    bool overdue = timeout_s > 0 && now_s - watchdog->progress_at_s > timeout_s;
    if (watchdog->path &&
        (overdue || now_s - watchdog->looked_at_s >=
                        (stall_s > 0 ? stall_s / LOOKS_PER_TIMEOUT : LOOK_EVERY_S)))
        look(watchdog, now_s);

    double pause_s = now_s - watchdog->progress_at_s;
    watchdog->longest_pause_s = fmax(watchdog->longest_pause_s, pause_s);
    if (overdue && pause_s > 0)
        watchdog->verdict = starting ? SB_WATCHDOG_NEVER_STARTED : SB_WATCHDOG_STALLED;
    return watchdog->verdict == SB_WATCHDOG_ALIVE;
}
