#include "soak/attachment.h"

#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process_tree.h"
#include "core/clock.h"

#define MEMBERS "cgroup.procs"
#define LOOK_EVERY_S 0.25

/* For the waiting process, which is a copy of this one. */
static struct sb_attachment awaited;
static struct sb_error why_none;

int sb_pids_compare(const void *a, const void *b)
{
    return *(const pid_t *)a - *(const pid_t *)b;
}

static void add_members(const char *path, pid_t **pids, size_t *count, struct sb_arena *arena)
{
    struct sb_text text = {0};
    sb_file_read(path, SIZE_MAX / 2, &text, &(struct sb_error){0});
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n")) != NULL;)
        if (strtol(line, NULL, 10) > 0)
            *SB_ARENA_PUSH(arena, *pids, *count) = (pid_t)strtol(line, NULL, 10);
    sb_text_release(&text);
}

size_t sb_attachment_list(const char *cgroup, pid_t **pids, struct sb_arena *arena)
{
    size_t count = 0;
    *pids = NULL;
    FTS *walk = fts_open((char *[]){(char *)cgroup, NULL},
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    for (FTSENT *entry; walk && (entry = fts_read(walk)) != NULL;)
        if (strcmp(entry->fts_name, MEMBERS) == 0)
            add_members(entry->fts_path, pids, &count, arena);
    if (walk)
        fts_close(walk);
    if (count)
        qsort(*pids, count, sizeof **pids, sb_pids_compare);
    return count;
}

static bool is_running(const struct sb_attachment *target)
{
    struct sb_arena arena = {0};
    struct sb_tree_member process;
    pid_t *pids;
    int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool found = target->cgroup ? sb_attachment_list(target->cgroup, &pids, &arena) > 0
                                : sb_tree_member_read(proc, target->pid, &process) &&
                                      (process.state != 'Z' || process.threads > 1);
    close(proc);
    sb_arena_release(&arena);
    return found;
}

/* systemd and /proc/PID/cgroup name a group without its mount point. */
static const char *find_cgroup(const char *path, struct sb_arena *arena)
{
    static const char *const tops[] = {"", "/sys/fs/cgroup/", "/sys/fs/cgroup/memory/",
                                       "/sys/fs/cgroup/unified/"};
    for (size_t i = 0; i < SB_COUNT(tops); i++)
        if (access(sb_arena_printf(arena, "%s%s/" MEMBERS, tops[i], path), R_OK) == 0)
            return sb_arena_printf(arena, "%s%s", tops[i], path);
    return NULL;
}

bool sb_attachment_find(struct sb_attachment *target, const struct sb_soak_options *options,
                        struct sb_arena *arena, struct sb_error *error)
{
    *target = (struct sb_attachment){.pid = (pid_t)options->pid};
    if (options->cgroup && !(target->cgroup = find_cgroup(options->cgroup, arena)))
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "'%s' is no control group: it has no " MEMBERS " that can be read",
                       sb_excerpt(options->cgroup).text);
    if (is_running(target))
        return true;
    return target->cgroup ? SB_FAIL(error, SB_ERROR_INPUT, "the control group '%s' is empty",
                                    sb_excerpt(target->cgroup).text)
                          : SB_FAIL(error, SB_ERROR_INPUT, "no process %d runs here", target->pid);
}

static int await(void)
{
    if (*why_none.message) {
        sb_file_write_all(STDERR_FILENO, why_none.message, strlen(why_none.message));
        return 1;
    }
    for (double took_s = 0;; sb_clock_sleep(LOOK_EVERY_S + 2000 * took_s)) {
        double before_s = sb_clock_cpu_s();
        unsigned mark = sb_trouble_mark();
        if (!is_running(&awaited) && sb_trouble_mark() == mark)
            return 0;
        took_s = sb_clock_cpu_s() - before_s;
    }
}

void sb_attachment_await(struct sb_attachment *target, const struct sb_soak_options *options,
                         struct sb_process *process, struct sb_arena *arena)
{
    why_none = (struct sb_error){0};
    sb_attachment_find(target, options, arena, &why_none);
    awaited = *target;
    process->function = await;
}
