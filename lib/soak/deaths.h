/* Notices the processes of a job that crash or are killed, though only their parents are told.
 *
 * From Linux 6.15 a pidfd keeps the status of a process. The kernel's connector also reports it,
 * outside containers: to root, and from Linux 6.6 to anyone. */
#ifndef SB_SOAK_DEATHS_H
#define SB_SOAK_DEATHS_H

#include "base/json.h"
#include "soak/census.h"

enum {
    SB_DEATHS_MOST_NAMED = 8,
};

/* Plain data, which processes share. */
struct sb_deaths {
    struct sb_death {
        pid_t pid;
        char name[32];
        int status; /* as wait gives it */
        double at_s;
        bool for_memory;
    } named[SB_DEATHS_MOST_NAMED];
    unsigned count;
    unsigned unexplained; /* workers that ended, of which the kernel would not say how */
};

struct sb_death_watch {
    struct sb_deaths *deaths;
    pid_t command;
    int connector;         /* or -1 */
    struct sb_life *lives; /* by pid */
    size_t life_count;
    double oom_kills, oom_at_s; /* of the host, and when they last rose */
};

void sb_death_watch_start(struct sb_death_watch *watch, struct sb_deaths *deaths, pid_t command);

/* Call after each update of the census. */
void sb_death_watch_update(struct sb_death_watch *watch, const struct sb_census *census,
                           double at_s);

void sb_death_watch_release(struct sb_death_watch *watch);

/* Adds `deaths` to `observed`, and perhaps to its `warnings`. A job may kill its workers as it
 * ends, so from `ending_s` on only crashes and lack of memory count. */
void sb_deaths_add(const struct sb_deaths *deaths, double ending_s, cJSON *observed);

#endif
