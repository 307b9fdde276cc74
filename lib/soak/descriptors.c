/* The descriptors of a process tree: how many, and of what kind. */
#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "soak/probe.h"
#include "soak/proc_files.h"

enum {
    CLASS_COUNT = SB_SOAK_FDS_OTHER - SB_SOAK_FDS_FILE + 1,
};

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
    DIR *folder = sb_proc_open_folder(census, member, "fd");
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
    if (fstatat(dirfd(census->proc), sb_proc_place_of(census, member, "fd").path, &status, 0) ==
            0 &&
        status.st_size > 0)
        return (double)status.st_size;
    return list_descriptors(census, member, NULL);
}

static double sum_descriptors(const struct sb_census *census, double classes[CLASS_COUNT])
{
    double total = 0;
    for (size_t i = 0; i < census->tree.count; i++) {
        const struct sb_tree_member *member = &census->tree.members[i];
        double count = sb_proc_holds_nothing(member) ? 0
                       : classes                     ? list_descriptors(census, member, classes)
                                                     : count_descriptors(census, member);
        if (isnan(count) && !sb_proc_is_gone(census, member))
            return NAN;
        total += isnan(count) ? 0 : count;
    }
    return total;
}

static void count(struct sb_soak_reading *reading)
{
    reading->sample->values[SB_SOAK_FDS] = sum_descriptors(reading->census, NULL);
}

static void sort(struct sb_soak_reading *reading)
{
    double classes[CLASS_COUNT] = {0};
    if (!isnan(sum_descriptors(reading->census, classes)))
        memcpy(&reading->sample->values[SB_SOAK_FDS_FILE], classes, sizeof classes);
}

static double sorting_work(const struct sb_soak_reading *reading)
{
    return fmax((double)reading->census->tree.count, reading->latest->values[SB_SOAK_FDS]);
}

const struct sb_soak_probe sb_descriptor_count_probe = {count, NULL};
const struct sb_soak_probe sb_descriptor_kinds_probe = {sort, sorting_work};
