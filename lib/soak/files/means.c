#include "soak/files/means.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "soak/probes/proc_files.h"

#define MATCH_TOLERANCE 0.1

bool sb_job_runs_as(const struct sb_job_means *means, uid_t user)
{
    for (size_t i = 0; i < means->user_count; i++)
        if (means->users[i] == user)
            return true;
    return user == geteuid();
}

/* The minor faults of a process and of the children that it has waited for. */
static double faults_in(const struct sb_proc_page *stat)
{
    char own[24], reaped[24];
    const char *end = strrchr(stat->text, ')');
    return end && sscanf(end, ") %*s %*s %*s %*s %*s %*s %*s %23s %23s", own, reaped) == 2
               ? (double)(strtoull(own, NULL, 10) + strtoull(reaped, NULL, 10))
               : NAN;
}

static double own_dirtied_bytes(void)
{
    struct sb_proc_page io = {""};
    int fd = open("/proc/thread-self/io", O_RDONLY | O_CLOEXEC);
    bool ok = fd >= 0 && read(fd, io.text, sizeof io.text - 1) > 0;
    if (fd >= 0)
        close(fd);
    return ok ? sb_proc_field(&io, "\nwrite_bytes:") : NAN;
}

bool sb_folder_counts_dirtying(const char *folder)
{
    int fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    double before = own_dirtied_bytes();
    bool counts = write(fd, "", 1) == 1 && own_dirtied_bytes() > before;
    close(fd);
    return counts;
}

void sb_job_means_update(struct sb_job_means *means, const struct sb_census *census)
{
    double bytes[SB_MEANS_COUNT] = {0};
    for (size_t i = 0; i < census->tree.count; i++) {
        const struct sb_tree_member *member = &census->tree.members[i];
        struct sb_proc_page page;
        sb_proc_read_page(census, member, "io", &page);
        bytes[SB_MEANS_WRITTEN] += sb_proc_field(&page, "\nwchar:");
        bytes[SB_MEANS_DIRTIED] += sb_proc_field(&page, "\nwrite_bytes:");
        bytes[SB_MEANS_DISCARDED] += sb_proc_field(&page, "\ncancelled_write_bytes:");
        sb_proc_read_page(census, member, "stat", &page);
        bytes[SB_MEANS_FAULTED] += faults_in(&page) * (double)sysconf(_SC_PAGESIZE);
        sb_proc_read_page(census, member, "status", &page);
        double user = sb_proc_field(&page, "\nUid:");
        if (user >= 0 && !sb_job_runs_as(means, (uid_t)user) &&
            means->user_count < SB_COUNT(means->users))
            means->users[means->user_count++] = (uid_t)user;
    }
    for (int i = 0; i < SB_MEANS_COUNT; i++) {
        means->break_count += !(bytes[i] >= means->bytes[i]);
        means->rise[i] = bytes[i] - means->bytes[i];
        means->bytes[i] = bytes[i];
    }
}

double sb_job_means_total(const struct sb_job_means *means, bool counts_dirtying)
{
    const double *bytes = means->bytes;
    return counts_dirtying ? bytes[SB_MEANS_DIRTIED] - bytes[SB_MEANS_DISCARDED]
                           : bytes[SB_MEANS_WRITTEN] + bytes[SB_MEANS_FAULTED];
}

static bool is_near(double rise, double bytes)
{
    return fabs(rise - bytes) <= MATCH_TOLERANCE * bytes;
}

/* On a disk, making a file may dirty its folder too. */
bool sb_job_means_match(const struct sb_job_means *means, bool counts_dirtying, double bytes)
{
    const double *rise = means->rise;
    double kept = rise[SB_MEANS_DIRTIED] - rise[SB_MEANS_DISCARDED];
    if (counts_dirtying)
        return is_near(kept, bytes) || (kept > bytes && is_near(rise[SB_MEANS_WRITTEN], bytes));
    return is_near(rise[SB_MEANS_WRITTEN], bytes) || is_near(rise[SB_MEANS_FAULTED], bytes);
}
