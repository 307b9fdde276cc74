/* The hosts that run a case with each other. They are of one platform.
 *
 * A case with a `group` has a variant for each round, and each host of a group has an entry for it.
 * The first runs the command and has the figures. The others run the `server`, or their part of a
 * built-in workload, or nothing. */
#ifndef SB_MANIFEST_GROUP_H
#define SB_MANIFEST_GROUP_H

#include "manifest/platform.h"

/* A platform's selected hosts, in the order in which they were named, or else the manifest's. */
struct sb_roster {
    const struct sb_host **hosts;
    size_t count;
};

struct sb_group {
    const struct sb_host **hosts; /* only the entry's own, unless its case has a `group` */
    size_t count;
    size_t rank;      /* of the entry's own */
    size_t port_rank; /* of the one on which {port} is free */
};

struct sb_entry;

struct sb_group sb_entry_group(const struct sb_entry *entry, struct sb_arena *arena);

/* Whether the host has to wait for others, and they for it. */
bool sb_entry_is_joint(const struct sb_entry *entry);

/* Whether fewer hosts are selected than one group has. Then each has an entry, to say so. */
bool sb_entry_lacks_hosts(const struct sb_entry *entry);

/* False if its host sits the round out, or the selected hosts need no such round. */
bool sb_entry_takes_part(const struct sb_entry *entry);

/* The most rounds that the case takes on up to that many hosts. */
size_t sb_case_most_rounds(const struct sb_case *definition, size_t host_count);

/* By which the other hosts reach it. */
const char *sb_host_network_name(const struct sb_host *host);

/* Those names, with the separator between them. */
const char *sb_group_join(const struct sb_group *group, const char *separator,
                          struct sb_arena *arena);

#endif
