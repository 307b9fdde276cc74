#include "base/process_tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

/* The fields of /proc/PID/stat, as proc(5) numbers them. */
enum {
    PARENT = 4,
    FLAGS = 9,
    USER_TICKS = 14,
    SYSTEM_TICKS,
    REAPED_USER_TICKS,
    REAPED_SYSTEM_TICKS,
    THREADS = 20,
    RSS_PAGES = 24,
    EXIT_STATUS = 52,
};

enum {
    FLAG_FORKED_WITHOUT_EXEC = 0x40,
};

/* The file reads "PID (NAME) STATE PARENT ...", and NAME may hold any character. */
bool sb_tree_member_read(int proc, pid_t pid, struct sb_tree_member *member)
{
    char path[32], line[1024];
    snprintf(path, sizeof path, "%d/stat", pid);
    int fd = openat(proc, path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, line, sizeof line - 1);
    if (length < 0)
        sb_trouble_note("cannot read /proc");
    if (fd >= 0)
        close(fd);
    line[length > 0 ? length : 0] = '\0';
    char *opening = strchr(line, '('), *closing = strrchr(line, ')');
    if (!opening || !closing || strlen(closing) < 5)
        return false;

    long long fields[EXIT_STATUS + 1] = {0};
    char *at = closing + 3;
    for (int i = PARENT; i <= (closing[2] == 'Z' ? EXIT_STATUS : RSS_PAGES); i++)
        fields[i] = strtoll(at, &at, 10);
    double tick_s = 1 / (double)sysconf(_SC_CLK_TCK);
    *member = (struct sb_tree_member){
        .pid = pid,
        .parent = (pid_t)fields[PARENT],
        .state = closing[2],
        .exit_status = (int)fields[EXIT_STATUS],
        .is_fork = fields[FLAGS] & FLAG_FORKED_WITHOUT_EXEC,
        .threads = (double)fields[THREADS],
        .rss_bytes = (double)fields[RSS_PAGES] * getpagesize(),
        .own_cpu_s = (double)(fields[USER_TICKS] + fields[SYSTEM_TICKS]) * tick_s,
        .reaped_cpu_s = (double)(fields[REAPED_USER_TICKS] + fields[REAPED_SYSTEM_TICKS]) * tick_s,
    };
    snprintf(member->name, sizeof member->name, "%.*s", (int)(closing - opening - 1), opening + 1);
    return true;
}

static int compare_parents(const void *a, const void *b)
{
    return ((const struct sb_tree_member *)a)->parent - ((const struct sb_tree_member *)b)->parent;
}

static struct sb_process_tree list_all_by_parent(struct sb_arena *arena)
{
    struct sb_process_tree all = {0};
    DIR *proc = opendir("/proc");
    if (!proc)
        return all;
    for (struct dirent *entry; (entry = readdir(proc)) != NULL;) {
        struct sb_tree_member member;
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && sb_tree_member_read(dirfd(proc), pid, &member))
            *SB_ARENA_PUSH(arena, all.members, all.count) = member;
    }
    closedir(proc);
    if (all.count)
        qsort(all.members, all.count, sizeof *all.members, compare_parents);
    return all;
}

static size_t first_child(const struct sb_process_tree *all, pid_t parent)
{
    size_t low = 0, high = all->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (all->members[middle].parent < parent)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct sb_process_tree sb_process_tree_list(pid_t root, struct sb_arena *arena)
{
    struct sb_process_tree all = list_all_by_parent(arena), tree = {0};
    for (size_t next = 0; next <= tree.count && tree.count < all.count; next++) {
        pid_t parent = next ? tree.members[next - 1].pid : root;
        for (size_t i = first_child(&all, parent); i < all.count && all.members[i].parent == parent;
             i++)
            *SB_ARENA_PUSH(arena, tree.members, tree.count) = all.members[i];
    }
    return tree;
}

unsigned sb_process_tree_signal(int number)
{
    struct sb_arena arena = {0};
    struct sb_process_tree tree = sb_process_tree_list(getpid(), &arena);
    unsigned living = 0;
    for (size_t i = 0; i < tree.count; i++) {
        /* Zombies too: one whose main thread has ended may still run others. */
        kill(tree.members[i].pid, number);
        living += tree.members[i].state != 'Z';
    }
    sb_arena_release(&arena);
    return living;
}

struct sb_text sb_process_read_words(pid_t pid, const char *name)
{
    const size_t most_bytes = 4 << 20;
    struct sb_text words = {0};
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    sb_file_read(path, most_bytes, &words, &(struct sb_error){0});
    return words;
}
