#include "soak/files/lookout.h"

#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "core/clock.h"
#include "soak/probes/proc_files.h"

/* Of one core, at a sample a second or fewer, as for the probes. */
#define CPU_SHARE 0.001
#define MOST_CPU_SHARE 0.05
#define MOST_SAVED_S 0.005

enum {
    SLICE_NS = 100000,
    BATCHES_A_WINDOW = 10,
    MOST_GENERATIONS = 32,
    MOST_READS = 8,   /* in one batch */
    GLANCED_PIDS = 4, /* the newest of the host, and as many that the tree is known to have */
    PID_SLACK = 64,   /* that the host may have used between a census and our copy of it */
};

bool sb_lookout_knows(const struct sb_lookout *lookout, pid_t pid)
{
    for (size_t i = 0; i < lookout->view.tree.count; i++)
        if (lookout->view.tree.members[i].pid == pid)
            return true;
    return false;
}

static struct sb_file_maker identify(const struct sb_lookout *lookout, pid_t maker)
{
    pid_t pid = maker;
    for (int i = 0; pid > 0 && i < MOST_GENERATIONS; i++) {
        if (sb_lookout_knows(lookout, pid) || (i && pid == lookout->view.job.keeper))
            return (struct sb_file_maker){SB_OWNER_JOB, maker, .ancestor = pid};
        pid = sb_lineage_parent(lookout->lineage, dirfd(lookout->view.proc), pid);
    }
    return (struct sb_file_maker){.owner = pid ? SB_OWNER_UNKNOWN : SB_OWNER_OTHER};
}

static void note_event(const struct sb_folder_event *event, void *context)
{
    struct sb_lookout *lookout = context;
    bool stays = (event->was_created || event->was_moved_in) && !event->was_deleted;
    bool is_named = stays && lookout->ledger->events.names_pids;
    if (is_named && lookout->asked_pid < 0)
        sb_lineage_update(lookout->lineage);
    if (is_named && event->pid != lookout->asked_pid)
        lookout->answer = identify(lookout, lookout->asked_pid = event->pid);
    sb_ledger_note_event(lookout->ledger, event,
                         is_named ? lookout->answer : (struct sb_file_maker){0});
    if (event->was_created)
        snprintf(lookout->newest_file, sizeof lookout->newest_file, "%s", event->path);
}

/* Returns whether it has taken them all. */
static bool take_events(struct sb_lookout *lookout, int most_reads)
{
    for (int i = 0; i < most_reads; i++) {
        lookout->asked_pid = -1;
        if (!sb_folder_events_read(&lookout->ledger->events, note_event, lookout))
            return true;
    }
    return false;
}

struct search {
    struct sb_lookout *lookout;
    char path[PATH_MAX];
    pid_t pid;
    bool is_found, is_incomplete;
};

/* In another mount namespace, our path starts with /proc/PID/root. */
static bool is_sought(const struct search *search, const char *target)
{
    const char *root =
        sb_string_starts_with(search->path, "/proc/") ? strstr(search->path, "/root/") : NULL;
    return strcmp(root ? root + strlen("/root") : search->path, target) == 0;
}

static void try_descriptor(const struct sb_proc_descriptor *descriptor, void *context)
{
    struct search *search = context;
    struct sb_lookout *lookout = search->lookout;
    struct stat link;
    /* One that has just been closed had the file open in order to make it. */
    if (!is_sought(search, descriptor->target) ||
        (fstatat(descriptor->folder, descriptor->number, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
         !(link.st_mode & S_IWUSR)))
        return;
    search->is_found = true;
    lookout->lucky_pid = search->pid;
    snprintf(lookout->lucky_link, sizeof lookout->lucky_link, "%d/fd/%.16s", search->pid,
             descriptor->number);
}

static void try_mapping(const struct sb_proc_mapping *mapping, void *context)
{
    struct search *search = context;
    search->is_found = search->is_found || is_sought(search, mapping->name);
}

static void search_process(struct search *search, pid_t pid, bool is_thorough)
{
    const struct sb_census *view = &search->lookout->view;
    struct sb_tree_member member = {.pid = pid};
    if (search->is_found)
        return;
    search->pid = pid;
    double count = sb_proc_each_descriptor(view, &member, try_descriptor, search);
    if (is_thorough && !search->is_found)
        count += sb_proc_each_mapping(view, &member, try_mapping, search);
    if (is_thorough && isnan(count) && !sb_proc_is_gone(view, &member))
        search->is_incomplete = true;
}

/* The likeliest places, in the order of their cost. */
static void glance(struct search *search)
{
    const struct sb_lookout *lookout = search->lookout;
    const struct sb_process_tree *tree = &lookout->view.tree;
    char target[PATH_MAX];
    ssize_t length =
        readlinkat(dirfd(lookout->view.proc), lookout->lucky_link, target, sizeof target - 1);
    target[length > 0 ? length : 0] = '\0';
    search->pid = lookout->lucky_pid;
    search->is_found = is_sought(search, target);
    for (size_t i = 0; i < GLANCED_PIDS && i < tree->count; i++)
        search_process(search, tree->members[tree->count - 1 - i].pid, false);
    pid_t newest = search->is_found ? 0 : sb_proc_newest_pid(&lookout->view);
    for (pid_t pid = newest; pid > newest - GLANCED_PIDS && pid > lookout->newest_pid; pid--)
        search_process(search, pid, false);
}

static void search_tree(struct search *search)
{
    const struct sb_lookout *lookout = search->lookout;
    pid_t since = lookout->newest_pid - PID_SLACK;
    pid_t newest = sb_proc_newest_pid(&lookout->view);
    pid_t wrapped_to = newest < lookout->newest_pid ? newest : 0;
    rewinddir(lookout->view.proc);
    for (struct dirent *entry; !search->is_found && (entry = readdir(lookout->view.proc));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (sb_lookout_knows(lookout, pid) ||
            ((pid > since || pid <= wrapped_to) && identify(lookout, pid).owner == SB_OWNER_JOB))
            search_process(search, pid, true);
    }
}

static bool is_still_open(struct search *search)
{
    take_events(search->lookout, 1);
    return sb_ledger_is_open_and_unknown(search->lookout->ledger, search->path);
}

/* A file that was open all the while that the tree did not have it is another program's. */
static void look(struct sb_lookout *lookout)
{
    struct search search = {.lookout = lookout};
    memcpy(search.path, lookout->newest_file, strlen(lookout->newest_file));
    *lookout->newest_file = '\0';
    if (!sb_ledger_is_open_and_unknown(lookout->ledger, search.path))
        return;
    glance(&search);
    if (!search.is_found && is_still_open(&search))
        search_tree(&search);
    if (search.is_found)
        sb_ledger_note_look(lookout->ledger, search.path, identify(lookout, search.pid));
    else if (!search.is_incomplete && is_still_open(&search))
        sb_ledger_note_look(lookout->ledger, search.path,
                            (struct sb_file_maker){.owner = SB_OWNER_OTHER});
}

static double thread_cpu_s(void)
{
    struct timespec spent;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &spent);
    return (double)spent.tv_sec + 1e-9 * (double)spent.tv_nsec;
}

