/* The hosts that run `collective` together; outside a group, this one alone. The first leads: it
 * sends each step again and again, and every host answers with its ranks' reports. */
#ifndef SB_WORKLOADS_NETWORK_COLLECTIVE_GROUP_H
#define SB_WORKLOADS_NETWORK_COLLECTIVE_GROUP_H

#include "workloads/network/collective_blame.h"
#include "workloads/network/collective_host.h"
#include "workloads/network/meeting.h"

/* Set `timeout_s` and the device of `own`, read the meeting, and leave the rest zero. */
struct sb_collective_group {
    double timeout_s; /* without progress */
    struct sb_meeting meeting;
    struct sb_host_ranks own;

    /* The first host's. */
    struct sb_collective_step step;
    struct sb_rank_roster roster;
    struct sb_arena arena;
};

/* For the first host: meets the others, and numbers the ranks. */
bool sb_collective_gather(struct sb_collective_group *group, uint32_t ranks_per_gpu,
                          struct sb_error *error);

/* Has all ranks take `step` with that action. Only after an SB_ERROR_EVIDENCE can they go on. */
bool sb_collective_lead(struct sb_collective_group *group, enum sb_collective_action action,
                        struct sb_error *error);

/* For each other host: serves the first until that ends the run. It fails for its own trouble, or
 * if the first host is gone. */
bool sb_collective_follow(struct sb_collective_group *group, struct sb_error *error);

/* On the first host, this ends the run on the others too. */
void sb_collective_release(struct sb_collective_group *group);

#endif
