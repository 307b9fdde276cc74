/* One rank of `collective`: a process that takes the steps on one GPU. */
#ifndef SB_WORKLOADS_NETWORK_COLLECTIVE_RANK_H
#define SB_WORKLOADS_NETWORK_COLLECTIVE_RANK_H

#include <stdatomic.h>

#include "workloads/network/collective_step.h"

/* What a rank shares with the process that started it. */
struct sb_rank_seat {
    const char *device;             /* the parameter */
    uint32_t index;                 /* among the host's ranks */
    int log;                        /* a descriptor for what NCCL prints, or -1 */
    struct sb_collective_step step; /* written before each nudge */

    _Atomic enum sb_rank_phase phase; /* the starter sets it back for each step */
    _Atomic uint64_t marks, calls;
    _Atomic double beat_s;
    _Atomic bool has_broken;
    struct sb_rank_report done, broken; /* to be read once the phase, or that flag, says so */
};

/* A companion's work. It outlives its own failure, so that it does not cause others. */
void sb_rank_serve(void *seat, int channel);

#endif
