#include "soak/holdings.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

/* Walking the pages of this much memory costs as much as visiting one more process. */
#define BYTES_PER_UNIT_OF_WORK 7e6
/* The kernel's counters are rounded per CPU, which only a large process can overlook. */
#define LARGE_BYTES 0x1p28

enum {
    CLASS_COUNT = SB_SOAK_FDS_OTHER - SB_SOAK_FDS_FILE + 1,
};

struct place {
    char path[48];
};

static DIR *open_folder(const struct sb_census *census, const char *path)
{
    int fd = openat(dirfd(census->proc), path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        sb_trouble_note("cannot read /proc");
    if (!folder && fd >= 0)
        close(fd);
    return folder;
}

/* A process whose first thread has ended shows what it holds only under another thread. */
static struct place place_of(const struct sb_census *census, const struct sb_tree_member *member,
                             const char *name)
{
    struct place place;
    long thread = member->pid;
    if (member->state == 'Z') {
        snprintf(place.path, sizeof place.path, "%d/task", member->pid);
        DIR *tasks = open_folder(census, place.path);
        for (struct dirent *entry; tasks && (entry = readdir(tasks)) != NULL;)
            thread = strtol(entry->d_name, NULL, 10);
        if (tasks)
            closedir(tasks);
    }
    snprintf(place.path, sizeof place.path, "%ld/%s", thread, name);
    return place;
}

static bool holds_nothing(const struct sb_tree_member *member)
{
    return member->state == 'Z' && member->threads <= 1;
}

/* Tells a process that has just ended, or is ending, from one that may not be read. */
static bool is_gone(const struct sb_census *census, const struct sb_tree_member *member)
{
    struct sb_tree_member now;
    return !sb_tree_member_read(dirfd(census->proc), member->pid, &now) ||
           (now.rss_bytes == 0 && now.threads <= 1);
}

struct page {
    char text[4096];
};

static void read_page(const struct sb_census *census, const struct sb_tree_member *member,
                      const char *name, struct page *page)
{
    int fd = openat(dirfd(census->proc), place_of(census, member, name).path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, page->text, sizeof page->text - 1);
    if (length < 0)
        sb_trouble_note("cannot read /proc");
    page->text[length > 0 ? length : 0] = '\0';
    if (fd >= 0)
        close(fd);
}

static double field_bytes(const struct page *page, const char *label)
{
    const char *line = strstr(page->text, label);
    return line ? (double)strtoll(line + strlen(label), NULL, 10) * 1024 : NAN;
}

static bool has_forks(const struct sb_process_tree *tree)
{
    for (size_t i = 0; i < tree->count; i++)
        if (tree->members[i].is_fork && !holds_nothing(&tree->members[i]))
            return true;
    return false;
}

/* The memory of a large process that can share no page, which counters give at once; else NaN. */
static double counted_bytes(const struct sb_census *census, const struct sb_tree_member *member,
                            bool tree_has_forks)
{
    struct page status;
    if (tree_has_forks || member->rss_bytes < LARGE_BYTES)
        return NAN;
    read_page(census, member, "status", &status);
    if (field_bytes(&status, "\nRssShmem:") != 0 || field_bytes(&status, "\nHugetlbPages:") != 0)
        return NAN;
    return field_bytes(&status, "\nRssAnon:") + field_bytes(&status, "\nVmSwap:");
}

/* A page that N processes share counts 1/N in each. */
static double walked_bytes(const struct sb_census *census, const struct sb_tree_member *member)
{
    struct page rollup;
    read_page(census, member, "smaps_rollup", &rollup);
    return field_bytes(&rollup, "\nPss_Anon:") + field_bytes(&rollup, "\nPss_Shmem:") +
           field_bytes(&rollup, "\nSwapPss:") + field_bytes(&rollup, "\nPrivate_Hugetlb:");
}

/* All that a process could fill without asking the kernel, and the shared memory that it has. */
static double writable_bytes(const struct sb_census *census, const struct sb_tree_member *member)
{
    struct page status;
    read_page(census, member, "status", &status);
    return field_bytes(&status, "\nVmData:") + field_bytes(&status, "\nVmStk:") +
           field_bytes(&status, "\nRssShmem:");
}

void sb_holdings_read_memory(const struct sb_census *census, struct sb_sample *sample)
{
    bool forks = has_forks(&census->tree);
    double total = 0, writable = 0;
    for (size_t i = 0; i < census->tree.count; i++) {
        const struct sb_tree_member *member = &census->tree.members[i];
        double bytes = holds_nothing(member) ? 0 : counted_bytes(census, member, forks);
        bytes = isnan(bytes) ? walked_bytes(census, member) : bytes;
        if (isnan(bytes) && !is_gone(census, member))
            return;
        total += isnan(bytes) ? 0 : bytes;
        writable += bytes > 0 ? writable_bytes(census, member) : 0;
    }
    sample->values[SB_SOAK_WRITABLE_BYTES] = total > 0 ? writable : NAN;
    sample->values[SB_SOAK_MEMORY_BYTES] = total > 0 ? total : NAN;
}

double sb_holdings_memory_work(const struct sb_census *census)
{
    bool forks = has_forks(&census->tree);
    double work = (double)census->tree.count;
    for (size_t i = 0; i < census->tree.count; i++)
        if (isnan(counted_bytes(census, &census->tree.members[i], forks)))
            work += census->tree.members[i].rss_bytes / BYTES_PER_UNIT_OF_WORK;
    return work;
}

static enum sb_soak_column class_of(const char *target)
{
    if (sb_string_starts_with(target, "socket:"))
        return SB_SOAK_FDS_SOCKET;
    if (sb_string_starts_with(target, "pipe:"))
        return SB_SOAK_FDS_PIPE;
    if (sb_string_starts_with(target, "/dev/nvidia"))
        return SB_SOAK_FDS_GPU;
    return *target == '/' ? SB_SOAK_FDS_FILE : SB_SOAK_FDS_OTHER;
}

/* Returns how many a process has open, or NaN; adds each to `classes` unless that is NULL. */
static double list_descriptors(const struct sb_census *census, const struct sb_tree_member *member,
                               double classes[CLASS_COUNT])
{
    DIR *folder = open_folder(census, place_of(census, member, "fd").path);
    if (!folder)
        return NAN;
    double count = 0;
    for (struct dirent *entry; (entry = sb_folder_next(folder)) != NULL;) {
        char target[16] = "";
        if (*entry->d_name == '.')
            continue;
        count++;
        if (!classes)
            continue;
        if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0)
            classes[class_of(target) - SB_SOAK_FDS_FILE]++;
        else if (errno != ENOENT)
            count = NAN;
    }
    closedir(folder);
    return count;
}

