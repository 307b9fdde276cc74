/* The memory that the processes of a tree have to themselves. */
#include <math.h>

#include "soak/probe.h"
#include "soak/proc_files.h"

/* Walking the pages of this much memory costs as much as visiting one more process. */
#define BYTES_PER_UNIT_OF_WORK 7e6
/* The kernel's counters are rounded per CPU, which only a large process can overlook. */
#define LARGE_BYTES 0x1p28

static bool has_forks(const struct sb_process_tree *tree)
{
    for (size_t i = 0; i < tree->count; i++)
        if (tree->members[i].is_fork && !sb_proc_holds_nothing(&tree->members[i]))
            return true;
    return false;
}

/* The memory of a large process that can share no page, which counters give at once; else NaN. */
static double counted_bytes(const struct sb_census *census, const struct sb_tree_member *member,
                            bool tree_has_forks)
{
    struct sb_proc_page status;
    if (tree_has_forks || member->rss_bytes < LARGE_BYTES)
        return NAN;
    sb_proc_read_page(census, member, "status", &status);
    if (sb_proc_field_bytes(&status, "\nRssShmem:") != 0 ||
        sb_proc_field_bytes(&status, "\nHugetlbPages:") != 0)
        return NAN;
    return sb_proc_field_bytes(&status, "\nRssAnon:") + sb_proc_field_bytes(&status, "\nVmSwap:");
}

/* A page that N processes share counts 1/N in each. */
static double walked_bytes(const struct sb_census *census, const struct sb_tree_member *member)
{
    struct sb_proc_page rollup;
    sb_proc_read_page(census, member, "smaps_rollup", &rollup);
    return sb_proc_field_bytes(&rollup, "\nPss_Anon:") +
           sb_proc_field_bytes(&rollup, "\nPss_Shmem:") +
           sb_proc_field_bytes(&rollup, "\nSwapPss:") +
           sb_proc_field_bytes(&rollup, "\nPrivate_Hugetlb:");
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
    bool forks = has_forks(&census->tree);
    double total = 0, writable = 0;
    for (size_t i = 0; i < census->tree.count; i++) {
        const struct sb_tree_member *member = &census->tree.members[i];
        double bytes = sb_proc_holds_nothing(member) ? 0 : counted_bytes(census, member, forks);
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
}

static double memory_work(const struct sb_soak_reading *reading)
{
    const struct sb_census *census = reading->census;
    bool forks = has_forks(&census->tree);
    double work = (double)census->tree.count;
    for (size_t i = 0; i < census->tree.count; i++)
        if (isnan(counted_bytes(census, &census->tree.members[i], forks)))
            work += census->tree.members[i].rss_bytes / BYTES_PER_UNIT_OF_WORK;
    return work;
}

const struct sb_soak_probe sb_memory_probe = {read_memory, memory_work};
const struct sb_soak_probe sb_mappings_probe = {0};
