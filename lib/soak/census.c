#include "soak/census.h"

#include <math.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "core/clock.h"
#include "soak/launchers.h"
#include "soak/probes/proc_files.h"

#define LIST_ALL_EVERY_S 30.0

/* No process enters or leaves the tree of a subreaper, so most are placed only once. */
enum kinship {
    UNPLACED,
    FOREIGN,
    OURS, /* simbench's own, beside a target */
    KEEPER,
    MEMBER,
};

enum {
    /* A daemon's new process gets the job's environment only when it starts its program. */
    LOOKS_FOR_TAG = 4,
};

struct sb_census_entry {
    pid_t pid;
    ino_t inode; /* of its folder, which tells a new process from an old one of that pid */
    off_t place; /* in the listing of /proc */
    pid_t parent;
    enum kinship kinship;
    unsigned looks;  /* for the tag */
    bool has_passed; /* as no launcher */
    bool was_followed;
};

static struct sb_census_entry *find(const struct sb_census *census, pid_t pid)
{
    return census->entry_count ? bsearch(&pid, census->entries, census->entry_count,
                                         sizeof *census->entries, sb_pids_compare)
                               : NULL;
}

bool sb_census_open(struct sb_census *census, const struct sb_soak_job *job)
{
    *census = (struct sb_census){.proc = opendir("/proc"), .job = *job};
    return census->proc;
}

void sb_census_release(struct sb_census *census)
{
    if (census->proc)
        closedir(census->proc);
    free(census->entries);
    free(census->tree.members);
    *census = (struct sb_census){0};
}

static bool is_attached(const struct sb_soak_job *job)
{
    return job->target.pid || job->target.cgroup;
}

static struct sb_census_entry describe(const struct sb_census *census, pid_t pid, ino_t inode)
{
    const struct sb_census_entry *known = find(census, pid);
    const struct sb_soak_job *job = &census->job;
    struct sb_census_entry entry = {pid, inode, .parent = -1};
    struct sb_tree_member process;
    if (known && known->inode == inode && known->kinship != UNPLACED)
        return *known;
    if (is_attached(job) ? pid == job->supervisor : pid == job->keeper) {
        entry.kinship = is_attached(job) ? OURS : KEEPER;
    } else if (pid == job->target.pid) {
        entry.kinship = MEMBER;
    } else if (sb_tree_member_read(dirfd(census->proc), pid, &process)) {
        entry.parent = process.parent;
        entry.kinship = process.parent ? UNPLACED : FOREIGN;
    }
    return entry;
}

struct listing {
    struct sb_census_entry *entries;
    size_t count, capacity;
};

static void append(struct listing *listing, struct sb_census_entry entry)
{
    if (listing->count == listing->capacity)
        listing->entries = sb_memory_resize(
            listing->entries, listing->capacity = 2 * listing->count + 64, sizeof entry);
    listing->entries[listing->count++] = entry;
}

/* From a place in /proc, which lists by pid, up to the pid `last`. */
static void list_range(const struct sb_census *census, off_t from, pid_t last,
                       struct listing *listing)
{
    _Alignas(struct dirent64) char batch[1024];
    ssize_t length = lseek(dirfd(census->proc), from, SEEK_SET);
    while (length >= 0 &&
           (length = syscall(SYS_getdents64, dirfd(census->proc), batch, sizeof batch)) > 0) {
        for (const char *at = batch; at < batch + length;) {
            const struct dirent64 *name = (const void *)at;
            pid_t pid = (pid_t)strtol(at + offsetof(struct dirent64, d_name), NULL, 10);
            if (pid > last)
                return;
            if (pid > 0) {
                append(listing, describe(census, pid, name->d_ino));
                listing->entries[listing->count - 1].place = from;
            }
            from = name->d_off;
            at += name->d_reclen;
        }
    }
    if (length < 0)
        sb_trouble_note("cannot read /proc");
}

static void keep(const struct sb_census *census, const struct sb_census_entry *entry,
                 struct listing *listing)
{
    append(listing,
           entry->kinship == UNPLACED ? describe(census, entry->pid, entry->inode) : *entry);
    listing->entries[listing->count - 1].place = entry->place;
}

/* To list a thousand processes takes a millisecond or two. So most often only the pids that the
 * kernel has given out lately are listed: since the update before the last, as a new process shows
 * only a moment after it has its pid. */
static void list_processes(struct sb_census *census)
{
    struct listing listing = {0};
    const struct sb_census_entry *old = census->entries, *end = old + census->entry_count;
    pid_t newest = sb_proc_newest_pid(census), since = census->newest_pids[1];
    bool is_whole =
        !since || newest < since || sb_clock_now_s() - census->listed_s > LIST_ALL_EVERY_S;
    census->newest_pids[1] = census->newest_pids[0];
    census->newest_pids[0] = newest;
    if (is_whole) {
        census->listed_s = sb_clock_now_s();
        list_range(census, 0, INT32_MAX, &listing);
    } else {
        for (; old + 1 < end && old[1].pid <= since; old++)
            keep(census, old, &listing);
        list_range(census, old < end && old->pid <= since ? old->place : 0, newest, &listing);
        for (; old < end; old++)
            if (old->pid > newest)
                keep(census, old, &listing);
    }
    if (listing.count && is_whole)
        qsort(listing.entries, listing.count, sizeof *old, sb_pids_compare);
    free(census->entries);
    census->entries = listing.entries;
    census->entry_count = listing.count;
}

