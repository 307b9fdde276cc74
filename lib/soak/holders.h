/* Who holds the growth of each resource: a process, and where known what it holds there.
 *
 * Each holder has a line fitted to its amounts since between a quarter and a half of the run, in
 * memory that does not grow with the run's length. */
#ifndef SB_SOAK_HOLDERS_H
#define SB_SOAK_HOLDERS_H

#include <sys/types.h>

#include "base/json.h"
#include "soak/columns.h"

enum {
    SB_HOLDERS_MOST_KEPT = 4096, /* of one resource; later ones are left out */
    SB_HOLDERS_MOST_NAMED = 5,
    SB_HOLDERS_MOST_ABSENCES = 5, /* the last samples may show a job that is letting go */
};

/* Zero is empty. */
struct sb_holders {
    struct sb_holder *tables[SB_SOAK_COLUMN_COUNT];
    bool was_added_to[SB_SOAK_COLUMN_COUNT]; /* in this sample */
    double turn_at_s;
};

/* Plain data, which processes share. */
struct sb_culprits {
    struct sb_culprit {
        pid_t pid;
        char command[160], what[160];
        double growth_per_s; /* zero ends the list */
    } of[SB_SOAK_COLUMN_COUNT][SB_HOLDERS_MOST_NAMED];
    double total_per_s[SB_SOAK_COLUMN_COUNT]; /* of all holders that grow */
};

/* Adds to what a process holds in this sample. `pid` is 0 if it is not known, and `what` may be
 * NULL. Things of one kind need one `what`: a folder, say, and not each file in it. */
void sb_holders_add(struct sb_holders *holders, enum sb_soak_column resource, pid_t pid,
                    const char *what, double amount);

/* Ends a sample. Of a resource that it has, a holder that was not added to is absent, and in time
 * forgotten. None is absent if none was added to and the resource is above zero, since its holders
 * may be read less often than its total. */
void sb_holders_commit(struct sb_holders *holders, const struct sb_sample *sample);

/* The largest first. */
void sb_holders_rank(const struct sb_holders *holders, struct sb_culprits *culprits);

void sb_holders_release(struct sb_holders *holders);

/* Adds a list under the name of each resource that has any. */
void sb_culprits_add(const struct sb_culprits *culprits, cJSON *object);

#endif
