#include "soak/files/means.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "soak/proc_files.h"

#define LEAP_BYTES 0x1p34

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

static void advance(double *total, double *counted, double now)
{
    *total += now >= *counted ? now - *counted : LEAP_BYTES;
    *counted = now;
}

void sb_job_means_update(struct sb_job_means *means, const struct sb_census *census)
{
    double written = 0, faults = 0;
    for (size_t i = 0; i < census->tree.count; i++) {
        const struct sb_tree_member *member = &census->tree.members[i];
        struct sb_proc_page page;
        sb_proc_read_page(census, member, "io", &page);
        written += sb_proc_field(&page, "\nwchar:");
        sb_proc_read_page(census, member, "stat", &page);
        faults += faults_in(&page);
        sb_proc_read_page(census, member, "status", &page);
        double user = sb_proc_field(&page, "\nUid:");
        if (user >= 0 && !sb_job_runs_as(means, (uid_t)user) &&
            means->user_count < SB_COUNT(means->users))
            means->users[means->user_count++] = (uid_t)user;
    }
    advance(&means->written_bytes, &means->counted_written_bytes, written);
    advance(&means->faulted_bytes, &means->counted_faulted_bytes,
            faults * (double)sysconf(_SC_PAGESIZE));
}
