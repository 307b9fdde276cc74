#include "soak/deaths.h"

#include <ctype.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/exit_status.h"
#include "soak/netlink.h"
#include "soak/probes/proc_files.h"

/* A job may end a helper that it has only just started, and such a helper may fail by design. */
#define LEAST_KILLED_LIFE_S 0.5
#define LEAST_WORKER_LIFE_S 2.0
#define LEAST_WORKER_SHARE 0.2 /* of the run so far */
#define OOM_WITHIN_S 5.0       /* a large process takes a while to die */
#define HOST_COUNTS "/proc/vmstat"

enum {
    MOST_PIDFDS = 256,
    UNKNOWN = -1,
    INFO_EXIT = 1 << 3,
};

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434 /* from Linux 5.3, on x86-64 and arm64 alike */
#endif

/* The start of the kernel's pidfd_info, which older headers lack. */
struct pidfd_status {
    uint64_t mask, cgroup;
    uint32_t ids[11];
    int32_t status;
};

#define GET_INFO _IOWR(0xff, 11, struct pidfd_status)

struct sb_life {
    pid_t pid, parent;
    int pidfd, status;
    char name[32];
    double first_s;
    uint64_t words;      /* a hash of its command without the digits, or zero while it is young */
    bool is_like_parent; /* it runs the same program */
    char oom_path[256];  /* where its control group counts such kills; empty while it is young */
};

static double count_oom_kills(const char *path)
{
    struct sb_text text = {0};
    sb_file_read(path, SIZE_MAX / 2, &text, &(struct sb_error){0});
    const char *line = strstr(sb_text_string(&text), "\noom_kill ");
    double count = line ? strtod(strchr(line, ' '), NULL) : NAN;
    sb_text_release(&text);
    return count;
}

void sb_death_watch_start(struct sb_death_watch *watch, struct sb_deaths *deaths, pid_t command)
{
    *watch =
        (struct sb_death_watch){deaths, command, sb_netlink_events_open(SB_NETLINK_FAILED_EXITS),
                                .oom_kills = count_oom_kills(HOST_COUNTS), .oom_at_s = -INFINITY};
}

static struct sb_life *find_life(const struct sb_death_watch *watch, pid_t pid)
{
    return watch->life_count ? bsearch(&pid, watch->lives, watch->life_count, sizeof *watch->lives,
                                       sb_pids_compare)
                             : NULL;
}

static bool is_crash(int status)
{
    int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
           number == SIGABRT || number == SIGTRAP || number == SIGSYS;
}

static bool runs_shell(pid_t pid)
{
    char path[48], program[512] = "";
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    ssize_t length = readlink(path, program, sizeof program - 1);
    return length > 2 && strcmp(program + length - 2, "sh") == 0;
}

/* Whether another of its kind, which ran beside it, goes on. */
static bool has_twin(const struct sb_death_watch *watch, const struct sb_census *census,
                     const struct sb_life *life)
{
    for (size_t i = 0; i < watch->life_count; i++) {
        const struct sb_life *other = &watch->lives[i];
        if (other->pid != life->pid && other->parent == life->parent && life->words &&
            other->words == life->words && sb_census_contains(census, other->pid))
            return true;
    }
    return false;
}

