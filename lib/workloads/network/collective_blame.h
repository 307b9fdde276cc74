/* Finds, from the reports of all ranks of `collective`, those that made a step fail. */
#ifndef SB_WORKLOADS_NETWORK_COLLECTIVE_BLAME_H
#define SB_WORKLOADS_NETWORK_COLLECTIVE_BLAME_H

#include "device/choice.h"
#include "workloads/network/collective_step.h"

struct sb_collective_host {
    const char *name;
    uint32_t first_rank, ranks;
    bool is_lost;
    struct sb_error trouble; /* the first that was its own */
};

/* All ranks of a run. */
struct sb_rank_roster {
    enum simrt_backend backend;
    bool is_numbered; /* until then, each host has one rank, which counts its GPUs */
    uint32_t host_count, ranks;
    struct sb_collective_host *hosts;
    struct sb_rank_report *reports; /* by rank */
};

/* The latest in enum sb_rank_trouble that any rank has. */
enum sb_rank_trouble sb_rank_roster_worst(const struct sb_rank_roster *roster);

/* Gives that trouble to each rank whose heartbeat stopped longer ago than this. */
void sb_rank_roster_mark_silent(struct sb_rank_roster *roster, double silent_s);

/* For a step that has stalled: gives each rank that is not done the trouble that its marks show. */
void sb_rank_roster_mark_unfinished(struct sb_rank_roster *roster);

/* Fails if any rank has trouble, and names those with the worst. A host keeps what is its own. */
bool sb_rank_roster_judge(struct sb_rank_roster *roster, struct sb_error *error);

#endif
