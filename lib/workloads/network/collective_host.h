/* The ranks of `collective` on this host. Their starter calls neither the GPU nor NCCL, so it
 * cannot hang with them, and they die with it. */
#ifndef SB_WORKLOADS_NETWORK_COLLECTIVE_HOST_H
#define SB_WORKLOADS_NETWORK_COLLECTIVE_HOST_H

#include "base/companion.h"
#include "workloads/network/collective_rank.h"

/* Set `device`, and leave the rest zero. */
struct sb_host_ranks {
    const char *device;
    uint64_t step_number;
    uint32_t count;
    struct sb_rank_seat *seats;
    struct sb_companion processes[SB_MOST_HOST_RANKS];
};

/* Hands the ranks a step that is new, and starts those that it adds. Then it waits a moment for
 * them, and gives a report for each. */
bool sb_host_ranks_advance(struct sb_host_ranks *ranks, const struct sb_collective_step *step,
                           struct sb_rank_report *reports, struct sb_error *error);

/* Kills them: to leave a communicator in good order would wait for every other rank. */
void sb_host_ranks_release(struct sb_host_ranks *ranks);

#endif
