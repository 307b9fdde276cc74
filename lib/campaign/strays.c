#include "campaign/strays.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/process_tree.h"
#include "core/clock.h"

#define PATIENCE_S 10.0

enum {
    TAG_BIT = 60, /* the highest that is set in each */
};

uint64_t sb_strays_tag(const struct sb_archive *archive, const char *case_folder)
{
    const uint64_t prime = 0x100000001b3;
    struct stat status = {0};
    stat(case_folder, &status);
    uint64_t tag = (status.st_dev * prime ^ status.st_ino) * prime;
    for (const char *at = sb_json_get_text(archive->campaign, "started_at"); *at; at++)
        tag = (tag ^ (unsigned char)*at) * prime;
    return tag >> (64 - TAG_BIT) | UINT64_C(1) << TAG_BIT;
}

/* Linux has not enforced the limit on file locks since 2.4, yet hands it down through fork, exec,
 * setsid and `env -i`, and shows it to the process's owner. No variable or descriptor does that. */
void sb_strays_wear(uint64_t tag)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_LOCKS, &limit) == 0)
        setrlimit(RLIMIT_LOCKS, &(struct rlimit){tag, limit.rlim_max});
}

static uint64_t tag_of(pid_t pid)
{
    struct rlimit limit;
    return prlimit(pid, RLIMIT_LOCKS, NULL, &limit) == 0 ? limit.rlim_cur : 0;
}

bool sb_strays_is_tagged(pid_t pid)
{
    return tag_of(pid) >> TAG_BIT == 1;
}

static bool writes_below(int proc, pid_t pid, const char *folder)
{
    char name[32], target[PATH_MAX];
    size_t length = strlen(folder);
    bool found = false;
    snprintf(name, sizeof name, "%d/fd", pid);
    int fd = openat(proc, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *files = fd < 0 ? NULL : fdopendir(fd);
    for (struct dirent *entry; files && !found && (entry = readdir(files)) != NULL;) {
        struct stat link;
        found = readlinkat(fd, entry->d_name, target, sizeof target) > (ssize_t)length &&
                memcmp(target, folder, length) == 0 && target[length] == '/' &&
                fstatat(fd, entry->d_name, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
                (link.st_mode & S_IWUSR);
    }
    if (files)
        closedir(files);
    else if (fd >= 0)
        close(fd);
    return found;
}

/* Signals those with the tag. Gives one that is still in the way, or a pid of 0. */
static struct sb_tree_member sweep(DIR *proc, uint64_t tag, const char *folder, bool *is_own)
{
    struct sb_tree_member found = {0}, process;
    *is_own = false;
    rewinddir(proc);
    for (struct dirent *entry; (entry = sb_folder_next(proc)) != NULL;) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid <= 0 || pid == getpid())
            continue;
        bool is_tagged = tag_of(pid) == tag;
        if (is_tagged)
            kill(pid, SIGKILL);
        if ((is_tagged || writes_below(dirfd(proc), pid, folder)) &&
            sb_tree_member_read(dirfd(proc), pid, &process) &&
            (process.state != 'Z' || process.threads > 1)) {
            found = process;
            *is_own |= is_tagged;
        }
    }
    return found;
}

bool sb_strays_end(const struct sb_archive *archive, const char *case_folder,
                   struct sb_error *error)
{
    uint64_t tag = sb_strays_tag(archive, case_folder);
    unsigned mark = sb_trouble_mark();
    double deadline_s = sb_clock_now_s() + PATIENCE_S;
    struct sb_tree_member left;
    bool is_own;
    DIR *proc = opendir("/proc");
    if (!proc)
        return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot list /proc");
    /* A process may fork between the listing and the signal. */
    while (left = sweep(proc, tag, case_folder, &is_own), is_own && sb_clock_now_s() < deadline_s)
        sb_clock_sleep(0.01);
    closedir(proc);
    return sb_trouble_check(mark, error) &&
           (!left.pid ||
            SB_FAIL(error, SB_ERROR_INPUT,
                    "cannot resume: process %d (%s) can still write in '%s'; end it first",
                    left.pid, sb_excerpt(left.name).text, case_folder));
}