/* One whose parent has just ended stays unplaced until the next update shows who adopted it. */
static void place_newcomers(struct sb_census *census)
{
    for (bool placed_any = true; placed_any;) {
        placed_any = false;
        for (size_t i = 0; i < census->entry_count; i++) {
            struct sb_census_entry *entry = &census->entries[i];
            const struct sb_census_entry *parent =
                entry->kinship == UNPLACED ? find(census, entry->parent) : NULL;
            if (parent && parent->kinship != UNPLACED) {
                entry->kinship = parent->kinship == KEEPER ? MEMBER : parent->kinship;
                placed_any = true;
            }
        }
    }
}

static void place_by_cgroup(struct sb_census *census)
{
    struct sb_arena arena = {0};
    pid_t *pids;
    size_t count = sb_attachment_list(census->job.target.cgroup, &pids, &arena);
    for (size_t i = 0; i < census->entry_count; i++) {
        struct sb_census_entry *entry = &census->entries[i];
        bool is_listed = count && bsearch(&entry->pid, pids, count, sizeof *pids, sb_pids_compare);
        if (entry->kinship != OURS && entry->kinship != UNPLACED)
            entry->kinship = is_listed ? MEMBER : FOREIGN;
    }
    sb_arena_release(&arena);
}

static void follow_launcher(struct sb_census *census)
{
    for (size_t i = 0; i < census->entry_count; i++) {
        struct sb_census_entry *entry = &census->entries[i];
        if (entry->kinship == FOREIGN && entry->looks++ < LOOKS_FOR_TAG &&
            sb_launched_has_tag(entry->pid, census->job.tag, &census->spans_hosts)) {
            entry->kinship = MEMBER;
            entry->was_followed = true;
        }
    }
}

static void note_launcher(struct sb_census *census, struct sb_census_entry *entry,
                          const struct sb_tree_member *member)
{
    if (census->launcher || entry->has_passed || !sb_launcher_may_be(member->name))
        return;
    census->launcher = sb_launcher_find(member->pid, member->name);
    entry->has_passed = !census->launcher && entry->looks++ >= LOOKS_FOR_TAG;
}

void sb_census_update(struct sb_census *census, struct sb_sample *sample)
{
    struct sb_process_tree *tree = &census->tree;
    struct sb_tree_member root = {0};
    unsigned mark = sb_trouble_mark();
    list_processes(census);
    place_newcomers(census);
    if (census->job.target.cgroup)
        place_by_cgroup(census);
    if (census->launcher && census->job.tag)
        follow_launcher(census);
    census->launcher = NULL;
    census->has_followed = false;
    size_t most = 1;
    for (size_t i = 0; i < census->entry_count; i++)
        most += census->entries[i].kinship == MEMBER;
    *tree = (struct sb_process_tree){sb_memory_resize(tree->members, most, sizeof root), 0};
    if (!is_attached(&census->job) &&
        !sb_tree_member_read(dirfd(census->proc), census->job.keeper, &root))
        return;

    double rss_bytes = 0, threads = 0, cpu_s = root.reaped_cpu_s;
    for (size_t i = 0; i < census->entry_count; i++) {
        struct sb_tree_member *member = &tree->members[tree->count];
        if (census->entries[i].kinship != MEMBER)
            continue;
        if (!sb_tree_member_read(dirfd(census->proc), census->entries[i].pid, member)) {
            census->entries[i].kinship = sb_trouble_mark() == mark ? FOREIGN : MEMBER;
            continue;
        }
        census->has_followed |= census->entries[i].was_followed;
        rss_bytes += member->rss_bytes;
        threads += member->threads;
        cpu_s += fmax(sb_clock_cpu_of_s(member->pid), member->own_cpu_s) + member->reaped_cpu_s;
        note_launcher(census, &census->entries[i], member);
        tree->count++;
    }
    if (!tree->count)
        return;
    sample->values[SB_SOAK_RSS_BYTES] = rss_bytes > 0 ? rss_bytes : NAN;
    sample->values[SB_SOAK_THREADS] = threads;
    sample->values[SB_SOAK_PROCESSES] = (double)tree->count;
    sample->values[SB_SOAK_CPU_S] = round(cpu_s * 1e4) / 1e4;
}

bool sb_census_contains(const struct sb_census *census, pid_t pid)
{
    const struct sb_census_entry *entry = find(census, pid);
    return entry && entry->kinship == MEMBER;
}
