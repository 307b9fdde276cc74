/* Collective operations on floats, by NCCL. The library is loaded at run time, so the program
 * starts without it. SIMBENCH_NCCL names one to load in place of libnccl.so.2.
 *
 * A process has one communicator, which lasts until the process ends. */
#ifndef SB_WORKLOADS_NETWORK_NCCL_H
#define SB_WORKLOADS_NETWORK_NCCL_H

#include "core/error.h"
#include "kernels/collective.h"

enum sb_collective {
    SB_ALL_REDUCE,
    SB_ALL_GATHER,
    SB_REDUCE_SCATTER,
    SB_ALL_TO_ALL,
    SB_COLLECTIVES,
};

enum {
    SB_NCCL_REMOTE_ERROR = 6, /* the status when another rank, or the network, has failed */
};

/* Rank 0 makes it, and each rank needs it to join. */
struct sb_nccl_id {
    char bytes[128];
};

/* A host without the library is an SB_ERROR_UNSUPPORTED. Version 2.28.9 is 22809. */
bool sb_nccl_load(int *version, struct sb_error *error);

/* These return NCCL's status, which is 0 for success. */
int sb_nccl_make_id(struct sb_nccl_id *id);

/* With the thread's current GPU. It waits for all other ranks. */
int sb_nccl_join(const struct sb_nccl_id *id, uint32_t rank, uint32_t ranks);

/* Adds the operation on one slot of the job to the stream, without waiting for it. */
int sb_nccl_enqueue(enum sb_collective operation, const struct sb_collective_job *job, size_t slot,
                    void *stream);

/* That of what was enqueued, which never ends after a failure. For any thread at any time. */
int sb_nccl_poll(void);

/* Turns a status into the error, and is false. */
bool sb_nccl_fail(int status, struct sb_error *error);

#endif
