/* Reads Slurm's lists of generic resources, such as gpu:h200:8(IDX:0-7),nic:2(IDX:0,2). */
#ifndef SB_FLEET_SLURM_GRES_H
#define SB_FLEET_SLURM_GRES_H

#include "base/text.h"

/* How many of that name, of all types. */
long sb_slurm_gres_count(const char *list, const char *name);

struct sb_slurm_devices {
    const char *gres; /* for --gres, or NULL */
    long gpus;        /* for --gpus, or 0 */
};

/* How a job asks for all GPUs of a node's list. */
struct sb_slurm_devices sb_slurm_gres_for_job(const char *list, struct sb_arena *arena);

/* How a step asks for all devices that its job holds on a node, if a GPU is among them. */
struct sb_slurm_devices sb_slurm_gres_for_step(const char *list, struct sb_arena *arena);

#endif