/* Since Linux 6.12, a thread that asks for short slices runs as soon as it wakes. */
static void ask_for_short_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline, period;
    } wish = {sizeof wish, SCHED_OTHER, .nice = getpriority(PRIO_PROCESS, 0), .slice_ns = SLICE_NS};
    if (sched_getscheduler(0) == SCHED_OTHER)
        syscall(SYS_sched_setattr, 0, &wish, 0);
}

static void *keep_watch(void *context)
{
    struct sb_lookout *lookout = context;
    struct pollfd events = {.fd = lookout->ledger->events.fd, .events = POLLIN};
    double saved_s = MOST_SAVED_S, before_s = sb_clock_now_s(), spent_s = 0;
    ask_for_short_slices();
    for (;;) {
        bool is_prompt = poll(&events, 1, 0) == 0 && poll(&events, 1, -1) > 0;
        pthread_mutex_lock(&lookout->lock);
        bool is_in_doubt = lookout->ledger->is_in_doubt;
        bool has_all = take_events(lookout, is_prompt && is_in_doubt ? 1 : MOST_READS);
        if (is_in_doubt)
            look(lookout);
        pthread_mutex_unlock(&lookout->lock);
        double now_s = sb_clock_now_s(), cost_s = thread_cpu_s() - spent_s;
        saved_s = fmin(saved_s + lookout->cpu_share * (now_s - before_s), MOST_SAVED_S) - cost_s;
        spent_s += cost_s;
        before_s = now_s;
        /* It rests until it can afford to catch up and then be prompt a few times. */
        if (saved_s < 0)
            sb_clock_sleep((MOST_SAVED_S / 2 - saved_s) / lookout->cpu_share);
        else if (has_all && !is_in_doubt)
            sb_clock_sleep(lookout->ledger->window_s / BATCHES_A_WINDOW);
    }
    return NULL;
}

static void copy_tree(struct sb_lookout *lookout, const struct sb_census *census)
{
    struct sb_process_tree *tree = &lookout->view.tree;
    tree->members = sb_memory_resize(tree->members, census->tree.count, sizeof *tree->members);
    tree->count = census->tree.count;
    memcpy(tree->members, census->tree.members, tree->count * sizeof *tree->members);
    lookout->view.job = census->job;
    lookout->newest_pid = sb_proc_newest_pid(&lookout->view);
}

bool sb_lookout_start(struct sb_lookout *lookout, struct sb_ledger *ledger,
                      struct sb_lineage *lineage, const struct sb_census *census, double interval_s)
{
    pthread_t thread;
    *lookout =
        (struct sb_lookout){ledger, lineage, fmin(CPU_SHARE / fmin(interval_s, 1), MOST_CPU_SHARE),
                            PTHREAD_MUTEX_INITIALIZER, .view.proc = opendir("/proc")};
    if (!lookout->view.proc) {
        sb_trouble_note("cannot read /proc");
        lookout->ledger = NULL;
        return false;
    }
    copy_tree(lookout, census);
    if (ledger->events.fd > 0)
        pthread_create(&thread, NULL, keep_watch, lookout);
    return true;
}

/* Where the thread is resting or could not start, the probe's share pays for the events. */
bool sb_lookout_pause(struct sb_lookout *lookout, double *waited_cpu_s)
{
    double before_s = sb_clock_cpu_s();
    pthread_mutex_lock(&lookout->lock);
    *waited_cpu_s = sb_clock_cpu_s() - before_s;
    sb_lineage_update(lookout->lineage);
    return take_events(lookout, 2);
}

void sb_lookout_resume(struct sb_lookout *lookout, const struct sb_census *census)
{
    copy_tree(lookout, census);
    pthread_mutex_unlock(&lookout->lock);
}
