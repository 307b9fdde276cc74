/* The descriptors of a process tree: how many, and of what kind. */
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "soak/files/family.h"
#include "soak/probes/probe.h"
#include "soak/probes/proc_files.h"
#include "soak/probes/sockets.h"

enum {
    CLASS_COUNT = SB_SOAK_FDS_OTHER - SB_SOAK_FDS_FILE + 1,
};

static enum sb_soak_column class_of(const char *target)
{
    if (sb_string_starts_with(target, "socket:"))
        return SB_SOAK_FDS_SOCKET;
    if (sb_string_starts_with(target, "pipe:"))
        return SB_SOAK_FDS_PIPE;
    /* The second is WSL's, and the rest are those of a Jetson. */
    static const char *const gpus[] = {"/dev/nvidia", "/dev/dxg", "/dev/nvgpu/", "/dev/nvhost-gpu",
                                       "/dev/nvhost-ctrl-gpu"};
    for (size_t i = 0; i < SB_COUNT(gpus); i++)
        if (sb_string_starts_with(target, gpus[i]))
            return SB_SOAK_FDS_GPU;
    return *target == '/' ? SB_SOAK_FDS_FILE : SB_SOAK_FDS_OTHER;
}

struct sorting {
    struct sb_soak_reading *reading;
    const struct sb_tree_member *member;
    struct sb_sockets sockets;
    double classes[CLASS_COUNT];
};

static void sort_one(const struct sb_proc_descriptor *descriptor, void *context)
{
    struct sorting *sorting = context;
    const char *target = descriptor->target;
    enum sb_soak_column class = class_of(target);
    struct sb_file_family what = {"pipe"};
    sorting->classes[class - SB_SOAK_FDS_FILE]++;
    if (class == SB_SOAK_FDS_SOCKET)
        sb_sockets_describe(&sorting->sockets, sorting->reading->census, sorting->member,
                            descriptor, what.text, sizeof what.text);
    else if (class != SB_SOAK_FDS_PIPE)
        what = sb_file_family_of_target(target);
    sb_holders_add(sorting->reading->holders, SB_SOAK_FDS, sorting->member->pid, what.text, 1);
}

/* Since Linux 6.2 the folder's size is the count. */
static double count_descriptors(const struct sb_census *census, const struct sb_tree_member *member)
{
    struct stat status;
    if (fstatat(dirfd(census->proc), sb_proc_place_of(census, member, "fd").path, &status, 0) ==
            0 &&
        status.st_size > 0)
        return (double)status.st_size;
    return sb_proc_each_descriptor(census, member, NULL, NULL);
}

/* Sorts them too, unless `sorting` is NULL. */
static double sum_descriptors(const struct sb_census *census, struct sorting *sorting)
{
    double total = 0;
    for (size_t i = 0; i < census->tree.count; i++) {
        const struct sb_tree_member *member = &census->tree.members[i];
        if (sorting)
            sorting->member = member;
        double count = sb_proc_holds_nothing(member) ? 0
                       : sorting ? sb_proc_each_descriptor(census, member, sort_one, sorting)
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
    struct sorting sorting = {.reading = reading};
    if (!isnan(sum_descriptors(reading->census, &sorting)))
        memcpy(&reading->sample->values[SB_SOAK_FDS_FILE], sorting.classes, sizeof sorting.classes);
    sb_sockets_release(&sorting.sockets);
}

static double sorting_work(const struct sb_soak_reading *reading)
{
    return fmax((double)reading->census->tree.count, reading->latest->values[SB_SOAK_FDS]);
}

const struct sb_soak_probe sb_descriptor_count_probe = {count, NULL};
const struct sb_soak_probe sb_descriptor_kinds_probe = {sort, sorting_work};
