#include "soak/census.h"

#include <math.h>
#include <stdlib.h>

#include "base/file.h"

/* No process enters or leaves the tree of a subreaper, so each is placed only once. */
enum kinship {
    UNPLACED,
    FOREIGN,
    ROOT,
    MEMBER,
};

struct sb_census_entry {
    pid_t pid;
    ino_t inode; /* of its folder, which tells a new process from an old one of that pid */
    pid_t parent;
    enum kinship kinship;
};

/* An entry starts with its pid. */
static int compare_pids(const void *a, const void *b)
{
    return *(const pid_t *)a - *(const pid_t *)b;
}

static struct sb_census_entry *find(const struct sb_census *census, pid_t pid)
{
    return census->entry_count ? bsearch(&pid, census->entries, census->entry_count,
                                         sizeof *census->entries, compare_pids)
                               : NULL;
}

bool sb_census_open(struct sb_census *census, pid_t root)
{
    *census = (struct sb_census){.proc = opendir("/proc"), .root = root};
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

static struct sb_census_entry describe(const struct sb_census *census, pid_t pid, ino_t inode)
{
    const struct sb_census_entry *known = find(census, pid);
    struct sb_tree_member process;
    if (known && known->inode == inode && known->kinship != UNPLACED)
        return *known;
    if (pid == census->root)
        return (struct sb_census_entry){pid, inode, 0, ROOT};
    if (!sb_tree_member_read(dirfd(census->proc), pid, &process))
        return (struct sb_census_entry){pid, inode, -1, UNPLACED};
    return (struct sb_census_entry){pid, inode, process.parent,
                                    process.parent ? UNPLACED : FOREIGN};
}

static void list_processes(struct sb_census *census)
{
    size_t count = 0, capacity = census->entry_count + 16;
    struct sb_census_entry *entries = sb_memory_resize(NULL, capacity, sizeof *entries);
    bool sorted = true;
    rewinddir(census->proc);
    for (struct dirent *entry; (entry = sb_folder_next(census->proc)) != NULL;) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid <= 0)
            continue;
        if (count == capacity)
            entries = sb_memory_resize(entries, capacity *= 2, sizeof *entries);
        sorted = sorted && (!count || entries[count - 1].pid < pid);
        entries[count++] = describe(census, pid, entry->d_ino);
    }
    if (!sorted)
        qsort(entries, count, sizeof *entries, compare_pids);
    free(census->entries);
    census->entries = entries;
    census->entry_count = count;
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
                entry->kinship = parent->kinship == FOREIGN ? FOREIGN : MEMBER;
                placed_any = true;
            }
        }
    }
}

void sb_census_update(struct sb_census *census, struct sb_sample *sample)
{
    struct sb_process_tree *tree = &census->tree;
    struct sb_tree_member root;
    list_processes(census);
    place_newcomers(census);
    size_t most = 1;
    for (size_t i = 0; i < census->entry_count; i++)
        most += census->entries[i].kinship == MEMBER;
    *tree = (struct sb_process_tree){sb_memory_resize(tree->members, most, sizeof root), 0};
    if (!sb_tree_member_read(dirfd(census->proc), census->root, &root))
        return;

    double rss_bytes = 0, threads = 0, cpu_s = root.reaped_cpu_s;
    for (size_t i = 0; i < census->entry_count; i++) {
        struct sb_tree_member *member = &tree->members[tree->count];
        if (census->entries[i].kinship != MEMBER ||
            !sb_tree_member_read(dirfd(census->proc), census->entries[i].pid, member))
            continue;
        rss_bytes += member->rss_bytes;
        threads += member->threads;
        cpu_s += member->own_cpu_s + member->reaped_cpu_s;
        tree->count++;
    }
    if (!tree->count)
        return;
    sample->values[SB_SOAK_RSS_BYTES] = rss_bytes > 0 ? rss_bytes : NAN;
    sample->values[SB_SOAK_THREADS] = threads;
    sample->values[SB_SOAK_PROCESSES] = (double)tree->count;
    sample->values[SB_SOAK_CPU_S] = round(cpu_s * 100) / 100;
}

bool sb_census_contains(const struct sb_census *census, pid_t pid)
{
    const struct sb_census_entry *entry = find(census, pid);
    return entry && entry->kinship == MEMBER;
}
