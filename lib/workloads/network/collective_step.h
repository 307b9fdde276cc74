/* What the processes of `collective` tell each other. The first host gives all ranks one step at a
 * time, and each rank's report says how far it has got. Both travel between hosts as they are. */
#ifndef SB_WORKLOADS_NETWORK_COLLECTIVE_STEP_H
#define SB_WORKLOADS_NETWORK_COLLECTIVE_STEP_H

#include "workloads/network/nccl.h"

enum {
    SB_MOST_HOST_RANKS = 1024,
    SB_COLLECTIVE_FORMAT = 0x434f4c01, /* raise it when these structs change */
};

enum sb_collective_action {
    SB_COUNT_GPUS, /* by one process on each host, which then becomes its first rank */
    SB_OPEN_GPU,
    SB_JOIN_RANKS,
    SB_TAKE_SAMPLE,
    SB_END_RUN, /* a struct sb_error follows: the host's own trouble, if it had any */
};

struct sb_collective_step {
    uint32_t format;
    enum sb_collective_action action;
    uint64_t number; /* from 1; to repeat one only asks for the reports again */
    uint32_t hosts, ranks, ranks_per_gpu;
    uint32_t first_rank, host_ranks; /* of the host that gets it */
    uint64_t buffer_bytes;           /* for a rank's inputs, and again for its outputs */
    struct sb_nccl_id id;

    /* Of a sample. */
    enum sb_collective operation;
    uint32_t iterations;
    uint64_t block_values, seed;
};

enum sb_rank_phase {
    SB_RANK_ALONE,   /* in work that needs no other rank */
    SB_RANK_CALLING, /* in a call of NCCL */
    SB_RANK_WAITING, /* for what it has enqueued */
    SB_RANK_DONE,
};

/* A later one may be the cause of an earlier one in other ranks. */
enum sb_rank_trouble {
    SB_RANK_SOUND,
    SB_RANK_WRONG,
    SB_RANK_HELD_UP,
    SB_RANK_CUT_OFF, /* NCCL says that another rank or the network has failed */
    SB_RANK_UNSUPPORTED,
    SB_RANK_BEHIND,
    SB_RANK_STUCK,
    SB_RANK_FAILED,
    SB_RANK_SILENT,
    SB_RANK_DEAD,
    SB_RANK_LOST, /* with its host */
    SB_RANK_TROUBLES,
};

struct sb_rank_report {
    enum sb_rank_phase phase;
    enum sb_rank_trouble trouble;
    uint64_t marks;  /* grows with any progress */
    uint64_t calls;  /* of NCCL that have returned */
    double silent_s; /* since its last heartbeat */
    uint32_t ordinal;
    char text[512]; /* its trouble, or else the model of its GPU */

    /* What steps give. */
    uint32_t gpus;
    int nccl_version;
    struct sb_nccl_id id;
    double iteration_s;
};

#endif
