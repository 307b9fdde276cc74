/* How many mappings the processes of a tree have, and of what. */
#include <math.h>

#include "soak/files/family.h"
#include "soak/probes/probe.h"
#include "soak/probes/proc_files.h"

struct listing {
    struct sb_holders *holders;
    pid_t pid;
    ino_t inode; /* of the latest mapping, which `what` describes */
    struct sb_file_family what;
};

static void note(const struct sb_proc_mapping *mapping, void *context)
{
    struct listing *listing = context;
    if (!mapping->inode || mapping->inode != listing->inode)
        listing->what =
            sb_file_family_of_target(*mapping->name ? mapping->name : "anonymous memory");
    listing->inode = mapping->inode;
    sb_holders_add(listing->holders, SB_SOAK_MAPPINGS, listing->pid, listing->what.text, 1);
}

static void count(struct sb_soak_reading *reading)
{
    const struct sb_census *census = reading->census;
    double total = 0;
    for (size_t i = 0; i < census->tree.count; i++) {
        const struct sb_tree_member *member = &census->tree.members[i];
        struct listing listing = {.holders = reading->holders, .pid = member->pid};
        double own = sb_proc_each_mapping(census, member, note, &listing);
        if (isnan(own) && !sb_proc_is_gone(census, member))
            return;
        total += isnan(own) ? 0 : own;
    }
    reading->sample->values[SB_SOAK_MAPPINGS] = total > 0 ? total : NAN;
}

const struct sb_soak_probe sb_mappings_probe = {count, NULL};
