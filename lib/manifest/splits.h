/* The schedule of a case that runs on groups of hosts. Each round splits the hosts into groups
 * that share no host, and so can run side by side. It is arithmetic alone: every machine finds the
 * same groups, and nothing is stored. */
#ifndef SB_MANIFEST_SPLITS_H
#define SB_MANIFEST_SPLITS_H

#include <stddef.h>

struct sb_splits {
    size_t hosts;
    size_t size;   /* of every group: from 1 to `hosts` */
    size_t rounds; /* the groups that each host is to be in, or 0 for every two hosts to meet */
};

/* How many rounds run. Hosts that a split leaves over are made up for in further rounds. To ask for
 * more rounds than the schedule has different splits is to ask that every two hosts meet. */
size_t sb_splits_count(const struct sb_splits *splits);

/* The largest count for any number of hosts from `size` to `hosts`. Fewer hosts may take longer. */
size_t sb_splits_most(const struct sb_splits *splits);

/* Fills `members` with the `size` hosts of the group that `host` is in, the one that runs the
 * command first, and returns `size`. Rounds and hosts count from 0. Returns 0 if the host sits the
 * round out, or if there is no such round. */
size_t sb_splits_find(const struct sb_splits *splits, size_t round, size_t host, size_t *members);

#endif
