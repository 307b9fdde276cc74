#include "core/cgroup.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/error.h"

struct group {
    int version; /* 0 if the kernel does not have the controller */
    char name[PATH_MAX];
    char folder[PATH_MAX];
    size_t top_length; /* of the part of `folder` that is the mount point */
};

static FILE *open_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    errno = ENAMETOOLONG;
    FILE *file = snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path
                     ? fopen(path, "re")
                     : NULL;
    if (file)
        errno = 0;
    else
        sb_trouble_note("cannot read the cgroup's limits");
    return file;
}

/* Returns whether every read succeeded. */
static bool close_in(FILE *file)
{
    bool ok = !ferror(file) && errno != ENOMEM;
    if (!ok)
        sb_trouble_note("cannot read the cgroup's limits");
    fclose(file);
    return ok;
}

static bool list_has(char *list, const char *word)
{
    for (const char *item; (item = strsep(&list, ",\n"));)
        if (strcmp(item, word) == 0)
            return true;
    return false;
}

/* Lines are ID:CONTROLLERS:NAME. A controller that no version 1 line claims is version 2's. */
static bool read_membership(const char *root, const char *controller, struct group *group)
{
    FILE *file = open_in(root, "proc/self/cgroup");
    if (!file) {
        /* A kernel without control groups, unless /proc itself is what is missing. */
        if (errno != ENOENT || !(file = open_in(root, "proc/self/mountinfo")))
            return false;
        fclose(file);
        return true;
    }
    for (char line[PATH_MAX]; group->version != 1 && fgets(line, sizeof line, file);) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        if (!rest)
            continue;
        int version = !*controllers ? 2 : list_has(controllers, controller);
        if (version) {
            group->version = version;
            snprintf(group->name, sizeof group->name, "%s", strsep(&rest, "\n"));
        }
    }
    return close_in(file);
}

/* mountinfo writes a space or a backslash as three octal digits after a backslash. */
static char *unescape(char *path)
{
    char *to = path;
    for (const char *from = path; *from; from++) {
        if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to++ = (char)((from[1] - '0') * 64 + (from[2] - '0') * 8 + (from[3] - '0'));
            from += 3;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
    return path;
}

/* A line is "ID PARENT DEVICE SUBTREE POINT ... - TYPE SOURCE OPTIONS". In a container, SUBTREE is
 * the start of the group's name. A later mount hides an earlier one, so the last match stands. */
static void try_mount(char *line, const char *root, const char *controller, struct group *group)
{
    char *fields[5], *rest = strstr(line, " - ");
    if (!rest)
        return;
    *rest = '\0';
    rest += strlen(" - ");
    for (int i = 0; i < 5; i++)
        fields[i] = strsep(&line, " ");
    const char *type = strsep(&rest, " ");
    strsep(&rest, " ");
    if (!fields[4] || strcmp(type, group->version == 1 ? "cgroup" : "cgroup2") != 0 ||
        (group->version == 1 && !list_has(rest, controller)))
        return;

    const char *subtree = unescape(fields[3]);
    size_t shared = strcmp(subtree, "/") == 0 ? 0 : strlen(subtree);
    if (strncmp(group->name, subtree, shared) != 0)
        return;
    const char *below = group->name + shared;
    if ((*below && *below != '/') || strncmp(below, "/..", 3) == 0)
        return;
    int length =
        snprintf(group->folder, sizeof group->folder, "%s%s%s", root, unescape(fields[4]), below);
    group->top_length = length < (int)sizeof group->folder ? (size_t)length - strlen(below) : 0;
}

static bool find_folder(const char *root, const char *controller, struct group *group)
{
    FILE *file = open_in(root, "proc/self/mountinfo");
    if (!file)
        return false;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;)
        try_mount(line, root, controller, group);
    free(line);
    return close_in(file) && group->top_length && access(group->folder, X_OK) == 0;
}

/* Each version has its own ways to write "no limit": max, -1, or a number close to 2^63. */
static double parse_amount(const char *word)
{
    if (!word)
        return NAN;
    if (strcmp(word, "max") == 0 || strcmp(word, "-1") == 0)
        return INFINITY;
    if (!*word || word[strspn(word, "0123456789")])
        return NAN;
    double amount = (double)strtoull(word, NULL, 10);
    return amount >= 0x1p62 ? INFINITY : amount;
}

/* Word `index` of the first line that starts with `start`. A group has no files for a controller
 * that is not enabled in it: that gives `absent`. */
static double read_amount(const struct group *group, const char *name, const char *start, int index,
                          double absent)
{
    FILE *file = open_in(group->folder, name);
    if (!file)
        return errno == ENOENT ? absent : NAN;
    char line[256], *rest = NULL;
    while (!rest && fgets(line, sizeof line, file))
        if (strncmp(line, start, strlen(start)) == 0)
            rest = line;
    close_in(file);
    for (int i = 0; i < index; i++)
        strsep(&rest, " \n");
    return parse_amount(strsep(&rest, " \n"));
}

/* Unlike fmin, keeps a NaN. */
static double least(double a, double b)
{
    return isnan(a) || a < b ? a : b;
}

static double cpu_quota(const struct group *group)
{
    bool v1 = group->version == 1;
    double quota_us = read_amount(group, v1 ? "cpu.cfs_quota_us" : "cpu.max", "", 0, INFINITY);
    if (isinf(quota_us))
        return INFINITY;
    double period_us = read_amount(group, v1 ? "cpu.cfs_period_us" : "cpu.max", "", !v1, NAN);
    return quota_us > 0 && period_us > 0 && isfinite(period_us) ? quota_us / period_us : NAN;
}

static double memory_limit(const struct group *group)
{
    if (group->version == 1)
        return read_amount(group, "memory.limit_in_bytes", "", 0, INFINITY);
    /* Past memory.high a process lives on, but so throttled that no measurement holds. */
    return least(read_amount(group, "memory.max", "", 0, INFINITY),
                 read_amount(group, "memory.high", "", 0, INFINITY));
}

static double memory_room(const struct group *group)
{
    bool v1 = group->version == 1;
    double limit = memory_limit(group);
    if (!isfinite(limit))
        return limit;
    double used = read_amount(group, v1 ? "memory.usage_in_bytes" : "memory.current", "", 0, NAN);
    double cached =
        read_amount(group, "memory.stat", v1 ? "total_active_file " : "active_file ", 1, NAN) +
        read_amount(group, "memory.stat", v1 ? "total_inactive_file " : "inactive_file ", 1, NAN);
    /* Without the statistics, counting nothing as cached errs on the safe side. */
    double room = least(limit, limit - used + (isfinite(cached) ? cached : 0));
    return room < 0 ? 0 : room;
}

static double tightest(const char *root, const char *controller,
                       double (*bound_of)(const struct group *))
{
    struct group group = {0};
    if (!read_membership(root, controller, &group))
        return NAN;
    if (!group.version)
        return INFINITY;
    if (!find_folder(root, controller, &group))
        return NAN;
    double bound = bound_of(&group);
    for (char *slash; (slash = strrchr(group.folder + group.top_length, '/'));) {
        *slash = '\0';
        bound = least(bound, bound_of(&group));
    }
    return bound;
}

double sb_cgroup_cpu_quota(const char *root)
{
    return tightest(root, "cpu", cpu_quota);
}

double sb_cgroup_memory_limit_bytes(const char *root)
{
    return tightest(root, "memory", memory_limit);
}

double sb_cgroup_memory_room_bytes(const char *root)
{
    return tightest(root, "memory", memory_room);
}
