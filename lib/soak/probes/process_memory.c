/* The memory that the processes of a tree have to themselves. Shared segments are not part of it:
 * files/segments.h counts them by their size, which touching them does not change. */
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "soak/probes/probe.h"
#include "soak/probes/proc_files.h"

/* Walking the pages of this much memory costs as much as visiting one more process. */
#define BYTES_PER_UNIT_OF_WORK 7e6
/* The kernel's counters are rounded per CPU, which only a large process can overlook. */
#define LARGE_BYTES 0x1p28
/* Of the large processes' memory. */
#define NEGLIGIBLE_SHARE 0.001

/* The counters include pages that were given back with MADV_FREE, so large processes are walked
 * now and then, and always once they are seen to do that. Each soak has a sampler of its own. */
static struct {
    bool was_seen, is_walk_due;
    double readings_since_walk;
    double host_bytes; /* that all programs had given back in that way, as of the last walk */
} lazy;

static bool has_forks(const struct sb_process_tree *tree)
{
    for (size_t i = 0; i < tree->count; i++)
        if (tree->members[i].is_fork && !sb_proc_holds_nothing(&tree->members[i]))
            return true;
    return false;
}

/* The memory of a large process that can share no page, which counters give at once; else NaN. */
static double counted_bytes(const struct sb_census *census, const struct sb_tree_member *member,
                            bool must_walk)
{
    struct sb_proc_page status;
    if (must_walk || member->rss_bytes < LARGE_BYTES)
        return NAN;
    sb_proc_read_page(census, member, "status", &status);
    if (sb_proc_field_bytes(&status, "\nHugetlbPages:") != 0)
        return NAN;
    return sb_proc_field_bytes(&status, "\nRssAnon:") + sb_proc_field_bytes(&status, "\nVmSwap:");
}

/* A page that N processes share counts 1/N in each. LazyFree counts such a page in full, so only
 * as much is taken off as can be the process's own. */
static double walked_bytes(const struct sb_census *census, const struct sb_tree_member *member)
{
    struct sb_proc_page rollup;
    sb_proc_read_page(census, member, "smaps_rollup", &rollup);
    double anonymous = sb_proc_field_bytes(&rollup, "\nPss_Anon:");
    double given_back = fmin(fmin(sb_proc_field_bytes(&rollup, "\nLazyFree:"), anonymous),
                             sb_proc_field_bytes(&rollup, "\nPrivate_Clean:"));
    if (member->rss_bytes >= LARGE_BYTES && given_back > NEGLIGIBLE_SHARE * member->rss_bytes)
        lazy.was_seen = true;
    return anonymous - given_back + sb_proc_field_bytes(&rollup, "\nSwapPss:") +
           sb_proc_field_bytes(&rollup, "\nPrivate_Hugetlb:");
}

static double host_lazy_bytes(const struct sb_census *census)
{
    struct sb_proc_page vmstat = {""};
    int fd = openat(dirfd(census->proc), "vmstat", O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, vmstat.text, sizeof vmstat.text - 1) < 0)
        sb_trouble_note("cannot read /proc");
    if (fd >= 0)
        close(fd);
    return sb_proc_field(&vmstat, "\npglazyfree ") * (double)sysconf(_SC_PAGESIZE);
}

/* The walks average one LARGE_BYTES a reading, and none where nothing uses MADV_FREE. */
static void plan_next_walk(const struct sb_census *census)
{
    double large_bytes = 0;
    for (size_t i = 0; i < census->tree.count; i++)
        if (census->tree.members[i].rss_bytes >= LARGE_BYTES)
            large_bytes += census->tree.members[i].rss_bytes;
    lazy.readings_since_walk = lazy.is_walk_due ? 0 : lazy.readings_since_walk + 1;
    lazy.is_walk_due = false;
    if (lazy.was_seen || large_bytes == 0 || lazy.readings_since_walk < large_bytes / LARGE_BYTES)
        return;
    double host_bytes = host_lazy_bytes(census);
    lazy.is_walk_due = !(host_bytes - lazy.host_bytes < NEGLIGIBLE_SHARE * large_bytes);
    lazy.host_bytes = lazy.is_walk_due ? host_bytes : lazy.host_bytes;
}

static bool must_walk_all(const struct sb_census *census)
{
    return lazy.was_seen || lazy.is_walk_due || has_forks(&census->tree);
}

/* All that a process could fill without asking the kernel, and the shared memory that it has. */
static double writable_bytes(const struct sb_census *census, const struct sb_tree_member *member)
{
    struct sb_proc_page status;
    sb_proc_read_page(census, member, "status", &status);
    return sb_proc_field_bytes(&status, "\nVmData:") + sb_proc_field_bytes(&status, "\nVmStk:") +
           sb_proc_field_bytes(&status, "\nRssShmem:");
}

static void read_memory(struct sb_soak_reading *reading)
{
    const struct sb_census *census = reading->census;
    struct sb_sample *sample = reading->sample;
    bool must_walk = must_walk_all(census);
    double total = 0, writable = 0;
    for (size_t i = 0; i < census->tree.count; i++) {
        const struct sb_tree_member *member = &census->tree.members[i];
        double bytes = sb_proc_holds_nothing(member) ? 0 : counted_bytes(census, member, must_walk);
        bytes = isnan(bytes) ? walked_bytes(census, member) : bytes;
        if (isnan(bytes) && !sb_proc_is_gone(census, member))
            return;
        total += isnan(bytes) ? 0 : bytes;
        if (bytes > 0)
            sb_holders_add(reading->holders, SB_SOAK_MEMORY_BYTES, member->pid, NULL, bytes);
        writable += bytes > 0 ? writable_bytes(census, member) : 0;
    }
    sample->values[SB_SOAK_WRITABLE_BYTES] = total > 0 ? writable : NAN;
    sample->values[SB_SOAK_MEMORY_BYTES] = total > 0 ? total : NAN;
    plan_next_walk(census);
}

static double memory_work(const struct sb_soak_reading *reading)
{
    const struct sb_census *census = reading->census;
    bool must_walk = must_walk_all(census);
    double work = (double)census->tree.count;
    for (size_t i = 0; i < census->tree.count; i++)
        if (isnan(counted_bytes(census, &census->tree.members[i], must_walk)))
            work += census->tree.members[i].rss_bytes / BYTES_PER_UNIT_OF_WORK;
    return work;
}

const struct sb_soak_probe sb_memory_probe = {read_memory, memory_work};
