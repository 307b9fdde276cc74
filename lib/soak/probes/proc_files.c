#include "soak/probes/proc_files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/file.h"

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

struct sb_proc_place sb_proc_place_of(const struct sb_census *census,
                                      const struct sb_tree_member *member, const char *name)
{
    struct sb_proc_place place;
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

DIR *sb_proc_open_folder(const struct sb_census *census, const struct sb_tree_member *member,
                         const char *name)
{
    return open_folder(census, sb_proc_place_of(census, member, name).path);
}

FILE *sb_proc_open_file(const struct sb_census *census, const struct sb_tree_member *member,
                        const char *name)
{
    int fd = openat(dirfd(census->proc), sb_proc_place_of(census, member, name).path,
                    O_RDONLY | O_CLOEXEC);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    if (!file)
        sb_trouble_note("cannot read /proc");
    if (!file && fd >= 0)
        close(fd);
    return file;
}

double sb_proc_each_descriptor(const struct sb_census *census, const struct sb_tree_member *member,
                               void (*visit)(const struct sb_proc_descriptor *, void *context),
                               void *context)
{
    DIR *folder = sb_proc_open_folder(census, member, "fd");
    if (!folder)
        return NAN;
    double count = 0;
    for (struct dirent *entry; (entry = sb_folder_next(folder)) != NULL;) {
        char target[PATH_MAX];
        if (*entry->d_name == '.')
            continue;
        count++;
        if (!visit)
            continue;
        ssize_t length = readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1);
        if (length > 0) {
            target[length] = '\0';
            visit(&(struct sb_proc_descriptor){dirfd(folder), entry->d_name, target}, context);
        } else if (errno != ENOENT && errno != ENAMETOOLONG) {
            count = NAN;
        }
    }
    closedir(folder);
    return count;
}

/* "START-END ACCESS OFFSET MAJOR:MINOR INODE NAME" */
static bool parse_mapping(char *line, struct sb_proc_mapping *mapping)
{
    char *at;
    line[strcspn(line, "\n")] = '\0';
    unsigned long long start = strtoull(line, &at, 16);
    if (*at != '-')
        return false;
    mapping->bytes = (double)(strtoull(at + 1, &at, 16) - start);
    if (strlen(at) < sizeof " rw-s 0 0:0 0")
        return false;
    at[0] = at[5] = '\0';
    mapping->range = line;
    mapping->access = at + 1;
    mapping->offset = (double)strtoull(at + 6, &at, 16);
    unsigned major = (unsigned)strtoul(at, &at, 16);
    unsigned minor = (unsigned)strtoul(at + (*at == ':'), &at, 16);
    mapping->device = makedev(major, minor);
    mapping->inode = strtoull(at, &at, 10);
    mapping->name = at + strspn(at, " ");
    return true;
}

double sb_proc_each_mapping(const struct sb_census *census, const struct sb_tree_member *member,
                            void (*visit)(const struct sb_proc_mapping *, void *context),
                            void *context)
{
    FILE *file = sb_proc_open_file(census, member, "maps");
    if (!file)
        return NAN;
    char buffer[8192], line[PATH_MAX + 128];
    double count = 0;
    setvbuf(file, buffer, _IOFBF, sizeof buffer);
    for (struct sb_proc_mapping mapping; fgets(line, sizeof line, file);) {
        if (!parse_mapping(line, &mapping))
            continue;
        count++;
        visit(&mapping, context);
    }
    if (ferror(file)) {
        sb_trouble_note("cannot read /proc");
        count = NAN;
    }
    fclose(file);
    return count;
}

bool sb_proc_is_gone(const struct sb_census *census, const struct sb_tree_member *member)
{
    struct sb_tree_member now;
    return !sb_tree_member_read(dirfd(census->proc), member->pid, &now) ||
           (now.rss_bytes == 0 && now.threads <= 1);
}

void sb_proc_read_page(const struct sb_census *census, const struct sb_tree_member *member,
                       const char *name, struct sb_proc_page *page)
{
    int fd = openat(dirfd(census->proc), sb_proc_place_of(census, member, name).path,
                    O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, page->text, sizeof page->text - 1);
    if (length < 0)
        sb_trouble_note("cannot read /proc");
    page->text[length > 0 ? length : 0] = '\0';
    if (fd >= 0)
        close(fd);
}

double sb_proc_field(const struct sb_proc_page *page, const char *label)
{
    const char *line = strstr(page->text, label);
    return line ? (double)strtoll(line + strlen(label), NULL, 10) : NAN;
}

pid_t sb_proc_newest_pid(const struct sb_census *census)
{
    char text[128] = "";
    int fd = openat(dirfd(census->proc), "loadavg", O_RDONLY | O_CLOEXEC);
    const char *last = fd >= 0 && read(fd, text, sizeof text - 1) > 0 ? strrchr(text, ' ') : NULL;
    if (fd >= 0)
        close(fd);
    return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

/* A word is never cut, since the start of a secret would no longer be known for one. */
void sb_proc_read_command(pid_t pid, char *command, size_t size)
{
    char path[32], words[1024];
    snprintf(path, sizeof path, "/proc/%d/cmdline", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? -1 : read(fd, words, size < sizeof words ? size : sizeof words);
    if (fd >= 0)
        close(fd);
    size_t length = got > 0 ? (size_t)got : 0;
    while (length && words[length - 1])
        length--;
    while (length && (!words[length - 1] || words[length - 1] == ' '))
        length--;
    for (size_t i = 0; i < length; i++)
        command[i] = (char)(words[i] ? words[i] : ' ');
    if (length)
        command[length] = '\0';
}
