/* Measures one row of `storage`. A sample is a load from a cold cache into poisoned memory. After
 * its clock has stopped, every byte is compared and the kernel's counters must account for it.
 *
 * The harness cannot do this: it times passes back to back, with no room to drop the cache. */
#ifndef SB_WORKLOADS_STORAGE_TRIAL_H
#define SB_WORKLOADS_STORAGE_TRIAL_H

#include "bench/harness.h"
#include "workloads/storage/file.h"
#include "workloads/storage/order.h"
#include "workloads/storage/ring.h"

enum {
    SB_STORAGE_MAX_SAMPLE_BYTES = 1 << 30,
};

struct sb_storage_shape {
    uint64_t block_bytes;
    bool random, buffered;
    unsigned depth;
};

/* Set the first four. */
struct sb_storage_trial {
    struct sb_device *device;
    const struct sb_storage_file *file;
    struct sb_storage_ring *ring;
    const struct sb_sampling *sampling;

    struct simrt_shared pages;
    char *relay, *memory; /* the two parts of those */
    struct simrt_buffer target;
    uint64_t *offsets;
    struct sb_storage_order order;
};

/* With `staged`, loads go on from host memory into the device's. Release it even if this fails. */
bool sb_storage_trial_open(struct sb_storage_trial *trial, bool staged, struct sb_error *error);
void sb_storage_trial_release(struct sb_storage_trial *trial);

struct sb_storage_outcome {
    struct sb_timing timing; /* a pass is one sample */
    uint64_t sample_bytes;
    /* Over the timed samples: */
    uint64_t bytes;
    double seconds;
    struct sb_read_counts counted;
};

/* A failed check is a timing that has not passed, and no error. */
bool sb_storage_trial_measure(struct sb_storage_trial *trial, const struct sb_storage_shape *shape,
                              struct sb_storage_outcome *outcome, struct sb_error *error);

#endif
