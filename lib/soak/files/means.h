/* What a tree is able to have made: files of its users, no larger than what it has written. */
#ifndef SB_SOAK_FILES_MEANS_H
#define SB_SOAK_FILES_MEANS_H

#include "soak/census.h"

enum sb_means_counter {
    SB_MEANS_WRITTEN,   /* to anything, pipes and sockets too */
    SB_MEANS_FAULTED,   /* which is how a mapping is filled */
    SB_MEANS_DIRTIED,   /* of files on disks */
    SB_MEANS_DISCARDED, /* of those, deleted before it reached the disk */
    SB_MEANS_COUNT,
};

struct sb_job_means {
    uid_t users[8];
    size_t user_count;
    double bytes[SB_MEANS_COUNT]; /* the sums over the tree */
    double rise[SB_MEANS_COUNT];  /* since the update before */
    unsigned break_count;         /* times that a process was unreadable or took its part away */
};

/* Whether files in a folder are paid for by what their writer dirties, which a trial shows. */
bool sb_folder_counts_dirtying(const char *folder);

void sb_job_means_update(struct sb_job_means *means, const struct sb_census *census);

/* A total that rises by at least the data that the tree leaves in files. */
double sb_job_means_total(const struct sb_job_means *means, bool counts_dirtying);

/* Whether the tree's latest rise is just what it takes to leave that much, and no more. */
bool sb_job_means_match(const struct sb_job_means *means, bool counts_dirtying, double bytes);

bool sb_job_runs_as(const struct sb_job_means *means, uid_t user);

#endif