static void bury(struct sb_death_watch *watch, const struct sb_census *census,
                 const struct sb_life *life, double at_s)
{
    struct sb_deaths *deaths = watch->deaths;
    int status = life->status;
    double lived_s = at_s - life->first_s;
    /* The status of a subshell is only an answer, as that of grep is. */
    bool is_worker =
        lived_s >= fmax(LEAST_WORKER_LIFE_S, LEAST_WORKER_SHARE * at_s) &&
        ((life->is_like_parent && !runs_shell(life->parent)) || has_twin(watch, census, life));
    bool is_known = status != UNKNOWN;
    bool was_killed = is_known && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
    bool for_memory = (was_killed || (!is_known && lived_s >= LEAST_WORKER_LIFE_S)) &&
                      at_s - watch->oom_at_s <= OOM_WITHIN_S &&
                      count_oom_kills(life->oom_path) != 0;
    bool has_failed = is_known && WIFEXITED(status) && WEXITSTATUS(status) &&
                      WEXITSTATUS(status) < SB_EXIT_SIGNAL &&
                      WEXITSTATUS(status) != SB_EXIT_TIMEOUT;
    bool is_finding = (is_known && is_crash(status)) || (has_failed && is_worker) ||
                      (was_killed && lived_s >= LEAST_KILLED_LIFE_S &&
                       (life->is_like_parent || lived_s >= LEAST_WORKER_SHARE * at_s ||
                        has_twin(watch, census, life)));
    deaths->unexplained += !is_known && is_worker && watch->connector < 0;
    if (!for_memory && !(is_finding && life->pid != watch->command))
        return;
    /* The last place is for the latest, unless that would hide a lack of memory. */
    size_t place = deaths->count < SB_DEATHS_MOST_NAMED ? deaths->count : SB_DEATHS_MOST_NAMED - 1;
    struct sb_death *death = &deaths->named[place];
    deaths->count++;
    if (death->for_memory)
        return;
    *death = (struct sb_death){life->pid, "", for_memory ? SIGKILL : status, at_s, for_memory};
    memcpy(death->name, life->name, sizeof death->name);
}

static void read_connector(struct sb_death_watch *watch, const struct sb_census *census,
                           double at_s)
{
    struct proc_event event;
    while (watch->connector >= 0 && sb_netlink_events_next(watch->connector, &event)) {
        const struct exit_proc_event *end = &event.event_data.exit;
        struct sb_life *life = find_life(watch, end->process_pid);
        if (life)
            life->status = (int)end->exit_code;
        else if (end->process_pid == end->process_tgid &&
                 !sb_census_contains(census, end->process_pid) &&
                 (find_life(watch, end->parent_tgid) ||
                  sb_census_contains(census, end->parent_tgid)))
            bury(
                watch, census,
                &(struct sb_life){end->process_pid, .status = (int)end->exit_code, .first_s = at_s},
                at_s);
    }
}

static void end_life(struct sb_death_watch *watch, const struct sb_census *census,
                     struct sb_life *life, double at_s)
{
    struct pidfd_status info = {.mask = INFO_EXIT};
    if (life->pidfd >= 0 && ioctl(life->pidfd, GET_INFO, &info) == 0 && (info.mask & INFO_EXIT))
        life->status = info.status;
    else if (life->status == UNKNOWN && watch->connector >= 0)
        life->status = 0;
    if (life->pidfd >= 0)
        close(life->pidfd);
    bury(watch, census, life, at_s);
}

static uint64_t hash_command(pid_t pid)
{
    char command[256] = "";
    uint64_t hash = 1;
    sb_proc_read_command(pid, command, sizeof command);
    for (const char *at = command; *at; at++)
        hash = isdigit((unsigned char)*at) ? hash : hash * 131 + (unsigned char)*at;
    return hash;
}

static void find_oom_path(struct sb_life *life)
{
    struct sb_text groups = {0};
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/cgroup", life->pid);
    sb_file_read(path, SIZE_MAX / 2, &groups, &(struct sb_error){0});
    const char *old = strstr(sb_text_string(&groups), ":memory:");
    const char *line = old ? old : strstr(sb_text_string(&groups), "0::");
    const char *name = line ? strchr(line, '/') : NULL;
    if (name)
        snprintf(life->oom_path, sizeof life->oom_path, "/sys/fs/cgroup%s%.*s/memory.%s",
                 old ? "/memory" : "", (int)strcspn(name, "\n"), name,
                 old ? "oom_control" : "events");
    sb_text_release(&groups);
}

