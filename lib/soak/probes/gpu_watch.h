/* Watches the GPUs that a command can see, from before it starts until after it has ended.
 *
 * NVML runs in a companion, since a sick GPU can hold a call for ever. */
#ifndef SB_SOAK_PROBES_GPU_WATCH_H
#define SB_SOAK_PROBES_GPU_WATCH_H

#include "base/companion.h"
#include "base/json.h"

/* Zero is stopped. It is the state of sb_gpu_probe. */
struct sb_gpu_watch {
    struct sb_companion companion;
    struct sb_gpu_board *board;
    const struct sb_strings *env;
    bool watching; /* there are GPUs, and NVML has started */
    bool asked;    /* and has not yet answered */
};

/* `env` is what the command adds to ours. A host without GPUs or NVML is no error. */
bool sb_gpu_watch_start(struct sb_gpu_watch *watch, const struct sb_strings *env,
                        struct sb_error *error);

/* Takes a last look. Adds `gpus`, `gpu_faults` and `gpu_program_faults` to `observed`, the memory
 * of the GPUs to its `limits`, and what could not be watched to its `warnings`. If the watch
 * `was_ended` by us, its silence is no fault. */
void sb_gpu_watch_finish(struct sb_gpu_watch *watch, bool was_ended, cJSON *observed);

void sb_gpu_watch_release(struct sb_gpu_watch *watch);

#endif