/* Since Linux 6.2 the folder's size is the count. */
static double count_descriptors(const struct sb_census *census, const struct sb_tree_member *member)
{
    struct stat status;
    if (fstatat(dirfd(census->proc), place_of(census, member, "fd").path, &status, 0) == 0 &&
        status.st_size > 0)
        return (double)status.st_size;
    return list_descriptors(census, member, NULL);
}

static double sum_descriptors(const struct sb_census *census, double classes[CLASS_COUNT])
{
    double total = 0;
    for (size_t i = 0; i < census->tree.count; i++) {
        const struct sb_tree_member *member = &census->tree.members[i];
        double count = holds_nothing(member) ? 0
                       : classes             ? list_descriptors(census, member, classes)
                                             : count_descriptors(census, member);
        if (isnan(count) && !is_gone(census, member))
            return NAN;
        total += isnan(count) ? 0 : count;
    }
    return total;
}

void sb_holdings_count_descriptors(const struct sb_census *census, struct sb_sample *sample)
{
    sample->values[SB_SOAK_FDS] = sum_descriptors(census, NULL);
}

void sb_holdings_class_descriptors(const struct sb_census *census, struct sb_sample *sample)
{
    double classes[CLASS_COUNT] = {0};
    if (!isnan(sum_descriptors(census, classes)))
        memcpy(&sample->values[SB_SOAK_FDS_FILE], classes, sizeof classes);
}