static struct sb_life renew(const struct sb_death_watch *watch, const struct sb_process_tree *tree,
                            size_t index, double at_s)
{
    const struct sb_tree_member *member = &tree->members[index];
    const struct sb_tree_member *parent =
        bsearch(&member->parent, tree->members, tree->count, sizeof *member, sb_pids_compare);
    const struct sb_life *before = find_life(watch, member->pid);
    struct sb_life life =
        before ? *before
               : (struct sb_life){member->pid, .pidfd = -1, .status = UNKNOWN, .first_s = at_s};
    if (!before && index < MOST_PIDFDS)
        life.pidfd = (int)syscall(SYS_pidfd_open, member->pid, 0);
    memcpy(life.name, member->name, sizeof life.name);
    if (!life.words && at_s - life.first_s >= LEAST_KILLED_LIFE_S) {
        life.words = hash_command(member->pid);
        find_oom_path(&life);
    }
    life.parent = member->parent;
    life.is_like_parent = parent && (member->is_fork || strcmp(parent->name, member->name) == 0);
    return life;
}

/* One that nobody has reaped still shows its status. */
static bool is_zombie(const struct sb_tree_member *member)
{
    return member->state == 'Z' && member->threads <= 1;
}

void sb_death_watch_update(struct sb_death_watch *watch, const struct sb_census *census,
                           double at_s)
{
    const struct sb_process_tree *tree = &census->tree;
    double oom_kills = count_oom_kills(HOST_COUNTS);
    watch->oom_at_s = oom_kills > watch->oom_kills ? at_s : watch->oom_at_s;
    watch->oom_kills = oom_kills;
    read_connector(watch, census, at_s);
    struct sb_life *lives = sb_memory_resize(NULL, tree->count + 1, sizeof *lives);
    for (size_t i = 0; i < tree->count; i++) {
        lives[i] = renew(watch, tree, i, at_s);
        if (is_zombie(&tree->members[i]) && !isnan(lives[i].first_s)) {
            lives[i].status = tree->members[i].exit_status;
            bury(watch, census, &lives[i], at_s);
            lives[i].first_s = NAN;
        }
    }
    for (size_t i = 0; i < watch->life_count; i++) {
        struct sb_life *life = &watch->lives[i];
        if (bsearch(&life->pid, lives, tree->count, sizeof *lives, sb_pids_compare))
            continue;
        if (!isnan(life->first_s))
            end_life(watch, census, life, at_s);
        else if (life->pidfd >= 0)
            close(life->pidfd);
    }
    free(watch->lives);
    watch->lives = lives;
    watch->life_count = tree->count;
}

void sb_death_watch_release(struct sb_death_watch *watch)
{
    for (size_t i = 0; i < watch->life_count; i++)
        if (watch->lives[i].pidfd >= 0)
            close(watch->lives[i].pidfd);
    if (watch->connector >= 0)
        sb_netlink_events_close(watch->connector);
    free(watch->lives);
    *watch = (struct sb_death_watch){.connector = -1};
}

void sb_deaths_add(const struct sb_deaths *deaths, double ending_s, cJSON *observed)
{
    cJSON *list = sb_json_add_array(observed, "deaths");
    for (unsigned i = 0; i < deaths->count && i < SB_DEATHS_MOST_NAMED; i++) {
        const struct sb_death *death = &deaths->named[i];
        int status = death->status;
        if (death->at_s >= ending_s && !death->for_memory && !is_crash(status))
            continue;
        cJSON *entry = sb_json_add_object(list, NULL);
        sb_json_add_integer(entry, "pid", death->pid);
        sb_json_add_string(entry, "name", *death->name ? death->name : NULL);
        sb_json_add_number(entry, "at_s", round(death->at_s * 10) / 10);
        sb_json_add_number(entry, "signal", WIFSIGNALED(status) ? (double)WTERMSIG(status) : NAN);
        sb_json_add_number(entry, "exit_code",
                           WIFEXITED(status) ? (double)WEXITSTATUS(status) : NAN);
        sb_json_add_bool(entry, "out_of_memory", death->for_memory);
    }
    if (deaths->unexplained)
        sb_json_add_string(cJSON_GetObjectItemCaseSensitive(observed, "warnings"), NULL,
                           "a worker ended during the run, and this kernel does not say whether "
                           "it crashed");
}
